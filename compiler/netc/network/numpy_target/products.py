"""Prints a contraction as a matrix product."""

from math import prod

from netc.emit.expressions import Binding, Expression
from netc_spec.ir import primitives as p
from netc_spec.ir.node import Node

_ROWS = "*"


def numbers(values: object) -> str:
    """A sequence as a list of arguments."""
    assert isinstance(values, list | tuple)
    return ", ".join(map(str, values)) or "()"


def contraction(node: Node, a: Expression, b: Expression) -> Expression:
    assert isinstance(node.op, p.Contract)
    letters = node.op.left, node.op.right, node.op.result
    left, right, result = (
        _ROWS * bool(n.rows) + each for n, each in zip((*node.args, node), letters, strict=True)
    )
    sizes = dict(zip(letters[0] + letters[1], node.args[0].shape + node.args[1].shape, strict=True))
    if _ROWS in left + right and _ROWS not in result and _ROWS not in set(left) & set(right):
        if _ROWS in left:
            a, left = Expression(f"{a.within(Binding.ATOM)}.sum(axis=0)"), left[1:]
        else:
            b, right = Expression(f"{b.within(Binding.ATOM)}.sum(axis=0)"), right[1:]
    stacked = "".join(each for each in result if each in left and each in right)
    if result[len(stacked) :][:1] not in left:
        a, b, left, right = b, a, right, left
    summed = "".join(each for each in left if each not in result)
    across = "".join(each for each in result if each not in right)
    down = "".join(each for each in result if each not in left)

    def size(group: str) -> int:
        return -1 if _ROWS in group else prod(sizes[each] for each in group)

    def as_matrix(x: Expression, axes: str, first: str, second: str) -> Expression:
        flipped = not stacked and axes == second + first and axes != first + second
        groups = [second, first] if flipped else [stacked, first, second][not stacked :]
        methods = ""
        if axes != "".join(groups):
            methods += f".transpose({numbers([axes.index(each) for each in ''.join(groups)])})"
        if any(len(group) != 1 for group in groups):
            methods += f".reshape({numbers([size(group) for group in groups])})"
        methods += ".T" * flipped
        return Expression(x.within(Binding.ATOM) + methods) if methods else x

    a, b = as_matrix(a, left, across, summed), as_matrix(b, right, summed, down)
    product = Expression(f"{a.within(Binding.UNARY)} @ {b.within(Binding.UNARY)}", Binding.PRODUCT)
    axes, methods = stacked + across + down, ""
    if len(stacked) > 1 or len(across) != 1 or len(down) != 1:
        methods += f".reshape({numbers([size(each) for each in axes])})"
    if axes != result:
        methods += f".transpose({numbers([axes.index(each) for each in result])})"
    return Expression(product.within(Binding.ATOM) + methods) if methods else product
