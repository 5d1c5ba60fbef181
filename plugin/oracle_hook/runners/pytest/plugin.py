"""The plugin that reports each test to oracle-hook. It runs in the project's Python, 3.6 or later. PYTEST_DONT_REWRITE

It is never imported here: `records.py` copies it to a folder on the check's PYTHONPATH.
"""

import os
import sys
import time
from functools import partial
from json import dumps, load
from typing import Any

import pytest

FOLDER_VARIABLE = "ORACLE_HOOK_PYTEST"
MESSAGE_LIMIT = 4000
CHOOSING_OPTIONS = ("lf", "testmon", "testmon_forceselect", "testmon_nocollect", "picked")


@pytest.hookimpl(tryfirst=True)
def pytest_cmdline_main(config: Any) -> None:
    """No failure may keep the other tests from running: it may be an old one."""
    if FOLDER_VARIABLE not in os.environ or hasattr(config, "workerinput"):
        return
    options = config.option
    options.maxfail, options.continue_on_collection_errors = 0, True
    options.stepwise = options.stepwise_skip = options.stepwise_reset = False
    if getattr(options, "last_failed_no_failures", None) == "all":
        options.lf = False


def pytest_configure(config: Any) -> None:
    # Taking the variable keeps it from any pytest that the tests start.
    folder = os.environ.pop(FOLDER_VARIABLE, None)
    if folder:
        config.add_cleanup(lambda: os.environ.update({FOLDER_VARIABLE: folder}))
    if hasattr(config, "workerinput"):
        settings = config.workerinput.get(FOLDER_VARIABLE)
    else:
        settings = start_recording(config, folder) if folder else None
    if settings:
        config.pluginmanager.register(FrameCollector(config.option))
        if settings["files"]:
            config.pluginmanager.register(Selector(config, settings))
            if settings["early_stop"]:
                config.pluginmanager.register(EarlyStopper(config, settings))


@pytest.hookimpl(tryfirst=True)
def pytest_collection(session: Any) -> None:
    """A test that lists the installed packages must not find this one."""
    for entry in [entry for entry in sys.path if os.path.basename(str(entry)).startswith(__name__ + "-")]:
        sys.path.remove(entry)
        session.config.add_cleanup(partial(sys.path.append, entry))


@pytest.hookimpl(tryfirst=True)
def pytest_runtestloop(session: Any) -> None:
    # xdist's workers have started by now. A pytest that the tests start may have another PYTHONPATH.
    named = os.environ.get("PYTEST_PLUGINS", "")
    if __name__ in named.split(","):
        os.environ["PYTEST_PLUGINS"] = ",".join(name for name in named.split(",") if name != __name__)
        session.config.add_cleanup(lambda: os.environ.update(PYTEST_PLUGINS=named))


def start_recording(config: Any, folder: str) -> Any:
    try:
        with open(os.path.join(folder, "settings.json")) as file:
            settings = load(file)
        if not (os.getcwd() + os.sep).startswith(os.path.join(settings["root"], "")):
            return None  # a sample project that some other runner's test made
        if settings["runs"] is not None and len(os.listdir(os.path.join(folder, "runs"))) >= settings["runs"]:
            settings["files"] = []
    except (OSError, ValueError):
        return None
    config.pluginmanager.register(ResultWriter(folder, settings))
    return settings


def root_of(config: Any) -> str:
    return os.path.realpath(str(getattr(config, "rootpath", None) or config.rootdir))


