"""The way back: posteriors and edge counts in either summing semiring, or the best path."""

from __future__ import annotations

from typing import Any

import numpy as np

from netc.embedded.hmm.numba_target.layouts import DenseLayout, EdgeBundle
from netc.embedded.hmm.numba_target.rows import (
    EXPONENTIAL_COST,
    EdgePlan,
    bytes_as_number,
    is_any,
    largest_over_edges,
    sum_over_edges,
    vectors_at_once,
)
from netc.embedded.hmm.semirings import SCALED_SEMIRING, SMALLEST_NORMAL, LogSemiring
from netc.embedded.vector.control import loop, loop_while, when
from netc.embedded.vector.reductions import sum_of
from netc.embedded.vector.team import subnormals_flushed
from netc.embedded.vector.tile import Variable
from netc.embedded.vector.tiling import across_lanes, in_lanes, tiles

# Enough steps to pay for one pass over the counts, and few enough that their rows stay in cache.
PRODUCT_STEPS = 256
# A posterior this small is only ever divided further, so no result could show it beside rounding.
NEGLIGIBLE = 2.0**-120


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
            elif is_scaled or isinstance(plan.emitting, DenseLayout):
                owed[bundle.own] = handed_back(bundle, value, weights, first_count)
            else:  # In a long left-to-right model, only the states near the path are worth exponentials.
                owed[bundle.own] = 0.0
                with when(is_any(~(largest_over_edges(bundle, lambda _, j: claims[0][j]) < NEGLIGIBLE))):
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
        uncounted = Variable(bounds[bounds.size - 1])
        for n in loop(bounds.size - 2, -1, -1):
            first, last, stop = bounds[n], bounds[n + 1] - 1, Variable(bounds[n + 1])
            for j in in_lanes(lanes):
                posterior[last * lanes + j] = owed[j] = borders[n * lanes + j]
            if defers:  # No edge leaves a last step, so one product may run on over several short sequences.
                with when(closes > 0):
                    for j in plan.each_node():
                        filtered[last * pitch + j] = predicted[last * pitch + j] = 0.0
            for _ in loop_while(lambda: stop > first):  # noqa: B023
                start = np.maximum(uncounted - PRODUCT_STEPS, first) if defers else first
                for t in loop(np.minimum(stop - 1, last - closes), start - 1, -1):
                    step_back(t, n * counts_pitch)
                if defers:
                    with when((uncounted - start == PRODUCT_STEPS) | (start == 0) | (counts_pitch > 0)):
                        count_products(start, uncounted.value, n * counts_pitch)
                        uncounted.set(start)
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
