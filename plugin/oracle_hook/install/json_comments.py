"""Comments in JSON, for a host that allows them. The parser sees spaces in their place, and no edit loses one."""

import re

_TOKEN = re.compile(r'"(?:[^"\\]|\\.)*+"?|//[^\r\n]*+|/\*.*?(?:\*/|\Z)', re.DOTALL)


def blank_comments(text: str) -> str:
    """Every other character keeps its position."""
    return _TOKEN.sub(lambda token: re.sub(r"[^\r\n]", " ", token[0]) if _is_comment(token[0]) else token[0], text)


def split_comments(text: str) -> tuple[list[str], str]:
    """Each comment with the whitespace before it, and the text without those."""
    comments, rest, position = [], [], 0
    for token in _TOKEN.finditer(text):
        if _is_comment(token[0]):
            rest.append(text[position : token.start()].rstrip())
            comments.append(text[position + len(rest[-1]) : token.end()])
            position = token.end()
    return comments, "".join(rest) + text[position:]


def _is_comment(token: str) -> bool:
    """One that is never closed stays, for the parser to refuse."""
    return token.startswith("//") or (token.startswith("/*") and token[2:].endswith("*/"))
