"""A tab of real Chromium on the real server's dashboard."""

import re

from playwright.sync_api import expect

from tests.support.server import KEY

expect.set_options(timeout=30_000)

MARKUP = '<script>window.ran = 1</script><img src="x" onerror="window.ran = 1">'


class Tab:
    """Notes what no page may do: log an error, throw, or ask another origin."""

    def __init__(self, page, server):
        self.page, self.server = page, server
        self.errors, self.requests, self.expected_errors = [], [], []
        page.on("console", lambda message: message.type == "error" and self.errors.append(message.text))
        page.on("pageerror", lambda error: self.errors.append(str(error)))
        page.on("request", lambda request: self.requests.append(request))

    def open(self, place):
        if not self.requests:
            self.page.goto(f"{self.server.url}/#key={KEY}")
            expect(self.page.locator("#connection")).to_have_text("Live")
        self.page.goto(f"{self.server.url}/#/{place}")

    def field(self, label):
        return self.page.get_by_label(label, exact=True)

    def fill(self, values):
        for label, value in values.items():
            self.field(label).fill(value)

    def button(self, name):
        return self.page.get_by_role("button", name=name, exact=True)

    def follow(self, name):
        self.page.locator("main").get_by_role("link", name=name).first.click()

    def shows(self, selector, text):
        expect(self.page.locator(selector)).to_contain_text(text)

    def refuses(self, label, text):
        expect(self.field(label)).to_have_accessible_description(re.compile(re.escape(text)))
        expect(self.field(label)).to_have_attribute("aria-invalid", "true")
        expect(self.field(label)).to_be_focused()

    def fits_the_screen(self):
        return self.page.evaluate("document.documentElement.scrollWidth <= innerWidth")
