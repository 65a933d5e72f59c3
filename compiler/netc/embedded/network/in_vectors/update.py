"""One optimiser step, as kernel code."""

from __future__ import annotations

import zlib
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from netc.embedded.network.optimizers import UpdateRule, clip_factor
from netc.embedded.vector.control import when
from netc.embedded.vector.reductions import sum_of
from netc.embedded.vector.team import meet
from netc.embedded.vector.tile import Variable, as_tile
from netc.embedded.vector.tiling import across_lanes, in_lanes


@dataclass(frozen=True)
class UpdatePlan:
    optimizer: UpdateRule
    size: int  # Of the weights that train.
    parts: int  # The gradient is the sum of this many, each followed by a line that holds its loss.
    embeddings: tuple[tuple[int, int, int, int], ...]  # Offset, rows, width, and the data that picks rows.

    @property
    def name(self) -> str:
        """Tells plans apart in Numba's cache."""
        numbers = zlib.crc32(repr((self.size, self.parts, self.embeddings)).encode())
        return f"{self.optimizer.rule.__name__}_{self.optimizer.decay.__name__}_{numbers:x}"


def update_settings(optimizer: UpdateRule, settings: Any) -> tuple[Any, ...]:
    limits = (float(settings[name] or 0) for name in ("tolerance", "clip", "weight_decay"))
    return (*limits, optimizer.numbers(settings))


class Updater:
    """One member's share of the updates. It leaves the gradients at zero, ready to be added to."""

    def __init__(self, plan: UpdatePlan, state: Any, settings: Any, team: Any) -> None:
        self.plan, self.team = plan, team
        self.weights, self.moments, self.free, self.gradients = state
        self.tolerance, self.clip, self.decay, self.numbers = settings
        (_, member, members), lines = team, plan.size // 16
        self.start, self.stop = 16 * (lines * member // members), 16 * (lines * (member + 1) // members)

    def part(self, number: Any) -> Any:
        return self.gradients.part(number * (self.plan.size + 16), self.plan.size + 16)

    def _gradient(self, i: Any) -> Any:
        return sum((self.part(part)[i] for part in range(1, self.plan.parts)), self.part(0)[i])

    def _clear(self, i: Any) -> None:
        for part in range(self.plan.parts):
            self.part(part)[i] = 0

    def _mine(self, start: Any, stop: Any) -> Iterator[Any]:
        start = np.maximum(start, self.start)
        return (start + i for i in in_lanes(np.maximum(np.minimum(stop, self.stop) - start, 0)))

    def _touched(self, picks: Callable[[int], Iterable[Any]]) -> Iterator[Any]:
        """Without moments or decay, the rows of an embedding that the batch did not pick stay as they are."""
        if self.moments or not self.plan.embeddings:
            yield from self._mine(0, self.plan.size)
            return
        with when(self.decay != 0):
            yield from self._mine(0, self.plan.size)
        with when(self.decay == 0):
            done = 0
            for offset, rows, width, source in self.plan.embeddings:
                yield from self._mine(done, offset)
                for row in picks(source):
                    start = offset + np.maximum(row, 0).astype(np.int64) * width
                    yield from self._mine(start, start + width)
                done = offset + rows * width
            yield from self._mine(done, self.plan.size)

    def step(self, number: Any, rate: Any, picks: Callable[[int], Iterable[Any]]) -> Any:
        """Makes update `number`, unless the gradient is under the tolerance. Says whether it did."""
        norm = Variable(0.0)
        with when((self.clip > 0) | (self.tolerance > 0)):
            squares = (np.square(self._gradient(i).astype(np.float64)) for i in across_lanes(self.plan.size))
            norm.set(np.sqrt(sum_of(squares)))
            meet(*self.team)
        is_small = norm < self.tolerance
        with when(is_small):
            for i in self._mine(0, self.plan.size):
                self._clear(i)
        with when(~is_small):
            optimizer, dtype = self.plan.optimizer, self.weights.dtype
            scalars: Any = tuple(
                as_tile(each, dtype) for each in optimizer.scalars(number, rate, self.numbers)
            )
            scale: Any = np.where(self.clip > 0, clip_factor(norm, self.clip), 1.0)
            rate, scale, decay = (as_tile(each, dtype) for each in (rate, scale, self.decay))
            for i in self._touched(picks):
                own_decay = decay * self.free[0][i] if self.free else decay
                weight, gradient = optimizer.decay(
                    self.weights[i], self._gradient(i) * scale, own_decay, rate
                )
                weight, moments = optimizer.rule(weight, gradient, tuple(m[i] for m in self.moments), scalars)
                for buffer, value in zip((self.weights, *self.moments), (weight, *moments), strict=True):
                    buffer[i] = value
                self._clear(i)
        return ~is_small
