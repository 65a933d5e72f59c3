"""A generated pass, and what it works with."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from netc.embedded.columns import Array
from netc.embedded.network.base import NetworkBase
from netc.embedded.network.examples import aligned_zeros
from netc.embedded.vector.matrix import BufferMatrix, by_lanes, by_rows
from netc.embedded.vector.memory import Buffer


@dataclass(frozen=True)
class KernelPass:
    body: Callable[..., None]
    shapes: tuple[tuple[int, ...], ...] = ()  # Of each result, for one example.
    fixed: int = 0  # The workspace holds this many numbers,
    per_row: int = 0  # and this many more for each row.
    cost: int = 1  # Roughly the vector instructions for one example.

    def room_for(self, rows: int) -> int:
        return self.fixed + self.per_row * rows


@dataclass(frozen=True)
class Workspace:
    memory: Buffer
    fixed: int
    rows: Any

    def part(self, offset: int, size: int) -> Buffer:
        return self.memory.part(offset, size)

    def _per_row(self, offset: int, size: int) -> Buffer:
        return self.memory.part(self.fixed + offset * self.rows, size * self.rows)

    def by_rows(self, offset: int, pitch: int) -> BufferMatrix:
        return by_rows(self._per_row(offset, pitch), pitch)

    def by_lanes(self, offset: int, size: int) -> BufferMatrix:
        return by_lanes(self._per_row(offset, size), self.rows)


@dataclass(frozen=True)
class ExampleChunk:
    """A fixed number of examples. A short chunk is filled up with copies of its last, at a share of 0."""

    count: int
    rows: Buffer  # Where each example is in the data.
    shares: Buffer | None = None  # Its share of the batch's loss.
    keys: Buffer | None = None  # What seeds its noise.


def as_kernel_data(*arrays: Array) -> tuple[Array, ...]:
    """Flat and read-only, so that Numba sees one type and compiles once."""
    views = tuple(each.reshape(-1) for each in arrays)
    for view in views:
        view.setflags(write=False)
    return views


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
