"""The recursions in NumPy. All sequences of a block advance together, the longest first."""

from __future__ import annotations

from itertools import pairwise, starmap
from typing import Any

import numpy as np

from netc.embedded.columns import Array
from netc.embedded.hmm.recursions import HmmBlock, HmmMoves, HmmRecursions, HmmRows
from netc.embedded.hmm.semirings import BEST_SEMIRING, SCALED_SEMIRING, LogSemiring
from netc.embedded.hmm.topology import HmmTopology

# Rescaling costs as much as a step, and this many steps seldom lose a state.
STEPS_PER_RESCALING = 8


class HmmSchedule:
    """A block's rows in the order of the work: every first step, then every second step, and so on."""

    def __init__(self, bounds: Array) -> None:
        lengths = np.diff(bounds)
        self.order = np.argsort(-lengths, kind="stable")
        active = np.bincount(lengths)[:0:-1].cumsum()[::-1]
        starts = np.concatenate([[0], active.cumsum()])
        self.starts = starts.tolist()
        steps = np.repeat(np.arange(len(active)), active)
        self.ranks = np.arange(len(steps)) - starts[steps]
        self.rows = bounds[self.order][self.ranks] + steps
        self.lasts = starts[lengths[self.order] - 1] + np.arange(len(lengths))
        self.unsorted = np.argsort(self.order)


