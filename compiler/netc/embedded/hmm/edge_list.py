"""One step along a list of edges, through any silent states, for several rows at once."""

from __future__ import annotations

import numpy as np

from netc.embedded.columns import Array
from netc.embedded.hmm.semirings import LogSemiring


class HmmStage:
    """Edges whose sources are all known before any of their targets is needed."""

    def __init__(self, edges: Array, sources: Array, targets: Array) -> None:
        self.edges = edges[np.argsort(targets[edges], kind="stable")]
        self.sources, self.targets = sources[self.edges], targets[self.edges]
        self.reached, self.starts, self.owners = np.unique(
            self.targets, return_index=True, return_inverse=True
        )
        self.by_source = np.argsort(self.sources, kind="stable")
        self.left, self.source_starts = np.unique(self.sources[self.by_source], return_index=True)


class HmmEdgeList:
    """Some of a model's edges. A row holds a value for each node; `ahead` is the row of the next step."""

    def __init__(self, edges: Array, sources: Array, targets: Array, silent: range) -> None:
        """`silent` runs through the silent nodes in an order that the edges follow."""
        into_silent = np.isin(targets[edges], silent)
        depths = dict.fromkeys(silent, 0)
        inner = edges[into_silent]
        inner = inner[np.argsort(silent.step * targets[inner], kind="stable")]
        for source, target in zip(sources[inner].tolist(), targets[inner].tolist(), strict=True):
            depths[target] = max(depths[target], depths.get(source, -1) + 1)
        levels = np.array([depths[target] for target in targets[inner].tolist()], int)
        order = np.argsort(levels, kind="stable")
        groups = np.split(inner[order], np.flatnonzero(np.diff(levels[order])) + 1)
        self.stages = [(HmmStage(each, sources, targets), True) for each in groups if len(each)]
        if not into_silent.all():
            self.stages.append((HmmStage(edges[~into_silent], sources, targets), False))

    def move(self, semiring: LogSemiring, weights: Array, rows: Array, ahead: Array) -> None:
        """Fills in the silent nodes of `rows`, and the nodes that are reached in `ahead`."""
        for stage, silent in self.stages:
            terms = semiring.times(rows[:, stage.sources], weights[stage.edges])
            (rows if silent else ahead)[:, stage.reached] = semiring.sums(terms, stage.starts, stage.owners)

    def point_back(self, weights: Array, rows: Array, ahead: Array, pointers: Array) -> None:
        """After a move along best paths, finds the first emitting state that each may have come from."""
        origins = np.tile(np.arange(rows.shape[1]), (len(rows), 1))
        for stage, silent in self.stages:
            worse = (
                rows[:, stage.sources] + weights[stage.edges] < (rows if silent else ahead)[:, stage.targets]
            )
            candidates = np.minimum(origins[:, stage.sources] + worse * rows.shape[1], pointers.shape[1] - 1)
            (origins if silent else pointers)[:, stage.reached] = np.minimum.reduceat(
                candidates, stage.starts, axis=1
            )

    def hand_back(
        self, semiring: LogSemiring, weights: Array, rows: Array, ahead: Array, later: Array, counts: Array
    ) -> Array:
        """The posterior of `rows`, from `later`, that of `ahead`. Adds each edge's part to `counts`."""
        posterior = np.zeros_like(rows)
        for stage, silent in reversed(self.stages):
            owed, reached = (posterior, rows) if silent else (later, ahead)
            claim = semiring.claim(owed[:, stage.targets], reached[:, stage.targets])
            flows = semiring.flow(semiring.times(rows[:, stage.sources], weights[stage.edges]), *claim)
            counts[:, stage.edges] += flows
            posterior[:, stage.left] += np.add.reduceat(
                flows[:, stage.by_source], stage.source_starts, axis=1
            )
        return posterior
