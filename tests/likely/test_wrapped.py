"""Likely failures first for Django, for mocha, and behind scripts and turbo."""

import json
import re
import subprocess

import pytest

from oracle_hook.runners import runner_named
from oracle_hook.runners.base import Selection
from tests.likely.test_first import Turn
from tests.support.programs import npm_program, python_program, system_program

SQLITE = 'DATABASES = {"default": {"ENGINE": "django.db.backends.sqlite3"}}\n'
DJANGO = {
    "manage.py": "from django.core.management import execute_from_command_line\nexecute_from_command_line()\n",
    "settings.py": f"""{SQLITE}SECRET_KEY = "x"\nINSTALLED_APPS = ["blog", "far"]\nROOT_URLCONF = "blog.urls"
TEMPLATES = [{{"BACKEND": "django.template.backends.django.DjangoTemplates", "APP_DIRS": True}}]\n""",
    "blog/__init__.py": "",
    "blog/templates/page.html": "Hello {{ name }}",
    "blog/views.py": """
        from django.shortcuts import render

        def greet(request):
            return render(request, "page.html", {"name": "Ada"})
        """,
    "blog/urls.py": 'from django.urls import path\nfrom . import views\nurlpatterns = [path("hi/", views.greet)]\n',
    "blog/tests.py": """
        from django.test import TestCase, tag

        class Pages(TestCase):
            def test_page(self):
                self.assertContains(self.client.get("/hi/"), "Hello Ada")

            @tag("live")
            def test_left_out(self):
                self.fail()
        """,
    "far/__init__.py": "",
    "far/tests.py": """
        from django.test import TestCase

        class Far(TestCase):
            def test_far(self):
                open(".git/far", "w").close()
        """,
}


@pytest.fixture
def turn(project):
    return Turn(project)


def blocks_early(turn, test):
    answer = turn.stop()
    assert test in answer.block
    assert "left_out" not in answer.block
    assert "Only the likeliest" in answer.block
    assert not answer.ran_all
    return re.search("Rerun: (.*)", answer.block)[1]


def break_and_mend(turn, source, test):
    """The break blocks early, the rerun command builds the fix and runs no far test, and then all of them run."""
    turn.edit("a + b", "a * b", source)
    rerun = blocks_early(turn, test)
    turn.edit("a * b", "b + a", source)
    subprocess.run(rerun, shell=True, cwd=turn.project.root, capture_output=True, check=True)
    assert not (turn.project.root / ".git/far").exists()
    fixed = turn.stop(active=True)
    assert (fixed.silent, fixed.ran_all) == (True, True)


@pytest.mark.toolchain
@pytest.mark.parametrize(("path", "old"), [("templates/page.html", "Hello"), ("views.py", "Ada"), ("urls.py", "hi/")])
def test_a_template_a_view_and_a_url_reach_their_apps_tests(turn, path, old):
    python_program("django-admin")
    command = f"{python_program('python')} manage.py test blog far --exclude-tag live --settings=settings"
    turn.begin(command, files=DJANGO, hook={"timeout": 300})
    turn.edit(old, "other", f"blog/{path}")
    assert blocks_early(turn, "test_page").endswith("-k '*blog.tests.Pages.test_page'")


@pytest.mark.parametrize(
    "command",
    [
        "./manage.py test --parallel",
        "django-admin test blog --tag fast",
        "poetry run python -m django test --settings site.test",
        "uv run coverage run --source=. manage.py test",
    ],
)
def test_each_way_to_start_django_keeps_its_own_choice_of_tests(project, command):
    runner = runner_named("unittest")
    project.write("src/blog/__init__.py")
    project.write("src/blog/tests/__init__.py")
    selection = runner.select_likely(project.root, ".", [], [("src/blog/tests/test_views.py", ())])
    words = runner.own_words(command, project.root)
    assert runner.select(words, selection) == [*command.split(), "-k", "*blog.tests.test_views.*"]
    assert runner.select([*command.split(), "-kfast"], Selection(".", selection.tests)) is None


@pytest.mark.parametrize(
    ("engine", "options", "expected"),
    [("sqlite3", "", True), ("mysql", "", False), ("mysql", "--noinput", True), ("mysql", "--noinput --keepdb", False)],
)
def test_no_guess_may_leave_a_database_in_the_checks_way(project, engine, options, expected):
    project.write("site/settings/base.py", SQLITE.replace("sqlite3", engine))
    assert runner_named("unittest").survives_a_kill(f"manage.py test {options}".split(), project.root) == expected


def manifest(**fields):
    return json.dumps(fields)


def spec(title, body):
    return f"describe('{title}', () => it('works', () => {{ {body} }}))\n"


@pytest.mark.toolchain
def test_mocha_keeps_its_settings_and_the_build_before_it(turn):
    system_program("npm")
    scripts = {
        "pretest": "cp calc.js built.js",
        "test": "echo lint && SUM=3 npm run unit",
        "unit": npm_program("mocha"),
    }
    files = {
        ".gitignore": "built.js\n",
        "package.json": manifest(scripts=scripts),
        ".mocharc.json": manifest(spec="test/*.js"),
        "calc.js": "exports.add = (a, b) => a + b\n",
        "test/a.js": spec("far", "require('fs').writeFileSync('.git/far', '')"),
        "test/calc.js": spec("sums", "equal(require('../built').add(1, 2), process.env.SUM)"),
        "test/setup.js": "before(() => { global.equal = require('assert').equal })\n",
        "test/live/calc.js": spec("left_out", "throw Error()"),
    }
    turn.begin("npm test", files=files, took={"tests": 120}, hook={"timeout": 300})
    break_and_mend(turn, "calc.js", "2 == '3'")


@pytest.mark.toolchain
def test_turbo_builds_first_and_does_not_cache_a_part_as_the_whole(turn, project):
    system_program("npm")
    test = "require('node:test')('{}', () => {{ {} }})\n".format
    tasks = {"build": {"outputs": ["built.js"]}, "test": {"dependsOn": ["^build"]}}
    files = {
        ".gitignore": "built.js\n.turbo\nnode_modules\n",
        "package.json": manifest(
            name="shop", packageManager="npm@10.0.0", workspaces=["p/*"], scripts={"test": "turbo run test"}
        ),
        "turbo.json": manifest(tasks=tasks),
        "p/lib/package.json": manifest(name="lib", scripts={"build": "cp calc.js built.js"}),
        "p/lib/calc.js": "exports.add = (a, b) => a + b\n",
        "p/app/package.json": manifest(name="app", scripts={"test": "node --test"}, dependencies={"lib": "*"}),
        "p/app/a.test.js": test("far", "require('fs').writeFileSync('../../.git/far', '')"),
        "p/app/calc.test.js": test("sums", "require('assert').equal(require('../lib/built').add(1, 2), 3)"),
    }
    (project.root / "node_modules/.bin").mkdir(parents=True)
    (project.root / "node_modules/.bin/turbo").symlink_to(npm_program("turbo"))
    check = {
        "name": "tests",
        "run": "npm test",
        "env": {"TURBO_TELEMETRY_DISABLED": "1", "TURBO_NO_UPDATE_NOTIFIER": "1"},
    }
    turn.begin(check, files=files, took={"tests": 120}, hook={"timeout": 300})
    break_and_mend(turn, "p/lib/calc.js", "p/app/calc.test.js > sums")
