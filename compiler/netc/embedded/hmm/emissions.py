"""Joins a distribution to the input that it reads, the states that use it, and their parameters."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from netc.embedded.aligned import aligned_zeros
from netc.embedded.columns import Array, DataColumn
from netc.embedded.hmm.distributions.base import HmmArguments, HmmDistribution
from netc.embedded.hmm.recursions import HmmRecursions


class HmmEmission:
    def __init__(
        self, reads: int, distribution: HmmDistribution, states: Any, **names: tuple[str, ...]
    ) -> None:
        """`reads` is the position of the input. `names` give each argument's parameter in each state."""
        self.reads, self.distribution, self.states, self.names = reads, distribution, np.array(states), names

    def bind(self, column: DataColumn, places: dict[str, Array], target: HmmRecursions) -> None:
        """`places` say where each parameter's numbers lie among all the model's values."""
        self.target, self.is_everywhere = target, len(self.states) == target.topology.size
        self.lanes = target.lanes if self.is_everywhere else len(self.states)
        self.size = math.prod(column.shape)
        if self.distribution.takes_symbols:
            self.size = column.vocabulary[0] + 1 if column.vocabulary else len(column.symbols or ())
        self.places = {}
        for argument, names in self.names.items():
            shape = self.distribution.shape_of(argument, self.size)
            self.places[argument] = np.stack(
                [
                    own.reshape(shape) if own.size == math.prod(shape) else np.broadcast_to(own, shape)
                    for own in (places[name] for name in names)
                ]
            )

    def arguments(self, values: Array) -> HmmArguments:
        return {argument: values[places] for argument, places in self.places.items()}

    def prepare(self, values: Array) -> Any:
        padded = np.minimum(np.arange(self.lanes), len(self.states) - 1)
        return self.distribution.prepare(
            **{name: each[padded] for name, each in self.arguments(values).items()}
        )

    def observations(self, inputs: tuple[Array, ...], steps: Any) -> Array:
        x: Array = inputs[self.reads][steps]
        if x.ndim == 1 and not self.distribution.takes_symbols:  # Two symbols, taken as 0 and 1.
            return np.where(x < 0, np.nan, x)[:, None]
        return x

    def add_scores(self, prepared: Any, x: Array, scores: Array) -> None:
        if self.is_everywhere:
            self.distribution.add_scores(self.target, prepared, x, scores)
        else:
            own = np.zeros((len(x), self.lanes))
            self.distribution.add_scores(self.target, prepared, x, own)
            scores[:, self.states] += own

    def new_sums(self) -> Array:
        return aligned_zeros((*self.distribution.sums_shape(self.size), self.lanes))

    def add_statistics(self, prepared: Any, x: Array, posterior: Array, sums: Array) -> None:
        weights = posterior if self.is_everywhere else posterior.take(self.states, axis=1)
        self.distribution.add_statistics(self.target, prepared, x, weights, sums)

    def by_state(self, sums: Array) -> Array:
        return np.moveaxis(sums[..., : len(self.states)], -1, 0)
