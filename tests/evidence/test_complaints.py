import pytest

from oracle_hook.evidence.complaints import fingerprint, lines_beyond, says_nothing_new
from oracle_hook.evidence.grouping import stable_message
from oracle_hook.evidence.outages import outage_in


def is_old(before, now):
    return says_nothing_new(fingerprint(now, "/tmp/side"), fingerprint(before, "/tmp/main"))


@pytest.mark.parametrize(
    ("before", "now"),
    [
        ("a.c:3:1: tab\nb.c:9: long\ntook 1.2s", "b.c:10: long\na.c:14:2: tab\ntook 950ms"),
        ("a: bad\nb: bad\n2 problems", "b: bad\n1 problem"),
        ("bin/run:3: bad\n  3 | x = 1", "bin/run:12: bad\n 12 | x = 1"),
        ("/tmp/main/a.c: bad in /tmp/tmp.Ab3dEf/x", "/tmp/side/a.c: bad in /tmp/tmp.Zz9yXw/x"),
        (
            "ok a\nFAIL b\n1 passed, 1 failed",
            "ok a\nok reports 2 errors\nc ... ok\nd: OK\n✓ e\nFAIL b\n5 passed, 1 failed",
        ),
        ("..F.\n1) b\n4 examples, 1 failure", "F.....\n2) b\n6 examples, 1 failure, 1 pending"),
        ("Tests: 4, Assertions: 9, Failures: 1.", "Tests: 5, Assertions: 12, Failures: 1."),
        ("Tests run: 4, Failures: 1, Errors: 0", "Tests run: 9, Failures: 1, Errors: 0"),
        ("Checking a.c\nbad\n7/10 passed", "Checking a.c\nChecking new.c\nbad\n9/12 passed"),
        (
            "Run options: --seed 41\nbad\nTime: 00:00.012, Memory: 6.00 MB",
            "Run options: --seed 7\nbad\nTime: 00:01.5, Memory: 8 MB",
        ),
        ("Mon Jan  5 10:00:00 UTC 2026 [1/9] bad", "Tue Jan  6 11:02:03 UTC 2026 [4/10] bad"),
        ("", ""),
    ],
)
def test_output_that_says_nothing_new(before, now):
    assert is_old(before, now)


@pytest.mark.parametrize(
    ("before", "now"),
    [
        ("a.c:3: tab", "a.c:3: tab\na.c:9: tab"),
        ("/tmp/main/a.c:3: tab", "/tmp/side/b.c:3: tab"),
        ("expected 3, got 4", "expected 3, got 5"),
        ("3 problems", "4 problems"),
        ("PASS: 3 FAIL: 1", "PASS: 2 FAIL: 2"),
        ("7/10 passed", "6/10 passed"),
        ("..F.", ".FF."),
        ("ok a\nFAIL b", "FAIL a\nok b"),
        ("bad", "bad\nok.c:1: tab"),
        ("bad", "bad\nlogin: not ok"),
        ("bad", "bad\nFAIL should pass"),
        ("bad", "bad\nexpected ok"),
        ("coverage is 79%", "coverage is 60%"),
        ("bad", ""),
    ],
)
def test_output_that_does(before, now):
    assert not is_old(before, now)


def test_only_the_new_lines_are_shown():
    before = fingerprint("a:1: x\n1 error", "/p")
    assert lines_beyond(before, "ok c\nb:1: y\na:2: x\n2 errors", "/p") == ["b:1: y", "2 errors"]


@pytest.mark.slow
def test_a_fingerprint_is_bounded_and_still_misses_nothing():
    output = "".join(f"bad name v{number}\n" for number in range(25_000))
    before = fingerprint(output, "/p")
    assert len(before) < 400_000 and not says_nothing_new(fingerprint(f"{output}one more", "/p"), before)


@pytest.mark.parametrize(
    "message",
    ["port={}1)", "('127.0.0.1', {}1)", "[::1]:{}", "seed={}", "Thing@1b6d{}", "at 176000{}.25", "/a/{}/x.py"],
)
def test_values_that_vary(message):
    assert stable_message(message.format(4321), ["/a/4321"]) == stable_message(message.format(5678), ["/a/5678"])


@pytest.mark.parametrize(
    ("kind", "subject", "line"),
    [
        ("service", "", "urllib.error.URLError: <urlopen error [Errno 111] Connection refused>"),
        ("service", "36223", 'connection to server at "127.0.0.1", port 36223 failed: Connection refused'),
        ("service", "", "    Is the server running locally and accepting connections on that socket?"),
        ("service", "36223", "ConnectionError: Error 111 connecting to 127.0.0.1:36223. Connection refused."),
        ("service", "36223", "ConnectionRefusedError: [Errno 111] Connect call failed ('127.0.0.1', 36223)"),
        ("service", "36223", "connect ECONNREFUSED 127.0.0.1:36223"),
        ("service", "", "fetch failed"),
        ("service", "36223", "dial tcp 127.0.0.1:36223: connect: connection refused"),
        ("service", "36223", "curl: (7) Failed to connect to 127.0.0.1 port 36223 after 0 ms"),
        ("port", "54101", "listen EADDRINUSE: address already in use 127.0.0.1:54101"),
        ("container", "", "Cannot connect to the Docker daemon at unix:///none.sock. Is the docker daemon running?"),
        ("container", "", "DockerException: Error while fetching server API version: ('Connection aborted.',"),
        ("browser", "", "browserType.launch: Executable doesn't exist at /none/chrome-headless-shell"),
        ("resource", "", "OSError: [Errno 28] No space left on device"),
        ("variable", "DB_URL", "sh: 1: DB_URL: parameter not set or null"),
        ("variable", "DATABASE_URL", "RuntimeError: DATABASE_URL is not set"),
    ],
)
def test_what_real_clients_say(kind, subject, line):
    outage = outage_in(line)
    assert (outage.kind, outage.subject) == (kind, subject)
