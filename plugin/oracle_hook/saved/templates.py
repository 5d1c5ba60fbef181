"""The loops that ship with us, from `templates.toml`."""

import re
import shlex
import tomllib
from collections.abc import Mapping
from functools import cache
from itertools import count
from typing import Any

from oracle_hook.assets import PACKAGE
from oracle_hook.commands.shell import simple_words
from oracle_hook.errors import Refusal
from oracle_hook.saved.catalogue import create_loop
from oracle_hook.saved.definition import Definition, Invalid, checked
from oracle_hook.saved.store import Document, Store
from oracle_hook.text import one_line

_PLACE = re.compile(r"\{(\w+)\}")


@cache
def templates() -> list[Document]:
    listed = tomllib.loads((PACKAGE / "saved/templates.toml").read_text(encoding="utf-8"))["template"]
    return [each | {"goal_type": each["goal"]["type"]} for each in listed]


def from_template(name: str, given: Any) -> Definition:
    template = next((each for each in templates() if each["name"] == name), None)
    if template is None:
        raise Refusal(
            "template_missing", f"There is no template {one_line(name, 60)!r}; see `oracle-hook loops templates`."
        )
    values = _values(template["parameters"], given)
    loop = {key: value for key, value in template.items() if key not in ("parameters", "goal_type")}
    loop["work_prompt"] = _filled(loop["work_prompt"], values)
    if "allowed_tools" in loop:
        loop["allowed_tools"] = [_filled(rule, values) for rule in loop["allowed_tools"]]
    quoted = {key: shlex.quote(value) for key, value in values.items()}
    loop["goal"] = {
        key: _filled(text, quoted if key == "verifiable_command" else values) for key, text in loop["goal"].items()
    }
    # So that it can be saved where the default sandbox is `allowlist`.
    if (command := loop["goal"].get("verifiable_command")) is None:
        loop["execution_sandbox"] = "none"
    elif simple_words(command):
        loop["allowed_commands"] = [command]
    return loop


def loop_to_run(store: Store, name: str, given: Any, target: str) -> Document:
    """Saves it as a loop, unless just that is saved already. Running it once does not switch its schedule on."""
    wanted = from_template(name, given)
    wanted["enabled"] = wanted["trigger"]["type"] == "manual"
    for number in count(1):
        wanted["name"] = name if number == 1 else f"{name}-{number}"
        saved = store.loop(wanted["name"])
        if saved is None:
            break
        if checked(wanted, target, store.settings()["default_execution_sandbox"], {}).items() <= saved.items():
            return saved
    return create_loop(store, wanted, target)


def _values(parameters: list[Document], given: Any) -> dict[str, str]:
    values = {each["name"]: each["default"] for each in parameters}
    if not isinstance(given, dict):
        raise Invalid("params", "must be an object")
    for name, value in given.items():
        if name not in values:
            raise Invalid(f"params.{one_line(name, 60)}", f"is unknown; this template has {', '.join(values)}")
        text = str(value) if type(value) in (str, int, float) else ""
        if not isinstance(values[name], str) and not re.fullmatch(r"[0-9]{1,9}(\.[0-9]{1,9})?", text):
            raise Invalid(f"params.{name}", "must be a number of 0 or more")
        if not (0 < len(text) <= 500 and text.isprintable()) or text.startswith("-"):
            raise Invalid(f"params.{name}", "must be one line of up to 500 characters that does not begin with a dash")
    return {name: str(value) for name, value in (values | given).items()}


def _filled(text: str, values: Mapping[str, str]) -> str:
    return _PLACE.sub(lambda match: values[match[1]], text)
