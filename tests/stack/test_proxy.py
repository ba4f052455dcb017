"""An https site behind a real nginx, configured by the block in docs/operating.md."""

import re
import ssl
import subprocess
from contextlib import contextmanager
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from statistics import median
from threading import Thread

import httpx
import pytest
import trustme
from playwright.sync_api import expect

from tests.competitions.cast import result_file
from tests.stack.browser import sign_in, strict_page
from tests.stack.faults.test_many_hosts import store
from tests.stack.services import Redis, free_port, wait_until
from tests.stack.site import ROOT, Site

__all__ = ["store"]
pytestmark = pytest.mark.stack
AUTHORITY = trustme.CA()
DOCUMENTED = re.search(r"```nginx\n(.*?)```", (ROOT / "docs" / "operating.md").read_text(), re.DOTALL)[1]
# Past the 1 GB that nginx would buffer. The file is sparse.
DOWNLOAD_BYTES = 1100 * 2**20
ADD_DOWNLOAD = """
from competitions.catalog.models import Competition
answer = Competition.objects.get().downloads.create(title="Images", path={path!r}).pk
"""


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    folder = tmp_path_factory.mktemp("proxied")
    variables = {"RUBRIC_URL": f"https://127.0.0.1:{free_port()}", "RUBRIC_IMPORT_FOLDERS": str(folder)}
    with Site(folder, **variables) as site:
        site.make_cast()
        yield site


@contextmanager
def proxied(site, folder, block=DOCUMENTED, proxies=1):
    """A client of the site's https address. Only the block's addresses and file names are changed."""
    url = site.environment["RUBRIC_URL"]
    AUTHORITY.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(folder / "site.pem")
    block = block.replace("443", url.removeprefix("https://")).replace("http://127.0.0.1:8000", site.url)
    block = re.sub(r"/etc/ssl/\S+\.pem", "site.pem", block)
    buffers = "".join(f"{kind}_temp_path {kind};" for kind in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi"))
    main = "daemon off; master_process off; pid nginx.pid; error_log errors warn; events {}"
    (folder / "nginx.conf").write_text(f"{main} http {{ access_log off; {buffers} {block} }}")
    trust = ssl.create_default_context()
    AUTHORITY.configure_trust(trust)
    site.start("web", options=["--processes=1"], RUBRIC_PROXIES=str(proxies))
    command = ["/usr/sbin/nginx", "-p", folder, "-c", "nginx.conf", "-e", "errors"]
    with subprocess.Popen(command) as nginx, httpx.Client(base_url=url, verify=trust, timeout=60) as client:
        try:
            wait_until(lambda: client.get("/healthz"), ignoring=httpx.TransportError, what="nginx")
            yield client
        finally:
            nginx.kill()
            site.kill("web")


def bytes_queued_at(port):
    """The longest send queue among this server's connections."""
    rows = [line.split() for line in Path("/proc/net/tcp").read_text().splitlines()]
    return max(int(row[4].split(":")[0], 16) for row in rows if row[1].endswith(f":{port:04X}"))


def test_large_downloads_and_uploads_pass_without_being_buffered(site, tmp_path):
    """While a slow client empties a large buffer, nginx's or the kernel's, Rubric would take it for silent."""
    with (site.folder / "images.zip").open("wb") as images:
        images.truncate(DOWNLOAD_BYTES)
    download = site.python(ADD_DOWNLOAD.format(path=images.name))
    with proxied(site, tmp_path) as client:
        with client.stream("GET", f"/c/signs/downloads/{download}/") as reply:
            queues = [bytes_queued_at(site.port) for _ in reply.iter_raw(DOWNLOAD_BYTES // 100)]
            assert (reply.num_bytes_downloaded, median(queues) < 2**20) == (DOWNLOAD_BYTES, True)
        reply = client.post(
            "/api/v1/competitions/signs/tasks/words/submissions",
            headers={"Authorization": site.api("participant").headers["Authorization"]},
            data={"method": "Reader"},
            files={"files": ("results.json", result_file().read() + b" " * 2**22)},
        )
        assert reply.status_code == 201
    assert "buffered to a temporary file" not in (tmp_path / "errors").read_text()


@pytest.mark.parametrize(
    ("block", "proxies"),
    [(DOCUMENTED, 1), (DOCUMENTED, 0), (re.sub(".*X-Forwarded-Proto.*", "", DOCUMENTED), 1)],
    ids=["as documented", "proxy not counted", "scheme not forwarded"],
)
def test_people_sign_in_over_https_and_hsts_claims_this_host_alone(site, tmp_path, block, proxies):
    with proxied(site, tmp_path, block, proxies) as client:
        page = client.get("/accounts/login/")
        assert (page.status_code, page.headers.get("Strict-Transport-Security")) == (200, "max-age=31536000")
        form = {"login": "rival", "password": "rival-password", "csrfmiddlewaretoken": client.cookies["csrftoken"]}
        reply = client.post("/accounts/login/", data=form, headers={"Origin": site.environment["RUBRIC_URL"]})
        assert (reply.status_code, "sessionid" in client.cookies) == (302, True)


def test_a_request_that_reached_the_proxy_by_http_is_sent_to_https(site, tmp_path):
    with proxied(site, tmp_path, DOCUMENTED.replace("$scheme", "http")) as client:
        reply = client.get("/accounts/login/")
    assert (reply.status_code, reply.headers["Location"]) == (301, f"{site.environment['RUBRIC_URL']}/accounts/login/")


@contextmanager
def another_site(folder, html):
    """The address of a page on another origin, such as a conference's."""
    folder.mkdir()
    (folder / "index.html").write_text(html)
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=folder)) as server:
        Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}/"
        finally:
            server.shutdown()


