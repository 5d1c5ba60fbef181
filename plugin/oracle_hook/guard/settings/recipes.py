"""The lines that a make target runs, each with whether make would overlook its failure."""

import re

NAMES = ("GNUmakefile", "makefile", "Makefile")
_MAX_LINE = 4000
_ASSIGNMENT = re.compile(r"(?:(export|override) +)?([\w.-]++)[ \t]*+([?+]|:{0,3})=(.*)")
_REFERENCE = re.compile(r"(?<!\$)\$[({]([\w.-]+)[)}]")


class Recipes:
    def __init__(self, text: str) -> None:
        self._variables = {"MAKE": "make"}
        self._exported: list[str] = []
        self._needs: dict[str, list[str]] = {}
        self._lines: dict[str, list[str]] = {}
        targets: list[str] = []
        recipe: list[str] = []
        for raw in text.replace("\\\n", " ").split("\n"):
            line = raw.partition("#")[0].strip()[:_MAX_LINE]
            if raw.startswith("\t") and targets:
                self._lines |= dict.fromkeys(targets, recipe) if not recipe else {}  # the last recipe wins
                recipe.append(raw)
            elif assignment := _ASSIGNMENT.fullmatch(line):
                self._assign(*assignment.groups())
            elif ":" in line:
                names, _, rest = self._expand(line).partition(":")
                needs, _, inline = rest.lstrip(":").partition(";")
                targets, recipe = names.split()[:20], [inline] if inline else []
                for target in targets:
                    self._needs.setdefault(target, []).extend(needs.split())
                    self._lines |= {target: recipe} if recipe else {}

    @property
    def environment(self) -> dict[str, str]:
        return {name: self._expand(self._variables[name]) for name in self._exported}

    def lines(self, targets: list[str]) -> list[tuple[str, bool]]:
        default = self._variables.get(".DEFAULT_GOAL") or next((name for name in self._needs if name[0] != "."), "")
        overlooked = self._needs.get(".IGNORE")
        overlooks_all = overlooked == [] or bool({"-i", "--ignore-errors"} & set(self._flags))
        found, seen, waiting = [], set(), list(targets or [default])
        while waiting:
            if (target := waiting.pop()) in seen:
                continue
            seen.add(target)
            waiting += self._needs.get(target, [])
            for line in map(self._expand, self._lines.get(target, [])):
                command = line.lstrip("@+- \t")
                is_overlooked = overlooks_all or "-" in line.removesuffix(command) or target in (overlooked or [])[:99]
                found.append((command.replace("$$", "$"), is_overlooked))
        return found

    @property
    def _flags(self) -> list[str]:
        return self._variables.get("MAKEFLAGS", "").split()

    def _assign(self, keyword: str | None, name: str, operator: str, value: str) -> None:
        if operator == "+":
            value = f"{self._variables.get(name, '')} {value}"
        if operator != "?" or name not in self._variables:
            self._variables[name] = value.strip()[:_MAX_LINE]
        if keyword == "export":
            self._exported.append(name)

    def _expand(self, text: str) -> str:
        for _ in range(4):
            text = _REFERENCE.sub(lambda match: self._variables.get(match[1], ""), text[:_MAX_LINE])
        return text[:_MAX_LINE]
