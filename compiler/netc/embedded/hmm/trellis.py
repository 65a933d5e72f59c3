"""Takes a batch of sequences through the recursions a block at a time, which bounds the memory in use and
lets Ctrl-C in."""

from __future__ import annotations

import threading
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any, NamedTuple

import numpy as np

from netc.embedded.columns import Array
from netc.embedded.hmm.evidence import HmmEvidence, HmmWorkspace
from netc.embedded.hmm.recursions import HmmBlock, HmmWeights
from netc.embedded.hmm.semirings import (
    BEST_SEMIRING,
    LOG_SEMIRING,
    SCALED_SEMIRING,
    LogSemiring,
    finite_or_zero,
)

HmmRun = list[HmmBlock]
HmmSemirings = tuple[LogSemiring, ...]


class HmmReach(NamedTuple):
    """How a block's forward pass ended."""

    semiring: LogSemiring
    totals: Array
    """The block's part of each sequence's log-likelihood."""
    ends: Array
    """If the block closes, the posterior of each last step, or the best last state. Else the next entry."""


def cut_runs(ends: Array, rows: int, sequences: int) -> Iterator[HmmRun]:
    """Each run is one block of whole sequences, or the blocks of one long sequence. `ends` begin with 0."""
    first = 0
    while first < len(ends) - 1:
        start = int(ends[first])
        after = min(int(ends.searchsorted(start + rows, "right")) - 1, first + sequences)
        if after > first:
            yield [
                HmmBlock(start, int(ends[after]), ends[first : after + 1] - start, slice(first, after), True)
            ]
        else:
            after, end = first + 1, int(ends[first + 1])
            pieces = [(at, min(at + rows, end)) for at in range(start, end, rows)]
            yield [HmmBlock(a, b, np.array([0, b - a]), slice(first, after), b == end) for a, b in pieces]
        first = after


