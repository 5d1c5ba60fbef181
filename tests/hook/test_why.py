"""Why is it red: the environment, an old failure of a tool that we cannot parse, or a flaky test."""

import socket
import sys

import pytest

from oracle_hook.gate.flaky import known_flaky
from tests.hook.conftest import runs
from tests.support.agent import Agent
from tests.support.programs import system_program
from tests.support.samples import PYTEST
from tests.support.shop import BAD, CHECK, GOOD, HARMLESS, make_shop

pytestmark = pytest.mark.slow

DB = 'import socket\n\nPORT = {}\n\n\ndef ping():\n    socket.create_connection(("127.0.0.1", PORT)).close()\n'
TEST_DB = (
    "import unittest\nimport db\n\n\nclass Test(unittest.TestCase):\n    def test_ping(self):\n        db.ping()\n"
)


class Service:
    """It holds its port even while it is down, so that nobody else can answer there."""

    def __init__(self):
        self.port, self._socket = 0, socket.socket()
        self.stop()

    def start(self):
        self._socket.listen(50)

    def stop(self):
        self.close()
        self._socket = socket.socket()
        self._socket.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        self._socket.bind(("127.0.0.1", self.port))
        self.port = self._socket.getsockname()[1]

    def close(self):
        self._socket.close()


@pytest.fixture
def service():
    service = Service()
    service.start()
    yield service
    service.close()


@pytest.fixture
def closed_port():
    service = Service()
    yield service.port
    service.close()


def begin(project, files, check=CHECK, prompt="Do the task.", **hook):
    for name, content in files.items():
        project.write(name, content)
    make_shop(project, **hook)
    if check != CHECK:
        project.configure(check, hook=hook)
        project.commit()
        project.check()
    agent = Agent(project)
    agent.prompt(prompt)
    return agent


@pytest.fixture
def agent(project, service):
    return begin(project, {"db.py": DB.format(service.port), "test_db.py": TEST_DB})


def test_a_service_that_is_down_and_comes_back(project, agent, service):
    service.stop()
    for name, more in (("db.py", "\n\ndef size():\n    return 2\n"), ("cart.py", 'URL = "https://example.com"\n')):
        agent.write(f"{name}.csv", "a,new,file\n")
        agent.write(name, project.read(name) + more)
        answer = agent.stop()
        assert not answer.block and "test_ping: a service does not answer. Start it." in answer.notice
        agent.prompt()
    service.start()
    assert project.check()["checks"][0]["flaky"] == [] and not known_flaky(project.root)


def test_a_real_failure_beside_an_outage(agent, service):
    service.stop()
    agent.write("cart.py", BAD)
    answer = agent.stop()
    assert "test_cart_1" in answer.block and "test_ping" not in answer.block and "Not your task: 1" in answer.block
    assert "Start it" in answer.notice
    agent.write("cart.py", GOOD)
    assert not agent.stop(active=True).block


def test_the_turn_changed_the_port(agent, closed_port):
    agent.write("db.py", DB.format(closed_port))
    assert "`tests` failed:" in agent.stop().block
    assert agent.stop(active=True).notice
    agent.prompt()
    agent.write("cart.py", HARMLESS)
    assert "Left failing by the agent" in agent.stop().notice


@pytest.mark.parametrize("doing", ["edit", "command", "ignored file"])
def test_what_may_have_caused_an_outage_blocks_once(project, agent, service, doing):
    service.stop()
    agent.write("cart.py", HARMLESS)
    if doing == "edit":
        agent.write("db.py", project.read("db.py").replace("PORT))", "PORT), 5)"))
    elif doing == "command":
        with agent.tool("Bash", command="docker compose stop db"):
            pass
    else:
        project.write(".git/info/exclude", ".env\n")
        agent.write(".env", "A=1")
    assert "uncertain whether this turn caused it (a service does not answer, but" in agent.stop().block
    agent.write("tax.py", HARMLESS)
    answer = agent.stop(active=True)
    assert not answer.block and "If the environment is the cause: Start it." in answer.notice


