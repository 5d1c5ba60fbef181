"""Reads what `init --dry-run` printed as a list of plain steps. It shares no code with the detection that it judges."""

import posixpath
import re
import tomllib
from dataclasses import dataclass
from typing import Any

FOLDER_FLAG = re.compile(
    r"^((?:uv|npm|pnpm|yarn|bun|make|go)(?: run)?) (?:--directory|--prefix|--dir|--cwd|-C)[ =](\S+)"
)
# What only starts a program: variables, wrappers, and the folder that holds it.
LAUNCHER = re.compile(
    r"""^(?: \w+=\S*\ | env\ | xvfb-run\ (?:-a\ )? | (?:ba)?sh\ (?:-\w+\ )* | php\ (?!-)
    | (?:uv|poetry|pdm|pipenv)\ run\ (?:--(?:group|only-group|extra|with|project|python)\ \S+\ |-\S+\ )*
    | (?:uvx|npx|bunx|(?:npm|pnpm|yarn|bundle|composer|mise)\ exec)\ (?:-\S+\ )*
    | coverage\ run\ (?:--\S+\ )*(?:-m\ )? | python[\d.]*\ (?:-m\ )?
    | go\ (?:run\ \S+/(?=[\w-]+@)|tool\ )
    | \./ | \S*(?:node_modules/\.bin|vendor/bin|\.venv/bin)/ )""",
    re.X,
)
COMMAND = re.compile(r"""(?:'[^']*'|"[^"]*"|&(?!&)(?<!&&)|[^;&\n])+""")  # a `;` in quotes ends none
PINNED = re.compile(r"(?<=\w)@(?:v?\d\S*|latest)")
SCRIPT = re.compile(r"^(?:(?:npm|pnpm|yarn|composer)(?: run(?:-script)?)?|bun run|deno task)(?: -s| --silent)? ")


@dataclass(frozen=True)
class Step:
    """One command of a check, with no launcher or quotes. A package script reads `run NAME` for every manager."""

    command: str
    folder: str
    left_out_because: str
    variables: str  # as ` NAME=VALUE` for each

    @property
    def is_on(self) -> bool:
        """A check that lacks only its program would be on for a user who has set the project up."""
        return not self.left_out_because or "not installed" in self.left_out_because

    def __str__(self) -> str:
        if self.folder == ".":
            return f"`{self.command}`"
        return f"`{self.command}` in {self.folder}"


def read_file(text: str) -> list[Step]:
    steps = []
    for check in tomllib.loads(text).get("check", []):
        steps += split(check, "")
    for block in re.split(r"^(?=# Left out, because )", text, flags=re.M)[1:]:
        heading, marker, table = block.partition("\n\n")[0].partition("# [[check]]\n")
        if marker:
            check = tomllib.loads(re.sub(r"^# ?", "", table, flags=re.M))
            steps += split(check, heading.replace("\n# ", " "))
    return steps


def split(check: dict[str, Any], why: str) -> list[Step]:
    run, folder = check["run"], check.get("cwd", ".")
    variables = "".join(f" {name}={value}" for name, value in check.get("env", {}).items())
    if isinstance(run, list):
        run = " ".join(run)
    steps = []
    for part in COMMAND.findall(run.replace("\\\n", "")):
        command = " ".join(re.sub("['\"]", "", part).strip(" (){}").split())
        if command.startswith("cd "):
            folder = posixpath.join(folder, command.removeprefix("cd "))
        elif command:
            steps.append(plain_step(command, folder, why, variables))
    return steps


def plain_step(command: str, folder: str, why: str, variables: str) -> Step:
    variables += "".join(f" {word}" for word in command.split() if re.match(r"[A-Z_]+=", word))
    negation = "! " if command.startswith("! ") else ""
    command, previous = command.removeprefix(negation), None
    while command != previous:
        previous = command
        if moved := FOLDER_FLAG.match(command):
            folder = posixpath.join(folder, moved[2])
            command = moved[1] + command[moved.end() :]
        command = PINNED.sub("", LAUNCHER.sub("", command))
    return Step(negation + SCRIPT.sub("run ", command), posixpath.normpath(folder), why, variables)
