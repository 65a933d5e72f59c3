"""Sums and maxima of the tiles that a generator's loops yield."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from netc.embedded.vector.arithmetic import tile_where
from netc.embedded.vector.tile import Tile, Variable, as_tile, map_registers, register_grid
from netc.embedded.vector.trace import shuffle_lanes, tracing


def with_running_value(terms: Iterable[Any], *starts: float) -> Iterator[tuple[Any, ...]]:
    """Pairs each term with variables of its shape, which are set to `starts` before the loops begin."""
    builder = tracing().builder
    before = builder.block
    running: list[Variable] = []
    for term in map(as_tile, terms):
        if term.lanes and term.lanes.reducing and term.lanes.masks[0] is not None:
            term = tile_where(Tile(register_grid(*term.lanes.masks), bool, term.lanes), term, starts[0])
        if not running:
            shape = term.registers.shape
            with builder.goto_block(before):
                for start in starts:
                    filled = np.broadcast_to(as_tile(start, term.dtype, term.lanes).registers, shape)
                    running.append(Variable(Tile(filled, term.dtype, term.lanes)))
        yield term, *running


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
    for term, total in with_running_value(terms, -0.0):
        total += term
    return fold_lanes(np.add, total.value)


def max_of(terms: Iterable[Any]) -> Any:
    for term, largest in with_running_value(terms, -np.inf):
        largest.set(np.maximum(largest, term))
    return fold_lanes(np.maximum, largest.value)


def max_and_position_of(terms: Iterable[Any]) -> tuple[Any, Any]:
    """The largest term, and how many came before its first appearance. It cannot run across lanes."""
    for term, largest, position, count in with_running_value(terms, -np.inf, 0, 0):
        position.set(np.where(term > largest, count, position))
        largest.set(np.maximum(largest, term))
        count += 1
    return largest.value, position.value
