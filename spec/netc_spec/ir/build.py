"""Makes nodes, working out each result's shape and rows."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from netc_spec.ir import primitives as p
from netc_spec.ir.node import Kind, Node
from netc_spec.ir.primitives import BATCH, Indices, Rows, Shape


def number(value: float, shape: Shape = (), rows: Rows = None) -> Node:
    return Node(p.Number(float(value)), (), shape, rows)


def constant(value: ArrayLike) -> Node:
    array = np.asarray(value, dtype=np.float64)
    return Node(p.Constant(array), (), array.shape, None) if array.ndim else number(array.item())


def _share_rows(args: Sequence[Node]) -> tuple[tuple[Node, ...], Rows]:
    """Repeats per-example values along time where they meet a sequence."""
    times = {arg.rows for arg in args if isinstance(arg.rows, p.Time)}
    if not times:
        return tuple(args), BATCH if any(arg.rows for arg in args) else None
    (time,) = times
    return tuple(take_rows(arg, p.Owner(time)) if arg.rows == BATCH else arg for arg in args), time


def apply(function: str, *operands: Node | float) -> Node:
    args, rows = _share_rows([x if isinstance(x, Node) else number(x) for x in operands])
    shapes = {arg.shape for arg in args} - {()}
    shape = np.broadcast_shapes(*shapes) if len(shapes) > 1 else next(iter(shapes), ())
    return Node(p.Map(function), args, shape, rows, "truth" if function in p.PREDICATES else "real")


def contract(subscripts: str, a: Node, b: Node) -> Node:
    left, right, result = subscripts.replace("->", ",").split(",")
    sizes = dict(zip(left + right, a.shape + b.shape, strict=True))
    args, rows = _share_rows([a, b])
    return Node(p.Contract(left, right, result), args, tuple(sizes[letter] for letter in result), rows)


def reduce(op: p.Sum | p.Max | p.ArgMax, x: Node) -> Node:
    return Node(op, (x,), tuple(1 if axis in op.axes else size for axis, size in enumerate(x.shape)), x.rows)


def broadcast(x: Node, shape: Shape, rows: Rows) -> Node:
    if x.rows == BATCH and isinstance(rows, p.Time):
        x = take_rows(x, p.Owner(rows))
    return x if (x.shape, x.rows) == (shape, rows) else Node(p.Broadcast(), (x,), shape, rows, x.kind)


def _rearranged(op: p.Op, x: Node, shape: Shape) -> Node:
    return Node(op, (x,), shape, x.rows, x.kind)


def reshape(x: Node, shape: Shape) -> Node:
    return x if shape == x.shape else _rearranged(p.Reshape(), x, shape)


def transpose(x: Node, order: Shape) -> Node:
    return _rearranged(p.Transpose(order), x, tuple(x.shape[axis] for axis in order))


def slice_of(x: Node, ranges: Sequence[range]) -> Node:
    op = p.Slice(tuple(each.start for each in ranges), tuple(each.step for each in ranges))
    return _rearranged(op, x, tuple(len(each) for each in ranges))


def slice_along(x: Node, axis: int, part: range) -> Node:
    return slice_of(x, [part if each == axis else range(size) for each, size in enumerate(x.shape)])


def pad(x: Node, widths: Sequence[tuple[int, int]], fill: float = 0.0) -> Node:
    shape = tuple(before + size + after for size, (before, after) in zip(x.shape, widths, strict=True))
    op = p.Pad(tuple(before for before, _ in widths), (1,) * len(shape), fill)
    return x if shape == x.shape else _rearranged(op, x, shape)


def concat(parts: Sequence[Node], axis: int) -> Node:
    if len(parts) == 1:
        return parts[0]
    args, rows = _share_rows(parts)
    shape = list(args[0].shape)
    shape[axis] = sum(arg.shape[axis] for arg in args)
    return Node(p.Concat(axis), tuple(broadcast(arg, arg.shape, rows) for arg in args), tuple(shape), rows)


def windows(x: Node, op: p.Windows) -> Node:
    positions = [
        (extent - dilation * (size - 1) - 1) // stride + 1
        for extent, size, stride, dilation in zip(x.shape, op.size, op.stride, op.dilation, strict=False)
    ]
    return _rearranged(op, x, (*positions, *op.size, *x.shape[len(op.size) :]))


def one_hot(index: Node, count: int) -> Node:
    return Node(p.OneHot(), (index,), (count,), index.rows)


def lookup(table: Node, index: Node) -> Node:
    return Node(p.Lookup(), (table, index), table.shape[1:], index.rows)


def gather(x: Node, indices: Indices) -> Node:
    return _rearranged(p.Gather(indices), x, indices.shape)


def scatter_add(x: Node, indices: Indices, size: int) -> Node:
    return _rearranged(p.ScatterAdd(indices), x, (size,))


def sparse(a: Node, b: Node, op: p.Sparse, size: int) -> Node:
    args, rows = _share_rows([a, b])
    return Node(op, args, (size,), rows)


def ends(route: p.Route) -> tuple[Rows, Rows]:
    """The rows on a route's near side and on its far side."""
    match route:
        case p.Owner(time):
            return time, BATCH
        case p.Last(time):
            return BATCH, time
        case p.Tap(time, window):
            centred = window.padding == "same" or 2 * window.padding == window.dilation * (window.size - 1)
            keeps_length = window.stride == 1 and centred
            return time if keeps_length else replace(time, windows=(*time.windows, window)), time


def take_rows(x: Node, route: p.Route, fill: float = 0.0) -> Node:
    near, far = ends(route)
    return Node(p.TakeRows(route, fill), (broadcast(x, x.shape, far),), x.shape, near, x.kind)


def add_rows(x: Node, route: p.Route) -> Node:
    near, far = ends(route)
    return Node(p.AddRows(route), (broadcast(x, x.shape, near),), x.shape, far)


def leaf(op: p.Op, shape: Shape, rows: Rows, kind: Kind = "real") -> Node:
    return Node(op, (), shape, rows, kind)


def chain(op: p.Chain, scores: Node, transitions: Node) -> Node:
    shape = {"counts": transitions.shape, "posterior": scores.shape}.get(op.result, ())
    return Node(
        op, (scores, transitions), shape, scores.rows if op.result in ("posterior", "path") else BATCH
    )