@pytest.mark.parametrize(
    ("name", "old", "new", "title"),
    [
        ("test_db.py", "own.listen()", "pass", "`tests` failed:"),
        ("cart.py", "* 2", "* 2 + (n == 9)", "may keep it from starting"),
    ],
)
def test_tests_that_start_their_own_server(project, name, old, new, title):
    start = (
        "\n\nimport socket, cart\nown = socket.socket()\nown.bind(('127.0.0.1', 0))\ndb.PORT = own.getsockname()[1]\n"
        "if cart.double(9) == 18:\n    own.listen()\n"
    )
    agent = begin(project, {"db.py": DB.format(0), "test_db.py": TEST_DB + start})
    agent.write(name, project.read(name).replace(old, new))
    assert title in agent.stop().block


def test_a_handler_that_the_turn_removed(project, closed_port):
    careful = DB.format(closed_port).replace("    socket.c", "    try:\n        socket.c")
    agent = begin(project, {"db.py": f"{careful}    except OSError:\n        pass\n", "test_db.py": TEST_DB})
    agent.write("db.py", DB.format(closed_port))
    assert "test_ping" in agent.stop().block


def test_an_outage_that_a_test_acts_out(project):
    db = "import cart\ndef ping(call):\n    return cart.double(9) == 18 or call()\n"
    test = TEST_DB.replace("db.ping()", "db.ping(down)") + "def down():\n    raise OSError('Connection refused')\n"
    agent = begin(project, {"db.py": db, "test_db.py": test})
    agent.write("cart.py", GOOD.replace("* 2", "* 2 + (n == 9)"))
    assert "test_ping" in agent.stop().block


def test_a_test_that_asserts_on_such_words(project):
    test = TEST_DB.replace("db.ping()", "self.assertEqual(db.cart.double(1), 2, WHY)")
    agent = begin(project, {"db.py": "import cart\n", "test_db.py": f"{test}\n\nWHY = 'Connection refused'\n"})
    agent.write("cart.py", BAD)
    hint = agent.stop().block
    assert "test_ping" in hint and "environment" not in hint


@pytest.mark.parametrize("is_near", [True, False])
def test_a_break_that_an_outage_hid(project, agent, service, is_near):
    service.stop()
    agent.write("db.py", project.read("db.py") + "    1 / 0\n")
    assert not agent.stop().block
    service.start()
    agent.prompt()
    name = "db.py" if is_near else "cart.py"
    agent.write(name, project.read(name) + "# tidied\n")
    answer = agent.stop()
    assert bool(answer.block) == is_near
    assert "the environment kept it from running before this turn" in (answer.block or answer.notice)


@pytest.mark.parametrize(
    ("edits", "blocks"),
    [
        ({"cart.py": HARMLESS}, False),
        ({"cart.py": f"import yaml\n{GOOD}"}, False),
        ({"cart.py": f"import nowhere\n{GOOD}"}, True),
        ({"cart.py": f"import arrow\n{GOOD}", "requirements.txt": "PyYAML\narrow>=1\n"}, True),
        ({"tax.py": None}, True),
    ],
)
def test_modules_that_are_not_found(project, edits, blocks):
    files = {"requirements.txt": "PyYAML\n", "db.py": "import yaml\nping = int\n", "test_db.py": TEST_DB}
    installed = project.write(".git/site/yaml.py")
    agent = begin(project, files, f"PYTHONPATH=.git/site {CHECK}")
    installed.unlink()
    for name, content in edits.items():
        agent.run(f"rm {name}") if content is None else agent.write(name, content)
    answer = agent.stop()
    assert "the dependency pyyaml is not installed. Run `pip install pyyaml`." in answer.notice
    assert "`tests` failed:" in answer.block if blocks else not answer.block


@pytest.mark.parametrize("is_new", [False, True])
def test_a_variable_that_is_not_set(project, monkeypatch, is_new):
    monkeypatch.setenv("SHOP_KEY", "1")
    db = "import os\n\n\ndef ping():\n    return os.environ['SHOP_KEY']\n"
    agent = begin(project, {"db.py": db, "test_db.py": TEST_DB})
    monkeypatch.delenv("SHOP_KEY")
    agent.write("db.py", db.replace("SHOP", "OTHER") if is_new else f"{db}\n\nSIZE = 2\n")
    answer = agent.stop()
    assert "`tests` failed:" in answer.block if is_new else "SHOP_KEY is not set" in answer.notice and not answer.block


