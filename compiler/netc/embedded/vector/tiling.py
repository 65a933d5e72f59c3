"""Cuts index ranges into tiles that suit the machine's vector width and number of registers."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from functools import cache
from itertools import product
from typing import Any

import numpy as np
from llvmlite import ir

from netc.embedded.records import record
from netc.embedded.vector.control import loop, when
from netc.embedded.vector.memory import TileIndex, lane_numbers
from netc.embedded.vector.tile import Tile, VectorLanes
from netc.embedded.vector.trace import tracing


@record(frozen=True)
class Portion:
    """As an extent: one team member's run of the blocks that cover `range(extent)`."""

    extent: int
    member: Any
    members: Any


def cut_blocks(extent: Any, size: int) -> Iterator[tuple[Any, int]]:
    """The start and size of each block. The caller's body is traced once for each size."""
    if isinstance(extent, Tile):
        done: Any = 0
        for each in [size, size // 2, 1] if size >= 6 else sorted({size, 1}, reverse=True):
            end = extent - (extent - done) % each
            yield from ((start, each) for start in loop(done, end, each))
            done = end
    elif isinstance(extent, Portion):
        blocks, rest = divmod(extent.extent, size)
        start, stop = (
            size * (blocks * each // extent.members) for each in (extent.member, extent.member + 1)
        )
        yield from ((each, size) for each in loop(start, stop, size))
        if rest:
            with when(extent.member == 0):  # Rounding down leaves this member the fewest blocks.
                yield blocks * size, rest
    else:
        yield from ((start, size) for start in loop(0, extent - extent % size, size))
        if extent % size:
            yield extent - extent % size, extent % size


def interleaved(extent: int) -> Iterator[Any]:
    """A loop of four terms at a time, for `sum_of` to add up side by side."""
    for start, count in cut_blocks(extent, 4):
        yield from (start + each for each in range(count))


def row_blocks(extent: Any, size: int, axis: int) -> Iterator[TileIndex]:
    for start, count in cut_blocks(extent, size):
        yield TileIndex(start, np.arange(count).reshape(-1, *[1] * axis))


def lane_block(start: Any, count: int, width: int) -> TileIndex:
    offsets, mask = np.arange(0, count, width), ir.VectorType(ir.IntType(1), width)
    masks = (
        None if at + width <= count else mask([int(at + i < count) for i in range(width)]) for at in offsets
    )
    return TileIndex(start, offsets, 1, VectorLanes(width, tuple(masks)))


def lane_width(extent: Any) -> int:
    """The machine's, or the narrowest vector that holds the whole extent."""
    widest = tracing().vector_width
    return widest if isinstance(extent, Tile) else min(widest, 1 << max(extent - 1, 1).bit_length())


def lane_blocks(extent: Any, vectors: int) -> Iterator[TileIndex]:
    width = lane_width(extent)
    if not isinstance(extent, Tile):
        yield from (lane_block(start, count, width) for start, count in cut_blocks(extent, vectors * width))
        return
    whole = extent - extent % (vectors * width)
    yield from (lane_block(start, vectors * width, width) for start in loop(0, whole, vectors * width))
    for start in loop(whole, extent, width):
        mask = lane_numbers(VectorLanes(width, (None,))) < extent - start
        yield TileIndex(start, np.zeros(1, int), 1, VectorLanes(width, (mask.only,)))


@cache
def fastest_tile(columns: int, rows: int, vectors: int, registers: int) -> tuple[int, int, int]:
    """The block sizes that take fewest cycles for a product, with every running sum kept in a register."""

    def sizes(extent: int, size: int) -> list[tuple[int, int]]:
        return [(size, extent // size)] + [(extent % size, 1)] * (extent % size > 0)

    def cost(tile: tuple[int, int, int]) -> float:
        blocks = list(product(*map(sizes, (columns, rows, vectors), tile)))
        # A core does two loads and two multiply-adds a cycle, and waits four cycles for a running sum.
        # Loads that miss the nearest cache cost more than that, and each block size is more code to compile.
        cycles = sum(
            nc * nr * nv * (max(c * r * v, c * v + r, 8) + 2 * (c * v + r))
            for (c, nc), (r, nr), (v, nv) in blocks
        )
        return cycles * (1 + 0.03 * len(blocks))

    choices = product(*(range(1, min(extent, 12) + 1) for extent in (columns, rows, vectors)))
    return min(((c, r, v) for c, r, v in choices if c * r * v + min(c * v, r) + 2 <= registers), key=cost)


def tiles(*, columns: Any = None, rows: Any = None, lanes: Any = None) -> Iterator[Any]:
    """Covers the result of a product with register tiles, and yields an index for each extent given.

    One factor should vary along `rows`, and the other along `columns` and `lanes`.
    """

    def typical(extent: Any) -> int:
        return 24 if isinstance(extent, Tile) else getattr(extent, "extent", extent) or 1

    vectors = 4 if isinstance(lanes, Tile) else -(-typical(lanes) // lane_width(typical(lanes)))
    c, r, v = fastest_tile(typical(columns), typical(rows), vectors, tracing().registers)
    for lane in [None] if lanes is None else lane_blocks(lanes, v):
        for column in [None] if columns is None else row_blocks(columns, c, 2):
            for row in [None] if rows is None else row_blocks(rows, r, 1):
                indices = tuple(each for each in (column, row, lane) if each is not None)
                yield indices if len(indices) > 1 else indices[0]


def in_lanes(extent: Any, vectors: int = 2) -> Iterator[Any]:
    """Covers a range for elementwise work. Two vectors at a time hide the cost of the loop."""
    return lane_blocks(extent, vectors)


def across_lanes(extent: Any) -> Iterator[Any]:
    """Covers a range that a reduction runs over, a vector at a time."""
    width = lane_width(extent)
    is_short = isinstance(extent, int) and extent <= 4 * width
    short = (
        lane_block(at, min(width, extent - at), width) for at in range(0, extent if is_short else 0, width)
    )
    for index in short if is_short else lane_blocks(extent, 1):
        assert index.lanes
        yield replace(index, lanes=replace(index.lanes, reducing=True))
