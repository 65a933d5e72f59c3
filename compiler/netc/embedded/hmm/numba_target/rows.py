"""The rows that a kernel works on, and sums over the edges of a vector of states."""

from __future__ import annotations

import operator
from collections.abc import Callable, Iterator
from functools import reduce
from typing import Any

import numpy as np
from llvmlite import ir

from netc.embedded.hmm.numba_target.layouts import EdgeBundle, TableLayout
from netc.embedded.hmm.semirings import LOG_SEMIRING, LogSemiring
from netc.embedded.records import record
from netc.embedded.vector.control import loop
from netc.embedded.vector.memory import Buffer
from netc.embedded.vector.tile import Tile, Variable, as_tile, register_grid
from netc.embedded.vector.tiling import in_lanes
from netc.embedded.vector.trace import stack_slot, tracing

HMM_WORKING_ROWS = 5
# About the instructions in a vector exponential.
EXPONENTIAL_COST = 30
# Rows this short go on the stack, from where LLVM moves them into registers.
HMM_STACK_ROW = 64


@record(frozen=True)
class EdgePlan:
    """All that a kernel knows of a model when it is compiled, for one direction."""

    emitting: Any
    silent: TableLayout | None
    """Each silent state needs those before it, so they go one at a time."""
    pitch: int

    @property
    def lanes(self) -> int:
        return int(self.emitting.lanes)

    @property
    def row_size(self) -> int:
        return int(self.pitch + 2 * self.emitting.margin)

    def each_lane(self) -> Iterator[Any]:
        return in_lanes(self.lanes, 4)

    def each_node(self) -> Iterator[Any]:
        return in_lanes(self.pitch, 4)

    def working_rows(self, scratch: Buffer, *fills: float) -> list[WorkingRow]:
        rows = []
        for at, fill in enumerate(fills):
            if self.row_size <= HMM_STACK_ROW:
                slot = stack_slot(ir.ArrayType(ir.DoubleType(), self.row_size))
                slot.align = 64
                pointer = tracing().builder.bitcast(slot, ir.DoubleType().as_pointer())
                memory = Buffer(pointer, np.dtype(np.float64), self.row_size)
            else:
                memory = scratch.part(at * self.row_size, self.row_size)
            for j in in_lanes(self.row_size, 4):
                memory[j] = fill
            rows.append(WorkingRow(memory, self.emitting.margin))
        return rows


@record(frozen=True)
class WorkingRow:
    """A value for each node, with margins on both sides that hold something harmless."""

    memory: Buffer
    margin: int

    def __getitem__(self, node: Any) -> Any:
        return self.memory[node + self.margin]

    def __setitem__(self, node: Any, value: Any) -> None:
        self.memory[node + self.margin] = value


def vectors_at_once(semiring: LogSemiring) -> int:
    return 2 if semiring is LOG_SEMIRING else tracing().registers // 4


def is_any(truths: Tile) -> Tile:
    builder = tracing().builder
    mask = reduce(builder.or_, truths.registers.flat)
    bits = builder.bitcast(mask, ir.IntType(mask.type.count))
    return Tile(register_grid(builder.icmp_unsigned("!=", bits, bits.type(0))), bool)


def in_any_lane(plan: EdgePlan, test: Callable[[Any], Any]) -> Tile:
    found = Variable(False)
    for j in plan.each_lane():
        found |= is_any(test(j))
    return found.value


def fold_edges(
    bundle: EdgeBundle, term: Callable[..., Any], combine: Callable[..., Any], cost: int = 1
) -> tuple[Any, ...]:
    """Combines the tuples `term(slot, neighbour)` in order. `cost` is about a term's size in instructions."""
    depth, vectors = bundle.depth, np.size(getattr(bundle.own, "offsets", 0))
    is_known = isinstance(depth, int)
    # Eight or nine running results keep the core busy while each waits for its last addition.
    ways = max(min(9 // (vectors * cost), depth // 2), 1) if is_known else 1
    unrolls = is_known and depth * vectors * cost <= 128
    span = depth // ways

    def at(k: Any) -> Any:
        first, *others = term(*bundle.edge(k))
        grids = (np.broadcast_to(as_tile(each, None, first.lanes).registers, vectors) for each in others)
        return [first, *(Tile(grid, first.dtype, first.lanes) for grid in grids)]

    parts = [[Variable(each) for each in at(way * span if way else 0)] for way in range(ways)]
    for k in range(1, span) if unrolls else loop(1, span):
        for way, part in enumerate(parts):
            for variable, value in zip(part, combine(part, at(way * span + k)), strict=True):
                variable.set(value)
    results = [[each.value for each in part] for part in parts]
    results += [at(k) for k in range(ways * span, depth)] if is_known else []
    while len(results) > 1:
        results = [reduce(combine, results[i : i + 2]) for i in range(0, len(results), 2)]
    return tuple(results[0])


def sum_over_edges(bundle: EdgeBundle, term: Callable[..., Any], cost: int = 1) -> Any:
    return fold_edges(bundle, lambda *edge: [term(*edge)], lambda a, b: list(map(operator.add, a, b)), cost)[
        0
    ]


def largest_over_edges(bundle: EdgeBundle, term: Callable[..., Any]) -> Any:
    return fold_edges(bundle, lambda *edge: [term(*edge)], lambda a, b: [larger_of(a[0], b[0])])[0]


def bytes_as_number(buffer: Buffer, start: Any, count: int) -> Any:
    """The first byte is the lowest, as on every machine that Numba runs on."""
    pointer = tracing().builder.bitcast(buffer.part(start, count).pointer, ir.IntType(8 * count).as_pointer())
    return Buffer(pointer, np.dtype(f"u{count}"), 1)[0].astype(np.int64)


def larger_of(a: Any, b: Any) -> Any:
    """One instruction, where `np.maximum` takes three to look for NaN."""
    return np.where(b > a, b, a)
