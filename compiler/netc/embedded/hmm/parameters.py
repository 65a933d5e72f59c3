"""All of a model's numbers lie in one vector of values, with NaN where they still await data."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Mapping
from functools import cached_property
from typing import Any

import numpy as np

from netc.embedded.aligned import aligned_zeros
from netc.embedded.columns import Array, DataColumn
from netc.embedded.hmm.distributions.ranges import ALL_CHANCES, SUM_TOLERANCE, renormalised
from netc.embedded.hmm.emissions import HmmEmission
from netc.embedded.hmm.evidence import HmmEvidence, HmmWorkspace, computed_evidence
from netc.embedded.hmm.recursions import HmmBlock, HmmRecursions, HmmRows, HmmWeights
from netc.embedded.hmm.semirings import LogSemiring
from netc.embedded.hmm.sequences import HmmSequences


class HmmParameters:
    """What never changes about a model's parameters. `transitions` comes first."""

    def __init__(
        self,
        recursions: HmmRecursions,
        inputs: tuple[DataColumn, ...],
        emissions: tuple[HmmEmission, ...],
        written: dict[str, Any],
    ) -> None:
        self.recursions, self.topology, self.emissions = recursions, recursions.topology, emissions
        self.written = np.concatenate([np.ravel(each) for each in written.values()])
        self.places, start = {}, 0
        for name, each in written.items():
            self.places[name] = np.arange(start, start := start + np.size(each)).reshape(np.shape(each))
        self.edges = slice(len(self.topology.sources))
        self.ranges = {}
        for emission in emissions:
            emission.bind(inputs[emission.reads], self.places, recursions)
            for argument, names in emission.names.items():
                self.ranges.update(dict.fromkeys(names, emission.distribution.arguments[argument]))

    def by_name(self, values: Array) -> dict[str, Array]:
        return {name: np.array(values[places]) for name, places in self.places.items()}

    def changed(self, values: Array, changes: Mapping[str, Any]) -> Array:
        """A copy of `values` with these changes, which are checked."""
        result, alike = values.copy(), defaultdict[Any, dict[str, Array]](dict)
        for name, given in changes.items():
            if name not in self.places:
                raise ValueError(f"there is no parameter {name!r}; there are {list(self.places)[:20]}")
            places, value = self.places[name], np.asarray(given)
            if value.dtype.kind not in "fiub" or value.shape not in (places.shape, (*places.shape, 1)):
                raise ValueError(f"{name!r} takes numbers of shape {places.shape}, not {given!r}")
            if name == "transitions":
                result[self.edges] = self._checked_transitions(value.ravel())
            elif not (math.isnan(value.flat[0]) and np.isnan(value).all() and np.isnan(values[places]).all()):
                alike[self.ranges[name], places.shape][name] = value.reshape(places.shape)
        # A large model has thousands of small parameters, so those of one kind are checked together.
        for (allowed, _), named in alike.items():
            stacked = np.array(list(named.values()), np.float64)
            if not allowed.admits(stacked):
                name = next(name for name, value in named.items() if not allowed.admits(value))
                wording = allowed.wording if np.isfinite(named[name]).all() else "finite"
                raise ValueError(f"{name!r} must be {wording}, not {named[name]}")
            if allowed is ALL_CHANCES:
                stacked = renormalised(stacked, stacked.sum(axis=-1, keepdims=True))
            result[np.array([self.places[name] for name in named])] = stacked
        return result

    def _checked_transitions(self, value: Array) -> Array:
        sources = self.topology.sources
        sums = np.bincount(sources, np.where(value >= 0, value, np.nan))
        if not (is_right := np.abs(sums - 1) <= SUM_TOLERANCE).all():
            source = self.topology.names[is_right.argmin()]
            raise ValueError(f"the transitions out of {source!r} must be {ALL_CHANCES.wording}")
        return renormalised(value, sums.take(sources))


class HmmSetting:
    """One vector of values, and what is worked out from it. It never changes, so threads may share it."""

    def __init__(self, parameters: HmmParameters, values: Array) -> None:
        self.parameters, self.values = parameters, values
        self.weights = HmmWeights(parameters.recursions, values[parameters.edges])
        self._tables: dict[LogSemiring, tuple[Array, Array]] = {}

    def require_all(self) -> None:
        if np.isnan(self.values).any():
            unset = [
                name for name, places in self.parameters.places.items() if np.isnan(self.values[places]).any()
            ]
            shown = ", ".join(unset[:4]) + ", ..." * (len(unset) > 4)
            raise ValueError(f"{shown} must be learned from data first: call fit, or assign them")

    @cached_property
    def prepared(self) -> list[tuple[HmmEmission, Any]]:
        self.require_all()
        with np.errstate(all="ignore"):
            return [(emission, emission.prepare(self.values)) for emission in self.parameters.emissions]

    def evidence(self, data: HmmSequences) -> HmmEvidence:
        prepared = [] if data.scores is not None else self.prepared

        def fill(scores: Array, steps: slice) -> None:
            if data.scores is None:
                scores.fill(0)
            else:
                scores[:, : data.scores.shape[1]] = data.scores[steps]
            for emission, own in prepared:
                emission.add_scores(own, emission.observations(data.inputs, steps), scores)
            data.rule_out(scores, steps)

        def look_up(semiring: LogSemiring, block: HmmBlock, work: HmmWorkspace) -> HmmRows:
            return HmmRows(
                *self._table(semiring), data.inputs[prepared[0][0].reads][block.start : block.stop]
            )

        return look_up if self.looks_up(data) else computed_evidence(self.parameters.recursions, fill)

    def looks_up(self, data: HmmSequences) -> bool:
        """With one symbol a step, every row of evidence that can occur is known beforehand."""
        emissions = self.parameters.emissions
        is_table = (
            len(emissions) == 1 and emissions[0].distribution.takes_symbols and emissions[0].is_everywhere
        )
        return is_table and data.labels is None and data.scores is None

    def _table(self, semiring: LogSemiring) -> tuple[Array, Array]:
        if (found := self._tables.get(semiring)) is None:
            ((_, logs),) = self.prepared
            table = aligned_zeros(logs.shape)
            table[:], tops = semiring.normalised(logs)
            table[:, self.parameters.topology.size :] = semiring.zero
            found = self._tables[semiring] = table, tops
        return found
