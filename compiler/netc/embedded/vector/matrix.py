"""Buffers with a row for each example, laid out either way round."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from netc.embedded.records import record
from netc.embedded.vector.memory import Buffer, as_index
from netc.embedded.vector.tile import Tile, register_grid
from netc.embedded.vector.tiling import cut_blocks, lane_block, row_blocks
from netc.embedded.vector.trace import shuffle_lanes, tracing


@record(frozen=True)
class BufferMatrix:
    buffer: Buffer
    row_step: int
    cell_step: int

    def _position(self, row: Any, cell: Any) -> Any:
        return as_index(row) * self.row_step + as_index(cell) * self.cell_step

    def __getitem__(self, place: tuple[Any, Any]) -> Any:
        """The row may be a pair: how far away another copy of this matrix is, and a row of that."""
        row, cell = place
        if isinstance(row, tuple):
            return self.buffer.shifted(row[0])[self._position(row[1], cell)]
        return self.buffer[self._position(row, cell)]

    def __setitem__(self, place: tuple[Any, Any], value: Any) -> None:
        self.buffer[self._position(*place)] = value


def by_rows(buffer: Buffer, pitch: int) -> BufferMatrix:
    """The cells of one row are neighbours, so a vector holds several cells."""
    return BufferMatrix(buffer, pitch, 1)


def by_lanes(buffer: Buffer, pitch: int) -> BufferMatrix:
    """The rows of one cell are neighbours, so a vector holds several examples."""
    return BufferMatrix(buffer, 1, pitch)


def transposed_square(vectors: list[Any], width: int) -> list[Any]:
    """Swaps the off-diagonal blocks at each scale."""
    vectors = vectors + vectors[:1] * (width - len(vectors))
    for bit in (1 << level for level in range(width.bit_length() - 1)):
        low = [lane - bit + width if lane & bit else lane for lane in range(width)]
        high = [lane + width if lane & bit else lane + bit for lane in range(width)]
        vectors = [
            shuffle_lanes(vectors[i & ~bit], vectors[i | bit], high if i & bit else low) for i in range(width)
        ]
    return vectors


def copy_turned(result: BufferMatrix, rows: int, cells: int, source: Callable[[Any, Any], Any]) -> None:
    """Sets `result[row, cell]` to `source(row, cell)`, which is laid out the other way round."""
    if result.row_step != 1:
        copy_turned(
            by_lanes(result.buffer, result.row_step), cells, rows, lambda cell, row: source(row, cell)
        )
        return
    width = tracing().vector_width
    for row in row_blocks(rows, width, 1):
        across = lane_block(row.start, row.offsets.size, width)
        for start, count in cut_blocks(cells, width):
            tile = source(row, lane_block(start, count, width))
            vectors = transposed_square(list(tile.registers.flat), width)[:count]
            (cell,) = row_blocks(count, count, 1)
            result[across, cell + start] = Tile(
                register_grid(*vectors).reshape(-1, 1), tile.dtype, across.lanes
            )
