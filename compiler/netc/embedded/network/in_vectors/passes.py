"""A generated pass, and what it works with."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import Any

from netc.embedded.aligned import aligned_zeros
from netc.embedded.columns import Array
from netc.embedded.network.base import NetworkBase
from netc.embedded.records import record
from netc.embedded.vector.control import loop
from netc.embedded.vector.matrix import BufferMatrix, by_lanes, by_rows
from netc.embedded.vector.memory import Buffer
from netc.embedded.vector.tiling import Portion


@record(frozen=True)
class KernelPass:
    body: Callable[..., None]
    shapes: tuple[tuple[int, ...], ...] = ()  # Of each result, for one example.
    fixed: int = 0  # The workspace holds this many numbers,
    per_row: int = 0  # and this many more for each row.
    cost: int = 0  # Roughly the vector instructions for one example,
    overhead: int = 0  # and for a chunk of any size.
    products: Callable[..., None] | None = None  # The gradients that `body` leaves for last,
    matrices: tuple[tuple[int, int], ...] = ()  # the offset and size of each,
    kept: int = 0  # and the numbers that it keeps for them, for each row.

    def instructions(self, count: int) -> int:
        return self.cost * count + self.overhead

    def room_for(self, rows: int) -> int:
        return self.fixed + self.per_row * rows


@record(frozen=True)
class Workspace:
    memory: Buffer
    fixed: int
    rows: Any
    kept: Any = None  # Another workspace, for what the products need from this chunk.

    def part(self, offset: int, size: int) -> Buffer:
        return self.memory.part(offset, size)

    def _per_row(self, offset: int, size: int) -> Buffer:
        return self.memory.part(self.fixed + offset * self.rows, size * self.rows)

    def by_rows(self, offset: int, pitch: int) -> BufferMatrix:
        return by_rows(self._per_row(offset, pitch), pitch)

    def by_lanes(self, offset: int, size: int) -> BufferMatrix:
        return by_lanes(self._per_row(offset, size), self.rows)


@record(frozen=True)
class ExampleChunk:
    """A fixed number of examples. A short chunk is filled up with copies of its last, at a share of 0."""

    count: int
    rows: Buffer  # Where each example is in the data.
    shares: Buffer | None = None  # Its share of the batch's loss.
    keys: Buffer | None = None  # What seeds its noise.


@record(frozen=True)
class ChunkRun:
    """Chunks whose workspaces lie `spacing` apart, and the team that divides the products over them."""

    count: int
    chunks: Any = 1
    spacing: int = 0
    member: Any = 0
    members: Any = 1

    def every_row(self) -> Iterator[Any]:
        return ((chunk * self.spacing, n) for chunk in loop(self.chunks) for n in loop(self.count))

    def portion(self, extent: int) -> Portion:
        return Portion(extent, self.member, self.members)


def as_kernel_data(*arrays: Array) -> tuple[Array, ...]:
    """Flat and read-only, so that Numba sees one type and compiles once."""
    views = [each.ravel() for each in arrays]
    for view in views:
        view.setflags(write=False)
    return tuple(views)


class PooledWork(NetworkBase):
    def __init__(self, seed: int = 0) -> None:
        super().__init__(seed)
        self._spare_work: list[Array] = []

    def _take_work(self, size: int) -> Array:
        """A workspace that no other call is using. Put it back in `_spare_work` afterwards."""
        try:
            work = self._spare_work.pop()
        except IndexError:
            return aligned_zeros(size, self._dtype)
        return work if len(work) >= size else aligned_zeros(size, self._dtype)
