"""What a target provides: the recursions over one block of steps, and the loops of the emissions."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from netc.embedded.aligned import aligned_zeros
from netc.embedded.columns import Array
from netc.embedded.hmm.semirings import BEST_SEMIRING, LOG_SEMIRING, SCALED_SEMIRING, LogSemiring, lifted
from netc.embedded.hmm.topology import HmmTopology
from netc.embedded.records import record


@record(slots=True)
class HmmBlock:
    """Steps `start` to `stop`: whole sequences, or a piece of one. None of them is empty."""

    start: int
    stop: int
    bounds: Array
    """Where each sequence begins within the block, and where the last one ends."""
    sequences: slice
    closes: bool
    """False for a piece that its sequence goes on after."""


def long_run(start: int, stop: int, rows: int, sequences: slice, closes: bool) -> list[HmmBlock]:
    """Steps of one sequence, in blocks of `rows`."""
    pieces = [(at, min(at + rows, stop)) for at in range(start, stop, rows)]
    return [HmmBlock(a, b, np.array([0, b - a]), sequences, closes and b == stop) for a, b in pieces]


class HmmRows(NamedTuple):
    """A block's evidence. That of step `t` is `table[picks[t]]`, scaled up by the log `tops[picks[t]]`."""

    table: Array
    tops: Array
    picks: Array


class HmmMoves(NamedTuple):
    """The edge probabilities in one semiring."""

    weights: Any
    """As the target's recursions want them."""
    entry: Array
    """The first predicted row, scaled up by the log `entry_top`."""
    entry_top: Any
    exit: Array
    """The weight of going from each state to end, scaled up by the log `exit_top`."""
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
    """The first columns of a row of counts, which `backward` adds to."""
    dtype: Any = np.float64

    def __init__(self, topology: HmmTopology) -> None:
        self.topology = topology
        self.idle_workspaces: list[Any] = []

    @property
    def any_state(self) -> Array:
        """The entry at which every state is as likely as any other."""
        return np.where(np.arange(self.lanes) < self.topology.size, 0.0, -np.inf)

    def new_counts(self, rows: int) -> Array:
        return aligned_zeros((rows, self.slots + 2 * self.lanes), self.dtype)

    def border_counts(self, counts: Array) -> tuple[Array, Array]:
        """The columns that count the paths which begin in each state, and those which end there."""
        return counts[:, self.slots : -self.lanes], counts[:, -self.lanes :]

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
        self,
        semiring: LogSemiring,
        moves: HmmMoves,
        rows: HmmRows,
        block: HmmBlock,
        entry: Array,
        record: Any,
    ) -> tuple[Array, Array] | None:
        """Where each sequence got to and its log-scale, or None if the semiring lost a state.

        That is the semiring's `borders` if the block closes, and else the predicted row. A `record` gets
        every step's filtered and predicted rows, or for best paths its pointers to the step before.
        """
        raise NotImplementedError

    def backward(
        self, semiring: LogSemiring, weights: Any, block: HmmBlock, record: Any, *results: Array
    ) -> None:
        """`results` are `borders, posterior, counts`. It fills `posterior`, and adds to `counts`, which have
        one row, or one for each sequence. `borders` hold each sequence's last posterior, and get its first.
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

    def __init__(self, recursions: HmmRecursions, probabilities: Array) -> None:
        self.recursions, self.probabilities = recursions, probabilities
        with np.errstate(divide="ignore"):
            self.logs = np.log(probabilities)
        self._moves: dict[LogSemiring, HmmMoves] = {}

    def moves(self, semiring: LogSemiring) -> HmmMoves:
        if (moves := self._moves.get(semiring)) is None:
            moves = self._moves[semiring] = self._converted(semiring)
        return moves

    def _converted(self, semiring: LogSemiring) -> HmmMoves:
        topology, size = self.recursions.topology, self.recursions.topology.size
        exact = semiring if semiring is BEST_SEMIRING else LOG_SEMIRING
        opening = topology.opening.reach(exact, self.logs)
        entry, empty = self._row(semiring, opening[:size]), 0.0
        leaving = np.full(self.recursions.lanes, semiring.one), 0.0
        if topology.has_end:
            leaving = self._row(semiring, topology.closing.reach(exact, self.logs)[:size])
            empty = opening[topology.end]
        is_scaled = semiring is SCALED_SEMIRING
        weights = self.recursions.arrange(
            semiring, SCALED_SEMIRING.raised(self.probabilities) if is_scaled else self.logs
        )
        return HmmMoves(weights, *entry, *leaving, empty)

    def _row(self, semiring: LogSemiring, logs: Array) -> tuple[Any, Any]:
        row, (logs, top) = np.full(self.recursions.lanes, semiring.zero, logs.dtype), lifted(logs)
        row[: len(logs)] = semiring.of_log(logs)
        return row, top