class Trellis:
    """The sequences lie end to end. An impossible one gets -inf, a posterior of zeros and some valid path."""

    # The quick one first; it gives way where it would lose a state.
    semirings: HmmSemirings = (SCALED_SEMIRING, LOG_SEMIRING)

    def __init__(
        self, weights: HmmWeights, evidence: HmmEvidence, lengths: Array, threads: int | None = None
    ) -> None:
        self.weights, self.recursions, self.evidence = weights, weights.recursions, evidence
        self.count, self.present = len(lengths), lengths.nonzero()[0]
        self.ends = np.zeros(len(self.present) + 1, np.int64)
        lengths[self.present].cumsum(out=self.ends[1:])
        self.steps = int(self.ends[-1])
        self.members = min(self.recursions.members(self.steps, threads), max(len(self.present), 1))
        self.totals = np.zeros(len(self.present), self.recursions.dtype)
        self.abandoned = threading.Event() if self.members > 1 else None

    def log_likelihoods(self) -> Array:
        self._each_run(lambda _, work, run: self._forward_run(self.semirings, work, run, None))
        return self._with_empty(self.semirings[0])

    def best_paths(self) -> tuple[Array, Array]:
        """Each best path's log-probability, and the paths end to end."""
        path = np.empty(self.steps, np.int32)

        def of_run(member: int, work: HmmWorkspace, run: HmmRun) -> None:
            for block, reach, pointers in self._in_reverse((BEST_SEMIRING,), work, run, work.pointers):
                lasts = reach.ends if block.closes else path[block.stop : block.stop + 1]
                self.recursions.trace(block, pointers, lasts, path[block.start : block.stop])

        self._each_run(of_run)
        return self._with_empty(BEST_SEMIRING), path

    def smooth(self, visit: Callable[[int, slice, Array], None], apart: bool = False) -> tuple[Array, Array]:
        """Each log-likelihood, and the expected uses of each edge: in all, or with `apart` by sequence.

        `visit(member, steps, posterior)` sees each block, on the thread of that member.
        """
        recursions, rows = self.recursions, len(self.present) if apart else self.members
        slots = np.zeros((rows, recursions.slots), recursions.dtype)
        firsts, lasts = np.zeros(
            (2, rows, max(recursions.topology.nodes, recursions.lanes)), recursions.dtype
        )

        def add(sums: Array, borders: Array) -> None:
            sums[:, : recursions.lanes] += borders if apart else borders.sum(axis=0)

        def of_run(member: int, work: HmmWorkspace, run: HmmRun) -> None:
            own = run[0].sequences if apart else slice(member, member + 1)
            for block, reach, record in self._in_reverse(self.semirings, work, run, work.sums):
                if block.closes:
                    borders = reach.ends
                    add(lasts[own], borders)
                posterior = work.posterior[: block.stop - block.start]
                weights = self.weights.moves(reach.semiring).weights
                recursions.backward(reach.semiring, weights, block, record, borders, posterior, slots[own])
                visit(member, slice(block.start, block.stop), posterior)
            add(firsts[own], borders)

        self._each_run(of_run)
        totals = self._with_empty(self.semirings[0])
        with np.errstate(all="ignore"):
            return totals, self._edge_counts(slots, firsts, lasts, apart)

    def filter(self, visit: Callable[[slice, Array], None], entry: Array | None = None) -> Array | None:
        """Shows `visit` the filtered rows of one sequence. Gives the `entry` with which it may go on."""

        def of_run(member: int, work: HmmWorkspace, run: HmmRun) -> None:
            nonlocal entry
            record = work.sums[0]
            for block in run:
                block.closes = False
                reach = self._forward(self.semirings, work, block, entry, record)
                filtered = record[0, : block.stop - block.start, : self.recursions.topology.size]
                visit(slice(block.start, block.stop), reach.semiring.shares(filtered)[0])
                entry = reach.ends

        self._each_run(of_run)
        return entry

    def _each_run(self, of_run: Callable[[int, HmmWorkspace, HmmRun], Any]) -> None:
        """Gives each member a stretch of the sequences with about the same number of steps."""
        recursions, idle = self.recursions, self.recursions.idle_workspaces
        runs = list(
            cut_runs(self.ends, min(recursions.block_rows, self.steps), recursions.block_sequences)
            if self.members == 1
            else cut_runs(self.ends, self._even_rows(), recursions.block_sequences)
        )

        def as_member(member: int) -> None:
            try:
                work = idle.pop()
            except IndexError:
                work = HmmWorkspace(recursions)
            with np.errstate(all="ignore"):
                for run in runs:
                    if (run[0].start + run[-1].stop) * self.members // (2 * self.steps) == member:
                        of_run(member, work, run)
            idle.append(work)

        if self.abandoned is None:
            return as_member(0)
        with ThreadPoolExecutor(self.members - 1) as pool:
            try:
                others = pool.map(as_member, range(1, self.members))
                as_member(0)
                list(others)
            finally:
                self.abandoned.set()
        return self.abandoned.clear()

    def _even_rows(self) -> int:
        """A block size that gives every member as many blocks."""
        rounds = -(-self.steps // (self.members * self.recursions.block_rows))
        return min(self.steps // (self.members * rounds) + 64, self.recursions.block_rows)

    def _forward(
        self, semirings: HmmSemirings, work: HmmWorkspace, block: HmmBlock, entry: Array | None, record: Any
    ) -> HmmReach:
        if self.abandoned and self.abandoned.is_set():
            raise InterruptedError
        if entry is not None and SCALED_SEMIRING.is_lost(SCALED_SEMIRING.of_log(entry - entry.max())).any():
            semirings = semirings[-1:]
        for semiring in semirings:
            moves = self.weights.moves(semiring)
            logs = moves.entry if entry is None else entry
            top = finite_or_zero(logs.max())
            rows = self.evidence(semiring, block, work)
            result = self.recursions.forward(
                semiring, moves.weights, rows, block, semiring.of_log(logs - top), record
            )
            if result is None:
                continue
            lasts, totals = result
            if not block.closes:
                return HmmReach(semiring, totals + top, semiring.log(lasts[0]))
            lasts = semiring.times(lasts, moves.exit)
            if semiring is BEST_SEMIRING:
                ends = lasts.argmax(axis=1).astype(np.int32)
                logs = lasts[np.arange(len(ends)), ends]
            else:
                ends, logs = semiring.shares(lasts)
            if semiring is not SCALED_SEMIRING or not SCALED_SEMIRING.is_lost(np.exp(logs)).any():
                return HmmReach(semiring, totals + logs + (top + moves.exit_top), ends)
        raise AssertionError("the last semiring never loses a state")

    def _forward_run(
        self, semirings: HmmSemirings, work: HmmWorkspace, run: HmmRun, ring: Array | None
    ) -> list[HmmReach]:
        """Records only the last blocks, as many as the ring holds."""
        reaches: list[HmmReach] = []
        for at, block in enumerate(run):
            record = ring[at % len(ring)] if ring is not None and at >= len(run) - len(ring) else None
            reaches.append(self._forward(semirings, work, block, reaches[-1].ends if at else None, record))
            self.totals[block.sequences] += reaches[-1].totals
        return reaches

    def _in_reverse(
        self, semirings: HmmSemirings, work: HmmWorkspace, run: HmmRun, ring: Array
    ) -> Iterator[tuple[HmmBlock, HmmReach, Array]]:
        """Goes forward, and then yields the blocks from the last to the first, each with its record."""
        reaches = self._forward_run(semirings, work, run, ring)
        for at in reversed(range(len(run))):
            if self.abandoned and self.abandoned.is_set():
                raise InterruptedError
            if at >= len(run) - len(ring):
                yield run[at], reaches[at], ring[at % len(ring)]
            else:
                entry = reaches[at - 1].ends if at else None
                self._forward((reaches[at].semiring,), work, run[at], entry, ring[0])
                yield run[at], reaches[at], ring[0]

    def _with_empty(self, semiring: LogSemiring) -> Array:
        if len(self.present) == self.count:
            return self.totals
        with np.errstate(all="ignore"):
            totals = np.full(self.count, self.weights.moves(semiring).empty, self.totals.dtype)
        totals[self.present] = self.totals
        return totals

    def _edge_counts(self, slots: Array, firsts: Array, lasts: Array, apart: bool) -> Array:
        """Adds the edges before each first step and after each last one to those between steps."""
        topology, logs = self.recursions.topology, self.weights.logs
        counts = self.recursions.edge_counts(slots)
        topology.opening.count(logs, firsts, counts)
        if topology.has_end:
            topology.closing.count(logs, lasts, counts)
        if len(self.present) == self.count:
            return counts if apart else counts.sum(axis=0)
        arrivals, unseen = np.zeros((1, topology.nodes), logs.dtype), np.zeros((1, len(logs)), logs.dtype)
        arrivals[0, topology.end] = self.weights.moves(LOG_SEMIRING).empty.real > -np.inf
        topology.opening.count(logs, arrivals, unseen)
        if not apart:
            summed: Array = counts.sum(axis=0) + (self.count - len(self.present)) * unseen[0]
            return summed
        by_sequence = unseen.repeat(self.count, axis=0)
        by_sequence[self.present] = counts
        return by_sequence
