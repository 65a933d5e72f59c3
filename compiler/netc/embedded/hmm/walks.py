"""One thread's way through some blocks: forward, and then back with a job to do."""

from __future__ import annotations

import threading
from collections.abc import Callable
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
            if found := self.recursions.forward(semiring, moves, rows, block, first, record):
                ends, totals = found
                if block.closes:
                    return HmmReach(semiring, totals + (top + moves.exit_top), ends)
                return HmmReach(semiring, totals + top, semiring.log(ends[0]))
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
        """Where the forward pass records a block, if anywhere."""
        return self.ring[at % len(self.ring)] if at >= len(self.run) - len(self.ring) else None

    def _kept_record(self, at: int) -> Array:
        """A block whose record was not kept is computed again, from its entry."""
        self._stop_if_abandoned()
        record: Array = self.ring[at % len(self.ring)]
        if at < len(self.run) - len(self.ring):
            self.through(self.run[at], self.entries[at], record)
        return record

    def _stop_if_abandoned(self) -> None:
        if self.abandoned and self.abandoned.is_set():
            raise InterruptedError


class DecodingWalk(HmmWalk):
    """Its border is the best path's state.

    Best paths to different states soon merge as they go back. So before the ring's pointers are overwritten,
    they are followed from a guess, and only a block whose guessed border proves wrong is computed again.
    """

    goes_back = True

    def __init__(
        self, weights: HmmWeights, evidence: HmmEvidence, work: HmmWorkspace, path: Array | None
    ) -> None:
        super().__init__(weights, evidence, work)
        self.semirings, self.ring, self.path = (BEST_SEMIRING,), work.pointers, path

    def back(self, border: Any = None) -> Any:
        for at in reversed(range(len(self.run))):
            block = self.run[at]
            if self.path is not None and at in self.guesses and self.guesses[at] == border[0]:
                border = self.path[block.start : block.start + 1].copy()
            else:
                border = self._traced(
                    block, self._kept_record(at), self.reaches[at].ends if block.closes else border
                )
        return border

    def _record(self, at: int) -> Any:
        size = len(self.ring)
        if not at:
            self.guesses: dict[int, int] = {}
        elif not at % size and self.path is not None:
            border = BEST_SEMIRING.borders(self.reaches[-1].ends[None])[0]
            for earlier in reversed(range(at - size, at)):
                self.guesses[earlier] = border[0]
                border = self._traced(self.run[earlier], self.ring[earlier % size], border)
        return self.ring[at % size]

    def _traced(self, block: HmmBlock, pointers: Array, border: Array) -> Array:
        steps = slice(block.start, block.stop)
        path = np.empty(block.stop - block.start, np.int32) if self.path is None else self.path[steps]
        self.recursions.trace(block, pointers, border, path)
        return path[:1].copy()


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
        for at in reversed(range(len(self.run))):
            block, reach, record = self.run[at], self.reaches[at], self._kept_record(at)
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
