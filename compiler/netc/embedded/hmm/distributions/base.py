"""What a distribution provides. Every argument comes with a first axis for the states that use it."""

from __future__ import annotations

from typing import Any, ClassVar, NamedTuple

import numpy as np

from netc.embedded.aligned import aligned_zeros
from netc.embedded.columns import Array
from netc.embedded.hmm.distributions.ranges import HmmRange
from netc.embedded.hmm.recursions import HmmRecursions

HmmArguments = dict[str, Array]

# The scaled pass may give this much posterior to a state that has next to none. Beside a count that is
# nothing, but not as the weight of a far outlier, so statistics that have no bound leave it out.
LEAST_POSTERIOR = 2.0**-59


class HmmEstimate(NamedTuple):
    """An argument's best value is `total / seen`. Tied arguments add both up first, each times `weight`."""

    total: Array
    seen: Array
    weight: Any = 1.0


class HmmDistribution:
    """Observations `x` are `[step, component]` with NaN where missing; `weights` are `[step, state]`."""

    arguments: ClassVar[dict[str, HmmRange]]
    late: ClassVar[tuple[str, ...]] = ()
    """The arguments that are estimated once the others have their new values."""
    support: ClassVar[str] = ""
    """Words for the observations that are not `outside`."""
    takes_symbols: ClassVar[bool] = False
    """Whether `x` is instead the position of each step's symbol, and -1 where missing."""

    def shape_of(self, argument: str, size: int) -> tuple[int, ...]:
        """An argument's shape for one state, given the number of components or symbols."""
        return (size,)

    def outside(self, x: Array) -> Array:
        """Which observed values this distribution can never give."""
        raise NotImplementedError

    def prepare(self, **arguments: Array) -> Any:
        """Whatever scoring needs that does not depend on the data."""
        raise NotImplementedError

    def add_scores(self, target: HmmRecursions, prepared: Any, x: Array, scores: Array) -> None:
        raise NotImplementedError

    def sums_shape(self, size: int) -> tuple[int, ...]:
        """The shape of one state's statistics, which must add up across sequences."""
        raise NotImplementedError

    def add_statistics(
        self, target: HmmRecursions, prepared: Any, x: Array, weights: Array, sums: Array
    ) -> None:
        """Here the states are the last axis of `sums`. For `estimate` and `settle` they are the first."""
        raise NotImplementedError

    def estimate(self, argument: str, sums: Array, old: HmmArguments, new: HmmArguments) -> HmmEstimate:
        raise NotImplementedError

    def settle(self, argument: str, ratio: Array, sums: Array, old: HmmArguments) -> tuple[Array, Any]:
        """The new value from an estimate's ratio, and where a floor had to stop it from collapsing."""
        return ratio, False

    def guess(self, x: Array, weights: Array, size: int, random: np.random.Generator) -> HmmArguments:
        """Where training may start from."""
        raise NotImplementedError

    def sample(self, random: np.random.Generator, states: Array, **arguments: Array) -> Array:
        """One observation from each of `states`."""
        raise NotImplementedError


class ElementwiseDistribution(HmmDistribution):
    """Independent components. `log_density` and `moments` are formulas for one observed number.

    They run on arrays, and are traced into the Numba target's kernels, so they may use arithmetic,
    comparisons, `np.where`, `np.exp`, `np.log`, `np.sqrt` and `np.abs`.
    """

    kinds: ClassVar[int] = 2
    """How many statistics there are: the count, and then the `moments`."""
    least_weight: ClassVar[float] = LEAST_POSTERIOR

    def features(self, x: Array) -> Array:
        """`[step, component, kind]`: the value, and then anything else about it that the formulas need."""
        return x[:, :, None]

    def coefficients(self, *args: Any, **arguments: Any) -> tuple[Array, ...]:
        """What the formulas need to know of the arguments, which come by name."""
        raise NotImplementedError

    def log_density(self, *args: Any, **keywords: Any) -> Any:
        """Takes the features and then the coefficients."""
        raise NotImplementedError

    def moments(self, *args: Any) -> tuple[Any, ...]:
        """Takes the same. The statistics are their weighted sums."""
        return (args[0],)

    def observed_density(self, features: Any, coefficients: Any) -> Any:
        return np.where(np.isnan(features[0]), 0.0, self.log_density(*features, *coefficients))

    def observed_moments(self, weight: Any, features: Any, coefficients: Any) -> list[Any]:
        missing = np.isnan(features[0])
        weight = np.where(missing | (weight < self.least_weight), 0.0, weight)
        value = np.where(missing, 0.0, features[0])
        return [weight, *(weight * each for each in self.moments(value, *features[1:], *coefficients))]

    def prepare(self, **arguments: Array) -> Array:
        stacked = np.stack(self.coefficients(**arguments)).transpose(2, 0, 1)
        coefficients = aligned_zeros(stacked.shape)
        coefficients[:] = stacked
        return coefficients

    def add_scores(self, target: HmmRecursions, prepared: Any, x: Array, scores: Array) -> None:
        target.add_densities(self, scores, self.features(x), prepared)

    def sums_shape(self, size: int) -> tuple[int, ...]:
        return self.kinds, size

    def add_statistics(
        self, target: HmmRecursions, prepared: Any, x: Array, weights: Array, sums: Array
    ) -> None:
        target.add_moments(self, sums, weights, self.features(x), prepared)

    def estimate(self, argument: str, sums: Array, old: HmmArguments, new: HmmArguments) -> HmmEstimate:
        return HmmEstimate(sums[:, 1], sums[:, 0])


def weighted_means(x: Array, weights: Array, unseen: float = 0.0) -> Array:
    """`[state, component]`, leaving out NaN. A component that was never observed gets `unseen`."""
    observed = ~np.isnan(x)
    counts = weights.T @ observed
    return np.where(counts > 0, weights.T @ np.where(observed, x, 0) / counts, unseen)


def floored(value: Array, floor: Any, old: Array) -> tuple[Array, Array]:
    """A floor never raises a value above what it was, which could make the likelihood fall."""
    floor = np.minimum(floor, old)
    return np.maximum(value, floor), value < floor


def draw_positions(random: np.random.Generator, states: Array, chances: Array) -> Array:
    """For each of `states`, a position drawn by that state's row of `chances`."""
    positions, order = np.empty(len(states), np.intp), np.argsort(states, kind="stable")
    for row, own in zip(chances, np.split(order, np.bincount(states).cumsum()[:-1]), strict=False):
        positions[own] = random.choice(len(row), len(own), p=row)
    return positions
