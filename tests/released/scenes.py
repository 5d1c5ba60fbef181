"""Stores what a release left on disk as one JSON file, a *scene*, and sets a scene up again in another folder.

A scene is a home folder and a project, as they stood under RECORDED_AT, with the `answers` that the release gave about
them. Text is stored as lines, a database as its SQL, and anything else as base64. A large file lies beside the scene.

What is stored names its own place and time, so setting it up rewrites four things, and nothing else:

- the scene's folder and the tool's, wherever a text names them;
- the checksums of a project's path, in the name of its folder of state;
- times in seconds, so that the recording always ended a few minutes ago;
- the signatures in workflow.db, which cover a path. Each is verified before it is made again with the stored key.

The rules for checksums and signatures are spelled out here on purpose. They are part of the stored format, and taking
them from the package would let a change to them go unseen.
"""

import base64
import gzip
import hashlib
import hmac
import json
import re
import sqlite3
import sys
import time
import zlib
from contextlib import closing, contextmanager
from pathlib import Path

from tests.support.project import Project
from tests.support.server import Server

RECORDED_AT = "/tmp/oracle-hook-scene"
RECORDED_BIN = "/opt/oracle-hook-bin"
RECORDED_CHECKOUT = "/opt/oracle-hook-checkout"
HERE = Path(__file__).resolve().parent
CHECKOUT = HERE.parents[1]
RELEASES = sorted(path.parent for path in HERE.glob("*/session.json"))
DATA = "home/.local/share/oracle-hook"

_CACHES = {"__pycache__", ".pytest_cache"}
_LARGE_BYTES = 50_000
_AGE_SECONDS = 600
_SECONDS_SINCE_1970 = re.compile(r"(?<![\w.-])\d{10}\.\d+")


def save_scene(path, answers, checkout):
    """Stores RECORDED_AT. `checkout` holds the release's source."""
    root, files = Path(RECORDED_AT), {}
    for file in sorted(root.rglob("*")):
        is_cache = _CACHES.intersection(file.parts)
        if not is_cache and not file.name.endswith((".db-wal", ".db-shm")):
            entry = {"mode": f"{file.stat().st_mode & 0o777:o}", **_content_of(file, path.parent)}
            files[str(file.relative_to(root))] = entry
    text = json.dumps({"recorded": int(time.time()), "answers": answers, "files": files}, indent=1) + "\n"
    text = text.replace(str(Path(sys.executable).parent), RECORDED_BIN).replace(str(checkout), RECORDED_CHECKOUT)
    for private in (sys.prefix, sys.base_prefix, str(CHECKOUT)):
        assert f"{private}/" not in text, f"{path.name} would name {private}"
    path.write_text(text)


def _content_of(file, release_folder):
    if file.is_dir():
        return {}
    if file.suffix == ".db":
        with closing(sqlite3.connect(file)) as database:
            pragmas = [
                f"PRAGMA {name} = {database.execute(f'PRAGMA {name}').fetchone()[0]};"
                for name in ("user_version", "journal_mode")
            ]
            return {"sql": [*database.iterdump(), *pragmas]}
    data = file.read_bytes()
    if len(data) > _LARGE_BYTES:
        name = f"{file.name}-{hashlib.sha256(data).hexdigest()[:8]}.gz"
        (release_folder / name).write_bytes(gzip.compress(data, mtime=0))
        return {"gzip": name}
    if b"\0" in data or "objects" in file.parts:
        return {"base64": base64.b64encode(data).decode()}
    return {"lines": data.decode().split("\n")}


class Scene:
    """A stored scene, written into the folder `root`."""

    def __init__(self, path, root):
        stored = json.loads(_relocated(path.read_text(), root))
        for name, entry in stored["files"].items():
            _write(root / name, entry, path.parent)
            (root / name).chmod(int(entry["mode"], 8))
        self.root, self.home, self.data = root, root / "home", root / DATA
        self.project = Project(root / "project")
        self.answers = stored["answers"]
        if (self.data / "workflow").exists():
            _sign_again(self.data / "workflow", root)

    def run(self, *words, exit_code=0):
        """Today's command, in the project. Returns its stdout."""
        done = self.project.tool(*words)
        assert done.returncode == exit_code, done
        return done.stdout

    def ask(self, *words, exit_code=0):
        return json.loads(self.run(*words, "--json", exit_code=exit_code))


