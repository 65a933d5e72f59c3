"""Decides where NumPy may write a result into an array that already exists."""

from collections.abc import Container, Mapping

from netc_spec.ir import primitives as p
from netc_spec.ir.node import Node

OPERATORS = {"add": "+=", "subtract": "-=", "multiply": "*=", "divide": "/="}
_UFUNCS = {"maximum", "minimum", "exp", "log", "sqrt", "abs", "sin", "cos", "tanh"}
_ALWAYS_NEW = p.Map, p.Contract, p.Concat, p.Sum, p.Max, p.Lookup, p.TakeRows, p.OneHot, p.Pad, p.Broadcast


def is_new_array(node: Node) -> bool:
    """Whether no input, parameter or other value can share the memory of this one."""
    return isinstance(node.op, _ALWAYS_NEW) and bool(node.rows)


def takes_out(node: Node) -> bool:
    """Whether the call that is printed for this node has an `out` argument."""
    if isinstance(node.op, p.Map):
        return node.op.function in _UFUNCS and bool(node.rows or node.shape)
    return isinstance(node.op, p.Concat) and bool(node.rows)


def overwriters(users: Mapping[Node, list[Node]], kept: Container[Node]) -> dict[Node, Node]:
    """For a product, then its sum with a bias and so on: the one reader, if that can overwrite it."""
    found = {}
    for node in [each for each in users if isinstance(each.op, p.Contract) and each.rows and each.shape]:
        while len(users.get(node, ())) == 1 and not node.name and node not in kept:
            (user,) = users[node]
            function = user.op.function if isinstance(user.op, p.Map) else ""
            fits = (user.shape, user.rows) == (node.shape, node.rows) and user.args[:1] == (node,)
            if not fits or (function not in OPERATORS and function not in _UFUNCS):
                break
            found[node], node = user, user
    return found
