"""Chooses, for each nest, the axis that goes into vector lanes and the axes that fill the registers."""

from collections.abc import Iterator
from functools import partial
from itertools import permutations
from math import prod

from netc.network.numba_target.costs import LANES, cost_in_lanes, turning_pays
from netc.network.numba_target.nests import Access, Affine, Axis, Nest, Step, Storage, nests_of, points
from netc.network.numba_target.turning import only_turns, turned, turned_copy

# Below this many terms, a sum is over before its latency matters.
_LONG_SUM = 16
# This many running sums keep a core busy.
_ENOUGH_SUMS = 8
# Beyond this, a longer axis fills no more registers.
_LONGEST_SIDE = 12

_Copies = dict[tuple[Storage, int], Storage]


def vectorise(steps: list[Step]) -> list[Step]:
    """The same steps with their lanes chosen, and transposed copies added where those pay."""
    planned: list[Step] = []
    copies: _Copies = {}
    for step in steps:
        for nest in nests_of(step):
            _merge_axes(nest)
            if only_turns(nest):
                nest.turns = True
                continue
            nest.lanes = min([None, *_lane_choices(nest)], key=partial(cost_in_lanes, nest))
            planned += _turn_factors(nest, copies)
            if nest.inner and nest.reduction and nest.reduction.function == "sum":
                _choose_tile(nest)
                nest.interleaves = _is_one_chain(nest)
        planned.append(step)
    return planned


def _merge_axes(nest: Nest) -> None:
    """Two axes that only ever appear as one index become one longer axis."""
    for axes in nest.outer, nest.inner:
        for at in reversed(range(1, len(axes))):
            major, minor = axes[at - 1 : at + 1]
            in_step = all(each.factor(major) == each.factor(minor) * minor.extent for each in nest.indices())
            if in_step and _is_plain(nest, major) and _is_plain(nest, minor):
                minor.extent *= major.extent
                nest.reindex(partial(Affine.without, axis=major))
                del axes[at - 1]


def _is_plain(nest: Nest, axis: Axis) -> bool:
    """Whether the axis has a known extent, and no table of indices or of bounds is read along it."""
    looked_up = any(index.looks_up(axis) for index in nest.indices())
    return not (axis.bounds or looked_up or any(bound.follows(axis) for bound in nest.inner_bounds()))


def _lane_choices(nest: Nest) -> Iterator[Axis]:
    yield from (axis for axis in reversed(nest.outer) if nest.can_block([axis]))
    if nest.reduction and nest.reduction.function != "argmax" and not nest.position_store:
        for axis in reversed(nest.inner):
            if any(access.follows(axis) for access in nest.factors()) and (axis.is_rows or not axis.bounds):
                yield axis


def _turn_factors(nest: Nest, copies: _Copies) -> Iterator[Nest]:
    """Points the reduction's loads at transposed copies, and yields the nests that make new ones."""
    if not (nest.reduction and nest.lanes):
        return
    for part in nest.reduction.parts():
        access = part.access
        if access and turning_pays(nest, access, nest.lanes) and (view := turned(access, nest.lanes)):
            key = access.storage, view.pitch
            if key not in copies:
                copying = turned_copy(nest, *key)
                copies[key] = copying.store.storage
                yield copying
            part.access = Access(copies[key], view.row, view.cell)


def _choose_tile(nest: Nest) -> None:
    """In a product, each factor's loads are shared along an axis that only the other one follows."""
    lanes = [nest.lanes] if nest.lanes in nest.outer else []
    free = [axis for axis in nest.outer if axis not in lanes and nest.can_block([axis, *lanes])]
    factors = nest.factors()
    if len(factors) != 2:
        if points(nest.inner) >= _LONG_SUM:
            nest.tile_rows = max(free, key=lambda axis: axis.extent, default=None)
        return
    in_lanes, other = sorted(factors, key=lambda access: not (nest.lanes and access.follows(nest.lanes)))

    def worth(tile: tuple[Axis | None, ...]) -> int:
        columns, rows = tile
        fits = not (columns and other.follows(columns)) and not (rows and in_lanes.follows(rows))
        axes = [axis for axis in tile if axis]
        size = prod(min(axis.extent, _LONGEST_SIDE) for axis in axes)
        return size if fits and nest.can_block(axes + lanes) else 0

    nest.tile_columns, nest.tile_rows = max(permutations([*reversed(free), None, None], 2), key=worth)


def _is_one_chain(nest: Nest) -> bool:
    """Whether a long sum has so few results at a time that each addition would wait for the last."""
    last = nest.inner[-1]
    has_many = (
        nest.tile_rows or nest.tile_columns or (nest.lanes and nest.lanes.extent >= _ENOUGH_SUMS * LANES)
    )
    return not has_many and not last.bounds and last.extent >= _LONG_SUM
