from __future__ import annotations

from typing import Any, ClassVar

import numpy as np

from netc.embedded.columns import Array
from netc.embedded.hmm.distributions.base import HmmArguments, HmmDistribution, HmmEstimate, draw_positions
from netc.embedded.hmm.distributions.ranges import ALL_CHANCES
from netc.embedded.hmm.recursions import HmmRecursions


class CategoricalDistribution(HmmDistribution):
    """Its tables have a row for each symbol, and a last one for missing steps."""

    arguments: ClassVar = {"probs": ALL_CHANCES}
    takes_symbols = True

    def prepare(self, **arguments: Array) -> Array:
        probs = arguments["probs"]
        table = np.zeros((probs.shape[1] + 1, len(probs)))
        table[:-1] = np.log(probs.T)
        return table

    def add_scores(self, target: HmmRecursions, prepared: Any, x: Array, scores: Array) -> None:
        scores += prepared.take(x, axis=0)

    def sums_shape(self, size: int) -> tuple[int, ...]:
        return (size + 1,)

    def add_statistics(
        self, target: HmmRecursions, prepared: Any, x: Array, weights: Array, sums: Array
    ) -> None:
        target.add_by_symbol(sums, weights, x)

    def estimate(self, argument: str, sums: Array, old: HmmArguments, new: HmmArguments) -> HmmEstimate:
        return HmmEstimate(sums[:, :-1], sums[:, :-1].sum(axis=1, keepdims=True))

    def guess(self, x: Array, weights: Array, size: int, random: np.random.Generator) -> HmmArguments:
        counts = np.zeros((size + 1, weights.shape[1]))
        np.add.at(counts, x, weights)
        counts = counts[:-1].T + 0.1  # A symbol that this sample lacks may yet occur.
        return {"probs": counts / counts.sum(axis=1, keepdims=True)}

    def sample(self, random: np.random.Generator, states: Array, **arguments: Array) -> Array:
        return draw_positions(random, states, arguments["probs"])
