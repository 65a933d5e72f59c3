"""Ways to store edges so that a vector of states can walk theirs in step.

The states in the lanes are an edge's `own` end, and its other end is their neighbour: the source going
forward, and the target going back. Each `arrange` gives a layout, the slot of each edge, the number of
slots, and the `links` that its kernel reads. A state's neighbours always come in rising order.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from netc.embedded.columns import Array
from netc.embedded.records import record
from netc.embedded.vector.control import loop
from netc.embedded.vector.tiling import cut_blocks, in_lanes

# Eight doubles fill the widest vector, and narrower ones divide it.
HMM_LANES = 8
# A dense matrix is stored in panels this wide, so that a kernel reads straight through it.
HMM_PANEL = 64


class EdgeBundle(NamedTuple):
    """Some states with `depth` edges each. `edge(k)` gives the slots and neighbours of their k-th."""

    own: Any
    depth: Any
    edge: Callable[[Any], tuple[Any, Any]]


@record(frozen=True)
class DenseLayout:
    """Every state has a slot for every neighbour, whose value one broadcast gives to all lanes."""

    lanes: int
    depth: int
    margin = 0

    @classmethod
    def arrange(cls, own: Array, others: Array, lanes: int) -> tuple[Any, Array, int, Array]:
        depth, panel = int(others.max(initial=0)) + 1, own - own % HMM_PANEL
        slots = panel * depth + others * np.minimum(lanes - panel, HMM_PANEL) + own - panel
        return cls(lanes, depth), slots, lanes * depth, own[:0]

    def panels(self) -> Iterator[tuple[Any, int]]:
        return cut_blocks(self.lanes, HMM_PANEL)

    def bundles(self, links: Any, vectors: int) -> Iterator[EdgeBundle]:
        def edge(first: Any, width: int, k: Any) -> tuple[Any, Any]:
            return first + k * width, k

        for panel, width in self.panels():
            for lane in in_lanes(width, vectors):
                yield EdgeBundle(lane + panel, self.depth, partial(edge, lane + panel * self.depth, width))


@record(frozen=True)
class BandLayout:
    """Neighbours lie at a few distances, as in left-to-right models, so one load gives a vector of them."""

    lanes: int
    depth: int
    margin: int
    """How far beyond the ends of a row those loads may reach."""

    @classmethod
    def arrange(cls, own: Array, others: Array, lanes: int) -> tuple[Any, Array, int, Array]:
        distances, diagonals = np.unique(others - own, return_inverse=True)
        margin = -(-int(np.abs(distances).max()) // HMM_LANES) * HMM_LANES
        return cls(lanes, len(distances), margin), diagonals * lanes + own, lanes * len(distances), distances

    def bundles(self, links: Any, vectors: int) -> Iterator[EdgeBundle]:
        def edge(lane: Any, k: Any) -> tuple[Any, Any]:
            return lane + k * self.lanes, lane + links[k]

        for lane in in_lanes(self.lanes, min(vectors, 4)):
            yield EdgeBundle(lane, self.depth, partial(edge, lane))


@record(frozen=True)
class TableLayout:
    """Each slice of `width` states lists its neighbours, and is as deep as its busiest state needs."""

    lanes: int
    width: int
    margin = 0

    @classmethod
    def arrange(
        cls, own: Array, others: Array, lanes: int, width: int = HMM_LANES
    ) -> tuple[Any, Array, int, Array]:
        width = min(width, lanes)
        degrees = np.bincount(own, minlength=lanes)
        starts = np.concatenate([[0], np.maximum(degrees.reshape(-1, width).max(axis=1), 1).cumsum() * width])
        order, ranks = np.lexsort((others, own)), np.empty_like(own)
        ranks[order] = np.arange(len(own)) - (degrees.cumsum() - degrees)[own[order]]
        slots = starts[own // width] + ranks * width + own % width
        neighbours = np.zeros(starts[-1], int)
        neighbours[slots] = others
        return cls(lanes, width), slots, len(neighbours), np.concatenate([starts, neighbours])

    def bundles(self, links: Any, vectors: int, reverse: bool = False) -> Iterator[EdgeBundle]:
        slices = self.lanes // self.width

        def edge(first: Any, k: Any) -> tuple[Any, Any]:
            slot = first + k * self.width
            return slot, links[slot + (slices + 1)]

        for at in loop(slices - 1, -1, -1) if reverse else loop(slices):
            start = links[at].astype(np.int64)
            depth = (links[at + 1] - start) // self.width
            for lane in in_lanes(self.width, vectors) if self.width > 1 else [0]:
                yield EdgeBundle(lane + at * self.width, depth, partial(edge, lane + start))
