"""Makes graph nodes from values, checking what `ir.build` takes for granted."""

from collections.abc import Sequence
from itertools import zip_longest

import numpy as np

from netc_spec.diagnostics import Mistake
from netc_spec.expand.store import TimesMeet
from netc_spec.expand.values import Special, Value, as_array, describe, is_number, leaves, shape_text
from netc_spec.ir import build
from netc_spec.ir import primitives as p
from netc_spec.ir.node import Node

_LETTERS = "abcdefghijklmnopqrstuvwxyz"


def as_tensor(value: Value) -> Node:
    """A real tensor. A truth counts as 1 or 0."""
    if isinstance(value, Node):
        return build.apply("where", value, 1, 0) if value.kind == "truth" else value
    if is_number(value):
        return build.number(value)
    if not isinstance(value, list):
        is_block = isinstance(value, Special) and value.description.startswith("the block")
        note = "apply it to a value, as in `x -> relu`" if is_block else ""
        raise Mistake("bad-value", f"expected a number or a tensor, found {describe(value)}", note)
    if not any(isinstance(leaf, Node) for leaf in leaves(value)):
        return build.constant(as_array(value, "this list"))
    parts = [as_tensor(item) for item in value]
    return concat([build.reshape(part, (1, *part.shape)) for part in parts], 0)


def as_vector(value: Value) -> Node:
    x = as_tensor(value)
    return build.reshape(x, x.shape or (1,))


def as_condition(value: Value) -> Node:
    is_truth = isinstance(value, Node) and value.kind == "truth"
    return value if is_truth else build.apply("not_equal", as_tensor(value), 0)


def align(nodes: Sequence[Node]) -> None:
    """Sequences that meet step by step must have the same steps."""
    times = {node.rows for node in nodes if isinstance(node.rows, p.Time)}
    if len({time.windows for time in times}) > 1:
        raise Mistake(
            "shape-mismatch",
            "these sequences can differ in length, so they cannot meet step by step",
            'a window changed the length of one: give it `padding="same"` and stride 1',
        )
    if len(times) > 1:
        raise TimesMeet({time.root for time in times})


def apply(function: str, operands: Sequence[Node], clash: str = "cannot combine {} with {}") -> Node:
    shapes = list(dict.fromkeys(operand.shape for operand in operands if operand.shape))
    try:
        np.broadcast_shapes(*shapes)
    except ValueError:
        message = clash.format(shape_text(shapes[0]), " and ".join(map(shape_text, shapes[1:])))
        raise Mistake("shape-mismatch", message) from None
    align(operands)
    time = next((operand.rows for operand in operands if isinstance(operand.rows, p.Time)), None)

    def per_step(x: Node) -> Node:
        """Only numbers can move between rows."""
        if time and x.kind == "truth" and x.rows == p.BATCH:
            return as_condition(build.broadcast(as_tensor(x), x.shape, time))
        return x

    return build.apply(function, *map(per_step, operands))


def axis_of(x: Node, axis: int) -> int:
    if not -len(x.shape) <= axis < len(x.shape):
        raise Mistake("bad-index", f"{describe(x)} has no axis {axis}", "the batch axis is not counted")
    return axis % len(x.shape)


def concat(parts: Sequence[Node], axis: int) -> Node:
    axis = axis_of(parts[0], axis)
    others = [(*part.shape[:axis], len(part.shape), *part.shape[axis + 1 :]) for part in parts]
    for part, other in zip(parts, others, strict=True):
        if other != others[0]:
            message = f"cannot join {shape_text(parts[0].shape)} and {shape_text(part.shape)}"
            raise Mistake(
                "shape-mismatch", message, f"all axes but axis {axis} must agree; `flatten` may help"
            )
    align(parts)
    return build.concat(parts, axis)


def tensordot(a: Node, b: Node, axes: int) -> Node:
    """Sums over the last `axes` axes of `a` and the first of `b`."""
    kept = len(a.shape) - axes
    if kept < 0 or a.shape[kept:] != b.shape[:axes]:
        raise _cannot_multiply(a, b)
    left, right = _LETTERS[: len(a.shape)], _LETTERS[kept : kept + len(b.shape)]
    align([a, b])
    return build.contract(f"{left},{right}->{left[:kept]}{right[axes:]}", a, b)


def _cannot_multiply(a: Node, b: Node) -> Mistake:
    message = f"cannot take the product of {shape_text(a.shape)} and {shape_text(b.shape)}"
    return Mistake("shape-mismatch", message, "the sizes that are summed over must agree")


def matmul(a: Node, b: Node) -> Node:
    if len(b.shape) <= 2:
        return tensordot(a, b, 1)
    stack = b.shape[:-2]
    if a.shape[-1] != b.shape[-2] or a.shape[:-2] not in ((), stack):
        raise _cannot_multiply(a, b)
    each, row = _LETTERS[: len(stack)], "x" * (len(a.shape) > 1)
    align([a, b])
    return build.contract(f"{each[: len(a.shape[:-2])]}{row}y,{each}yz->{each}{row}z", a, b)


def element_ranges(x: Node, subscripts: Sequence[int | slice]) -> list[range]:
    """What the subscripts choose along each axis. A number counts as a vector of one."""
    shape = x.shape or (1,)
    if len(subscripts) > len(shape):
        message = f"{describe(x)} cannot take {len(subscripts)} indices"
        raise Mistake("bad-index", message, "the batch and time axes are not indexed")
    ranges = []
    for each, size in zip_longest(subscripts, shape, fillvalue=slice(None)):
        assert isinstance(size, int)
        if isinstance(each, int) and not -size <= each < size:
            message = f"index {each} is outside {shape_text(x.shape)}"
            raise Mistake("bad-index", message, f"indices run from 0 to {size - 1}")
        part = range(size)[each if isinstance(each, slice) else slice(each % size, each % size + 1)]
        if not part:
            raise Mistake("bad-index", f"this slice of {shape_text(x.shape)} is empty")
        ranges.append(part if len(part) > 1 else range(part.start, part.start + 1))
    return ranges


def subscript(x: Node, subscripts: Sequence[int | slice]) -> Node:
    ranges, x = element_ranges(x, subscripts), as_vector(x)
    shape = tuple(len(part) for part, each in zip_longest(ranges, subscripts) if not isinstance(each, int))
    return build.reshape(x if ranges == list(map(range, x.shape)) else build.slice_of(x, ranges), shape)


def unwrapped(x: Node) -> Node:
    """What `x` is, behind any second names."""
    while x.op == p.Map("identity"):
        x = x.args[0]
    return x