class FrameCollector:
    """Puts the traceback's places on each failed report, whatever --tb says. xdist carries them to the controller."""

    FULL_TRACEBACKS = 20
    call: Any = None

    def __init__(self, options: Any) -> None:
        self.options, self.failures = options, 0

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_makereport(self, call: Any) -> None:
        self.call = call

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_logreport(self, report: Any) -> None:
        call, self.call = self.call, None
        if call is not None and call.excinfo is not None and report.failed:
            report.oracle_hook_frames = frames_of(call.excinfo.value)
            self.failures += 1
            # pytest's own style parses each frame's source, which for hundreds of failures outlasts the suite.
            if self.failures == self.FULL_TRACEBACKS and getattr(self.options, "tbstyle", None) == "auto":
                self.options.tbstyle = "native"

    def pytest_exception_interact(self, call: Any, report: Any) -> None:
        if getattr(report, "when", "collect") == "collect":
            error = call.excinfo.value
            if type(error).__name__ == "CollectError":
                error = error.__cause__ or error.__context__ or error
            report.oracle_hook_frames = frames_of(error)
            report.oracle_hook_message = type(error).__name__ + ": " + str(error)


def frames_of(error: BaseException) -> Any:
    frames, entry = [], error.__traceback__
    while entry is not None:
        if not entry.tb_frame.f_locals.get("__tracebackhide__"):
            frames.append([entry.tb_frame.f_code.co_filename, entry.tb_lineno])
        entry = entry.tb_next
    if isinstance(error, SyntaxError) and isinstance(error.filename, str) and isinstance(error.lineno, int):
        frames.append([error.filename, error.lineno])
    return frames if len(frames) <= 100 else frames[:60] + frames[-40:]


def describe(report: Any) -> Any:
    shown = report.longrepr
    message = (
        getattr(report, "oracle_hook_message", None)
        or getattr(getattr(shown, "reprcrash", None), "message", None)
        or getattr(shown, "errorstring", None)
        or str(shown)[-MESSAGE_LIMIT:]
    )
    context = getattr(report, "context", None)
    if context is not None:
        values = ["=".join((key, str(value))) for key, value in getattr(context, "kwargs", {}).items()]
        label = ", ".join(filter(None, [str(getattr(context, "msg", None) or ""), *values]))
        message += "\nin subtest (" + label + ")"
    frames = getattr(report, "oracle_hook_frames", [])
    for place, _ in getattr(shown, "reprlocation_lines", [])[:1]:  # a doctest
        frames = [[str(place.path), place.lineno]]
    line = (getattr(report, "location", None) or (None, None))[1]
    return [message[:MESSAGE_LIMIT], frames, None if line is None else line + 1]


class ResultWriter:
    """Writes JSON lines as things happen, so that a run that is killed still leaves its results."""

    def __init__(self, folder: str, settings: Any) -> None:
        self.folder, self.settings = folder, settings
        self.file: Any = None
        self.pending = ""

    def write(self, lines: str) -> None:
        lines, self.pending = self.pending + lines, ""
        try:
            self.file.write(lines.encode())
        except (AttributeError, OSError, ValueError):
            self.file = None

    def record(self, *fields: Any) -> None:
        self.write(dumps(fields) + "\n")

    @pytest.hookimpl(optionalhook=True)
    def pytest_configure_node(self, node: Any) -> None:
        node.workerinput[FOLDER_VARIABLE] = self.settings

    def pytest_sessionstart(self, session: Any) -> None:
        try:
            name = os.path.join(self.folder, "runs", f"{time.time():020.6f}-{os.getpid()}")
            self.file = open(name, "ab", buffering=0)  # noqa: SIM115
        except OSError:
            return
        session.config.add_cleanup(self.file.close)
        self.record("session", root_of(session.config))
        options = vars(session.config.option)
        if any(options.get(name) for name in CHOOSING_OPTIONS):
            self.record("trait", "chooses_tests")
        if options.get("cov_source"):
            self.record("trait", "measures_coverage")

    def pytest_collectreport(self, report: Any) -> None:
        if report.failed:
            self.record("error", report.nodeid, *describe(report))

    def pytest_runtest_logstart(self, nodeid: str) -> None:
        self.write('["start",' + dumps(nodeid) + "]\n")

    def pytest_runtest_logreport(self, report: Any) -> None:
        outcome = report.outcome
        if outcome == "failed":
            self.record("failed", report.nodeid, *describe(report))
        elif hasattr(report, "context"):  # a subtest
            return
        elif outcome == "skipped" or (outcome == "passed" and report.when == "call"):
            # Held until the next test starts, which makes one write for each test.
            outcome = "skipped" if hasattr(report, "wasxfail") else outcome
            self.pending += '["' + outcome + '",' + dumps(report.nodeid) + "]\n"

    def pytest_sessionfinish(self, session: Any, exitstatus: int) -> None:
        if exitstatus == 5 and self.settings["files"]:  # the chosen tests belong to another run of this command
            session.exitstatus = 0
        options = session.config.option
        only_lists = any(getattr(options, name, False) for name in ("collectonly", "setuponly", "setupplan"))
        self.record("finish", int(exitstatus), session.testscollected, only_lists)


