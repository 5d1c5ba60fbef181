"""JSON for the silent path. Importing `json` imports `re`, which costs as much as starting Python.

So this calls the C code that `json` itself uses. Whatever that does not take, `json` decides.
"""

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


class _Defaults:
    strict = True
    object_hook = object_pairs_hook = None
    parse_float = parse_constant = float
    parse_int = int


def loads(data: bytes) -> "Any":
    try:
        text = data.decode().strip(" \t\r\n")
        value, end = __import__("_json").make_scanner(_Defaults)(text, 0)
        if end == len(text):
            return value
    except Exception:
        pass
    import json

    return json.loads(data)


def dumps(value: object) -> str:
    try:
        c = __import__("_json")
        return "".join(
            c.make_encoder({}, None, c.encode_basestring_ascii, None, ": ", ", ", False, False, True)(value, 0)
        )
    except Exception:
        import json

        return json.dumps(value)
