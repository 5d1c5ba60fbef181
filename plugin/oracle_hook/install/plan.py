"""A settings file's bytes with our entries, and without them. No I/O; None stands for a file that does not exist."""

from bisect import bisect_left
from collections.abc import Mapping
from dataclasses import dataclass, field

from oracle_hook.hosts.base import Host, Payload
from oracle_hook.install.entries import Registration
from oracle_hook.install.json_edit import Document, Splice
from oracle_hook.install.json_tree import BOM, Malformed, Node, decode, is_blank

HOOKS = "hooks"
# The other keys of an entry, such as its status message, are the user's to change.
_MANAGED_KEYS = ("type", "command", "bash", "args", "timeout", "timeoutSec")


@dataclass(frozen=True)
class Origin:
    """What the user had before our entries came, which the file alone no longer shows. The default is nothing."""

    # Path ("", "/hooks", "/hooks/Stop") of each container that existed -> the whitespace in it, if it was empty.
    containers: Mapping[str, str] = field(default_factory=dict)
    blank_file: str | None = None  # the text of a file that existed and held no JSON


def read_document(data: bytes | None, host: Host | None = None) -> Document:
    """Raises Malformed. A missing or blank file reads as an empty object."""
    text = decode(data or b"")
    if is_blank(text):
        text = (BOM if text.startswith(BOM) else "") + ("{}\r\n" if "\r\n" in text else "{}\n")
    return Document(text, allows_comments=host is not None and host.allows_comments)


def check_shape(document: Document, registration: Registration) -> None:
    expected = [((), "object"), ((HOOKS,), "object"), *(((HOOKS, event), "array") for event in registration.events)]
    for keys, kind in expected:
        node = document.find(*keys)
        if node and node.kind != kind:
            name = f"`{'.'.join(keys)}`" if keys else "the top level"
            brackets = "{ }" if kind == "object" else "[ ]"
            raise Malformed(document.text, node.start, f"{name} must be an {kind}, in {brackets}; correct it")


def entries_of(document: Document, registration: Registration, event: str) -> list[Node]:
    """Everyone's. Like the host, this passes over a malformed sibling."""
    items = _items(document.find(HOOKS, event))
    return [entry for group in items for entry in _items(group.get(HOOKS))] if registration.host.has_groups else items


def our_entries(document: Document, registration: Registration, event: str) -> list[Node]:
    return [entry for entry in entries_of(document, registration, event) if registration.holds(document.value(entry))]


def with_entries(old: bytes | None, registration: Registration, entries: Mapping[str, Payload]) -> bytes:
    """Exactly one entry of ours for each event: an existing one is updated where it stands."""
    document = before = read_document(old, registration.host)
    check_shape(document, registration)
    if is_blank(decode(old or b"")):
        for key, value in registration.host.new_file_keys.items():
            document = document.edited([document.append(document.root, value, key=key)])
    for event, entry in entries.items():
        ours = our_entries(document, registration, event)
        if not ours:
            document = document.edited(
                [_add(document, event, {HOOKS: [entry]} if registration.host.has_groups else entry)]
            )
            continue
        if len(ours) > 1:
            document = document.edited(_remove(document, ours[1:], Origin()) or [])
        document = document.edited(_update(document, our_entries(document, registration, event)[0], entry))
    _check_the_rest_is_unchanged(before, document, registration)
    return document.text.encode()


def without_entries(old: bytes | None, registration: Registration, origin: Origin) -> bytes | None:
    """A container that this leaves empty goes too, up to the file itself, unless `origin` says that it was there."""
    before = read_document(old, registration.host)
    check_shape(before, registration)
    ours = [entry for event in registration.events for entry in our_entries(before, registration, event)]
    if not ours:
        return old
    if before.has_comments:  # they keep the file alive
        origin = Origin({"": "", **origin.containers})
    splices = _remove(before, ours, origin)
    document = Document("{}") if splices is None else before.edited(splices)
    _check_the_rest_is_unchanged(before, document, registration)
    is_bare = "" not in origin.containers and document.value(document.root) == registration.host.new_file_keys
    if splices is None or is_bare:
        return None if origin.blank_file is None else origin.blank_file.encode()
    return document.text.encode()


def origin_of(data: bytes | None, registration: Registration) -> Origin:
    """Describes a file that holds no entry of ours."""
    if data is None:
        return Origin()
    if is_blank(text := decode(data)):
        return Origin(blank_file=text)
    document = read_document(data, registration.host)
    containers = {}
    for keys in [(), (HOOKS,), *((HOOKS, event) for event in registration.events)]:
        if node := document.find(*keys):
            containers["".join(f"/{key}" for key in keys)] = "" if node.children else document.inside(node)
    return Origin(containers)


def _items(node: Node | None) -> list[Node]:
    return node.children if node and node.kind == "array" else []


def _add(document: Document, event: str, group: Payload) -> Splice:
    if groups := document.find(HOOKS, event):
        return document.append(groups, group)
    if hooks := document.find(HOOKS):
        return document.append(hooks, [group], key=event)
    return document.append(document.root, {event: [group]}, key=HOOKS)


def _update(document: Document, node: Node, entry: Payload) -> list[Splice]:
    splices = []
    for key, value in entry.items():
        current = node.get(key)
        if current is None:
            splices.append(document.append(node, value, key=key))
        elif key in _MANAGED_KEYS and (document.value(current) != value or current.value is True):  # True == 1
            splices.append(document.replace(current, value))
    return splices


def _remove(document: Document, entries: list[Node], origin: Origin) -> list[Splice] | None:
    """None when nothing is left of the document."""
    doomed = sorted(entry.start for entry in entries)

    def prune(node: Node, path: str) -> list[Splice] | None:
        first = bisect_left(doomed, node.start)
        if first == len(doomed) or doomed[first] >= node.end:
            return []
        if doomed[first] == node.start:
            return None
        splices, gone = [], []
        for child in node.children:
            inner = prune(child, f"{path}/{child.key or ''}")
            if inner is None:
                gone.append(child)
            else:
                splices += inner
        if not gone:
            return splices
        # A group's matcher means nothing once its last entry has gone.
        is_group = node.kind == "object" and path != "" and gone[0].key == HOOKS
        if len(gone) < len(node.children) and not is_group:
            return splices + document.remove(node, gone)
        return [document.fill(node, origin.containers[path])] if path in origin.containers else None

    return prune(document.root, "")


def _check_the_rest_is_unchanged(before: Document, after: Document, registration: Registration) -> None:
    """A second opinion from the standard library's parser, so that a fault in the editor never reaches the disk."""
    if after is not before and _users_part(before, registration) != _users_part(after, registration):
        raise ValueError("the edit would have changed the user's own settings, so nothing was written")


def _users_part(document: Document, registration: Registration) -> object:
    settings = registration.host.new_file_keys | document.value(document.root)
    hooks = settings.setdefault(HOOKS, {})
    for event in registration.events:
        groups, hooks[event] = hooks.get(event, []), []
        for group in groups:
            if not registration.host.has_groups and registration.holds(group):
                continue
            if isinstance(group, dict) and isinstance(group.get(HOOKS), list) and group[HOOKS]:
                group[HOOKS] = [entry for entry in group[HOOKS] if not registration.holds(entry)]
                if not group[HOOKS]:
                    continue
            hooks[event].append(group)
    return settings
