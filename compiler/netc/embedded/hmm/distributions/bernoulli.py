from __future__ import annotations

from typing import Any, ClassVar

import numpy as np

from netc.embedded.columns import Array
from netc.embedded.hmm.distributions.base import ElementwiseDistribution, HmmArguments, weighted_means
from netc.embedded.hmm.distributions.ranges import ONE_CHANCE


class BernoulliDistribution(ElementwiseDistribution):
    arguments: ClassVar = {"p": ONE_CHANCE}
    support = "0 or 1"
    least_weight = 0.0

    def outside(self, x: Array) -> Array:
        return np.asarray((x != 0) & (x != 1))

    def coefficients(self, p: Array) -> tuple[Array, ...]:
        return np.log(p), np.log1p(-p)

    def log_density(self, x: Any, log_yes: Any, log_no: Any) -> Any:
        return np.where(x == 1, log_yes, np.where(x == 0, log_no, -np.inf))

    def guess(self, x: Array, weights: Array, size: int, random: np.random.Generator) -> HmmArguments:
        return {"p": weighted_means(x, weights, 0.5).clip(0.02, 0.98)}

    def sample(self, random: np.random.Generator, states: Array, **arguments: Array) -> Array:
        return np.asarray(random.binomial(1, arguments["p"][states]))