class Selector:
    """Runs only the chosen tests, and imports no other test file."""

    def __init__(self, config: Any, settings: Any) -> None:
        self.root = root_of(config)
        files = [os.path.realpath(os.path.join(settings["root"], file)) for file in settings["files"]]
        self.files = {file: rank for rank, file in enumerate(files)}
        self.nearest_first = bool(settings["early_stop"])
        self.tests = {os.path.join(settings["root"], test) for test in settings["tests"]}
        self.whole_files = set(files) - {os.path.realpath(test.partition("::")[0]) for test in self.tests}
        self.on_the_way = {part for test in self.tests for part in with_parents(test)}

    def ignores(self, path: Any) -> "bool | None":
        path = os.path.realpath(str(path))
        needed = path in self.files or os.path.basename(path) == "__init__.py"
        return None if needed or any(file.startswith(path + os.sep) for file in self.files) else True

    if int(pytest.__version__.split(".")[0]) >= 7:

        def pytest_ignore_collect(self, collection_path: Any) -> "bool | None":
            return self.ignores(collection_path)
    else:

        def pytest_ignore_collect(self, path: Any) -> "bool | None":  # type: ignore[misc]
            return self.ignores(path)

    def wants(self, test: str) -> bool:
        return test.partition("::")[0] in self.whole_files or not self.tests.isdisjoint(with_parents(test))

    @pytest.hookimpl(tryfirst=True)
    def pytest_pycollect_makeitem(self, collector: Any, name: str) -> Any:
        """Collecting thousands of unwanted cases can take longer than running the wanted ones."""
        test = absolute(self.root, collector.nodeid + "::" + name)
        return None if test in self.on_the_way or self.wants(test) else []

    def pytest_collection_modifyitems(self, items: Any) -> None:
        tests = {item: absolute(self.root, item.nodeid) for item in items}
        items[:] = [item for item in items if self.wants(tests[item])]
        if self.nearest_first:
            items.sort(key=lambda item: self.files.get(tests[item].partition("::")[0], 0))


def absolute(root: str, nodeid: str) -> str:
    file, separator, name = nodeid.partition("::")
    return os.path.normpath(os.path.join(root, file)) + separator + name


def with_parents(test: str) -> Any:
    """The test's id, and those of its function and classes."""
    file, _, name = test.partition("::")
    names = name.partition("[")[0].split("::")
    return [test, *("::".join([file, *names[: depth + 1]]) for depth in range(len(names)))]


class EarlyStopper:
    """Ends the run between two tests: when the time is up, or just after a failure that was not known."""

    SECONDS_FOR_MORE_FAILURES = 0.2

    def __init__(self, config: Any, settings: Any) -> None:
        self.root = root_of(config)
        self.known = {os.path.join(settings["root"], test) for test in settings["early_stop"]["known_failures"]}
        self.deadline = settings["early_stop"]["deadline"]
        self.clock = time.time  # the tests may patch the module

    def pytest_sessionstart(self, session: Any) -> None:
        self.session = session

    def pytest_runtest_logreport(self, report: Any) -> None:
        if report.failed and absolute(self.root, report.nodeid) not in self.known:
            self.deadline = min(self.deadline, self.clock() + self.SECONDS_FOR_MORE_FAILURES)
        if self.clock() >= self.deadline:
            self.session.shouldstop = "oracle-hook ran only the likeliest failures"
