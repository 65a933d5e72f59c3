"""What a target provides: the recursions over one block of steps, and the loops of the emissions."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from netc.embedded.columns import Array
from netc.embedded.hmm.semirings import BEST_SEMIRING, LOG_SEMIRING, LogSemiring, finite_or_zero
from netc.embedded.hmm.topology import HmmTopology

CACHE_LINE = 64


def cache_aligned(shape: tuple[int, ...], dtype: Any = np.float64) -> Array:
    """An empty array whose vectors do not straddle cache lines."""
    size = np.dtype(dtype).itemsize
    for each in shape:
        size *= each
    memory = np.empty(size + CACHE_LINE, np.uint8)
    return np.ndarray(shape, dtype, memory.data, -memory.ctypes.data % CACHE_LINE)


@dataclass(slots=True)
class HmmBlock:
    """Steps `start` to `stop`: whole sequences, or a piece of one. None of them is empty."""

    start: int
    stop: int
    bounds: Array
    """Where each sequence begins within the block, and where the last one ends."""
    sequences: slice
    closes: bool
    """False for a piece that its sequence goes on after."""


class HmmRows(NamedTuple):
    """A block's evidence. That of step `t` is `table[index[t]]`, scaled up by the log `tops[index[t]]`."""

    table: Array
    tops: Array
    index: Array


class HmmMoves(NamedTuple):
    """The edge probabilities in one semiring."""

    weights: Any
    """As the target's recursions want them."""
    entry: Array
    """The logarithm of the first predicted row."""
    exit: Array
    """The weight of stopping in each state, scaled up by the log `exit_top`."""
    exit_top: Any
    empty: Any
    """The log-likelihood of a sequence with no steps."""


class HmmRecursions:
    """A row has `lanes` columns for the emitting states, some of which may be padding, and `pitch` in all."""

    lanes: int
    pitch: int
    block_rows: int
    block_sequences: int
    slots: int
    """The columns of the `counts` that `backward` adds to."""
    dtype: Any = np.float64

    def __init__(self, topology: HmmTopology) -> None:
        self.topology = topology
        self.idle_workspaces: list[Any] = []

    def members(self, steps: int, threads: int | None) -> int:
        """How many threads this many steps are worth."""
        return 1

    def arrange(self, semiring: LogSemiring, weights: Array) -> Any:
        """Lays out one weight for each edge."""
        raise NotImplementedError

    def edge_counts(self, counts: Array) -> Array:
        """A fresh array with a column for each edge, from one with a column for each slot."""
        raise NotImplementedError

    def forward(
        self, semiring: LogSemiring, weights: Any, rows: HmmRows, block: HmmBlock, entry: Array, record: Any
    ) -> tuple[Array, Array] | None:
        """Each sequence's last row and its log-scale, or None if the semiring lost a state.

        That row is the filtered one if the block closes, and else the predicted one. A `record` gets every
        step's filtered and predicted rows, or for best paths its pointers to the step before.
        """
        raise NotImplementedError

    def backward(
        self, semiring: LogSemiring, weights: Any, block: HmmBlock, record: Any, *results: Array
    ) -> None:
        """`results` are `borders, posterior, counts`. It fills `posterior`, and adds to `counts`, which have
        one row or a row for each sequence. `borders` turn from the posteriors of the last rows into the first.
        """
        raise NotImplementedError

    def trace(self, block: HmmBlock, pointers: Array, lasts: Array, path: Array) -> None:
        """Follows the pointers back from each sequence's last state."""
        raise NotImplementedError

    def normalise(self, semiring: LogSemiring, scores: Array, tops: Array) -> None:
        """Moves each row's largest log-score to `tops`, and converts what is left to the semiring."""
        raise NotImplementedError

    def add_densities(self, distribution: Any, scores: Array, features: Array, coefficients: Array) -> None:
        """Features are `[step, component, kind]`, and coefficients `[component, kind, lane]`."""
        raise NotImplementedError

    def add_moments(self, distribution: Any, sums: Array, weights: Array, *operands: Array) -> None:
        """Adds to `sums[kind, component, lane]`. The operands are the features and coefficients."""
        raise NotImplementedError

    def add_by_symbol(self, sums: Array, weights: Array, symbols: Array) -> None:
        """Adds each row of `weights` to its symbol's row of `sums`. Symbol -1 has the last."""
        raise NotImplementedError


class HmmWeights:
    """One set of edge probabilities, converted for each semiring when it is first needed."""

    def __init__(self, recursions: HmmRecursions, logs: Array) -> None:
        self.recursions, self.logs = recursions, logs
        self._moves: dict[LogSemiring, HmmMoves] = {}

    def moves(self, semiring: LogSemiring) -> HmmMoves:
        if (moves := self._moves.get(semiring)) is None:
            moves = self._moves[semiring] = self._converted(semiring)
        return moves

    def _converted(self, semiring: LogSemiring) -> HmmMoves:
        topology, size = self.recursions.topology, self.recursions.topology.size
        exact = semiring if semiring is BEST_SEMIRING else LOG_SEMIRING
        opening = topology.opening.reach(exact, self.logs)
        entry, leaving = np.full((2, self.recursions.lanes), -np.inf, self.logs.dtype)
        entry[:size] = opening[:size]
        top = empty = 0.0
        if topology.has_end:
            leaving[:size] = topology.closing.reach(exact, self.logs)[:size]
            top, empty = finite_or_zero(leaving.max()), opening[topology.end]
            leaving = semiring.of_log(leaving - top)
        else:
            leaving[:size], leaving[size:] = semiring.one, semiring.zero
        weights = self.recursions.arrange(semiring, semiring.of_log(self.logs))
        return HmmMoves(weights, entry, leaving, top, empty)
