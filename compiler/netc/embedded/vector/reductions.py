"""Sums and maxima of the tiles that a generator's loops yield."""

from __future__ import annotations

import operator
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import reduce
from typing import Any

import numpy as np

from netc.embedded.vector.arithmetic import tile_extreme, tile_where
from netc.embedded.vector.tile import Tile, Variable, as_tile, map_registers, register_grid
from netc.embedded.vector.trace import shuffle_lanes, tracing


def running_value(like: Tile, start: float, before: Any) -> Variable:
    """A variable of this tile's shape, set to `start` in the block that comes `before` the loops."""
    with tracing().builder.goto_block(before):
        filled = np.broadcast_to(as_tile(start, like.dtype, like.lanes).registers, like.registers.shape)
        return Variable(Tile(filled, like.dtype, like.lanes))


def reduced_terms(terms: Iterable[Any], neutral: float) -> Iterator[Tile]:
    """The terms, with a value that changes nothing in any lanes past the end of the reduction."""
    for term in map(as_tile, terms):
        if term.lanes and term.lanes.reducing and term.lanes.masks[0] is not None:
            yield tile_where(Tile(register_grid(*term.lanes.masks), bool, term.lanes), term, neutral)
        else:
            yield term


def fold_lanes(combine: Callable[[Any, Any], Any], tile: Tile) -> Tile:
    """Combines the lanes of each vector into one number, by halves, if the reduction runs across them."""
    if not (tile.lanes and tile.lanes.reducing):
        return tile

    def half(whole: Tile, picks: range) -> Tile:
        assert whole.lanes
        registers = map_registers(lambda each: shuffle_lanes(each, each, list(picks)), whole.registers)
        return Tile(registers, whole.dtype, replace(whole.lanes, width=len(picks)))

    while tile.lanes and (width := tile.lanes.width // 2):
        tile = combine(half(tile, range(width)), half(tile, range(width, 2 * width)))
    first = as_tile(0, np.int32).only
    return Tile(
        map_registers(lambda each: tracing().builder.extract_element(each, first), tile.registers), tile.dtype
    )


def sum_of(terms: Iterable[Any]) -> Any:
    before = tracing().builder.block
    totals: list[Variable] = []
    for number, term in enumerate(reduced_terms(terms, -0.0)):
        # Eight running sums keep a core busy: it starts two additions a cycle, and each takes four.
        if len(totals) * term.registers.size < 8 and len(totals) < 4:
            totals.append(running_value(term, -0.0, before))
        totals[number % len(totals)] += term
    if not totals:
        return as_tile(0.0)
    return fold_lanes(np.add, reduce(operator.add, (total.value for total in totals)))


def max_of(terms: Iterable[Any]) -> Any:
    before, largest = tracing().builder.block, None
    for term in reduced_terms(terms, -np.inf):
        largest = running_value(term, -np.inf, before) if largest is None else largest
        largest.set(tile_extreme(np.greater, largest, term))
    assert largest is not None
    return fold_lanes(np.maximum, largest.value)


def max_and_position_of(terms: Iterable[Any]) -> tuple[Any, Any]:
    """The largest term, and how many came before its first appearance. It cannot run across lanes."""
    before = tracing().builder.block
    running: list[Variable] = []
    for term in map(as_tile, terms):
        running = running or [running_value(term, start, before) for start in (-np.inf, 0, 0)]
        largest, position, count = running
        position.set(tile_where(term > largest, count, position))
        largest.set(tile_extreme(np.greater, largest, term))
        count.set(count + 1)
    return largest.value, position.value
