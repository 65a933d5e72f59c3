"""`windows`, which convolutions and pools are made of."""

from netc_spec import limits
from netc_spec.diagnostics import Mistake
from netc_spec.expand.context import Context
from netc_spec.expand.tensors import as_tensor, as_vector
from netc_spec.expand.values import (
    Value,
    as_choice,
    as_whole,
    check_size,
    describe,
    is_number,
    shape_text,
    wrong,
)
from netc_spec.ir import build
from netc_spec.ir import primitives as p
from netc_spec.ir.node import Node


def _space_axes(x: Node, size: Value, dims: Value) -> int:
    """How many axes of the shape a window slides along. With 0 it slides along time."""
    rank = len(x.shape)
    if dims == "auto":
        dims = len(size) if isinstance(size, list) else 1 if isinstance(x.rows, p.Time) and rank <= 1 else 2
    if as_whole(dims, "`dims`", least=1) == 1 and isinstance(x.rows, p.Time) and rank <= 1:
        return 0
    if rank == dims + 1:
        return rank - 1
    notes = []
    if rank and rank <= dims:
        notes.append(
            f"for one channel, make it {shape_text((*x.shape, 1))}" + ", with `dims=1`" * (rank == 1)
        )
    if rank == 2:
        notes.append(f"if it is {x.shape[0]} steps of {x.shape[1]} channels, write `dims=1`")
    if rank > 2:
        notes.append(f"to slide along all but its last axis, write `dims={rank - 1}`")
    message = f"a {dims}-D window needs {dims + 1} axes, channels last, but this is {describe(x)}"
    raise Mistake("shape-mismatch", message, *notes)


def _per_axis(value: Value, what: str, axes: int, least: int = 1) -> p.Shape:
    values = value if isinstance(value, list) else [value] * axes
    if len(values) != axes:
        raise wrong(what, f"a number or a list of {axes}", value)
    numbers = tuple(as_whole(each, what, least) for each in values)
    limits.TENSOR_SIZE.check(max(numbers))
    return numbers


def _reach(window: p.Window) -> int:
    return window.dilation * (window.size - 1) + 1


def _padding(extent: int, window: p.Window) -> tuple[int, int]:
    if window.padding != "same":
        return window.padding, window.padding
    total = max((-(-extent // window.stride) - 1) * window.stride + _reach(window) - extent, 0)
    return total // 2, total - total // 2


def _over_space(x: Node, axes: list[p.Window], fill: float) -> Node:
    widths = [_padding(extent, window) for extent, window in zip(x.shape, axes, strict=False)]
    padded = build.pad(x, [*widths, (0, 0)], fill)
    check_size(padded.shape)
    reach = [_reach(window) for window in axes]
    if any(needed > extent for needed, extent in zip(reach, padded.shape, strict=False)):
        message = f"a window of {shape_text(reach)} does not fit in {shape_text(padded.shape[:-1])}"
        raise Mistake(
            "kernel-too-large", message, 'use a smaller one, `padding="same"`, or fewer layers before it'
        )
    size, stride, dilation = zip(*((each.size, each.stride, each.dilation) for each in axes), strict=True)
    return build.windows(padded, p.Windows(size, stride, dilation))


def _over_time(context: Context, x: Node, window: p.Window, fill: float) -> Node:
    assert isinstance(x.rows, p.Time)
    context.run.spend(limits.OPERATIONS, window.size)
    cells = [build.take_rows(x, p.Tap(x.rows, window, cell), fill) for cell in range(window.size)]
    return build.reshape(build.concat(cells, 0), (window.size, *x.shape))


def windows(
    context: Context,
    x: Value,
    size: Value,
    stride: Value = 1,
    padding: Value = "valid",
    dilation: Value = 1,
    dims: Value = "auto",
    fill: Value = None,
) -> Node:
    """`[*space, channels]` to `[*positions, *size, channels]`; a sequence's steps to `[size, channels]`."""
    x = as_tensor(x)
    space = _space_axes(x, size, dims)
    count = space or 1
    if isinstance(padding, str):
        padding = 0 if as_choice(padding, "`padding`", ["valid", "same"]) == "valid" else padding
    paddings: list[Value] = (
        ["same"] * count if padding == "same" else [*_per_axis(padding, "`padding`", count, 0)]
    )
    sizes = _per_axis(size, "the size of a window", count)
    steps = _per_axis(stride, "`stride`", count), _per_axis(dilation, "`dilation`", count)
    axes = [p.Window(*each) for each in zip(sizes, *steps, paddings, strict=True)]
    if fill is not None and not is_number(fill):
        raise wrong("`fill`", "a number", fill)
    if fill is not None and any(each.padding != "same" and each.padding >= _reach(each) for each in axes):
        raise Mistake("bad-value", "a window would hold nothing but padding", "pad by less than its size")
    value = float(fill or 0)
    return _over_space(x, axes, value) if space else _over_time(context, as_vector(x), axes[0], value)
