"""A settings file's bytes with our entries, and without them. No I/O; None stands for a file that does not exist."""

from bisect import bisect_left
from collections.abc import Mapping
from dataclasses import dataclass, field

from oracle_hook.hosts.base import Host, Payload
from oracle_hook.install.entries import EntryFilter
from oracle_hook.json_text import BOM, JsonDocument, JsonNode, Malformed, Splice, decode, is_blank

HOOKS = "hooks"


@dataclass(frozen=True)
class Origin:
    """What the user had before our entries came, which the file alone no longer shows. The default is nothing."""

    # Path ("", "/hooks", "/hooks/Stop") of each container that existed -> the whitespace in it, if it was empty.
    containers: Mapping[str, str] = field(default_factory=dict)
    blank_file: str | None = None  # the text of a file that existed and held no JSON


def read_document(data: bytes | None, host: Host) -> JsonDocument:
    """Raises Malformed. A missing or blank file reads as an empty object."""
    text = decode(data or b"")
    if is_blank(text):
        mark = BOM if text.startswith(BOM) else ""
        newline = "\r\n" if "\r\n" in text else "\n"
        text = mark + "{}" + newline
    return JsonDocument(text, allows_comments=host.allows_comments)


def check_shape(document: JsonDocument, ours: EntryFilter) -> None:
    for keys, kind in _containers(ours).items():
        node = document.find(*keys)
        if node and node.kind != kind:
            name = f"`{'.'.join(keys)}`" if keys else "the top level"
            brackets = "{ }" if kind == "object" else "[ ]"
            raise Malformed(document.text, node.start, f"{name} must be an {kind}, in {brackets}; correct it")


def with_entries(old: bytes | None, ours: EntryFilter, entries: Mapping[str, Payload]) -> bytes:
    """Exactly one entry of ours for each event: an existing one is updated where it stands."""
    document = before = read_document(old, ours.host)
    check_shape(document, ours)
    if is_blank(decode(old or b"")):
        for key, value in ours.host.new_file_keys.items():
            document = document.edited([document.append(document.root, value, key=key)])
    for event, entry in entries.items():
        nodes = _our_nodes(document, ours, event)
        if len(nodes) > 1:
            document = document.edited(_remove(document, nodes[1:], Origin()) or [])
            nodes = _our_nodes(document, ours, event)
        if nodes:
            document = document.edited(_update(document, nodes[0], entry, ours.host))
        else:
            item = {HOOKS: [entry]} if ours.host.has_groups else entry
            document = document.edited([_add(document, event, item)])
    _check_the_rest_is_unchanged(before, document, ours)
    return document.text.encode()


def without_entries(old: bytes | None, ours: EntryFilter, origin: Origin) -> bytes | None:
    """A container that this leaves empty goes too, up to the file itself, unless `origin` says that it was there."""
    before = read_document(old, ours.host)
    check_shape(before, ours)
    nodes = [node for event in ours.events for node in _our_nodes(before, ours, event)]
    if not nodes:
        return old
    if before.has_comments:  # they keep the file alive
        origin = Origin({"": "", **origin.containers})
    splices = _remove(before, nodes, origin)
    document = JsonDocument("{}") if splices is None else before.edited(splices)
    _check_the_rest_is_unchanged(before, document, ours)
    is_bare = "" not in origin.containers and document.content == ours.host.new_file_keys
    if splices is None or is_bare:
        return None if origin.blank_file is None else origin.blank_file.encode()
    return document.text.encode()


def origin_of(data: bytes | None, ours: EntryFilter) -> Origin:
    """Describes a file that holds no entry of ours."""
    if data is None:
        return Origin()
    if is_blank(text := decode(data)):
        return Origin(blank_file=text)
    document = read_document(data, ours.host)
    containers = {}
    for keys in _containers(ours):
        if node := document.find(*keys):
            containers["".join(f"/{key}" for key in keys)] = "" if node.children else document.inside(node)
    return Origin(containers)


def _containers(ours: EntryFilter) -> dict[tuple[str, ...], str]:
    """The keys of each container on the way to our entries, and its kind."""
    return {(): "object", (HOOKS,): "object", **{(HOOKS, event): "array" for event in ours.events}}


def _our_nodes(document: JsonDocument, ours: EntryFilter, event: str) -> list[JsonNode]:
    """Like the host, this passes over a malformed sibling."""
    nodes = _items(document.find(HOOKS, event))
    if ours.host.has_groups:
        nodes = [entry for group in nodes for entry in _items(group.get(HOOKS))]
    return [node for node in nodes if ours.holds(document.value(node))]


def _items(node: JsonNode | None) -> list[JsonNode]:
    return node.children if node and node.kind == "array" else []


def _add(document: JsonDocument, event: str, group: object) -> Splice:
    if groups := document.find(HOOKS, event):
        return document.append(groups, group)
    if hooks := document.find(HOOKS):
        return document.append(hooks, [group], key=event)
    return document.append(document.root, {event: [group]}, key=HOOKS)


def _update(document: JsonDocument, node: JsonNode, entry: Payload, host: Host) -> list[Splice]:
    # The other keys of an entry, such as its status message, are the user's to change.
    managed = ("type", "args", host.command_key, host.timeout_key)
    splices = []
    for key, value in entry.items():
        current = node.get(key)
        if current is None:
            splices.append(document.append(node, value, key=key))
        elif key in managed and (document.value(current) != value or current.value is True):  # True == 1
            splices.append(document.replace(current, value))
    return splices


def _remove(document: JsonDocument, entries: list[JsonNode], origin: Origin) -> list[Splice] | None:
    """None when nothing is left of the document."""
    doomed = sorted(entry.start for entry in entries)

    def prune(node: JsonNode, path: str) -> list[Splice] | None:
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


def _check_the_rest_is_unchanged(before: JsonDocument, after: JsonDocument, ours: EntryFilter) -> None:
    """A second opinion from the standard library's parser, so that a fault in the editor never reaches the disk."""
    if after is not before and _users_part(before, ours) != _users_part(after, ours):
        raise ValueError("the edit would have changed the user's own settings, so nothing was written")


def _users_part(document: JsonDocument, ours: EntryFilter) -> object:
    settings = ours.host.new_file_keys | document.content
    hooks = settings.setdefault(HOOKS, {})
    for event in ours.events:
        groups, hooks[event] = hooks.get(event, []), []
        for group in groups:
            if not ours.host.has_groups and ours.holds(group):
                continue
            if isinstance(group, dict) and isinstance(group.get(HOOKS), list) and group[HOOKS]:
                group[HOOKS] = [entry for entry in group[HOOKS] if not ours.holds(entry)]
                if not group[HOOKS]:
                    continue
            hooks[event].append(group)
    return settings
