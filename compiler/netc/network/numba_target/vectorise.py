"""Chooses, for each nest, the axis that goes into vector lanes and the axes that fill the registers."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import permutations
from math import prod

from netc.network.numba_target.nests import (
    Access,
    Affine,
    Axis,
    Formula,
    Nest,
    Repeat,
    Step,
    Storage,
    load,
    nests_of,
)

# Costs are in vector instructions, for the widest vectors, where a bad choice hurts most.
_WIDTH = 16
_GATHER = 24  # A load or store whose lanes are apart goes a lane at a time.
_LOOK_UP = 2  # Reading an index from a table, and making it an address.
_ACROSS = 8  # Adding up the lanes of a vector.
_TURN = 6 / _WIDTH  # Transposing one number: four shuffles, a load and a store for each vector.
# Below this many terms, a sum is over before its latency matters.
_LONG_SUM = 16


def vectorise(steps: list[Step]) -> list[Step]:
    """The same steps with their lanes chosen, and transposed copies added where those pay."""
    planned: list[Step] = []
    turned: dict[tuple[Storage, int], Storage] = {}
    for step in steps:
        for nest in nests_of(step):
            _merge_axes(nest)
            if _only_turns(nest):
                nest.turns = True
                continue
            nest.lanes = min([None, *_lane_choices(nest)], key=lambda axis: _cost(nest, axis))
            planned += _turn_factors(nest, turned)
            _choose_tile(nest)
            nest.interleaves = _is_one_chain(nest)
        planned.append(step)
    return planned


def cost_of(step: Step) -> tuple[float, float]:
    """Roughly the vector instructions of a vectorised step: for a typical chunk, and more for any chunk."""
    for_rows = overhead = 0.0
    for nest in nests_of(step):
        times = step.over if isinstance(step, Repeat) and isinstance(step.over, int) else 1
        cost = times * (_TURN * _points(nest.outer) if nest.turns else _cost(nest, nest.lanes))
        if any(axis.is_rows for axis in nest.outer + nest.inner):
            for_rows += cost
        else:
            overhead += cost
        tables = sum(access.storage.is_index_table for access in nest.accesses())
        overhead += times * tables * _LOOK_UP * _points([a for a in nest.outer + nest.inner if not a.is_rows])
    return for_rows, overhead


def _points(axes: list[Axis]) -> int:
    return prod(axis.extent for axis in axes)


def _merge_axes(nest: Nest) -> None:
    """Two axes that only ever appear as one index become one longer axis."""
    for axes in nest.outer, nest.inner:
        for at in reversed(range(1, len(axes))):
            major, minor = axes[at - 1 : at + 1]
            indices = nest.indices()
            in_step = all(each.factor(major) == each.factor(minor) * minor.extent for each in indices)
            looked_up = any(each.looks_up(major) or each.looks_up(minor) for each in indices)
            if in_step and not looked_up and not major.bounds and not minor.bounds:
                minor.extent *= major.extent
                nest.reindex(lambda index, major=major: index.without(major))  # type: ignore[misc]
                del axes[at - 1]


def _loads(formula: Formula | None, through_reductions: bool = True) -> list[Formula]:
    return [part for part in formula.parts(through_reductions) if part.access] if formula else []


def _only_turns(nest: Nest) -> bool:
    """Whether the nest copies whole rows between the two layouts."""
    source = nest.value.access
    if not source or nest.adds or len(nest.outer) != 2 or not nest.outer[0].is_rows:
        return False
    rows, cells = nest.outer
    whole = nest.store.cell == source.cell == Affine.of(cells) and source.follows(rows)
    return whole and nest.store.storage.by_lanes != source.storage.by_lanes


def _lane_choices(nest: Nest) -> Iterator[Axis]:
    yield from (axis for axis in reversed(nest.outer) if nest.can_block([axis]))
    if nest.reduction and nest.reduction.function != "argmax" and not nest.position_store:
        for axis in reversed(nest.inner):
            is_read = any(part.access and part.access.follows(axis) for part in _loads(nest.reduction))
            if is_read and (axis.is_rows or not axis.bounds):
                yield axis


def _is_apart(access: Access, axis: Axis | None) -> bool:
    return axis is not None and access.follows(axis) and not access.is_contiguous(axis)


def _turned(access: Access, axis: Axis) -> tuple[int, Affine, Affine] | None:
    """The cells per row, the row and the cell of a load as seen in a copy that is contiguous along `axis`."""
    storage = access.storage
    if access.looks_up(axis):
        return None
    if storage.has_rows:
        along_cells = storage.by_lanes and (access.row.factor(axis), access.cell.factor(axis)) == (0, 1)
        return (storage.size, access.row, access.cell) if along_cells else None
    pitch = access.cell.factor(axis)
    row = [(term, factor // pitch) for term, factor in access.cell.terms if factor % pitch == 0]
    cell = [(term, factor) for term, factor in access.cell.terms if factor % pitch]
    if (
        pitch < 0
        or storage.size % pitch
        or not all(isinstance(t, Axis) and not t.bounds and f > 0 for t, f in cell)
    ):
        return None
    first_row, first_cell = divmod(access.cell.constant, pitch)
    if (
        first_cell + sum(factor * (term.extent - 1) for term, factor in cell if isinstance(term, Axis))
        >= pitch
    ):
        return None
    return pitch, Affine(tuple(row), first_row), Affine(tuple(cell), first_cell)


def _turn_cost(nest: Nest, access: Access, axis: Axis) -> float:
    """The cost of a transposed copy, which is made before the nest and any recurrence around it."""
    if not _turned(access, axis) or (nest.repeats and access.storage.has_rows):
        return float("inf")
    rows = [each for each in nest.outer + nest.inner if each.is_rows and access.storage.has_rows]
    return _TURN * access.storage.size * _points(rows)


def _cost(nest: Nest, axis: Axis | None) -> float:
    share = -(-axis.extent // _WIDTH) / axis.extent if axis else 1
    terms = _points(nest.outer) * _points(nest.inner) * share
    cost = terms if nest.reduction else 0.0
    for part in _loads(nest.reduction):
        if axis and part.access and _is_apart(part.access, axis):
            cost += min(terms * _GATHER, _turn_cost(nest, part.access, axis))
    after = nest.value.parts(through_reductions=False)
    if axis in nest.inner:
        return cost + _points(nest.outer) * (_ACROSS + len(after) / 2)
    apart = sum(
        _is_apart(access, axis) for access in [nest.store, *(part.access for part in after)] if access
    )
    return cost + _points(nest.outer) * share * (1 + len(after) / 2 + apart * _GATHER)


def _turn_factors(nest: Nest, turned: dict[tuple[Storage, int], Storage]) -> Iterator[Nest]:
    """Points the reduction's loads at transposed copies, and yields the nests that make new ones."""
    axis = nest.lanes
    for part in _loads(nest.reduction):
        if not (axis and part.access and _is_apart(part.access, axis)):
            continue
        gathering = _points(nest.outer) * _points(nest.inner) / min(axis.extent, _WIDTH) * _GATHER
        view = _turned(part.access, axis)
        if view and _turn_cost(nest, part.access, axis) < gathering:
            original, (pitch, row, cell) = part.access.storage, view
            if (original, pitch) not in turned:
                turned[original, pitch], copying = _turned_copy(nest, original, pitch)
                yield copying
            part.access = Access(turned[original, pitch], row, cell)


