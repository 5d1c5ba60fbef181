"""What a TAP point means when node's runner wrote it."""

from collections.abc import Sequence

from oracle_hook.evidence.reports.tap_point import Point
from oracle_hook.evidence.runners.js_stack import position, read_frame
from oracle_hook.evidence.runners.node_tree import NodeTree


def add_node_point(tree: NodeTree, point: Point, parents: Sequence[str]) -> None:
    names = (*parents, point.name)
    has_children = bool(tree.tests) and len(tree.tests[-1].names) > len(names)
    tree.stray_output.extend(point.before)
    test = tree.add(names, point.outcome, has_children)
    test.declared = position(point.value("location"))
    if test.details:
        test.has_own_fault = point.value("failureType") != "subtestsFailed"
        error = point.value("error")
        # A message of several lines is node's own, and already shows the values.
        for line in (error if "\n" in error else point.message()).splitlines():
            test.details.say(line)
        for frame in point.value("stack").splitlines():
            read_frame(test.details, frame)
