"""PyTorch's update rules. They run on flat arrays, and on the Numba target's vector tiles.

An optimiser is four functions. `moments` says how many running averages its settings call for, `scalars`
works out the numbers of one update, `decay` applies weight decay, and `rule` gives the new values.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

Moments = tuple[Any, ...]
Scalars = tuple[float, ...]


class UpdateRule:
    def __init__(
        self,
        settings: tuple[str, ...],
        moments: Callable[[Mapping[str, Any]], int],
        scalars: Callable[[int, float, Scalars], Scalars],
        decay: Callable[[Any, Any, Any, Any], tuple[Any, Any]],
        rule: Callable[[Any, Any, Moments, Scalars], tuple[Any, Moments]],
    ) -> None:
        self.settings = settings  # The names of the numbers that `scalars` takes.
        self.moments, self.scalars, self.decay, self.rule = moments, scalars, decay, rule

    def numbers(self, settings: Mapping[str, Any]) -> Scalars:
        return tuple([float(settings[name]) for name in self.settings])


def clip_factor(norm: Any, clip: Any) -> Any:
    return clip / np.maximum(norm + 1e-6, clip)


def decay_in_gradient(weight: Any, gradient: Any, decay: Any, rate: Any) -> tuple[Any, Any]:
    gradient += decay * weight
    return weight, gradient


def decay_of_weight(weight: Any, gradient: Any, decay: Any, rate: Any) -> tuple[Any, Any]:
    weight *= 1 - rate * decay
    return weight, gradient


def sgd_scalars(update: int, rate: float, numbers: Scalars) -> Scalars:
    return rate, numbers[0]


def sgd_rule(weight: Any, gradient: Any, moments: Moments, scalars: Scalars) -> tuple[Any, Moments]:
    rate, momentum = scalars
    if not moments:
        gradient *= rate
        weight -= gradient
        return weight, ()
    (velocity,) = moments
    velocity *= momentum
    velocity += gradient
    weight -= rate * velocity
    return weight, (velocity,)


def adam_scalars(update: int, rate: float, numbers: Scalars) -> Scalars:
    """Folds both bias corrections into the step size and epsilon. Updates count from 1."""
    beta1, beta2, epsilon = numbers
    root = (1 - beta2**update) ** 0.5
    return rate * root / (1 - beta1**update), epsilon * root, beta1, 1 - beta1, beta2, 1 - beta2


def adam_rule(weight: Any, gradient: Any, moments: Moments, scalars: Scalars) -> tuple[Any, Moments]:
    step, epsilon, keep_mean, take_mean, keep_square, take_square = scalars
    mean, square = moments
    mean *= keep_mean
    mean += take_mean * gradient
    gradient *= gradient
    gradient *= take_square
    square *= keep_square
    square += gradient
    spread = np.sqrt(square)
    spread += epsilon
    change = step * mean
    change /= spread
    weight -= change
    return weight, (mean, square)


def rmsprop_scalars(update: int, rate: float, numbers: Scalars) -> Scalars:
    alpha, epsilon, momentum = numbers
    return rate, momentum, epsilon, alpha, 1 - alpha


def rmsprop_rule(weight: Any, gradient: Any, moments: Moments, scalars: Scalars) -> tuple[Any, Moments]:
    epsilon, keep, take = scalars[2:]
    square = moments[0]
    square *= keep
    square += take * gradient * gradient
    gradient /= np.sqrt(square) + epsilon
    weight, velocity = sgd_rule(weight, gradient, moments[1:], scalars[:2])
    return weight, (square, *velocity)


def sgd_moments(settings: Mapping[str, Any]) -> int:
    return 1 if settings["momentum"] else 0


ADAM_SETTINGS = ("beta1", "beta2", "epsilon")

SGD = UpdateRule(("momentum",), sgd_moments, sgd_scalars, decay_in_gradient, sgd_rule)
ADAM = UpdateRule(ADAM_SETTINGS, lambda settings: 2, adam_scalars, decay_in_gradient, adam_rule)
ADAMW = UpdateRule(ADAM_SETTINGS, lambda settings: 2, adam_scalars, decay_of_weight, adam_rule)
RMSPROP = UpdateRule(
    ("alpha", "epsilon", "momentum"),
    lambda settings: 1 + sgd_moments(settings),
    rmsprop_scalars,
    decay_in_gradient,
    rmsprop_rule,
)
