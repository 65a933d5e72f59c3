"""The second half of Baum-Welch: from expected counts to new values."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from netc.embedded.columns import Array, DataColumn
from netc.embedded.hmm.distributions.base import HmmEstimate
from netc.embedded.hmm.distributions.ranges import ALL_CHANCES, COVARIANCE_MATRIX, ONE_CHANCE
from netc.embedded.hmm.parameters import HmmParameters
from netc.embedded.records import record

# With fewer expected observations than this, a parameter keeps its value.
LEAST_COUNT = 1e-10


@record()
class HmmStatistics:
    """All that an update needs to know of the data. Those of several parts add up to those of the whole."""

    log_likelihood: float
    edges: Array
    emissions: list[Array]

    def __add__(self, other: HmmStatistics) -> HmmStatistics:
        emissions = list(map(np.add, self.emissions, other.emissions))
        return HmmStatistics(self.log_likelihood + other.log_likelihood, self.edges + other.edges, emissions)


class HmmUpdate(NamedTuple):
    values: Array
    unseen: Array
    """The values that had no data, and so were kept."""
    collapsed: Array
    """Those that rest on a floor."""


class HmmUpdater:
    """Knows which values are `free`, and which of those are chances that smoothing keeps off 0 or 1."""

    def __init__(
        self, parameters: HmmParameters, inputs: tuple[DataColumn, ...], fixed: Any, fixed_edges: Any
    ) -> None:
        self.parameters, written, edges = parameters, parameters.written, parameters.edges
        self.free = np.ones(len(written), bool)
        self.free[np.array(fixed_edges, int)] = False
        for name in fixed:
            self.free[parameters.places[name]] = False
        self.possible = written != 0
        self.off_zero, self.off_one = np.zeros((2, len(written)), bool)
        self.off_zero[edges] = self.possible[edges] & self.free[edges]
        for emission in parameters.emissions:
            column = inputs[emission.reads]
            for argument, places in emission.places.items():
                if emission.distribution.arguments[argument] is ONE_CHANCE:
                    inside = self.free[places] & self.possible[places] & (written[places] != 1)
                    self.off_zero[places] = self.off_one[places] = inside
                elif emission.distribution.arguments[argument] is ALL_CHANCES:
                    if column.vocabulary and column.symbols is not None:
                        self.possible[places[:, len(column.symbols) : -1]] = False
                    self.off_zero[places] = self.free[places] & self.possible[places]

    def log_prior(self, values: Array, smoothing: float) -> float:
        """What smoothing adds to the log-likelihood, to give the objective that never falls."""
        if not smoothing:
            return 0.0
        with np.errstate(divide="ignore"):
            return smoothing * float(
                np.log(values[self.off_zero]).sum() + np.log1p(-values[self.off_one]).sum()
            )

    def degrees_of_freedom(self) -> int:
        parameters = self.parameters
        choices = np.bincount(parameters.topology.sources, self.off_zero[parameters.edges])
        total = int((choices - 1).clip(0).sum())
        for name, kind in parameters.ranges.items():
            places = parameters.places[name]
            if kind is ALL_CHANCES:
                total += max(int(self.off_zero[places].sum()) - 1, 0)
            elif kind is ONE_CHANCE:
                total += int(self.off_zero[places].sum())
            else:
                total += int((np.triu if kind is COVARIANCE_MATRIX else np.ravel)(self.free[places]).sum())
        return total

    def shared_out(self, values: Array, edges: Array, counts: Array) -> Array:
        """The transitions, with what these `edges` have from each source shared anew by `counts`."""
        sources, old = self.parameters.topology.sources, values[self.parameters.edges]
        counts = np.where(edges, counts, 0)
        totals = np.bincount(sources, counts)
        kept = np.flatnonzero(~edges | (totals == 0).take(sources))
        left = (1 - np.bincount(sources[kept], old[kept], len(totals))).clip(0)
        shares: Array = counts / np.where(totals > 0, totals, 1).take(sources)
        shares *= left.take(sources)
        shares[kept] = old[kept]
        return shares

    def update(self, values: Array, statistics: HmmStatistics, smoothing: float) -> HmmUpdate:
        edges, sources = self.parameters.edges, self.parameters.topology.sources
        result = HmmUpdate(values.copy(), *np.zeros((2, len(values)), bool))
        seen = (np.bincount(sources, statistics.edges * self.free[edges]) >= LEAST_COUNT).take(sources)
        counts = statistics.edges + smoothing * self.off_zero[edges]
        result.values[edges] = self.shared_out(values, self.free[edges] & seen, counts)
        with np.errstate(all="ignore"):
            for late in (False, True):
                self._update_emissions(values, statistics, smoothing, late, result)
        if not np.isfinite(result.values).all():
            raise ValueError("the data's numbers are too large or too small to square: change their units")
        return result

    def _update_emissions(
        self, values: Array, statistics: HmmStatistics, smoothing: float, late: bool, result: HmmUpdate
    ) -> None:
        jobs = [
            (emission, argument, places, emission.by_state(sums), emission.arguments(values))
            for emission, sums in zip(self.parameters.emissions, statistics.emissions, strict=True)
            for argument, places in emission.places.items()
            if (argument in emission.distribution.late) == late
        ]
        estimates = [
            (places, emission.distribution.estimate(argument, sums, old, emission.arguments(result.values)))
            for emission, argument, places, sums, old in jobs
        ]
        seen, totals, counts = pooled_estimates(estimates, len(values))
        for emission, argument, places, sums, old in jobs:
            total, count = totals[places] + smoothing * self.off_zero[places], counts[places]
            if emission.distribution.arguments[argument] is ALL_CHANCES:
                count = total.sum(axis=-1, keepdims=True)
            else:
                count = count + 2 * smoothing * self.off_one[places]
            value, collapsed = emission.distribution.settle(argument, total / count, sums, old)
            changes = self.free[places] & (seen[places] >= LEAST_COUNT)
            result.values[places[changes]] = value[changes]
            result.unseen[places] = self.free[places] & ~changes
            result.collapsed[places] = changes & collapsed


def pooled_estimates(estimates: list[tuple[Array, HmmEstimate]], size: int) -> Array:
    """For each value, its count, weighted total and weighted count over all the places that it is tied to."""
    pooled = np.zeros((3, size))
    coupled: dict[int, list[Any]] = {}
    for places, (total, count, weight) in estimates:
        if np.ndim(weight) > places.ndim:  # A matrix of weights couples the elements of a vector.
            for own, *terms in zip(places, total, count, weight, strict=True):
                coupled.setdefault(own[0], []).append((own, *terms))
            continue
        for sums, term in zip(pooled, (count, weight * total, weight * count), strict=True):
            sums += np.bincount(places.ravel(), np.broadcast_to(term, places.shape).ravel(), size)
    for uses in coupled.values():
        own, where = np.unique(uses[0][0], return_inverse=True)
        merge, (seen, totals, counts) = np.eye(len(own))[where], pooled[:, own]
        matrix = np.diag(counts) + merge.T @ sum(count * weight for _, _, count, weight in uses) @ merge
        totals = totals + merge.T @ sum(weight @ total for _, total, _, weight in uses)
        pooled[0, own] = seen = seen + sum(count for _, _, count, _ in uses)
        if seen.min() >= LEAST_COUNT:
            units = np.sqrt(matrix.diagonal())  # Else one component's scale may drown another's.
            shifts = np.linalg.solve(matrix / units / units[:, None], totals / units) / units
            pooled[1, own], pooled[2, own] = shifts, 1
    return pooled
