"""The hook's pages in real Chromium, after real stops."""

import shutil

import pytest
from playwright.sync_api import expect

from tests.server.test_hook_api import installed, turn_that_writes
from tests.support.browser import MARKUP
from tests.support.host import HostSession
from tests.support.project import Project
from tests.support.shop import BAD, HARMLESS, make_shop, tests_of

pytestmark = pytest.mark.toolchain


def test_the_first_page_leads_from_a_project_to_a_block_and_its_log(tab, tmp_path):
    tab.open("")
    expect(tab.page.locator(".side nav a").first).to_have_attribute("aria-current", "page")
    tab.shows("main", "No projects yet")
    installed(tmp_path / "支付")
    turn_that_writes(installed(tmp_path / "a/app"), "app.py")
    shop = make_shop(Project.create(tmp_path / "b/app"))
    session = HostSession(shop)
    session.prompt()
    shop.write("cart.py", BAD)
    shop.write("test_tax.py", tests_of("tax").replace("class Test", "@unittest.skip('later')\nclass Test"))
    hint = session.stop().block
    tab.page.reload()
    expect(tab.page.locator(".projects .title")).to_have_text(["支付", "b/app", "a/app"])
    expect(tab.page.locator(".projects td.state")).to_have_text(["Never fired", "Failing", "Green"])
    tab.shows(".projects .path", [str(shop.root)])
    expect(tab.page.locator(".chart rect.bad")).to_have_count(1)

    shop.write("cart.py", HARMLESS)
    shop.write("test_tax.py", tests_of("tax"))
    assert session.stop(active=True).silent
    session.prompt()
    session.stop()
    tab.follow("b/app")
    tab.shows(".states", "Green")
    tab.shows(".figures", "Breaks caught11 fixed")
    expect(tab.page.locator(".turn")).to_have_count(2)
    expect(tab.page.locator(".turn .badge")).to_have_text(["No check", "Block", "Passed"])

    tab.follow("A check was weakened")
    tab.shows(".failures li", ["test_cart_1", "test_cart_2", "test_cart_3"])
    tab.shows(".sides ins", "@unittest.skip('later')")
    assert tab.page.locator(".sent pre").text_content() == hint
    tab.page.locator(".logs summary").click()
    tab.shows(".logs pre", "FAILED (failures=3")
    shutil.rmtree(shop.root / ".servo/logs")
    tab.page.reload()
    tab.shows(".logs", "has since been deleted")


def test_names_and_logs_stay_text_and_fit_a_narrow_screen(tab, tmp_path):
    name = MARKUP.replace("/", "")
    turn_that_writes(installed(tmp_path / name), "broken", MARKUP + "x" * 300)
    tab.page.set_viewport_size({"width": 360, "height": 700})

    def is_text_and_fits(selector, text):
        tab.shows(selector, text)
        assert tab.page.locator("main").locator("script, img").count() == 0
        assert tab.fits_the_screen() and tab.page.evaluate("window.ran") is None

    tab.open("decisions")
    is_text_and_fits(".decisions", name)
    tab.open("hook")
    is_text_and_fits(".projects .title", name)
    tab.follow(name)
    is_text_and_fits(".agent-session", "The checks fail")
    tab.follow("The checks fail")
    is_text_and_fits(".failures pre", MARKUP)
    tab.page.locator(".logs summary").click()
    is_text_and_fits(".logs pre", MARKUP)

    tab.expected_errors = ["404"]
    tab.open("decisions/0123456789ab")
    tab.shows("main", "it has left the log")
    tab.follow("Back to the decisions")
    tab.shows(".decisions", name)
