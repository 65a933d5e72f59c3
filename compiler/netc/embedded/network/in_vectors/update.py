"""One optimiser step, as kernel code."""

from __future__ import annotations

import zlib
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from netc.embedded.network.optimizers import UpdateRule, clip_factor
from netc.embedded.records import record
from netc.embedded.vector.control import when
from netc.embedded.vector.memory import Buffer, each_register
from netc.embedded.vector.reductions import sum_of
from netc.embedded.vector.team import meet
from netc.embedded.vector.tile import Variable, as_tile
from netc.embedded.vector.tiling import Portion, across_lanes, cut_blocks, in_lanes

# Each parameter starts on a multiple of this many numbers. The loss follows the last, in its own line.
GRADIENT_LINE = 16


@record(frozen=True)
class UpdatePlan:
    optimizer: UpdateRule
    size: int  # Of the weights that train.
    parts: int  # The gradient is the sum of this many, each followed by a line that holds its loss.
    embeddings: tuple[tuple[int, int, int, int], ...]  # Offset, rows, width, and the data that picks rows.
    in_place: tuple[tuple[int, int], ...] = ()  # Offset and size of what moves as its gradient is formed.

    @property
    def name(self) -> str:
        """Tells plans apart in Numba's cache."""
        numbers = zlib.crc32(repr((self.size, self.parts, self.embeddings, self.in_place)).encode())
        return f"{self.optimizer.rule.__name__}_{self.optimizer.decay.__name__}_{numbers:x}"


def update_settings(optimizer: UpdateRule, settings: Any) -> tuple[Any, ...]:
    limits = [float(settings[name] or 0) for name in ("tolerance", "clip", "weight_decay")]
    return (*limits, optimizer.numbers(settings))


@record(frozen=True)
class Descending:
    """Stands in for a gradient's buffer: what is added to it moves the weights at once."""

    optimizer: UpdateRule
    arrays: tuple[Buffer, ...]  # The weights, then the moments.
    free: tuple[Buffer, ...]  # Empty, or a 0 for each number that is fixed and a 1 for the others.
    rate: Any
    decay: Any
    scalars: Any

    def part(self, start: int, size: int) -> Descending:
        arrays, free = (tuple(each.part(start, size) for each in group) for group in (self.arrays, self.free))
        return replace(self, arrays=arrays, free=free)

    def prefetch(self, position: Any) -> None:
        for each in self.arrays:
            each.prefetch(position)

    def add(self, position: Any, value: Any) -> None:
        for i, gradient in each_register(position, value):
            weight, *moments = (each[i] for each in self.arrays)
            decay = self.decay * self.free[0][i] if self.free else self.decay
            weight, gradient = self.optimizer.decay(weight, gradient, decay, self.rate)
            weight, moved = self.optimizer.rule(weight, gradient, tuple(moments), self.scalars)
            for each, new in zip(self.arrays, (weight, *moved), strict=True):
                each[i] = new


class Updater:
    """One member's share of the updates. It leaves the gradients at zero, ready to be added to."""

    def __init__(self, plan: UpdatePlan, state: Any, settings: Any, team: Any) -> None:
        self.plan, self.team = plan, team
        self.weights, self.moments, self.free, self.gradients = state
        self.tolerance, self.clip, self.decay, self.numbers = settings

    def part(self, number: Any) -> Any:
        size = self.plan.size + GRADIENT_LINE
        return self.gradients.part(number * size, size)

    def _gradient(self, i: Any) -> Any:
        return sum((self.part(part)[i] for part in range(1, self.plan.parts)), self.part(0)[i])

    def _clear(self, i: Any) -> None:
        for part in range(self.plan.parts):
            self.part(part)[i] = 0

    def _outside(self, skipped: Iterable[tuple[int, int]]) -> Iterator[Any]:
        """This member's portion of all but these parameters."""
        start = 0
        for stop, size in [*sorted(skipped), (self.plan.size, 0)]:
            if stop > start:
                for line, _ in cut_blocks(Portion(stop - start, *self.team[1:]), GRADIENT_LINE):
                    yield from (start + line + i for i in in_lanes(GRADIENT_LINE))
            start = -(-(stop + size) // GRADIENT_LINE) * GRADIENT_LINE

    def _touched(self, picks: Callable[[int], Iterable[Any]]) -> Iterator[Any]:
        """Without moments or decay, the rows of an embedding that the batch did not pick stay as they are."""
        plan, (_, member, members) = self.plan, self.team
        if self.moments or not plan.embeddings:
            yield from self._outside(plan.in_place)
            return
        with when(self.decay != 0):
            yield from self._outside(plan.in_place)
        with when(self.decay == 0):
            yield from self._outside(
                [*plan.in_place, *((at, rows * width) for at, rows, width, _ in plan.embeddings)]
            )
            for offset, _, width, source in plan.embeddings:
                for row in picks(source):
                    with when((row >= 0) & (row % members == member)):
                        yield from (offset + row.astype(np.int64) * width + i for i in in_lanes(width))

    def descending(self, number: Any, rate: Any) -> Descending:
        """The means to make update `number`."""
        optimizer, dtype = self.plan.optimizer, self.weights.dtype
        scalars = tuple(as_tile(each, dtype) for each in optimizer.scalars(number, rate, self.numbers))
        rate, decay = as_tile(rate, dtype), as_tile(self.decay, dtype)
        return Descending(optimizer, (self.weights, *self.moments), self.free, rate, decay, scalars)

    def step(self, descending: Descending, picks: Callable[[int], Iterable[Any]]) -> Any:
        """Follows the gradient, unless it is under the tolerance. Says whether it did."""
        norm = Variable(0.0)
        with when((self.clip > 0) | (self.tolerance > 0)):
            squares = (np.square(self._gradient(i).astype(np.float64)) for i in across_lanes(self.plan.size))
            norm.set(np.sqrt(sum_of(squares)))
            meet(*self.team)
        is_small = norm < self.tolerance
        with when(is_small):
            for i in self._outside([]):
                self._clear(i)
        with when(~is_small):
            scale = as_tile(np.where(self.clip > 0, clip_factor(norm, self.clip), 1.0), self.weights.dtype)
            for i in self._touched(picks):
                descending.add(i, self._gradient(i) * scale)
                self._clear(i)
        return ~is_small
