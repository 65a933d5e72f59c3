"""One thread's way through some blocks: forward, and then back with a job to do."""

from __future__ import annotations

import threading
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np

from netc.embedded.columns import Array
from netc.embedded.hmm.evidence import HmmEvidence, HmmWorkspace
from netc.embedded.hmm.recursions import HmmBlock, HmmWeights
from netc.embedded.hmm.semirings import BEST_SEMIRING, LOG_SEMIRING, SCALED_SEMIRING, LogSemiring, lifted

HmmVisitor = Callable[[slice, Array], Any]


class HmmReach(NamedTuple):
    """How a block's forward pass ended."""

    semiring: LogSemiring
    totals: Array
    """The block's part of each sequence's log-likelihood."""
    ends: Array
    """If the block closes, the border of each last step. Else the entry of the next block."""


class HmmWalk:
    """Scores blocks. Subclasses also go back, and pass a *border* from each block to the one before.

    A *run* is one block of whole sequences, or blocks of one sequence that follow each other. An *entry* is
    the logarithm of the row predicted for a run's first step; None stands for the start of a sequence.
    """

    goes_back = False

    def __init__(self, weights: HmmWeights, evidence: HmmEvidence, work: HmmWorkspace) -> None:
        self.weights, self.recursions, self.evidence, self.work = weights, weights.recursions, evidence, work
        self.abandoned: threading.Event | None = None
        self.ring: Any = ()
        # The quick one gives way where it would lose a state, and cannot carry complex numbers.
        is_real = self.recursions.dtype is np.float64
        self.semirings: tuple[LogSemiring, ...] = (
            (SCALED_SEMIRING, LOG_SEMIRING) if is_real else (LOG_SEMIRING,)
        )

    def through(self, block: HmmBlock, entry: Array | None, record: Any) -> HmmReach:
        self._stop_if_abandoned()
        is_wide = (
            entry is not None and SCALED_SEMIRING.is_lost(SCALED_SEMIRING.of_log(lifted(entry)[0])).any()
        )
        for semiring in self.semirings[-1:] if is_wide else self.semirings:
            moves = self.weights.moves(semiring)
            if entry is None:
                first, top = moves.entry, moves.entry_top
            else:
                first, top = lifted(entry)
                first = semiring.of_log(first)
            rows = self.evidence(semiring, block, self.work)
            if (
                result := self.recursions.forward(semiring, moves.weights, rows, block, first, record)
            ) is None:
                continue
            lasts, totals = result
            if not block.closes:
                return HmmReach(semiring, totals + top, semiring.log(lasts[0]))
            if self.recursions.topology.has_end:
                lasts, top = semiring.times(lasts, moves.exit), top + moves.exit_top
            borders, logs = semiring.borders(lasts)
            if logs is not None:
                return HmmReach(semiring, totals + logs + top, borders)
        raise AssertionError("the last semiring never loses a state")

    def forward(self, run: list[HmmBlock], entry: Array | None = None) -> Array:
        """The log-likelihood of each sequence. It records as many of the last blocks as the ring holds."""
        self.run, self.entries, self.reaches = run, [entry], list[HmmReach]()
        for at, block in enumerate(run):
            self.reaches.append(self.through(block, self.entries[-1], self._record(at)))
            self.entries.append(self.reaches[-1].ends)
        return sum((reach.totals for reach in self.reaches[1:]), self.reaches[0].totals)

    def back(self, border: Any = None) -> Any:
        """Takes the border of the step after the run, unless that closes, and gives that of its first."""

    def _record(self, at: int) -> Any:
        return self.ring[at % len(self.ring)] if at >= len(self.run) - len(self.ring) else None

    def _in_reverse(self) -> Iterator[tuple[HmmBlock, HmmReach, Array]]:
        """A block whose record was not kept is computed again, from its entry."""
        for at in reversed(range(len(self.run))):
            self._stop_if_abandoned()
            if (record := self._record(at)) is None:
                self.through(self.run[at], self.entries[at], record := self.ring[0])
            yield self.run[at], self.reaches[at], record

    def _stop_if_abandoned(self) -> None:
        if self.abandoned and self.abandoned.is_set():
            raise InterruptedError


class DecodingWalk(HmmWalk):
    """Its border is the best path's state."""

    goes_back = True

    def __init__(
        self, weights: HmmWeights, evidence: HmmEvidence, work: HmmWorkspace, path: Array | None
    ) -> None:
        super().__init__(weights, evidence, work)
        self.semirings, self.ring, self.path = (BEST_SEMIRING,), work.pointers, path

    def back(self, border: Any = None) -> Any:
        for block, reach, pointers in self._in_reverse():
            steps = slice(block.start, block.stop)
            path = np.empty(block.stop - block.start, np.int32) if self.path is None else self.path[steps]
            self.recursions.trace(block, pointers, reach.ends if block.closes else border, path)
            border = path[:1].copy()
        return border


class SmoothingWalk(HmmWalk):
    """Its border is the posterior. It shows that of each block to `visit`, and counts the uses of edges."""

    goes_back = True

    def __init__(
        self, weights: HmmWeights, evidence: HmmEvidence, work: HmmWorkspace, visit: Any, counts: Array | None
    ) -> None:
        """`counts` have a row for each sequence; without them the walk sums its own."""
        super().__init__(weights, evidence, work)
        self.ring, self.visit, self.is_apart = work.sums, visit, counts is not None
        self.counts = self.recursions.new_counts(1) if counts is None else counts

    def back(self, border: Any = None) -> Any:
        rows = self.run[0].sequences if self.is_apart else slice(1)
        firsts, lasts = self.recursions.border_counts(self.counts[rows])
        for block, reach, record in self._in_reverse():
            border = reach.ends if block.closes else border.copy()
            if block.closes and self.recursions.topology.has_end:
                lasts += border if self.is_apart else border.sum(axis=0)
            posterior = self.work.posterior[: block.stop - block.start]
            weights = self.weights.moves(reach.semiring).weights
            self.recursions.backward(
                reach.semiring, weights, block, record, border, posterior, self.counts[rows]
            )
            if self.visit:
                self.visit(slice(block.start, block.stop), posterior)
        if self.entries[0] is None:
            firsts += border if self.is_apart else border.sum(axis=0)
        return border
