"""Marks nodes with the names and statements that they come from."""

from netc_spec.ir import build
from netc_spec.ir.node import Node, Origin


def claim(root: Node, origin: Origin) -> None:
    """Gives an origin to `root` and to all that it needs, apart from what earlier statements made."""
    pending = [root]
    while pending:
        node = pending.pop()
        if node.origin is None:
            node.origin = origin
            pending += (*node.args, node.feedback) if node.feedback else node.args


def named(value: Node, origin: Origin) -> Node:
    """The node that a name stands for. A value that already has a place of its own gets a copy."""
    if value.name or value.origin or not value.args:
        value = build.apply("and", value, value) if value.kind == "truth" else build.apply("identity", value)
    value.name = origin.name
    claim(value, origin)
    return value
