from __future__ import annotations

import math
from typing import Any, ClassVar

import numpy as np

from netc.embedded.columns import Array
from netc.embedded.hmm.distributions.base import (
    ElementwiseDistribution,
    HmmArguments,
    HmmEstimate,
    floored,
    weighted_means,
)
from netc.embedded.hmm.distributions.ranges import ANY_NUMBER, POSITIVE_NUMBER


def spread_floor(spreads: Array, before: Array, means: Array, *moments: Array) -> Array:
    """The least value for each of these estimated standard deviations, in the data's own units.

    One that stands clear of its own state's rounding needs none, however wide or far the other states are.
    Else it is a tiny share of the spread within states; or, if that is zero, of the whole spread or the mean.
    """
    counts, firsts, seconds = moments
    shifts = np.where(counts > 0, firsts / counts, 0)
    overall = np.nan_to_num((counts * (means + shifts)).sum(axis=0) / counts.sum(axis=0))
    within, between = (
        np.sqrt(np.fmax(squares.sum(axis=0) / counts.sum(axis=0), 0))
        for squares in (seconds - firsts * shifts, counts * (means + shifts - overall) ** 2)
    )
    floor = np.maximum(np.maximum(1e-6 * within, 1e-10 * between), 1e-12 * np.abs(overall))
    floor = np.where(floor > 0, floor, 1e-12)
    rounding = np.maximum(1e-12 * (np.abs(means + shifts) + before), 1e-7 * np.abs(shifts))
    return np.where(spreads > np.maximum(rounding, 1e-100 * floor), 0.0, floor)


def overall_spread(x: Array) -> Array:
    """Each component's standard deviation; for a constant one its size, or 1."""
    everywhere = np.ones((len(x), 1))
    (mean,) = weighted_means(x, everywhere)
    (spread,) = np.sqrt(weighted_means((x - mean) ** 2, everywhere))
    return np.where(spread > 1e-12 * np.abs(mean), spread, np.where(mean != 0, np.abs(mean), 1))


def starting_shares(x: Array, weights: Array) -> tuple[Array, Array]:
    """The weights to take starting means by, and the standard deviation to start from.

    That of all the data leaves training the most freedom. But beside a far outlier it would make the other
    states alike for good, so then each keeps to the steps that favour it, with a few times their spread.
    """
    spread, own = overall_spread(x), weights - weights.min(axis=1, keepdims=True)
    centres = weighted_means(x, own)[own.argmax(axis=1)]
    (within,) = np.sqrt(weighted_means((x - centres) ** 2, own.max(axis=1, keepdims=True)))
    is_tight = (1e-12 * np.abs(centres).min(axis=0) < within) & (30 * within < spread)
    return np.where(is_tight.any() & own.any(axis=0), own, weights), np.where(is_tight, 3 * within, spread)


class GaussianDistribution(ElementwiseDistribution):
    """Its moments are about the current mean, so a large mean costs a small variance no digits."""

    arguments: ClassVar = {"mean": ANY_NUMBER, "std": POSITIVE_NUMBER}
    late = ("std",)
    kinds = 3

    def coefficients(self, mean: Array, std: Array) -> tuple[Array, ...]:
        return mean, math.sqrt(0.5) / std, -np.log(std * math.sqrt(math.tau))

    def log_density(self, x: Any, mean: Any, scale: Any, peak: Any) -> Any:
        distance = (x - mean) * scale
        return peak - distance * distance

    def moments(self, *args: Any) -> tuple[Any, ...]:
        x, mean, _, _ = args
        deviation = x - mean
        return deviation, deviation * deviation

    def estimate(self, argument: str, sums: Array, old: HmmArguments, new: HmmArguments) -> HmmEstimate:
        counts, firsts, seconds = sums.swapaxes(0, 1)
        if argument == "mean":
            return HmmEstimate(firsts, counts, old["std"] ** -2)
        shift = new["mean"] - old["mean"]
        return HmmEstimate(seconds - shift * (2 * firsts - counts * shift), counts)

    def settle(self, argument: str, ratio: Array, sums: Array, old: HmmArguments) -> tuple[Array, Any]:
        if argument == "mean":
            return old["mean"] + ratio, False
        spreads = np.sqrt(ratio.clip(0))
        floor = spread_floor(spreads, old["std"], old["mean"], *sums.swapaxes(0, 1))
        return floored(spreads, floor, old["std"])

    def guess(self, x: Array, weights: Array, size: int, random: np.random.Generator) -> HmmArguments:
        weights, spread = starting_shares(x, weights)
        return {"mean": weighted_means(x, weights), "std": spread}

    def sample(self, random: np.random.Generator, states: Array, **arguments: Array) -> Array:
        return np.asarray(random.normal(arguments["mean"][states], arguments["std"][states]))
