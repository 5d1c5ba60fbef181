"""Reads what a make target would run, from the text alone: even `make -n` runs some of a Makefile's commands."""

import re

from oracle_hook.detect.folder import Folder

NAMES = ("GNUmakefile", "makefile", "Makefile")
_MAX_INCLUDES = 20
_MAX_COMMAND = 4000
_ASSIGNMENT = re.compile(r"(?:(?:export|override) +)*([\w.-]+)[ \t]*(\?|\+|!|:{0,3})=(.*)")
_RULE = re.compile(r"([^:=]+)::?(?!=)([^;]*)(?:;(.*))?")
_REFERENCE = re.compile(r"(?<!\$)\$[({]([\w.-]+)[)}]")
_SUB_MAKE = re.compile(r"make((?: +[\w:.=-]+)+)")


class Makefile:
    def __init__(self, folder: Folder) -> None:
        self._folder = folder
        self._variables = {"MAKE": "make"}
        self._needs: dict[str, list[str]] = {}
        self._recipes: dict[str, list[str]] = {}
        self.exports = False  # then its commands may depend on variables that only make sets
        self._files = [folder.first_of(*NAMES) or NAMES[-1]]
        for name in self._files:
            self._read(folder.text(name))

    def is_phony(self, target: str) -> bool:
        return target in self._needs.get(".PHONY", [])

    def commands(self, target: str) -> list[str]:
        """Those of the target, of its prerequisites, and of the targets that it hands to another make."""
        commands, seen, waiting = [], set(), [target]
        while waiting:
            if (current := waiting.pop()) in seen:
                continue
            seen.add(current)
            waiting += self._needs.get(current, [])
            for line in self._recipes.get(current, []):
                command = self._expand(line).lstrip("@+- \t").strip()
                if (again := _SUB_MAKE.fullmatch(command)) and not re.search(" -[Cf]", command):
                    waiting += again[1].split()
                elif command and not re.fullmatch(r"#.*|(echo|printf)\b[^;&|>]*", command):
                    commands.append(command)
        return commands

    def _read(self, text: str) -> None:
        targets: list[str] = []
        defining = None
        for raw in text.replace("\\\n", " ").split("\n"):
            line = raw.partition("#")[0].strip()
            if defining:
                if line == "endef":
                    defining = None
                else:
                    self._variables[defining] += f"{line}; "
            elif raw.startswith("\t") and targets:
                for target in targets:
                    self._recipes.setdefault(target, []).append(raw)
            elif line.startswith("define "):
                defining = line.split()[1]
                self._variables[defining] = ""
            elif assignment := _ASSIGNMENT.fullmatch(line):
                self._assign(*assignment.groups())
            elif line.startswith(("include ", "-include ")):
                names = (name for name in self._expand(line).split()[1:] if self._folder.resolve(name))
                self._files += [name for name in names if name not in self._files][: _MAX_INCLUDES - len(self._files)]
            elif rule := _RULE.fullmatch(line):
                targets = self._expand(rule[1]).split()
                self.exports |= "export " in rule[2]
                for target in targets:
                    self._needs.setdefault(target, []).extend(self._expand(rule[2]).split())
                    self._recipes.setdefault(target, []).extend([rule[3]] if rule[3] else [])
            self.exports |= line.startswith("export") and not raw.startswith("\t")

    def _assign(self, name: str, operator: str, value: str) -> None:
        if operator == "+":
            value = f"{self._variables.get(name, '')} {value}"
        if operator != "?" or name not in self._variables:
            self._variables[name] = value.strip()[:_MAX_COMMAND]

    def _expand(self, text: str) -> str:
        text = re.sub(r"\$\(call +([\w.-]+)[^()]*\)", r"$(\1)", text)
        for _ in range(5):
            text = _REFERENCE.sub(lambda match: self._variables.get(match[1], ""), text[:_MAX_COMMAND])
        return text[:_MAX_COMMAND]
