"""The recursion, written once. Tracing it fixes the semiring and the layout of the edges."""

from __future__ import annotations

from typing import Any

import numpy as np

from netc.embedded.hmm.numba_target.layouts import DenseLayout, EdgeBundle
from netc.embedded.hmm.numba_target.rows import (
    EdgePlan,
    WorkingRow,
    bytes_as_number,
    fold_edges,
    in_any_lane,
    larger_of,
    sum_over_edges,
)
from netc.embedded.hmm.semirings import (
    BEST_SEMIRING,
    LOG_SEMIRING,
    MOST_NEGATIVE,
    SCALED_SEMIRING,
    SMALLEST_NORMAL,
    LogSemiring,
)
from netc.embedded.vector.control import loop, loop_while, when
from netc.embedded.vector.reductions import max_of, sum_of
from netc.embedded.vector.team import subnormals_flushed
from netc.embedded.vector.tile import Variable
from netc.embedded.vector.tiling import across_lanes, in_lanes, tiles
from netc.embedded.vector.trace import tracing

# About the instructions in a vector exponential.
EXPONENTIAL_COST = 30
# Rows are rescaled only once they have sunk this far, which keeps it out of the wait between steps.
SUNKEN_PROBABILITY = 2.0**-100
SUNKEN_LOGARITHM = -1024.0
# The steps whose rows stay in the nearest cache while a product runs over them.
PRODUCT_STEPS = 64


def vectors_at_once(semiring: LogSemiring) -> int:
    return 2 if semiring is LOG_SEMIRING else tracing().registers // 4


def arrivals_at(
    semiring: LogSemiring,
    plan: EdgePlan,
    bundle: EdgeBundle,
    weights: Any,
    now: WorkingRow,
    origins: WorkingRow,
) -> tuple[Any, ...]:
    """The semiring's sum over the edges into some states; for best paths also the state that it came from."""

    def brought(slot: Any, source: Any) -> Any:
        return semiring.times(now[source], weights[slot])

    def better(a: Any, b: Any) -> Any:
        # Sources come in order, so the first of a tie stays, unless silent states carry earlier ones along.
        wins = (b[0] > a[0]) | ((b[0] == a[0]) & (b[1] < a[1])) if plan.silent else b[0] > a[0]
        return larger_of(a[0], b[0]), np.where(wins, b[1], a[1])

    if semiring is SCALED_SEMIRING:
        return (sum_over_edges(bundle, brought),)
    if semiring is BEST_SEMIRING:
        return fold_edges(bundle, lambda slot, source: (brought(slot, source), origins[source]), better, 2)
    (top,) = fold_edges(bundle, lambda *edge: [brought(*edge)], lambda a, b: [larger_of(a[0], b[0])])
    top = np.maximum(top, MOST_NEGATIVE)
    return (
        top + np.log(sum_over_edges(bundle, lambda *edge: np.exp(brought(*edge) - top), EXPONENTIAL_COST)),
    )


def rescale_if_sunken(semiring: LogSemiring, plan: EdgePlan, row: WorkingRow, total: Any, lost: Any) -> None:
    if semiring is SCALED_SEMIRING:
        sunken = in_any_lane(plan, lambda j: (row[j] > 0) & (row[j] < SUNKEN_PROBABILITY))
    else:
        sunken = ~in_any_lane(plan, lambda j: row[j] > SUNKEN_LOGARITHM)
    with when(sunken):
        if semiring is SCALED_SEMIRING:
            lost |= in_any_lane(plan, lambda j: SCALED_SEMIRING.is_lost(row[j]))
        top = max_of(row[j] for j in across_lanes(plan.lanes))
        with when(top > semiring.zero):
            for j in plan.each_lane():
                row[j] = semiring.over(row[j], top)
            total += semiring.log(top)


