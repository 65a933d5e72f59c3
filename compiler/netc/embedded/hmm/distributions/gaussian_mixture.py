from __future__ import annotations

from typing import Any, ClassVar

import numpy as np

from netc.embedded.columns import Array
from netc.embedded.hmm.distributions.base import (
    HmmArguments,
    HmmDistribution,
    HmmEstimate,
    draw_positions,
    weighted_means,
)
from netc.embedded.hmm.distributions.gaussian import GaussianDistribution, starting_shares
from netc.embedded.hmm.distributions.ranges import ALL_CHANCES, ANY_NUMBER, POSITIVE_NUMBER
from netc.embedded.hmm.recursions import HmmRecursions
from netc.embedded.hmm.semirings import SMALLEST_NORMAL, finite_or_zero


class GaussianMixtureDistribution(HmmDistribution):
    """Each of a state's `parts` is a Gaussian. Its statistics are theirs, and then the count of the part."""

    arguments: ClassVar = {"weights": ALL_CHANCES, "mean": ANY_NUMBER, "std": POSITIVE_NUMBER}
    late = ("std",)
    part = GaussianDistribution()

    def __init__(self, parts: int) -> None:
        self.parts = parts

    def shape_of(self, argument: str, size: int) -> tuple[int, ...]:
        return (self.parts,) if argument == "weights" else (self.parts, size)

    def prepare(self, **arguments: Array) -> list[tuple[Array, Array]]:
        by_part = zip(*(arguments[name].swapaxes(0, 1) for name in self.arguments), strict=True)
        return [(np.log(weights), self.part.prepare(mean=mean, std=std)) for weights, mean, std in by_part]

    def _densities(self, target: HmmRecursions, prepared: Any, x: Array) -> tuple[Array, Array]:
        """Each part's weighted density, `[part, step, state]`, and the log by which those are scaled."""
        scores = np.empty((self.parts, len(x), len(prepared[0][0])))
        for own, (log_weights, part) in zip(scores, prepared, strict=True):
            own[:] = log_weights
            self.part.add_scores(target, part, x, own)
        top = finite_or_zero(scores.max(axis=0))
        scores -= top
        return np.exp(scores, out=scores), top

    def add_scores(self, target: HmmRecursions, prepared: Any, x: Array, scores: Array) -> None:
        densities, top = self._densities(target, prepared, x)
        scores += top + np.log(densities.sum(axis=0))

    def sums_shape(self, size: int) -> tuple[int, ...]:
        return self.parts, self.part.kinds + 1, size

    def add_statistics(
        self, target: HmmRecursions, prepared: Any, x: Array, weights: Array, sums: Array
    ) -> None:
        shares, _ = self._densities(target, prepared, x)
        shares *= weights / np.maximum(shares.sum(axis=0), SMALLEST_NORMAL)
        observed = 1.0 - np.isnan(x).all(axis=1)
        for own, (_, part), part_sums in zip(shares, prepared, sums, strict=True):
            self.part.add_statistics(target, part, x, own, part_sums[:-1])
            part_sums[-1] += observed @ own

    def _as_states(self, sums: Array, *arguments: HmmArguments) -> list[Any]:
        """Each part as a Gaussian state of its own."""
        flat = [
            {name: each[name].reshape(-1, sums.shape[-1]) for name in self.part.arguments}
            for each in arguments
        ]
        return [sums[:, :, :-1].reshape(-1, self.part.kinds, sums.shape[-1]), *flat]

    def estimate(self, argument: str, sums: Array, old: HmmArguments, new: HmmArguments) -> HmmEstimate:
        if argument == "weights":
            return HmmEstimate(sums[:, :, -1, 0], sums[:, :, -1, 0].sum(axis=1, keepdims=True))
        flat = np.broadcast_arrays(*self.part.estimate(argument, *self._as_states(sums, old, new)))
        return HmmEstimate(*(each.reshape(old[argument].shape) for each in flat))

    def settle(self, argument: str, ratio: Array, sums: Array, old: HmmArguments) -> tuple[Array, Any]:
        if argument == "weights":
            return ratio, False
        flat = self.part.settle(argument, ratio.reshape(-1, sums.shape[-1]), *self._as_states(sums, old))
        value, collapsed = (each.reshape(ratio.shape) for each in np.broadcast_arrays(*flat))
        return value, collapsed

    def guess(self, x: Array, weights: Array, size: int, random: np.random.Generator) -> HmmArguments:
        """Cuts each state's share of the data into equal slabs, along a random direction."""
        weights, spread = starting_shares(x, weights)
        centred = np.nan_to_num(x - weighted_means(x, np.ones((len(x), 1))))
        order = np.argsort(centred / spread @ np.abs(random.normal(size=size)) * random.choice([-1, 1]))
        x, weights = x[order], weights[order]
        places = (weights.cumsum(axis=0) - weights / 2) / weights.sum(axis=0) * self.parts
        means = [weighted_means(x, weights * ((places // 1 == part) + 1e-6)) for part in range(self.parts)]
        return {"weights": np.array(1 / self.parts), "mean": np.stack(means, axis=1), "std": spread}

    def sample(self, random: np.random.Generator, states: Array, **arguments: Array) -> Array:
        parts = draw_positions(random, states, arguments["weights"])
        return np.asarray(random.normal(arguments["mean"][states, parts], arguments["std"][states, parts]))