class NumpyRecursions(HmmRecursions):
    def __init__(self, topology: HmmTopology, dtype: Any = np.float64) -> None:
        super().__init__(topology)
        self.lanes, self.pitch, self.slots = topology.size, topology.start, len(topology.sources)
        self.dtype = dtype
        # A matrix product does about this many entries in the time that a list does one edge.
        self.is_dense = not topology.silent and self.lanes**2 <= max(8 * len(topology.inner), 4096)
        # Both keep a block's temporary arrays to a few megabytes.
        self.block_rows = min(max(2**18 // self.pitch, 256), 2**15)
        self.block_sequences = max(2**18 // (self.lanes**2 if self.is_dense else self.slots), 1)

    def arrange(self, semiring: LogSemiring, weights: Array) -> tuple[Array, Array | None]:
        """The weights, and where it pays their matrix, with a row for each target."""
        if not (self.is_dense and semiring in (SCALED_SEMIRING, BEST_SEMIRING)):
            return weights, None
        inner, matrix = self.topology.inner, np.full((self.lanes, self.lanes), semiring.zero)
        matrix[self.topology.targets[inner], self.topology.sources[inner]] = weights[inner]
        return weights, matrix

    def edge_counts(self, counts: Array) -> Array:
        return counts[:, : self.slots].copy()

    def forward(
        self,
        semiring: LogSemiring,
        moves: HmmMoves,
        rows: HmmRows,
        block: HmmBlock,
        entry: Array,
        record: Any,
    ) -> tuple[Array, Array] | None:
        schedule, (listed, matrix), size = HmmSchedule(block.bounds), moves.weights, self.lanes
        best, count, index = semiring is BEST_SEMIRING, len(schedule.order), rows.picks[schedule.rows]
        pointers = np.zeros((len(index), size), np.intp) if best else None
        both = np.empty((2, len(index), self.pitch), self.dtype) if best or record is None else record
        filtered, predicted = both[:, : len(index)]
        filtered[:, :size], filtered[:, size:], predicted[:] = rows.table[index], semiring.zero, semiring.zero
        totals = np.zeros(count, self.dtype)
        np.add.at(totals, schedule.ranks, rows.tops[index])
        times = np.multiply if semiring is SCALED_SEMIRING else np.add
        # NumPy is quicker on a plain vector than on a matrix of one row.
        is_plain = count == 1 and matrix is not None
        ahead = entry if is_plain else np.tile(entry, (count, 1))
        row_starts = size * np.arange(ahead.size).reshape(ahead.shape)
        steps: Any = range(len(index)) if is_plain else starmap(slice, pairwise(schedule.starts))
        for step, rows_now in enumerate(steps, 1):
            now = filtered[rows_now]
            if len(ahead) > len(now):
                ahead, row_starts = ahead[: len(now)], row_starts[: len(now)]
            if not step % STEPS_PER_RESCALING:
                top = ahead.max(axis=-1, keepdims=True)
                top[top.real == semiring.zero] = semiring.one
                ahead = semiring.over(ahead, top)
                totals[: len(top)] += semiring.log(top).ravel()
            if matrix is None:
                times(now[:, :size], ahead, now[:, :size])
                ahead = predicted[rows_now, :size]
                self.topology.between_steps.move(semiring, listed, now, ahead)
                if pointers is not None:
                    self.topology.between_steps.point_back(listed, now, ahead, pointers[rows_now])
            elif pointers is None:
                ahead = times(now, ahead, now).dot(matrix.T, predicted[rows_now])
            else:
                times(now, ahead, now)
                terms = (now if is_plain else now[:, None]) + matrix
                ahead = terms.take(terms.argmax(-1, pointers[rows_now]) + row_starts)
        if semiring is SCALED_SEMIRING and any(
            SCALED_SEMIRING.is_lost(each).any() for each in (predicted, filtered[:, size:])
        ):
            return None
        if pointers is not None and record is not None:
            record[schedule.rows] = pointers
        if not block.closes:
            return ahead.reshape(1, size), totals
        borders, logs = semiring.borders(semiring.times(filtered[schedule.lasts, :size], moves.exit))
        return None if logs is None else (borders[schedule.unsorted], (totals + logs)[schedule.unsorted])

    def backward(
        self, semiring: LogSemiring, weights: Any, block: HmmBlock, record: Any, *results: Array
    ) -> None:
        (borders, posterior, counts), (listed, matrix) = results, weights
        schedule, size = HmmSchedule(block.bounds), self.lanes
        filtered, predicted = record[:, : len(posterior)]
        found = np.empty_like(posterior)
        if block.closes:
            found[schedule.lasts] = borders[schedule.order]
        if matrix is None:
            uses = np.zeros((len(borders), self.slots), self.dtype)
        else:
            (ratios,) = semiring.claim(1.0, predicted)
            ratios[schedule.lasts] *= not block.closes
        later = borders[: 0 if block.closes else 1]
        for stop, start in pairwise(reversed(schedule.starts)):
            going = slice(start, start + len(later))
            if matrix is None:
                rows = self.topology.between_steps.hand_back(
                    semiring, listed, filtered[going], predicted[going], later, uses[: len(later)]
                )[:, :size]
                found[going] = SCALED_SEMIRING.shares(rows)[0]
            else:
                claims = ratios[going]
                np.multiply(np.multiply(claims, later, claims).dot(matrix), filtered[going], found[going])
            later = found[start:stop]
        posterior[schedule.rows], borders[:] = found, later[schedule.unsorted]
        if matrix is None:
            counts[:, : self.slots] += uses[schedule.unsorted] if len(counts) > 1 else uses.sum(axis=0)
        else:
            self._count_products(counts, listed, filtered, ratios, schedule)

    def _count_products(
        self, counts: Array, weights: Array, filtered: Array, claims: Array, schedule: HmmSchedule
    ) -> None:
        inner = self.topology.inner
        if len(counts) == 1:
            products = (filtered.T @ claims)[None]
        else:
            owned = schedule.order[schedule.ranks] == np.arange(len(counts))[:, None]
            products = np.stack([filtered[rows].T @ claims[rows] for rows in owned])
        counts[:, inner] += (
            products[:, self.topology.sources[inner], self.topology.targets[inner]] * weights[inner]
        )

    def trace(self, block: HmmBlock, pointers: Array, lasts: Array, path: Array) -> None:
        flat, size = pointers.reshape(-1).data, self.lanes
        states = [0] * len(path)
        for (start, stop), state in zip(pairwise(block.bounds.tolist()), lasts.tolist(), strict=True):
            states[stop - 1] = state
            for step in range(stop - 1 - block.closes, start - 1, -1):
                states[step] = state = flat[step * size + state]
        path[:] = states

    def normalise(self, semiring: LogSemiring, scores: Array, tops: Array) -> None:
        scores[:], tops[:] = semiring.normalised(scores)

    def add_densities(self, distribution: Any, scores: Array, features: Array, coefficients: Array) -> None:
        for x, own in zip(features.transpose(1, 2, 0), coefficients, strict=True):
            scores += distribution.observed_density(x[:, None], own[:, :, None]).T

    def add_moments(self, distribution: Any, sums: Array, weights: Array, *operands: Array) -> None:
        features, coefficients = operands
        for component, (x, own) in enumerate(zip(features.transpose(1, 2, 0), coefficients, strict=True)):
            for kind, terms in enumerate(
                distribution.observed_moments(weights.T, x[:, None], own[:, :, None])
            ):
                sums[kind, component] += terms.sum(axis=1)

    def add_by_symbol(self, sums: Array, weights: Array, symbols: Array) -> None:
        rows = symbols % len(sums)
        for lane, column in enumerate(weights.T):
            sums[:, lane] += np.bincount(rows, column, len(sums))
