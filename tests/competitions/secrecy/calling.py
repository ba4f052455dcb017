"""One call in one role: all that came back, and whether it changed anything. The change is undone."""

import html
import io
import json
import re
from copy import deepcopy
from dataclasses import dataclass
from zipfile import ZipFile

from django.contrib.messages import get_messages
from django.core.files import File
from django.db import connection, transaction

from tests.competitions.cast import api_of, browser_of

WRITE = re.compile(r'\s*(?:INSERT (?:OR IGNORE )?INTO|UPDATE|DELETE FROM) "?(\w+)')
# Taking the competition's lock changes nothing that anyone sees, and nor do sessions, rate limits and errands.
LOCK = re.compile(r'UPDATE "catalog_competition" SET "revision" = %s WHERE')
SCRATCH_TABLES = {"django_session", "rubric_cache", "jobs_job"}
TAG = re.compile(r"<[^<>]*>")


@dataclass(frozen=True)
class Reply:
    status: int
    text: str
    changed_tables: set
    # The body, if a browser would take it for a page or a drawing.
    markup: str


class Caller:
    def __init__(self, user, password):
        self.api, self.browser = api_of(user, can_organize=True), browser_of(None)
        self.api.raise_request_exception = self.browser.raise_request_exception = False
        if user:
            # By the form, since account pages ask for a recent sign-in.
            assert self.browser.post("/accounts/login/", {"login": user.username, "password": password}).url == "/"
            self.browser.get("/")

    def call(self, verb, address, body=None, headers=None):
        client = self.api if address.startswith("/api/") else self.browser
        cookies, changed = deepcopy(client.cookies), set()

        def watch(execute, sql, *arguments):
            result = execute(sql, *arguments)
            write = WRITE.match(sql)
            if write and not LOCK.match(sql) and (sql.startswith("INSERT") or arguments[-1]["cursor"].rowcount):
                changed.add(write[1])
            return result

        with transaction.atomic():
            with connection.execute_wrapper(watch):
                response = self._send(client, verb, address, body or {}, headers)
                text = f"{response.status_code} {address}\n{everything_in(response)}"
            transaction.set_rollback(True)
        client.cookies = cookies
        is_markup = response.get("Content-Type", "").startswith(("text/html", "image/svg"))
        return Reply(response.status_code, text, changed - SCRATCH_TABLES, response.text if is_markup else "")

    def _send(self, client, verb, address, body, headers):
        files = [value for value in body.values() if isinstance(value, File)]
        for file in files:
            file.seek(0)
        if verb == "GET":
            return client.get(address, headers=headers)
        if client is self.api and not files:
            return client.generic(verb, address, json.dumps(body), "application/json", headers=headers)
        return client.post(address, body, headers=headers)


def everything_in(response):
    """In lower case: headers, messages for the next page and the body, unzipped, and once more without its markup."""
    messages = [str(message) for message in get_messages(response.wsgi_request)]
    headers = [f"{name}: {value}" for name, value in response.items() if name != "Expires"]
    body = _unzipped(response.getvalue())
    return "\n".join([*headers, *messages, body, html.unescape(TAG.sub("", body))]).lower()


def _unzipped(content):
    if not content.startswith(b"PK\x03\x04"):
        return content.decode(errors="replace")
    with ZipFile(io.BytesIO(content)) as archive:
        return "\n".join(f"{name}\n{_unzipped(archive.read(name))}" for name in archive.namelist())
