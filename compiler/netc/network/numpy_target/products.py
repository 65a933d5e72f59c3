"""Prints a contraction in the plainest form that still reaches BLAS."""

from collections.abc import Sequence
from string import ascii_letters

from netc.emit.expressions import Binding, Expression
from netc_spec.ir import primitives as p
from netc_spec.ir.node import Node


def arguments(values: Sequence[int]) -> str:
    return ", ".join(map(str, values)) or "()"


def _letters(node: Node) -> list[str]:
    """The axes of both arguments and of the result, rows included."""
    assert isinstance(node.op, p.Contract)
    letters = node.op.left, node.op.right, node.op.result
    row = next(each for each in "n" + ascii_letters if each not in "".join(letters))
    return [row * bool(n.rows) + each for n, each in zip((*node.args, node), letters, strict=True)]


def is_matrix_product(node: Node) -> bool:
    left, right, result = map(set, _letters(node))
    return result == left ^ right and len(left & right) == 1 and len(left) <= 2 and len(right) <= 2


def contraction(node: Node, a: Expression, b: Expression, batch_last: bool) -> Expression:
    left, right, result = _letters(node)
    if set(result) != set(left) ^ set(right):
        return Expression(f'np.einsum("{left},{right}->{result}", {a.text}, {b.text})')
    if result[:1] not in left:
        a, b, left, right = b, a, right, left
    summed = [each for each in left if each in right]
    if is_matrix_product(node):
        first = a.within(Binding.ATOM) + ".T" * (left[-1] not in summed)
        second = f"{b.within(Binding.ATOM)}.T" if right[0] not in summed else b.text
        return Expression(f"{first}.dot({second})")  # A microsecond quicker than `@`.
    axes = [left.index(each) for each in summed], [right.index(each) for each in summed]
    adjacent = left.endswith("".join(summed)) and right.startswith("".join(summed))
    if batch_last:
        product = f"image_product({a.text}, {b.text}, {axes[0]}, {axes[1]})"
    else:
        product = f"np.tensordot({a.text}, {b.text}, {len(summed) if adjacent else axes})"
    kept = [each for each in left + right if each in result]
    order = [kept.index(each) for each in result]
    return Expression(product if order == sorted(order) else f"{product}.transpose({arguments(order)})")
