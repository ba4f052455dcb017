from playwright.sync_api import expect

from tests.stack.browser import page_faults


class Person:
    """Someone at a browser, who knows the pages only by their words."""

    def __init__(self, page):
        self.page = page

    def follow(self, *links):
        for link in links:
            self.page.get_by_role("link", name=link, exact=True).first.click()

    def press(self, button):
        with self.page.expect_navigation():
            self.page.get_by_role("button", name=button, exact=True).first.click()

    def fill(self, label, text):
        self.page.get_by_label(label).fill(text)

    def attach(self, label, file):
        self.page.get_by_label(label).set_input_files({"name": file.name, "mimeType": "", "buffer": file.read()})

    def download(self, role, name):
        with self.page.expect_download() as download:
            self.page.get_by_role(role, name=name, exact=True).click()
        return download.value.path().read_bytes()

    def sees(self, text):
        expect(self.page.get_by_role("main")).to_contain_text(text)

    def check_page(self):
        """For states of a page that the demo, and so its crawl, never reaches."""
        self.page.wait_for_load_state()
        assert page_faults(self.page) == []

    def sign_up_and_join(self, url, username, competition):
        self.page.goto(url)
        self.follow(competition, "Join this competition", "Create an account")
        self.fill("Username", username)
        self.fill("Email", f"{username}@example.org")
        self.fill("Password", "vellum and oak gall")
        self.press("Sign up")
        self.fill("Team name", f"Team {username}")
        self.press("Join")

    def submit(self, task, method, file, choices=None):
        self.follow(task, "Submit")
        self.attach("Result files", file)
        self.fill("Method name", method)
        for label, choice in (choices or {}).items():
            self.page.get_by_label(label).select_option(choice)
        self.press("Submit")
        expect(self.page.locator(".entry .badge").first).to_have_text("Scored")
