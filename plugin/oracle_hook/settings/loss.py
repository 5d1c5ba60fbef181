"""One way in which less is checked than before."""

from collections.abc import Iterable
from typing import NamedTuple


class Loss(NamedTuple):
    path: str
    setting: str
    what: str  # a clause that follows the file's name
    is_certain: bool = True  # otherwise it is only worth a notice
    is_program: bool = False  # the file is a program that the gate runs, and all that is known is that it changed


def doubted(losses: Iterable[Loss]) -> list[Loss]:
    return [loss._replace(is_certain=False) for loss in losses]


def listed(items: Iterable[str]) -> str:
    names = list(dict.fromkeys(items))
    more = f" and {len(names) - 3} more" if len(names) > 3 else ""
    return ", ".join(f"`{name}`" for name in names[:3]) + more
