"""The three arithmetics of the recursion. Their elementwise methods run on arrays and on vector tiles."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from netc.embedded.columns import Array
from netc.embedded.records import record

SMALLEST_NORMAL = 2.0**-1022
MOST_NEGATIVE = -1e308


def finite_or_zero(top: Any) -> Any:
    """A row's largest logarithm, made safe to subtract where the whole row is impossible."""
    return np.where(top > MOST_NEGATIVE, top, 0.0)


def lifted(logs: Array) -> tuple[Array, Any]:
    """A row of logarithms whose largest is 0, and what was taken off."""
    top = logs.max()
    return (logs - top, top) if top > MOST_NEGATIVE else (logs, 0.0)


@record(frozen=True)
class LogSemiring:
    """Sums over paths in logarithms, which no range of numbers can break."""

    zero = -math.inf
    one = 0.0

    def of_log(self, x: Any) -> Any:
        return x

    def log(self, x: Any) -> Any:
        return x

    def times(self, a: Any, b: Any) -> Any:
        return a + b

    def over(self, a: Any, b: Any) -> Any:
        return a - b

    def sums(self, terms: Array, starts: Array, owners: Array) -> Array:
        """The sum of each run of columns. `starts` begin the runs, and `owners` give each column's run."""
        top = finite_or_zero(np.maximum.reduceat(terms, starts, axis=1))
        sums: Array = top + np.log(np.add.reduceat(np.exp(terms - top[:, owners]), starts, axis=1))
        return sums

    def normalised(self, logs: Array) -> tuple[Array, Array]:
        """Rows of logarithms in this semiring, each scaled so that its largest is one, and those scales."""
        tops = finite_or_zero(logs.max(axis=1))
        return self.of_log(logs - tops[:, None]), tops

    def shares(self, rows: Array) -> tuple[Array, Array]:
        """Each row as probabilities, and the logarithm of its sum."""
        top = finite_or_zero(rows.max(axis=1))
        shares, logs = SCALED_SEMIRING.shares(np.exp(rows - top[:, None]))
        return shares, logs + top

    def borders(self, lasts: Array) -> tuple[Array, Array | None]:
        """From last rows, what going back starts with, and their sums' logarithms unless one is lost."""
        return self.shares(lasts)

    def claim(self, posterior: Any, predicted: Any) -> tuple[Any, ...]:
        """What `flow` needs to know of an edge's target."""
        return posterior, np.maximum(predicted, MOST_NEGATIVE)

    def flow(self, brought: Any, *claim: Any) -> Any:
        """The part of its target's posterior that an edge earned by what it `brought`."""
        posterior, predicted = claim
        return np.exp(brought - predicted) * posterior


@record(frozen=True)
class BestSemiring(LogSemiring):
    """The best path, in logarithms."""

    def sums(self, terms: Array, starts: Array, owners: Array) -> Array:
        return np.maximum.reduceat(terms, starts, axis=1)

    def borders(self, lasts: Array) -> tuple[Array, Array | None]:
        states = lasts.argmax(axis=1)
        return states.astype(np.int32), lasts[np.arange(len(states)), states]


@record(frozen=True)
class ScaledSemiring(LogSemiring):
    """Sums over paths in plain numbers: many times faster, and as exact until a state `is_lost`.

    Every possible factor is at least `least`, so a step's three cannot underflow, and a zero is a true zero.
    Raising a factor to `least` errs by 2 ** -60 of any sum that is not lost, which rounding hides.
    """

    zero = 0.0
    one = 1.0
    least = 2.0**-340
    lost = 2.0**-280

    def is_lost(self, x: Any) -> Any:
        return (x > 0) & (x < self.lost)

    def raised(self, probabilities: Array) -> Array:
        if probabilities.min() >= self.least:
            return probabilities
        return np.where(probabilities == 0, 0.0, np.maximum(probabilities, self.least))

    def of_log(self, x: Any) -> Any:
        return np.where(x == -np.inf, 0.0, np.exp(np.maximum(x, math.log(self.least))))

    def log(self, x: Any) -> Any:
        return np.log(x)

    def times(self, a: Any, b: Any) -> Any:
        return a * b

    def over(self, a: Any, b: Any) -> Any:
        return a / b

    def sums(self, terms: Array, starts: Array, owners: Array) -> Array:
        return np.add.reduceat(terms, starts, axis=1)

    def shares(self, rows: Array) -> tuple[Array, Array]:
        totals = np.einsum("ij->i", rows)
        return rows / np.maximum(totals, SMALLEST_NORMAL)[:, None], np.log(totals)

    def borders(self, lasts: Array) -> tuple[Array, Array | None]:
        shares, logs = self.shares(lasts)
        is_lost = not logs.min() >= math.log(self.lost) and self.is_lost(np.exp(logs)).any()
        return shares, None if is_lost else logs

    def claim(self, posterior: Any, predicted: Any) -> tuple[Any, ...]:
        # The reciprocal does not wait for the posterior, so no step waits for a division.
        return (posterior * (1 / np.maximum(predicted, SMALLEST_NORMAL)),)

    def flow(self, brought: Any, *claim: Any) -> Any:
        return brought * claim[0]


LOG_SEMIRING = LogSemiring()
BEST_SEMIRING = BestSemiring()
SCALED_SEMIRING = ScaledSemiring()
