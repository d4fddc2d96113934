"""Chromium, and the console as a person uses it."""

import secrets
import shutil
from contextlib import contextmanager

from playwright.sync_api import expect, sync_playwright

from harness.process import BIN, Server

DATAHUB = "https://datahub.example/ui"
# Without these, Chromium looks up Google's hosts at every start.
QUIET = ["--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking"]
QUIET += ["--disable-component-update", "--disable-sync", "--no-proxy-server"]

expect.set_options(timeout=60_000)


@contextmanager
def chromium():
    path = shutil.which("chromium")
    assert path, "chromium is not on PATH. Run: tests/estate/install browser"
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=QUIET)


class Console:
    """`glassbox console` on a site's database, behind a token, and one tab on it."""

    def __init__(self, browser, site, **options):
        self.token, self.complaints = secrets.token_hex(), []
        command = [BIN / "glassbox", "console", "--data-dir", site.data]
        env = {"GLASSBOX_API_TOKEN": self.token, "DATAHUB_UI_URL": DATAHUB}
        log = site.data.with_name("console.log")
        self.server = Server(command, {"--port": "the console"}, log, env)
        self._browser, self._options = browser, options

    def __enter__(self):
        url = self.server.start().url
        self.page = self._browser.new_page(base_url=url, **self._options)
        self.page.set_default_timeout(60_000)
        self.page.on("pageerror", self.complaints.append)
        self.page.on("console", self._note_violation)
        self.page.on("request", self._note_outside_request)
        return self

    def __exit__(self, error, *_):
        self.page.context.close()
        self.server.kill()
        assert error or self.complaints == []

    def _note_violation(self, message):
        if "Content Security Policy" in message.text:
            self.complaints.append(message.text)

    def _note_outside_request(self, request):
        if not request.url.startswith(self.server.url):
            self.complaints.append(request.url)

    def sign_in(self, path="/", token=None):
        self.page.goto(path)
        with self.page.expect_navigation():
            self.page.get_by_label("Token").fill(token or self.token)
            self.page.keyboard.press("Enter")

    def follow(self, name, within=None):
        (within or self.page).get_by_role("link", name=name, exact=True).first.click()

    def card(self, title):
        return self.page.get_by_role("region", name=title, exact=True)

    def shows(self, heading):
        expect(self.page.get_by_role("heading", level=1)).to_contain_text(heading)