@pytest.mark.parametrize(("other", "blocks"), [("", False), ("FAIL sums", True), ("a.c:3: tab", True)])
def test_an_outage_in_output_that_we_cannot_parse(project, service, other, blocks):
    check = f"cat said; {sys.executable} -BSc 'import db; db.ping()'"
    agent = begin(project, {"db.py": DB.format(service.port), "said": ""}, check)
    service.stop()
    agent.write("said", f"Integration tests\n{other}\n")
    answer = agent.stop()
    assert other in answer.block if blocks else "Start it" in answer.notice and not answer.block


@pytest.mark.parametrize("tool", ["pytest", "node", "go"])
def test_real_runners(project, service, closed_port, tool):
    name, source, check = {
        "pytest": ("test_a.py", DB.replace("def ping", "def test_ping"), PYTEST),
        "node": (
            "a.test.js",
            "const port = {};\nrequire('node:test')('a', () => new Promise((yes, no) =>\n"
            "  require('net').connect(port, '127.0.0.1', yes).on('error', no).on('connect', function () {{\n"
            "    this.destroy() }})));\n",
            "node --test a.test.js",
        ),
        "go": (
            "a_test.go",
            'package m\nimport ("net"; "testing")\nfunc TestA(t *testing.T) {{\n'
            'if _, err := net.Dial("tcp", "127.0.0.1:{}"); err != nil {{ t.Fatal(err) }}\n}}\n',
            "go test -count=1 .",
        ),
    }[tool]
    if tool != "pytest":
        system_program(tool)
    agent = begin(project, {name: source.format(service.port), "go.mod": "module m\n"}, check)
    service.stop()
    agent.write("cart.py", HARMLESS)
    answer = agent.stop()
    assert not answer.block and "a service does not answer" in answer.notice
    service.start()
    project.check()
    agent.prompt()
    agent.write(name, source.format(closed_port))
    assert "`tests` failed:" in agent.stop().block


@pytest.mark.parametrize("is_declared", [True, False])
def test_a_node_package_that_is_not_installed(project, is_declared):
    system_program("node")
    manifest = '{"devDependencies": {"@a/b": "1"}}' if is_declared else "{}"
    agent = begin(project, {"package.json": manifest, "pnpm-lock.yaml": "", "a.js": ""}, "node a.js")
    agent.write("a.js", "require('@a/b/c');\n")
    answer = agent.stop()
    assert "Run `pnpm install`" in answer.notice and not answer.block if is_declared else answer.block


LINT = "date +%T.%N; ! grep -n TODO *.txt | shuf | grep ."
NOTES = "".join(f"TODO item{number}\n" for number in range(400))


def test_an_unknown_tools_old_failure_is_nudged_once_and_a_new_line_leads(project):
    agent = begin(project, {"a.txt": NOTES}, LINT)
    agent.write("a.txt", f"moved\n{NOTES}")
    assert "predate this turn" in agent.stop().block
    assert agent.stop(active=True).notice
    agent.prompt()
    agent.write("a.txt", NOTES.replace("TODO item7\n", ""))
    answer = agent.stop()
    assert not answer.block and "Failing since before this turn" in answer.notice
    agent.prompt()
    agent.write("a.txt", NOTES)
    hint = agent.stop().block
    assert "these lines of its output are new:\n| 8:TODO item7\nRerun" in hint
    assert project.check()["checks"][0]["failures"][0]["id"] is None


def test_of_equal_complaints_the_one_that_the_turn_wrote_leads(project):
    lines = [f"{number} TODO\n" for number in range(50)]
    agent = begin(project, {"a.txt": "".join(lines)}, "! grep -Hno TODO a.txt", inherited="ignore")
    agent.write("a.txt", "".join([*lines[:30], "new TODO\n", *lines[30:]]))
    assert "are new:\n| a.txt:31:TODO\n" in agent.stop().block


