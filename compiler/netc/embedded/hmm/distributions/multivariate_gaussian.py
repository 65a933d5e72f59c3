from __future__ import annotations

import math
from collections.abc import Iterator
from typing import Any, ClassVar

import numpy as np

from netc.embedded.columns import Array
from netc.embedded.hmm.distributions.base import (
    LEAST_POSTERIOR,
    HmmArguments,
    HmmDistribution,
    HmmEstimate,
    weighted_means,
)
from netc.embedded.hmm.distributions.gaussian import spread_floor, starting_shares
from netc.embedded.hmm.distributions.ranges import ANY_NUMBER, COVARIANCE_MATRIX
from netc.embedded.hmm.recursions import HmmRecursions

# No eigenvalue of a correlation matrix may be smaller: half of a double's digits survive its inverse.
LEAST_EIGENVALUE = 1e-8


def by_observed_components(x: Array) -> Iterator[tuple[Any, Array]]:
    """The steps that observe the same components, and which those are. Wholly missing steps are left out."""
    observed = ~np.isnan(x)
    if observed.all():
        yield slice(None), observed[0]
        return
    patterns, owners = np.unique(observed, axis=0, return_inverse=True)
    yield from ((owners == at, pattern) for at, pattern in enumerate(patterns) if pattern.any())


class MultivariateGaussianDistribution(HmmDistribution):
    """Its statistics are the weighted products of `[deviation from the mean, 1]` with itself."""

    arguments: ClassVar = {"mean": ANY_NUMBER, "cov": COVARIANCE_MATRIX}
    late = ("cov",)

    def shape_of(self, argument: str, size: int) -> tuple[int, ...]:
        return (size, size) if argument == "cov" else (size,)

    def prepare(self, **arguments: Array) -> tuple[Array, ...]:
        return arguments["mean"], arguments["cov"], self._whitening(arguments["cov"])

    @staticmethod
    def _whitening(cov: Array) -> Array:
        scales = np.sqrt(np.diagonal(cov, axis1=1, axis2=2))[:, None]
        factors = np.linalg.cholesky(cov / scales / scales.mT)
        whitening: Array = np.linalg.inv(factors) / scales
        return whitening

    def add_scores(self, target: HmmRecursions, prepared: Any, x: Array, scores: Array) -> None:
        means, covs, whole = prepared
        for steps, seen in by_observed_components(x):
            whitening = whole if seen.all() else self._whitening(covs[:, seen][:, :, seen])
            peaks = np.log(np.diagonal(whitening, axis1=1, axis2=2) / math.sqrt(math.tau)).sum(axis=1)
            columns, squares = x[steps].T[seen], []
            for mean, matrix in zip(means[:, seen], whitening, strict=True):
                distances = matrix @ (columns - mean[:, None])
                squares.append(np.einsum("ij,ij->j", distances, distances))
            scores[steps] += peaks - 0.5 * np.transpose(squares)

    def sums_shape(self, size: int) -> tuple[int, ...]:
        return size + 1, size + 1

    def add_statistics(
        self, target: HmmRecursions, prepared: Any, x: Array, weights: Array, sums: Array
    ) -> None:
        means, covs, _ = prepared
        for steps, seen in by_observed_components(x):
            columns, lacking = x[steps].T.copy(), np.flatnonzero(~seen)
            deviations = np.ones((len(columns) + 1, columns.shape[1]))
            for state, (mean, cov, own) in enumerate(zip(means, covs, weights[steps].T.copy(), strict=True)):
                own *= own >= LEAST_POSTERIOR
                np.subtract(columns, mean[:, None], out=deviations[:-1])
                if len(lacking):  # They count as their mean and covariance given the observed ones.
                    slopes = np.linalg.solve(cov[seen][:, seen], cov[seen][:, lacking]).T
                    deviations[lacking] = slopes @ deviations[:-1][seen]
                    doubt = cov[lacking][:, lacking] - slopes @ cov[seen][:, lacking]
                    sums[lacking[:, None], lacking, state] += own.sum() * doubt
                sums[:, :, state] += (deviations * own) @ deviations.T

    def estimate(self, argument: str, sums: Array, old: HmmArguments, new: HmmArguments) -> HmmEstimate:
        counts, firsts = sums[:, -1:, -1], sums[:, :-1, -1]
        if argument == "cov":
            shift = new["mean"] - old["mean"]
            cross = shift[:, :, None] * (firsts - counts * shift / 2)[:, None]
            return HmmEstimate(sums[:, :-1, :-1] - cross - cross.mT, counts[:, None])
        whitening = self._whitening(old["cov"])
        precisions = whitening.mT @ whitening
        return HmmEstimate(firsts, counts, precisions)

    def settle(self, argument: str, ratio: Array, sums: Array, old: HmmArguments) -> tuple[Array, Any]:
        if argument == "mean":
            return old["mean"] + ratio, False
        seconds, variances, before = (
            np.diagonal(each, axis1=1, axis2=2) for each in (sums, ratio, old["cov"])
        )
        moments = sums[:, -1:, -1], sums[:, :-1, -1], seconds[:, :-1]
        floor = spread_floor(np.sqrt(variances.clip(0)), np.sqrt(before), old["mean"], *moments)
        scales = np.sqrt(np.fmax(variances, np.minimum(floor**2, before)))[:, None]
        # Where only rounding is left of a variance, the ratios may be of any size.
        correlations = np.nan_to_num((ratio + ratio.mT) / 2 / scales / scales.mT).clip(-1, 1)
        np.einsum("sii->si", correlations)[:] = 1
        values, vectors = np.linalg.eigh(correlations)
        lifts = (vectors * (LEAST_EIGENVALUE - values).clip(0)[:, None]) @ vectors.mT
        collapsed = (values[:, 0] < LEAST_EIGENVALUE) | (variances < floor**2).any(axis=1)
        covs = (correlations + (lifts + lifts.mT) / 2) * (scales * scales.mT)
        # The floors move with the data, so what rests on them may fit worse than what was there.
        held = np.flatnonzero(collapsed & np.isfinite(covs).all(axis=(1, 2)))
        worse = held[self._misfit(covs[held], ratio[held]) > self._misfit(old["cov"][held], ratio[held])]
        covs[worse] = old["cov"][worse]
        return covs, collapsed[:, None, None]

    def _misfit(self, cov: Array, scatter: Array) -> Array:
        """Twice the negative mean log-density of data with this `scatter` matrix, less a constant."""
        whitening = self._whitening(cov)
        terms = whitening @ scatter @ whitening.mT
        return np.asarray((np.einsum("sii->si", terms) - 2 * np.log(np.einsum("sii->si", whitening))).sum(1))

    def guess(self, x: Array, weights: Array, size: int, random: np.random.Generator) -> HmmArguments:
        weights, spread = starting_shares(x, weights)
        return {"mean": weighted_means(x, weights), "cov": np.diag(spread**2)}

    def sample(self, random: np.random.Generator, states: Array, **arguments: Array) -> Array:
        x = random.normal(size=(len(states), arguments["mean"].shape[1]))
        for state, factor in enumerate(np.linalg.cholesky(arguments["cov"])):
            x[states == state] = arguments["mean"][state] + x[states == state] @ factor.T
        return x