def forward_kernel(semiring: LogSemiring, plan: EdgePlan, scratch: Any, *args: Any) -> Any:
    """Gives 1 if a state was lost. With `keeps` at 0, each step's record overwrites the last."""
    edges, (table, tops, index), bounds, closes, entry, record, keeps, lasts, totals = args
    weights, links, silent_weights, silent_links = edges
    lanes, pitch, is_best = plan.lanes, plan.pitch, semiring is BEST_SEMIRING
    now, ahead, origins = plan.working_rows(scratch, semiring.zero, semiring.zero, 0.0)
    for j in plan.each_lane() if is_best else ():
        origins[j] = j.value
    lost = Variable(False)

    def move(kept: Any) -> None:
        for bundle in plan.silent.bundles(silent_links, 1) if plan.silent else ():
            value, *origin = arrivals_at(semiring, plan, bundle, silent_weights, now, origins)
            now[lanes + bundle.own] = value
            if is_best:
                (origins[lanes + bundle.own],) = origin
            elif semiring is SCALED_SEMIRING:
                lost.set(lost | SCALED_SEMIRING.is_lost(value))
        for bundle in plan.emitting.bundles(links, vectors_at_once(semiring)):
            ahead[bundle.own], *origin = arrivals_at(semiring, plan, bundle, weights, now, origins)
            if is_best:
                record[kept * lanes + bundle.own] = origin[0].astype(np.int32)
            else:
                record[record.size // 2 + kept * pitch + bundle.own] = ahead[bundle.own]
        for j in () if is_best else plan.each_node():
            record[kept * pitch + j] = now[j]

    with subnormals_flushed():
        for n in loop(totals.size):
            step, stop, total = Variable(bounds[n]), bounds[n + 1], Variable(0.0)
            for j in plan.each_lane():
                ahead[j] = entry[j]
            for _ in loop_while(lambda: (step < stop) & ~lost):  # noqa: B023
                row = index[step].astype(np.int64)
                row = np.where(row < 0, tops.size - 1, row)
                total += tops[row]
                for j in plan.each_lane():
                    now[j] = semiring.times(ahead[j], table[row * lanes + j])
                with when(step < stop - closes):
                    move(step * keeps)
                    rescale_if_sunken(semiring, plan, ahead, total, lost)
                step += 1
            for j in plan.each_lane():
                lasts[n * lanes + j] = np.where(closes > 0, now[j], ahead[j])
            totals[n] = total
    return lost.value


def backward_kernel(semiring: LogSemiring, plan: EdgePlan, scratch: Any, *args: Any) -> None:
    edges, bounds, closes, record, borders, posterior, counts, counts_pitch = args
    weights, links, silent_weights, silent_links = edges
    lanes, pitch, is_scaled = plan.lanes, plan.pitch, semiring is SCALED_SEMIRING
    filtered, predicted = (record.part(at, record.size // 2) for at in (0, record.size // 2))
    owed, *claims = plan.working_rows(scratch, *[0.0] * (2 if is_scaled else 3))
    # A large dense table of counts is better touched once, by a matrix product, than at every step.
    defers = is_scaled and isinstance(plan.emitting, DenseLayout) and lanes > 4

    def make_claim(node: Any, posterior: Any, reached: Any) -> None:
        for row, value in zip(claims, semiring.claim(posterior, reached), strict=True):
            row[node] = value

    def handed_back(bundle: EdgeBundle, value: Any, weights: Any, first_count: Any) -> Any:
        def flow(slot: Any, target: Any) -> Any:
            part = semiring.flow(semiring.times(value, weights[slot]), *(row[target] for row in claims))
            counts[first_count + slot] += part
            return part

        return sum_over_edges(bundle, flow, 2 if is_scaled else EXPONENTIAL_COST)

    def step_back(t: Any, first_count: Any) -> None:
        for j in plan.each_lane():
            make_claim(j, owed[j], predicted[t * pitch + j])
        for bundle in plan.silent.bundles(silent_links, 1, reverse=True) if plan.silent else ():
            value = filtered[t * pitch + lanes + bundle.own]
            part = handed_back(bundle, value, silent_weights, first_count + weights.size)
            make_claim(lanes + bundle.own, part, value)
        for bundle in plan.emitting.bundles(links, vectors_at_once(semiring)):
            value = filtered[t * pitch + bundle.own]
            if defers:
                owed[bundle.own] = value * sum_over_edges(
                    bundle, lambda slot, j: weights[slot] * claims[0][j]
                )
            else:
                owed[bundle.own] = handed_back(bundle, value, weights, first_count)
        for j in plan.each_node() if defers else ():
            predicted[t * pitch + j] = claims[0][j]
        # Large logarithms are coarse, and the errors of their shares must not add up from step to step.
        if not is_scaled:
            scale = 1 / np.maximum(sum_of(owed[j] for j in across_lanes(lanes)), SMALLEST_NORMAL)
        for j in plan.each_lane():
            posterior[t * lanes + j] = owed[j] = owed[j] if is_scaled else owed[j] * scale

    def count_products(start: Any, stop: Any, first_count: Any) -> None:
        depth = plan.emitting.depth
        for panel, width in plan.emitting.panels():
            for j, i in tiles(rows=depth, lanes=width):
                slot = panel * depth + j * width + i
                counts[first_count + slot] += weights[slot] * sum_of(
                    predicted[t * pitch + j] * filtered[t * pitch + panel + i] for t in loop(start, stop)
                )

    with subnormals_flushed():
        for n in loop(bounds.size - 1):
            first, stop = bounds[n], Variable(bounds[n + 1] - closes)
            for j in in_lanes(lanes):
                posterior[(bounds[n + 1] - 1) * lanes + j] = owed[j] = borders[n * lanes + j]
            for _ in loop_while(lambda: stop > first):  # noqa: B023
                start = np.maximum(stop - PRODUCT_STEPS, first) if defers else first
                for t in loop(stop - 1, start - 1, -1):
                    step_back(t, n * counts_pitch)
                if defers:
                    count_products(start, stop.value, n * counts_pitch)
                stop.set(start)
            for j in in_lanes(lanes):
                borders[n * lanes + j] = owed[j]


def trace_kernel(lanes: int, path: Any, pointers: Any, bounds: Any, closes: Any, lasts: Any) -> None:
    for n in loop(lasts.size):
        state = Variable(lasts[n], np.int64)
        path[bounds[n + 1] - 1] = state
        for t in loop(bounds[n + 1] - closes - 1, bounds[n] - 1, -1):
            if lanes <= 8:  # A row of bytes loads as one number, without waiting for the state.
                state.set((bytes_as_number(pointers, t * lanes, lanes) >> (state << 3)) & 255)
            else:
                state.set(pointers[t * lanes + state])
            path[t] = state