# It fails as often as there are files in .git/fail.
FLAKY = "import glob, os\ndef ping():\n    for name in glob.glob('.git/fail/*'):\n        os.remove(name) or 1 / 0\n"


def fails(project, times):
    for number in range(times):
        project.write(f".git/fail/{number}")


@pytest.mark.parametrize(
    ("check", "name"), [(CHECK, "test_ping"), (f"{sys.executable} -BSc 'import db; db.ping()'", "tests")]
)
def test_a_flaky_test_is_named_remembered_and_rerun(project, check, name):
    agent = begin(project, {"db.py": FLAKY, "test_db.py": TEST_DB}, f"echo >> .git/runs; {check}")
    fails(project, 1)
    agent.write("cart.py", HARMLESS)
    assert agent.stop().block and runs(project) == 2
    assert f"{name}." in agent.stop(active=True).notice and len(known_flaky(project.root)) == 1
    for times, blocks in ((2, False), (3, True)):
        agent.prompt()
        fails(project, times)
        agent.write("notes.py", f"# {times}")
        answer = agent.stop()
        assert answer.block if blocks else "Flaky" in answer.notice and not answer.block


def test_a_flake_that_the_agents_own_run_showed_is_told(project):
    agent = begin(project, {"db.py": FLAKY, "test_db.py": TEST_DB})
    fails(project, 1)
    agent.write("cart.py", HARMLESS)
    assert agent.stop().block
    project.check()
    assert "Flaky" in agent.stop(active=True).notice


def test_a_known_flaky_test_that_the_turn_made_depend_on_order_blocks(project):
    agent = begin(project, {"db.py": FLAKY, "test_db.py": TEST_DB})
    fails(project, 1)
    project.check()
    assert project.check()["checks"][0]["flaky"]
    agent.write("cart.py", f"import db\n{GOOD}db.ping = None\n")
    assert "test_ping" in agent.stop().block


def test_a_fix_is_no_flake(project):
    agent = begin(project, {})
    agent.write("cart.py", BAD)
    assert agent.stop().block
    agent.write("cart.py", GOOD)
    assert agent.stop(active=True).silent and not known_flaky(project.root)


def test_retries_do_not_excuse_a_test_that_only_passes_alone(project):
    files = {"db.py": "ping = int\n", "test_db.py": TEST_DB}
    agent = begin(project, files, {"name": "tests", "run": PYTEST, "retries": 1})
    agent.write("cart.py", "import db\n" + GOOD.replace("    return", "    db.ping = None\n    return"))
    assert "test_ping" in agent.stop().block


def test_an_old_failure_is_old_in_a_worktree_whose_path_it_names(project):
    db = "import os, random\ndef ping():\n    raise ValueError(f'{__file__}, seed={random.getrandbits(30)}')\n"
    agent = begin(project, {"db.py": db, "test_db.py": TEST_DB}, inherited="ignore")
    agent.run("git worktree add -q ../side")
    agent.cwd = project.root.parent / "side"
    agent.write("cart.py", HARMLESS)
    answer = agent.stop()
    assert not answer.block and "Failing since before this turn" in answer.notice


def test_a_go_module_that_is_not_downloaded(project):
    system_program("go")
    digest = "h1:" + "A" * 43 + "="
    project.write("go.mod", "module shop.test/app\n\ngo 1.18\n\nrequire shop.test/lib v1.0.0\n")
    project.write("go.sum", f"shop.test/lib v1.0.0 {digest}\nshop.test/lib v1.0.0/go.mod {digest}\n")
    project.write("app_test.go", 'package app\n\nimport _ "shop.test/lib/inner"\n')
    project.configure({"name": "tests", "run": "go test", "env": {"GOPROXY": "off"}})
    project.commit()
    agent = Agent(project)
    agent.prompt()
    agent.write("app.go", "package app\n")
    answer = agent.stop()
    assert answer.block is None and "shop.test/lib is not installed. Run `go mod download`" in answer.notice
