"""A model's states and edges, and the parts of a path that lie before its first and after its last step."""

from __future__ import annotations

from functools import cached_property
from typing import Any

import numpy as np

from netc.embedded.columns import Array
from netc.embedded.hmm.edge_list import HmmEdgeList
from netc.embedded.hmm.semirings import LOG_SEMIRING, LogSemiring


class HmmTopology:
    """Nodes are numbered: the emitting states, the silent ones as their edges run, start, and end."""

    def __init__(self, states: tuple[str, ...], silent: tuple[str, ...], edges: Any) -> None:
        """`edges` are pairs of names, or an array with pairs of numbers."""
        self.states, self.names = states, (*states, *silent, "start", "end")
        self.size, self.nodes = len(states), len(self.names)
        self.start, self.end = self.nodes - 2, self.nodes - 1
        self.silent = range(self.size, self.start)
        if not isinstance(edges, np.ndarray):
            numbers = {name: number for number, name in enumerate(self.names)}
            edges = np.array([[numbers[source], numbers[target]] for source, target in edges])
        self.sources, self.targets = edges.T.astype(np.intp, order="C")
        self.has_end = bool((self.targets == self.end).any())
        # The edges that can lie between two steps.
        self.inner = np.flatnonzero((self.sources != self.start) & (self.targets != self.end))
        # A chain that only ever goes on to later states remembers for good where it began.
        self.may_forget = bool((self.targets[self.inner] < self.sources[self.inner]).any())

    @cached_property
    def edges(self) -> tuple[tuple[str, str], ...]:
        pairs = zip(self.sources.tolist(), self.targets.tolist(), strict=True)
        return tuple((self.names[source], self.names[target]) for source, target in pairs)

    @cached_property
    def between_steps(self) -> HmmEdgeList:
        return HmmEdgeList(self.inner, self.sources, self.targets, self.silent)

    @cached_property
    def opening(self) -> HmmBorder:
        return HmmBorder(self, self.start, self.sources, self.targets, self.silent)

    @cached_property
    def closing(self) -> HmmBorder:
        return HmmBorder(self, self.end, self.targets, self.sources, self.silent[::-1])

    def matrix(self, probabilities: Array) -> Array:
        """The chance of each next emitting state after each other, through any silent ones."""
        rows, ahead = np.full((self.size, self.nodes), -np.inf), np.full((self.size, self.size), -np.inf)
        np.fill_diagonal(rows, 0)
        matrix = np.zeros((self.size, self.size))
        direct = (self.sources < self.size) & (self.targets < self.size)
        if self.silent:
            with np.errstate(divide="ignore"):
                logs = np.log(np.where(direct, 0, probabilities))
                self.between_steps.move(LOG_SEMIRING, logs, rows, ahead)
            matrix += np.exp(ahead)
        matrix[self.sources[direct], self.targets[direct]] += probabilities[direct]
        return matrix


class HmmBorder:
    """The ways from start to the first emitting state; or, turned round, from the last one to end."""

    def __init__(
        self, topology: HmmTopology, origin: int, sources: Array, targets: Array, silent: range
    ) -> None:
        self.nodes, self.origin = topology.nodes, origin
        self.edges = np.flatnonzero(sources >= topology.size if silent else sources == origin)
        self.targets = targets[self.edges]
        emits = self.targets < topology.size
        self.emitting_edges, self.emitting_targets = self.edges[emits], self.targets[emits]
        self.ways = HmmEdgeList(self.edges, sources, targets, silent) if silent else None

    def _walk(self, semiring: LogSemiring, logs: Array, ways: HmmEdgeList) -> Array:
        rows = np.full((2, 1, self.nodes), -np.inf, logs.dtype)
        rows[0, 0, self.origin] = 0
        ways.move(semiring, logs, *rows)
        return rows

    def reach(self, semiring: LogSemiring, logs: Array) -> Array:
        """The log-weight of getting to each node that is not silent."""
        if self.ways:
            reached: Array = self._walk(semiring, logs, self.ways)[1, 0]
        else:
            reached = np.full(self.nodes, -np.inf, logs.dtype)
            reached[self.targets] = logs[self.edges]
        return reached

    def count(self, logs: Array, visits: Array, counts: Array, ending: float = 0) -> None:
        """Adds to `counts` the edges used by so many `visits` to each state, and so many paths to end."""
        if self.ways:
            arrivals = np.zeros((len(visits), self.nodes), logs.dtype)
            arrivals[:, : visits.shape[1]], arrivals[:, -1] = visits, ending
            rows, ahead = self._walk(LOG_SEMIRING, logs, self.ways).repeat(len(arrivals), axis=1)
            self.ways.hand_back(LOG_SEMIRING, logs, rows, ahead, arrivals, counts)
        elif ending:
            counts[:, self.edges[self.targets == self.nodes - 1]] += ending
        else:
            counts[:, self.emitting_edges] = visits.take(self.emitting_targets, axis=1)