@contextmanager
def serving(scene):
    """With the key and the secret that the release generated."""
    server = Server(scene.project.root, env={"ORACLE_HOOK_API_KEY": "", "ORACLE_HOOK_EVENT_SECRET": ""})
    try:
        server.client.headers["Authorization"] = f"Bearer {(scene.data / 'api-key').read_text().strip()}"
        yield server
    finally:
        server.kill()


def assert_holds(today, released, but=(), at="the answer"):
    """Today's answer has all that the release's had, with the same values. Under a key in `but`, the same type."""
    if isinstance(released, dict):
        assert isinstance(today, dict), f"{at} is no longer an object"
        for key, value in released.items():
            assert key in today, f"{at} has lost `{key}`"
            if key in but:
                assert _kind(today[key]) == _kind(value), f"{at}.{key} was {value!r}, and is {today[key]!r}"
            else:
                assert_holds(today[key], value, but, f"{at}.{key}")
    elif isinstance(released, list):
        assert isinstance(today, list) and len(today) == len(released), f"{at} was {released!r}, and is {today!r}"
        for number, value in enumerate(released):
            assert_holds(today[number], value, but, f"{at}[{number}]")
    else:
        assert (_kind(today), today) == (_kind(released), released), f"{at} was {released!r}, and is {today!r}"


def _kind(value):
    """JSON has one type of number."""
    return float if type(value) is int else type(value)


def _relocated(text, root):
    scene = json.loads(text)
    for name in scene["files"]:
        text = text.replace(_checksums(f"{RECORDED_AT}/{name}"), _checksums(f"{root}/{name}"))
    text = text.replace(RECORDED_AT, str(root))
    text = text.replace(RECORDED_BIN, str(Path(sys.executable).parent))
    text = text.replace(RECORDED_CHECKOUT, str(CHECKOUT))
    shift = time.time() - _AGE_SECONDS - scene["recorded"]
    return _SECONDS_SINCE_1970.sub(lambda found: repr(float(found[0]) + shift), text)


def _checksums(path):
    return f"{zlib.crc32(path.encode()):08x}{zlib.adler32(path.encode()):08x}"


def _write(file, entry, release_folder):
    if "lines" in entry:
        file.write_bytes("\n".join(entry["lines"]).encode())
    elif "base64" in entry:
        file.write_bytes(base64.b64decode(entry["base64"]))
    elif "gzip" in entry:
        file.write_bytes(gzip.decompress((release_folder / entry["gzip"]).read_bytes()))
    elif "sql" in entry:
        with closing(sqlite3.connect(file)) as database:
            database.executescript("\n".join(entry["sql"]))
    else:
        file.mkdir(exist_ok=True)


def _sign_again(folder, root):
    key = (folder / "signing-key").read_text().strip().encode()

    def sign(table, body):
        return hmac.new(key, f"{table}\n{body}".encode(), "sha256").hexdigest()

    with closing(sqlite3.connect(folder / "workflow.db")) as database, database:
        for table in ("requirements", "runs", "receipts", "approvals"):
            for row, body, signature in database.execute(f"SELECT rowid, body, signature FROM {table}").fetchall():
                as_recorded = body.replace(str(root), RECORDED_AT)
                assert sign(table, as_recorded) == signature, f"a row of {table} is not as the release signed it"
                database.execute(f"UPDATE {table} SET signature = ? WHERE rowid = ?", (sign(table, body), row))
        # A run is found by a digest of its subject, which holds the path too.
        for row, body, digest in database.execute("SELECT rowid, body, subject FROM runs").fetchall():
            subject = json.dumps(json.loads(body)["subject"], sort_keys=True, separators=(",", ":"))
            assert _sha256(subject.replace(str(root), RECORDED_AT)) == digest
            database.execute("UPDATE runs SET subject = ? WHERE rowid = ?", (_sha256(subject), row))


def _sha256(text):
    return hashlib.sha256(text.encode()).hexdigest()
