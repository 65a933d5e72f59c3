from __future__ import annotations

from typing import Any, ClassVar

import numpy as np

from netc.embedded.columns import Array
from netc.embedded.hmm.distributions.base import (
    ElementwiseDistribution,
    HmmArguments,
    floored,
    weighted_means,
)
from netc.embedded.hmm.distributions.ranges import POSITIVE_NUMBER


class ExponentialDistribution(ElementwiseDistribution):
    arguments: ClassVar = {"rate": POSITIVE_NUMBER}
    support = "zero or more"

    def outside(self, x: Array) -> Array:
        return x < 0

    def coefficients(self, rate: Array) -> tuple[Array, ...]:
        return rate, np.log(rate)

    def log_density(self, x: Any, rate: Any, log_rate: Any) -> Any:
        return np.where(x < 0, -np.inf, log_rate - rate * x)

    def settle(self, argument: str, ratio: Array, sums: Array, old: HmmArguments) -> tuple[Array, Any]:
        count, total = sums.sum(axis=0)
        floor = np.where(ratio > 0, 0, 1e-10 * np.where(total > 0, total / count, 1))
        mean, collapsed = floored(ratio, floor, 1 / old["rate"])
        return 1 / mean, collapsed

    def guess(self, x: Array, weights: Array, size: int, random: np.random.Generator) -> HmmArguments:
        means = weighted_means(np.abs(x), weights)
        return {"rate": 1 / np.where(means > 0, means, 1)}

    def sample(self, random: np.random.Generator, states: Array, **arguments: Array) -> Array:
        return np.asarray(random.exponential(1 / arguments["rate"][states]))
