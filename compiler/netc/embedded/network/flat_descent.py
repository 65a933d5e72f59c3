"""The NumPy target's updates: one flat gradient, and the optimiser's rule over it."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from netc.embedded.aligned import aligned_zeros
from netc.embedded.columns import Array
from netc.embedded.network.operations import add_rows
from netc.embedded.network.optimizers import Moments, Scalars, UpdateRule, clip_factor
from netc.embedded.network.state import Slots, views_of

Gradients = dict[str, Any]

# A rule makes a dozen passes, so it is given parts that stay in the cache.
PART_BYTES = 1 << 17


def sum_of_squares(numbers: Array) -> float:
    """Summed in float64 where float32 has overflowed or underflowed."""
    squares = float(np.vdot(numbers, numbers))
    return squares if 1e-20 < squares < math.inf else float(np.square(numbers, dtype=np.float64).sum())


class FlatDescent:
    """The generated function fills `grads`, views of one flat gradient, and `update` uses that up."""

    def __init__(
        self,
        optimizer: UpdateRule,
        settings: Any,
        weights: Array,
        moments: Moments,
        free: Array | None,
        slots: Slots,
        tables: tuple[str, ...],
    ) -> None:
        self.optimizer, self.numbers = optimizer, optimizer.numbers(settings)
        self.clip, self.decay = settings["clip"], settings["weight_decay"]
        self.weights, self.moments, self.free = weights, moments, free
        self.gradient = aligned_zeros(len(weights), weights.dtype.type)
        self.grads: Gradients = views_of(self.gradient, slots)
        self.tables = {name: slots[name] for name in tables}
        ends = (end for at, shape in self.tables.values() for end in (at, at + math.prod(shape)))
        cuts = [0, *sorted(ends), len(weights)]
        self.parts = [part for span in zip(cuts[::2], cuts[1::2], strict=True) for part in self.split(*span)]

    def split(self, start: int, stop: int) -> list[tuple[Array, Array, Moments, Any]]:
        """The weights, gradient, moments and decay of each part of a range."""
        size = PART_BYTES // self.weights.itemsize
        return [
            (
                self.weights[part],
                self.gradient[part],
                tuple(each[part] for each in self.moments),
                self.decay * self.free[part] if self.decay and self.free is not None else self.decay,
            )
            for part in (slice(at, min(at + size, stop)) for at in range(start, stop, size))
        ]

    def whole_gradient(self) -> Array:
        return self.gradient

    def pieces(self) -> list[Array]:
        """Each number of the gradient that can be other than zero, once."""
        return [gradient for _, gradient, _, _ in self.parts]

    def norm(self) -> float:
        return math.sqrt(sum(map(sum_of_squares, self.pieces())))

    def update(self, number: int, rate: float) -> None:
        if self.clip and (factor := float(clip_factor(self.norm(), self.clip))) != 1:
            for piece in self.pieces():
                piece *= factor
        self.move(self.parts, rate, self.optimizer.scalars(number, rate, self.numbers))

    def move(self, parts: list[tuple[Array, Any, Moments, Any]], rate: float, scalars: Scalars) -> None:
        for weight, gradient, moments, decay in parts:
            if self.decay:
                weight, gradient = self.optimizer.decay(weight, gradient, decay, rate)
            self.optimizer.rule(weight, gradient, moments, scalars)


def touched_rows(index: Array, rows: Array) -> tuple[Array, Array]:
    """The gradient of a table, from that of each lookup: the rows in use, and a sum for each."""
    used, places = np.unique(index, return_inverse=True)
    known = used.searchsorted(0)  # A missing symbol, -1, has no row.
    return used[known:], add_rows(rows, places, len(used))[known:]


class RowDescent(FlatDescent):
    """For a network with large tables. Their entries in `grads` are replaced by `touched_rows`.

    Plain SGD never visits the other rows. Momentum, running averages and weight decay move them even
    without a gradient, so then the rule runs over the table with a gradient of one number, zero.
    """

    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        self.state = [views_of(each, self.tables) for each in (self.weights, *self.moments)]
        moving = self.tables.values() if self.moments or self.decay else ()
        parts = (part for at, shape in moving for part in self.split(at, at + math.prod(shape)))
        self.idle = [(weight, 0.0, moments, self.decay) for weight, _, moments, _ in parts]

    def whole_gradient(self) -> Array:
        for name, table in views_of(self.gradient, self.tables).items():
            used, sums = self.grads[name]
            table[used] = sums
        return self.gradient

    def pieces(self) -> list[Array]:
        return super().pieces() + [self.grads[name][1] for name in self.tables]

    def move(self, parts: list[tuple[Array, Any, Moments, Any]], rate: float, scalars: Scalars) -> None:
        copies = {}
        for name in self.tables:
            used, sums = self.grads[name]
            weight, *moments = (each[name].take(used, 0) for each in self.state)
            copies[name] = weight, sums, tuple(moments), self.decay
        super().move([*parts, *self.idle, *copies.values()], rate, scalars)
        for name, (weight, _, moved, _) in copies.items():
            for each, rows in zip(self.state, (weight, *moved), strict=True):
                each[name][self.grads[name][0]] = rows
