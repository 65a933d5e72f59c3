"""Estimates a nest's time in vector instructions, for the widest vectors, where a bad choice hurts most."""

from netc.network.numba_target.nests import Access, Axis, Nest, Repeat, Step, nests_of, points
from netc.network.numba_target.turning import turned

LANES = 16
_GATHER = 24  # A load or store whose lanes are apart goes a lane at a time.
_LOOK_UP = 2  # Reading an index from a table, and making it an address.
_ACROSS = 8  # Adding up the lanes of a vector.
_TURN = 6 / LANES  # Transposing one number: four shuffles, a load and a store for each vector.


def cost_of(step: Step) -> tuple[float, float]:
    """The cost of a vectorised step: for a typical chunk, and more for any chunk."""
    times = step.over if isinstance(step, Repeat) and isinstance(step.over, int) else 1
    for_rows = overhead = 0.0
    for nest in nests_of(step):
        cost = times * (_TURN * points(nest.outer) if nest.turns else cost_in_lanes(nest, nest.lanes))
        if any(axis.is_rows for axis in nest.axes):
            for_rows += cost
        else:
            overhead += cost
        tables = sum(access.storage.is_index_table for access in nest.accesses())
        overhead += times * tables * _LOOK_UP * points([axis for axis in nest.axes if not axis.is_rows])
    return for_rows, overhead


def cost_in_lanes(nest: Nest, axis: Axis | None) -> float:
    """The cost of a nest with this axis in the lanes, or with none."""
    share = -(-axis.extent // LANES) / axis.extent if axis else 1
    terms = points(nest.axes) * share
    cost = terms if nest.reduction else 0.0
    for access in nest.factors():
        if axis and access.is_apart(axis):
            cost += min(terms * _GATHER, _turning_cost(nest, access, axis))
    after = nest.value.parts(through_reductions=False)
    if axis in nest.inner:
        return cost + points(nest.outer) * (_ACROSS + len(after) / 2)
    accesses = [nest.store, *(part.access for part in after if part.access)]
    apart = sum(access.is_apart(axis) for access in accesses) if axis else 0
    return cost + points(nest.outer) * share * (1 + len(after) / 2 + apart * _GATHER)


def turning_pays(nest: Nest, access: Access, axis: Axis) -> bool:
    gathering = points(nest.axes) / min(axis.extent, LANES) * _GATHER
    return access.is_apart(axis) and _turning_cost(nest, access, axis) < gathering


def _turning_cost(nest: Nest, access: Access, axis: Axis) -> float:
    """The copy is made before any recurrence around the nest, so it cannot be of what that changes."""
    if not turned(access, axis) or (nest.repeats and access.storage.has_rows):
        return float("inf")
    rows = [each for each in nest.axes if each.is_rows and access.storage.has_rows]
    return _TURN * access.storage.size * points(rows)
