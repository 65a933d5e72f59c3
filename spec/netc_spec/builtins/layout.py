"""Built-ins that move elements about."""

import math
from collections.abc import Callable

from netc_spec import limits
from netc_spec.diagnostics import Mistake
from netc_spec.expand import tensors
from netc_spec.expand.context import Context
from netc_spec.expand.tensors import as_tensor, as_vector
from netc_spec.expand.values import Value, as_list, as_shape, as_whole, shape_text
from netc_spec.ir import build
from netc_spec.ir import primitives as p
from netc_spec.ir.node import Node


def _concat(context: Context, *parts: Value, axis: Value = -1) -> Node:
    items = as_list(parts[0]) if len(parts) == 1 else parts
    if not items:
        raise Mistake("bad-call", "`concat` needs something to join")
    context.run.spend(limits.OPERATIONS, len(items))
    return tensors.concat([as_vector(item) for item in items], as_whole(axis, "`axis`"))


def _reshape(x: Value, shape: Value) -> Node:
    x, sizes = as_tensor(x), as_list(shape)
    known = as_shape([size for size in sizes if size != -1])
    rest = max(x.size // math.prod(known), 1)
    if (
        len(sizes) > len(known) + 1
        or math.prod(result := as_shape([rest if s == -1 else s for s in sizes])) != x.size
    ):
        message = f"cannot reshape {shape_text(x.shape)} to {shape_text(sizes)}"
        raise Mistake(
            "shape-mismatch", message, f"the sizes must multiply to {x.size}; one of them may be -1"
        )
    return build.reshape(x, result)


def _transpose(x: Value, axes: Value = None) -> Node:
    x = as_tensor(x)
    natural = list(range(len(x.shape)))
    order = natural[::-1]
    if axes is not None:
        order = [tensors.axis_of(x, as_whole(axis, "an axis")) for axis in as_list(axes)]
    if sorted(order) != natural:
        raise Mistake("bad-value", f"`axes` must name each axis of {shape_text(x.shape)} once")
    return x if order == natural else build.transpose(x, tuple(order))


def _ones_like(x: Value) -> Node:
    x = as_tensor(x)
    return build.number(1, x.shape, x.rows if isinstance(x.rows, p.Time) else None)


FUNCTIONS: dict[str, Callable[..., Value]] = {
    "concat": _concat,
    "reshape": _reshape,
    "transpose": _transpose,
    "ones_like": _ones_like,
}
