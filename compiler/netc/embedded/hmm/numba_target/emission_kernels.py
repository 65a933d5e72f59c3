"""The loops between observations and the recursion. A distribution's own formulas are traced into them."""

from __future__ import annotations

from typing import Any

import numpy as np

from netc.embedded.hmm.semirings import SCALED_SEMIRING, LogSemiring, finite_or_zero
from netc.embedded.vector.control import loop
from netc.embedded.vector.reductions import max_of, sum_of
from netc.embedded.vector.team import subnormals_flushed
from netc.embedded.vector.tile import Variable
from netc.embedded.vector.tiling import across_lanes, in_lanes, row_blocks

# The steps whose weights and features stay in the nearest cache while each component is summed.
MOMENT_STEPS = 128


def normalise_kernel(semiring: LogSemiring, states: int, lanes: int, scores: Any, tops: Any) -> None:
    for t in loop(tops.size):
        top = finite_or_zero(max_of(scores[t * lanes + j] for j in across_lanes(states)))
        for j in in_lanes(lanes, 4):
            shifted = scores[t * lanes + j] - top
            scores[t * lanes + j] = (
                np.where(j.value < states, shifted, -np.inf) if states < lanes else shifted
            )
        tops[t] = top
    for i in in_lanes(scores.size, 4) if semiring is SCALED_SEMIRING else ():
        scores[i] = semiring.of_log(scores[i])


def formula_operands(
    sizes: tuple[int, ...], features: Any, coefficients: Any, *place: Any
) -> tuple[Any, Any]:
    (components, feature_kinds, kinds, lanes), (t, component, j) = sizes, place
    return (
        [features[(t * components + component) * feature_kinds + kind] for kind in range(feature_kinds)],
        [coefficients[(component * kinds + kind) * lanes + j] for kind in range(kinds)],
    )


def density_kernel(formulas: Any, sizes: tuple[int, ...], scores: Any, *operands: Any) -> None:
    distribution, (components, *_, lanes) = formulas(), sizes
    for t in row_blocks(scores.size // lanes, 4, 1):
        for j in in_lanes(lanes):
            scores[t * lanes + j] += sum_of(
                distribution.observed_density(*formula_operands(sizes, *operands, t, component, j))
                for component in loop(components)
            )


def moment_kernel(formulas: Any, sizes: tuple[int, ...], sums: Any, weights: Any, *operands: Any) -> None:
    distribution, (components, *_, lanes) = formulas(), sizes
    steps = weights.size // lanes
    with subnormals_flushed():
        for start in loop(0, steps, MOMENT_STEPS):
            for j in in_lanes(lanes):
                for component in row_blocks(components, 2, 1):
                    places = [
                        (kind * components + component) * lanes + j for kind in range(distribution.kinds)
                    ]
                    totals = [Variable(sums[place]) for place in places]
                    for t in loop(start, np.minimum(start + MOMENT_STEPS, steps)):
                        at = formula_operands(sizes, *operands, t, component, j)
                        terms = distribution.observed_moments(weights[t * lanes + j], *at)
                        for total, term in zip(totals, terms, strict=True):
                            total += term
                    for place, total in zip(places, totals, strict=True):
                        sums[place] = total


def symbol_kernel(lanes: int, sums: Any, weights: Any, symbols: Any) -> None:
    with subnormals_flushed():
        for t in loop(symbols.size):
            row = symbols[t].astype(np.int64)
            first = np.where(row < 0, sums.size - lanes, row * lanes)
            for j in in_lanes(lanes, 4):
                sums[first + j] += weights[t * lanes + j]
