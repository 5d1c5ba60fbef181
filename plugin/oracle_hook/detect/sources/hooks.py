"""pre-commit and lefthook. A hook is read as its tool's own command, since their runners install and rewrite."""

import posixpath
import re
import shlex
from collections.abc import Iterator

from oracle_hook.detect.sources.base import Documents, Job, Step, arguments_for, text_of, texts_in
from oracle_hook.detect.sources.excludes import excluded_paths, excluding_options, matches_no_file, suffixes_of
from oracle_hook.folder import Table, dig, join, section, sections
from oracle_hook.linters import checker_of, command_of_hook
from oracle_hook.text import regex

_PRE_COMMIT = ("prek.toml", ".pre-commit-config.yaml", ".pre-commit-config.yml")
_LEFTHOOK = ("lefthook.yml", ".lefthook.yml", "lefthook.yaml", ".lefthook.yaml", ".config/lefthook.yml")
_STAGES = {"commit", "pre-commit", "push", "pre-push"}
_NO_COMMANDS = ("pygrep", "fail", "docker", "docker_image")
_FILES = regex(r"""["']?\{(?:staged_|push_|all_)?files\}["']?""")
_LEADING_FOLDERS = regex(r"\^?(?:\((?:\?:)?([\w/|-]+)\)|([\w/-]+)(?=/|$))")
_LAST_SUFFIXES = regex(r"\\\.(?:\((?:\?:)?([\w|?]+)\)|([\w?]+))\$$")
# These say where a hook's tool comes from or how much it is given, as in `go-vet-repo-mod`.
_VARIANT = regex(r"(?:-(?:repo|mod|pkg|system|docker|conda|src|local))+$")
_SUFFIXES_OF_TYPES = {"javascript": "js", "markdown": "md", "yaml": "yaml,yml", "python": "py", "shell": "sh"}


def read_pre_commit(documents: Documents) -> Iterator[Job]:
    path = documents.root.first_of(*_PRE_COMMIT)
    settings = documents[path] if path else {}
    for repository in sections(settings.get("repos")):
        for hook in sections(repository.get("hooks")):
            stages = texts_in(hook.get("stages", settings.get("default_stages")))
            is_idle = matches_no_file(text_of(hook.get("files")), documents.all_files) and "always_run" not in hook
            if documents.has_room() and not is_idle and (not stages or _STAGES.intersection(stages)):
                excludes = texts_in([settings.get("exclude"), hook.get("exclude")])
                step = _hook_step(documents, {"files": settings.get("files"), **hook, "exclude": excludes})
                name = text_of(hook.get("id"))
                is_served = "ci" in settings and name not in texts_in(dig(settings, "ci", "skip"))
                yield Job(path or "", name, [step], runs_in="shared hook", is_run_by_service=is_served)


def _hook_step(documents: Documents, hook: Table) -> Step:
    name = text_of(hook.get("id"))
    command = text_of(hook.get("entry")) or _command_of(name)
    if not command or hook.get("language") in _NO_COMMANDS:
        return Step(name, is_foreign=True)
    arguments = texts_in(hook.get("args"))
    if command.split()[:1] == ["cppcheck"] and "--error-exitcode" not in f"{command} {arguments}":
        arguments.append("--error-exitcode=1")  # without it, no finding fails
    if "--" in arguments:
        command = command.partition(" -- ")[0]
    if hook.get("pass_filenames") in ("false", False):
        return Step(f"{command} {shlex.join(arguments)}")
    folders, globs = _files_of(documents, hook)
    checker = checker_of(command.split())
    tool = checker.tool.name if checker else ""
    suffixes = suffixes_of(tool) or tuple(re.findall(r"\*(\S+)", checker.tool.takes if checker else ""))
    excluded = []
    if suffixes and hook["exclude"]:
        starts = tuple(f"{folder}/" for folder in folders) or ""
        read = [file for file in documents.all_files if file.endswith(suffixes) and file.startswith(starts)]
        excluded = excluded_paths(hook["exclude"], read)
    files = arguments_for(command, folders, globs, excluded=excluded)
    if tool == "prettier":
        files += [f"!{path}" for path in excluded]
    return Step(
        f"{command} {shlex.join([*arguments, *excluding_options(documents.root, tool, excluded)])}", files=files
    )


def _command_of(hook_id: str) -> str | None:
    plain = _VARIANT.sub("", hook_id)
    command = command_of_hook(hook_id) or command_of_hook(plain) or command_of_hook(plain.removeprefix("go-"))
    checker = checker_of(command.split()) if command else None
    takes_packages = checker and checker.tool.package_files and "./..." not in str(command)
    return f"{command} ./..." if takes_packages else command


def _files_of(documents: Documents, hook: Table) -> tuple[list[str], list[str]]:
    """The folders and globs that stand for a hook's files. Its pattern is read for its plain parts, never matched."""
    pattern = text_of(hook.get("files")).strip()
    leading = _LEADING_FOLDERS.match(pattern)
    named = (leading[1] or leading[2]).split("|") if leading else []
    folders = [join("", name) for name in named if (documents.root.location / name.strip("/")[:200]).is_dir()]
    kinds = texts_in([hook.get("types"), hook.get("types_or")])
    suffixes = [suffix for kind in kinds for suffix in _SUFFIXES_OF_TYPES.get(kind, kind).split(",")]
    if last := _LAST_SUFFIXES.search(pattern):
        written = (last[1] or last[2]).split("|")
        suffixes = [form for each in written for form in (each.replace("?", ""), re.sub(r".\?", "", each))]
    suffixes = [suffix for suffix in dict.fromkeys(suffixes) if suffix not in ("file", "text")]
    globs = []
    if suffixes:
        glob = f"**/*.{{{','.join(suffixes)}}}" if suffixes[1:] else f"**/*.{suffixes[0]}"
        globs = [posixpath.join(folder, glob) for folder in folders or [""]]
    return folders, globs


def read_lefthook(documents: Documents) -> Iterator[Job]:
    if path := documents.root.first_of(*_LEFTHOOK):
        for stage in ("pre-push", "pre-commit"):
            for name, step in _lefthook_steps(section(documents[path], stage), ""):
                if documents.has_room():
                    yield Job(path, name or stage, [step], runs_in="local hook")


def _lefthook_steps(owner: Table, folder: str) -> Iterator[tuple[str, Step]]:
    named = [{"name": name, **section(command)} for name, command in section(owner, "commands").items()]
    for entry in [*named, *sections(owner.get("jobs"))]:
        root = join("", text_of(entry.get("root"))) or folder
        yield from _lefthook_steps(section(entry, "group"), root)
        if (command := text_of(entry.get("run"))) and entry.get("skip") != "true":
            env = {str(key): text_of(value) for key, value in section(entry, "env").items()}
            text, count = _FILES.subn("", command)
            globs = [f"**/{glob.removeprefix('**/')}" for glob in texts_in(entry.get("glob"))]
            files = arguments_for(text, [], globs) if count else []
            yield text_of(entry.get("name")), Step(text, root, env, files=files)
