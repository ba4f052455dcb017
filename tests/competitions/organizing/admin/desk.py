"""An organizer at the admin, who fills in forms as a browser would."""

from bs4 import BeautifulSoup

from competitions.organizing.admin.base import admin_url
from tests.competitions.cast import browser_of


class Desk:
    def __init__(self, user):
        self.client = browser_of(user)

    def open(self, row, view="change", **query):
        return self.client.get(row if isinstance(row, str) else admin_url(row, view), query or None, follow=True)

    def post(self, row, view, **data):
        return self.client.post(admin_url(row, view), data, follow=True)

    def send(self, page, **changes):
        """Submit the page's form with its shown values and these changes. None leaves a field out."""
        form = BeautifulSoup(page.content, "lxml").select_one("main form[method=post]:not([action])")
        data = _shown_values(form) | {name.replace("__", "-"): value for name, value in changes.items()}
        sent = {name: value for name, value in data.items() if value is not None}
        return self.client.post(page.wsgi_request.get_full_path(), sent, follow=True)

    def fill(self, row, view="change", /, **changes):
        return self.send(self.open(row, view), **changes)


def text_of(page):
    return " ".join(BeautifulSoup(page.content, "lxml").main.get_text(" ").split())


def audit_actions(competition):
    return list(competition.audit_entries.order_by("pk").values_list("action", flat=True))


def _shown_values(form):
    values = {}
    for field in form.select("input[name]:not([type=file]), textarea, select"):
        if field.name == "textarea":
            value = field.text.removeprefix("\n")
        elif field.name == "select":
            value = (field.select_one("[selected]") or field.option)["value"]
        elif field["type"] in ("checkbox", "radio"):
            value = field.get("value", "on") if field.has_attr("checked") else None
        else:
            value = field.get("value", "")
        if value is not None:
            values.setdefault(field["name"], []).append(value)
    return values
