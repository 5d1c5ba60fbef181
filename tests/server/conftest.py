import os

import pytest
from playwright.sync_api import sync_playwright

from tests.support.browser import Tab
from tests.support.programs import system_program
from tests.support.server import serving
from tests.support.stand_in import StandIn


@pytest.fixture(autouse=True)
def agent(home, monkeypatch):
    return StandIn(home / "stand-in-agent").first_on_path(monkeypatch)


@pytest.fixture
def server(agent, project):
    project.commit()
    with serving(project.root) as started:
        yield started


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    program, env = system_program("chromium"), {"PATH": os.environ["PATH"], "HOME": str(tmp_path_factory.mktemp("web"))}
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, env=env)


@pytest.fixture
def tab(browser, server):
    with browser.new_context() as context:
        opened = Tab(context.new_page(), server)
        yield opened
        assert [error for error in opened.errors if not any(each in error for each in opened.expected_errors)] == []
        assert [request.url for request in opened.requests if not request.url.startswith(f"{server.url}/")] == []
