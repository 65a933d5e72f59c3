"""The formula for one element of each primitive, in terms of elements of its arguments."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from netc.network.numba_target.indexing import Index, strided, under_window
from netc.network.numba_target.nests import Access, Affine, Axis, Formula, Indirect, load
from netc.network.numba_target.places import TYPICAL_LENGTH, Places
from netc_spec.ir import primitives as p
from netc_spec.ir.node import Node
from netc_spec.ir.primitives import Indices

Read = Callable[[Node, Index], Formula]

_MOST_SINGLE_TERMS = 2048
_NEIGHBOURS = p.Window(size=3, stride=1, dilation=1, padding=1)


def reduces(node: Node) -> bool:
    if isinstance(node.op, p.AddRows):
        return isinstance(node.op.route, p.Owner)
    return isinstance(node.op, p.Contract | p.Sum | p.Max | p.ArgMax | p.Sparse)


def spreads(node: Node) -> bool:
    """Whether the node is easier to describe by where each element of its argument goes."""
    moving = p.Pad | p.Concat | p.OverlapAdd | p.Scatter | p.ScatterAdd | p.AddRows
    return isinstance(node.op, moving) and not reduces(node)


def number(value: float, is_truth: bool = False) -> Formula:
    return Formula("number", number=value, is_truth=is_truth)


def unless_missing(place: Indirect, value: Formula, otherwise: float = 0.0) -> Formula:
    if not place.may_miss:
        return value
    is_missing = Formula("less", (load(place.access), number(0)))
    return Formula("where", (is_missing, number(otherwise, value.is_truth), value), is_truth=value.is_truth)


def _from_table(places: Places, of: Node, table: Indices, at: Affine) -> Affine:
    if np.array_equal(table, np.arange(len(table))):
        return at
    return Affine.of(Indirect(Access(places.table(f"{places.hint(of)}_at", table), Affine(), at)))


def _along_route(places: Places, route: p.Route, row: Affine) -> Indirect:
    return Indirect(Access(places.route(route), Affine(), row), may_miss=not isinstance(route, p.Owner))


def _category(places: Places, leaf: Node, row: Affine) -> Indirect:
    return Indirect(places.data(leaf, row, Affine()), may_miss=True)


def element(node: Node, index: Index, read: Read, places: Places) -> Formula:
    """One element of a node that neither reduces nor spreads."""
    args, row = node.args, index.row
    match node.op:
        case p.Number(value):
            return number(value, node.kind == "truth")
        case p.Map(function):
            operands = tuple(read(arg, index.broadcast_from(arg)) for arg in args)
            return Formula(function, operands, is_truth=node.kind == "truth")
        case p.Input() | p.Target():
            return load(places.data(node, row, index.flat(node.shape)))
        case p.Given():
            return load(Access(places.shares(), Affine(), row))
        case p.Noise(stream):
            key = load(Access(places.noise_keys(node.rows), Affine(), row))
            return Formula("noise", (key,), position=index.flat(node.shape), number=stream)
        case p.OneHot():
            is_hot = Formula(
                "equal", (read(args[0], Index(row, ())), Formula("position", position=index.cells[0]))
            )
            return Formula("where", (is_hot, number(1.0), number(0.0)))
        case p.Lookup():
            place = _category(places, args[1], row)
            return unless_missing(place, read(args[0], Index(Affine(), (Affine.of(place), *index.cells))))
        case p.Gather(indices):
            cell = _from_table(places, node, indices, index.cells[0])
            return read(args[0], Index(row, (cell,)))
        case p.TakeRows(route, fill):
            place = _along_route(places, route, row)
            return unless_missing(place, read(args[0], replace(index, row=Affine.of(place))), fill)
        case p.Previous(reverse, fill):
            assert isinstance(node.rows, p.Time) and node.feedback
            place = _along_route(places, p.Tap(node.rows, _NEIGHBOURS, 2 if reverse else 0), row)
            return unless_missing(place, read(node.feedback, replace(index, row=Affine.of(place))), fill)
    raise TypeError(f"{node.op} has no formula")


def reduction(node: Node, index: Index, read: Read, places: Places) -> tuple[Formula, list[Axis]]:
    """One element of a reducing node, and the axes that it reduces over."""
    summed_rows = None if node.rows else next((arg.rows for arg in node.args if arg.rows), None)
    over_rows = places.row_axis(summed_rows)
    row = index.row if node.rows else Affine.of(over_rows)
    function, axes = "sum", []
    match node.op:
        case p.Contract(left, right, result):
            sizes = dict(zip(left + right, node.args[0].shape + node.args[1].shape, strict=True))
            summed = {letter: Axis(size) for letter, size in sizes.items() if letter not in result}
            axes = list(summed.values())
            at = dict(zip([*result, *summed], [*index.cells, *map(Affine.of, axes)], strict=True))
            cells = [tuple(at[letter] for letter in each) for each in (left, right)]
        case p.Sparse():
            axes, cells = _edges(node, node.op, index.cells[0], places)
        case p.AddRows(p.Owner(time)):
            lengths, starts, place = places.steps_of_examples(time)
            axes = [Axis(TYPICAL_LENGTH, (Access(lengths, Affine(), row),))]
            first = Indirect(Access(starts, Affine(), Affine.of(axes[0])))
            row, cells = Affine.of(first) + Affine.of(Indirect(Access(place, Affine(), row))), [index.cells]
        case p.Sum(reduced) | p.Max(reduced) | p.ArgMax(reduced):
            function = type(node.op).__name__.lower()
            over = {axis: Axis(node.args[0].shape[axis]) for axis in sorted(reduced)}
            axes = list(over.values())
            cells = [
                tuple(Affine.of(over[at]) if at in over else cell for at, cell in enumerate(index.cells))
            ]
    factors = tuple(
        read(arg, Index(row if arg.rows else Affine(), each))
        for arg, each in zip(node.args, cells, strict=True)
    )
    term = factors[0] if len(factors) == 1 else Formula("multiply", factors)
    if isinstance(node.op, p.Sum | p.AddRows) and _is_long(node) and places.precision == "float32":
        term = Formula("widen", (term,))
    return Formula(function, (term,)), [*axes, over_rows]


def _is_long(total: Node) -> bool:
    """Whether a running sum in float32 could lose more than about four of its seven digits."""
    (terms,) = total.args
    return terms.size > _MOST_SINGLE_TERMS * total.size or (
        isinstance(terms.rows, p.Time) and terms.rows != total.rows
    )


def _edges(
    node: Node, op: p.Sparse, result: Affine, places: Places
) -> tuple[list[Axis], list[tuple[Affine, ...]]]:
    """Sorts the edges by their result, so that each result sums one run of them."""
    hint, order = places.hint(node), np.argsort(op.result_at, kind="stable")
    starts = np.searchsorted(op.result_at[order], np.arange(node.size + 1))
    axes, edge = [], result
    if (np.diff(starts) != 1).any():
        table = places.table(f"{hint}_starts", starts)
        bounds = Access(table, Affine(), result), Access(table, Affine(), result + 1)
        axes = [Axis(len(order) // node.size + 1, bounds)]
        edge = Affine.of(axes[0])
    sides = zip(node.args, (op.left_at, op.right_at), strict=True)
    return axes, [(_from_table(places, arg, table[order], edge),) for arg, table in sides]


@dataclass(frozen=True)
class Spread:
    """Where one element of an argument goes."""

    index: Index
    adds: bool = False
    unless_missing: Indirect | None = None


def background(node: Node) -> float | None:
    """What a spreading node holds where no element goes. None if elements fill it, each place once."""
    match node.op:
        case p.Concat():
            return None
        case p.OverlapAdd(windows) if not _overlap(windows) and node.args[0].size == node.size:
            return None
    return node.op.fill if isinstance(node.op, p.Pad) else 0.0


def _overlap(windows: p.Windows) -> bool:
    axes = zip(windows.size, windows.stride, windows.dilation, strict=True)
    return any(dilation * (size - 1) >= stride for size, stride, dilation in axes)


def spread(node: Node, at: int, index: Index, places: Places) -> Spread:
    """Where the element at `index` of argument number `at` goes."""
    match node.op:
        case p.Pad():
            return Spread(strided(index, node.op))
        case p.Concat(axis):
            start = sum(part.shape[axis] for part in node.args[:at])
            cells = tuple(cell + start * (each == axis) for each, cell in enumerate(index.cells))
            return Spread(replace(index, cells=cells))
        case p.OverlapAdd(windows):
            return Spread(under_window(index, windows), adds=_overlap(windows))
        case p.ScatterAdd(indices):
            cell = _from_table(places, node, indices, index.cells[0])
            return Spread(replace(index, cells=(cell,)), adds=True)
        case p.Scatter():
            place = _category(places, node.args[1], index.row)
            return Spread(Index(index.row, (Affine.of(place), *index.cells)), True, place)
        case p.AddRows(route):
            place = _along_route(places, route, index.row)
            return Spread(replace(index, row=Affine.of(place)), True, place)
    raise TypeError(f"{node.op} does not spread")