def test_an_upload_on_postgres_and_s3_reaches_a_board_that_another_site_embeds(postgres, store, browser, tmp_path):
    url = f"https://127.0.0.1:{free_port()}"
    variables = {"RUBRIC_URL": url, "DATABASE_URL": postgres.new_database(), **store.variables("proxied")}
    content = result_file().read()
    with Redis() as redis, Site(tmp_path / "site", REDIS_URL=redis.url, **variables) as site:
        site.make_cast()
        site.start("worker", options=["--processes=1"], RUBRIC_DATA=str(tmp_path / "worker"))
        before = store.keys("proxied")
        # Chromium does not know the test's authority. The other tests here verify the certificate.
        with proxied(site, tmp_path), strict_page(browser, ignore_https_errors=True) as page:
            sign_in(page, url, "participant")
            page.goto(f"{url}/c/signs/words/submit/")
            page.set_input_files("#id_files", {"name": "results.json", "mimeType": "text/plain", "buffer": content})
            page.get_by_label("Method name").fill("Through the proxy")
            page.get_by_role("button", name="Submit").click()
            expect(page.locator(".tiles dd").first).to_have_text("100.00")
            assert set(store.keys("proxied")) > set(before)
            submission = page.url.rstrip("/").rpartition("/")[2]
            with site.api("participant") as api:
                headers = {"Authorization": api.headers["Authorization"]}
            assert page.request.get(f"{url}/api/v1/submissions/{submission}/files", headers=headers).body() == content

            page.goto(f"{url}/c/signs/words/leaderboard/")
            code = page.locator("code, textarea").filter(has_text="<iframe").text_content()
            assert f'src="{url}/' in code
            with another_site(tmp_path / "conference", code) as address:
                page.goto(address)
                board = page.frame_locator("iframe")
                expect(board.locator("tbody tr")).to_contain_text([re.compile("Through the proxy.*100.00", re.DOTALL)])
                assert board.locator("link[rel=stylesheet]").first.evaluate("link => link.sheet.cssRules.length") > 0