def _turned_copy(reader: Nest, original: Storage, pitch: int) -> tuple[Storage, Nest]:
    cells = Axis(pitch)
    if original.has_rows:
        rows = replace(next(axis for axis in reader.outer + reader.inner if axis.is_rows))
        copy = Storage(f"{original.hint}_by_rows", pitch, has_rows=True)
        source = Access(original, Affine.of(rows), Affine.of(cells))
    else:
        rows = Axis(original.size // pitch)
        copy = Storage(f"{original.hint}_turned", pitch, True, by_lanes=True, fixed_rows=rows.extent)
        source = Access(original, Affine(), Affine.of(rows) * pitch + Affine.of(cells))
    store = Access(copy, Affine.of(rows), Affine.of(cells))
    return copy, Nest(reader.node, [rows, cells], store, value=load(source), turns=True)


def _choose_tile(nest: Nest) -> None:
    """In a product, each factor's loads are shared along an axis that only the other one follows."""
    if not nest.reduction or nest.reduction.function != "sum" or not nest.inner:
        return
    lanes = [nest.lanes] if nest.lanes in nest.outer else []
    free = [axis for axis in nest.outer if axis not in lanes and nest.can_block([axis, *lanes])]
    factors = [part.access for part in _loads(nest.reduction) if part.access]
    if len(factors) != 2:
        if _points(nest.inner) >= _LONG_SUM:
            nest.tile_rows = max(free, key=lambda axis: axis.extent, default=None)
        return
    in_lanes, other = sorted(factors, key=lambda access: not (nest.lanes and access.follows(nest.lanes)))

    def worth(tile: tuple[Axis | None, ...]) -> int:
        columns, rows = tile
        fits = not (columns and other.follows(columns)) and not (rows and in_lanes.follows(rows))
        axes = [axis for axis in tile if axis]
        # Beyond twelve, a longer axis fills no more registers.
        return prod(min(axis.extent, 12) for axis in axes) if fits and nest.can_block(axes + lanes) else 0

    nest.tile_columns, nest.tile_rows = max(permutations([*reversed(free), None, None], 2), key=worth)


def _is_one_chain(nest: Nest) -> bool:
    """Whether a long sum has so few results at a time that each addition would wait for the last."""
    if (
        not nest.reduction
        or nest.reduction.function != "sum"
        or not nest.inner
        or nest.tile_rows
        or nest.tile_columns
    ):
        return False
    last = nest.inner[-1]
    return not last.bounds and last.extent >= _LONG_SUM and (not nest.lanes or nest.lanes.extent < 8 * _WIDTH)
