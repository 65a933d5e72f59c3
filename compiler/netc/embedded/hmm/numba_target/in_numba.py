"""Lays a model's edges out for the kernels, and calls those."""

from __future__ import annotations

import hashlib
from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np

from netc.embedded.aligned import aligned_zeros
from netc.embedded.columns import Array
from netc.embedded.hmm.numba_target.backward import backward_kernel, trace_kernel
from netc.embedded.hmm.numba_target.emission_kernels import (
    density_kernel,
    moment_kernel,
    normalise_kernel,
    symbol_kernel,
)
from netc.embedded.hmm.numba_target.forward import forward_kernel
from netc.embedded.hmm.numba_target.layouts import HMM_LANES, TableLayout
from netc.embedded.hmm.numba_target.rows import HMM_STACK_ROW, HMM_WORKING_ROWS, EdgePlan
from netc.embedded.hmm.recursions import HmmBlock, HmmMoves, HmmRecursions, HmmRows
from netc.embedded.hmm.semirings import BEST_SEMIRING, LogSemiring
from netc.embedded.hmm.topology import HmmTopology
from netc.embedded.vector.jit import compiled
from netc.embedded.vector.team import usable_cores

# Below about half a millisecond of work each, threads cost more to start and to meet than they save.
SLOTS_PER_THREAD = 8_000_000


@cache
def specialised(body: Callable[..., Any], *constants: Any) -> Any:
    """`body` with its first arguments fixed. Models that agree in those share the compiled code."""

    def bound(*args: Any) -> Any:
        return body(*constants, *args)

    return compiled(bound, f"{body.__name__}_{hashlib.sha256(repr(constants).encode()).hexdigest()[:16]}")


class EdgeTables:
    """The edges between steps, by the nodes at one of their ends."""

    def __init__(self, layout: Any, edges: Array, own: Array, others: Array, *sizes: int) -> None:
        lanes, silent, pitch, edge_count = sizes
        emits = own < lanes
        emitting, slots, self.split, links = layout.arrange(own[emits], others[emits], lanes)
        through, silent_slots, size, silent_links = None, own[:0], 0, own[:0]
        if silent:
            arranged = TableLayout.arrange(own[~emits] - lanes, others[~emits], silent, width=1)
            through, silent_slots, size, silent_links = arranged
        self.plan = EdgePlan(emitting, through, pitch)
        self.links = links.astype(np.int32), silent_links.astype(np.int32)
        # One slot more, which stays zero, stands for the edges that are not between steps.
        self.size = (self.split + size) // HMM_LANES * HMM_LANES + HMM_LANES
        self.slots = np.full(edge_count, self.size - 1)
        self.slots[edges[emits]], self.slots[edges[~emits]] = slots, self.split + silent_slots
        self._small_scratch = np.empty(0) if self.plan.row_size <= HMM_STACK_ROW else None

    def filled(self, weights: Array, zero: float) -> tuple[Array, ...]:
        table = aligned_zeros((self.size,))
        if zero:
            table[:] = zero
        table[self.slots] = weights
        return table[: self.split], self.links[0], table[self.split :], self.links[1]

    def scratch(self) -> Array:
        if self._small_scratch is not None:
            return self._small_scratch
        return aligned_zeros((HMM_WORKING_ROWS * self.plan.row_size,))


class NumbaRecursions(HmmRecursions):
    def __init__(self, topology: HmmTopology, layout: Any) -> None:
        super().__init__(topology)
        size, silent, inner = topology.size, len(topology.silent), topology.inner
        width = min(1 << max(size - 1, 1).bit_length(), HMM_LANES)
        self.lanes = -(-size // width) * width
        self.pitch = self.lanes + -(-silent // width) * width
        # Rows a multiple of 512 bytes apart would compete for a few sets of the cache.
        self.pitch += HMM_LANES * (self.pitch % 64 == 0)
        sources, targets = (
            np.where(ends < size, ends, ends - size + self.lanes)
            for ends in (topology.sources[inner], topology.targets[inner])
        )
        sizes = self.lanes, silent, self.pitch, len(topology.sources)
        self.into = EdgeTables(layout, inner, targets, sources, *sizes)
        self.out_of = EdgeTables(layout, inner, sources, targets, *sizes)
        self.slots = self.out_of.size
        # A block's rows stay in cache, and its work ends within a fraction of a second. Threads
        # wait for each other's Python between blocks, but a lost state sends a whole block to logarithms.
        self.block_rows = max(min(2**18 // self.pitch, 2**27 // self.slots, 2**15), 64)
        self.block_sequences = self.block_rows

    def members(self, steps: int, threads: int | None) -> int:
        if threads is not None:
            return threads
        worth = steps * (self.slots + 128) // SLOTS_PER_THREAD
        return min(worth, usable_cores()) if worth > 1 else 1

    def arrange(self, semiring: LogSemiring, weights: Array) -> Any:
        into = self.into.filled(weights, semiring.zero)
        return into, None if semiring is BEST_SEMIRING else self.out_of.filled(weights, semiring.zero)

    def edge_counts(self, counts: Array) -> Array:
        return counts.take(self.out_of.slots, axis=1)

    def forward(
        self,
        semiring: LogSemiring,
        moves: HmmMoves,
        rows: HmmRows,
        block: HmmBlock,
        entry: Array,
        record: Any,
    ) -> tuple[Array, Array] | None:
        count, keeps = len(block.bounds) - 1, int(record is not None)
        if record is None and semiring is BEST_SEMIRING:
            record = np.empty((1, self.lanes), np.min_scalar_type(self.lanes - 1))
        elif record is None:
            record = aligned_zeros((2, 1, self.pitch))
        lasts, states, totals = np.empty((count, self.lanes)), np.empty(count, np.int32), np.empty(count)
        run = specialised(forward_kernel, semiring, self.into.plan)
        steps = tuple(rows), block.bounds, int(block.closes), entry, moves.exit
        if run(self.into.scratch(), moves.weights[0], *steps, record, keeps, lasts, states, totals):
            return None
        return states if semiring is BEST_SEMIRING and block.closes else lasts, totals

    def backward(
        self, semiring: LogSemiring, weights: Any, block: HmmBlock, record: Any, *results: Array
    ) -> None:
        run = specialised(backward_kernel, semiring, self.out_of.plan)
        counts_pitch = results[-1].shape[1] if len(results[-1]) > 1 else 0
        run(
            self.out_of.scratch(), weights[1], block.bounds, int(block.closes), record, *results, counts_pitch
        )

    def trace(self, block: HmmBlock, pointers: Array, lasts: Array, path: Array) -> None:
        specialised(trace_kernel, self.lanes)(path, pointers, block.bounds, int(block.closes), lasts)

    def normalise(self, semiring: LogSemiring, scores: Array, tops: Array) -> None:
        specialised(normalise_kernel, semiring, self.topology.size, self.lanes)(scores, tops)

    def add_densities(self, distribution: Any, scores: Array, features: Array, coefficients: Array) -> None:
        sizes = (*features.shape[1:], *coefficients.shape[1:])
        specialised(density_kernel, distribution.__class__, sizes)(scores, features, coefficients)

    def add_moments(self, distribution: Any, sums: Array, weights: Array, *operands: Array) -> None:
        sizes = (*operands[0].shape[1:], *operands[1].shape[1:])
        specialised(moment_kernel, distribution.__class__, sizes)(sums, weights, *operands)

    def add_by_symbol(self, sums: Array, weights: Array, symbols: Array) -> None:
        specialised(symbol_kernel, self.lanes)(sums, weights, symbols)
