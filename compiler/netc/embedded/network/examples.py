"""Data in the form that the arithmetic takes."""

from __future__ import annotations

from functools import cached_property
from typing import Any

import numpy as np

from netc.embedded.columns import Array


def take_examples(values: Any, lengths: Array | None, order: Array) -> tuple[Array, Array | None]:
    """The rows of some examples, in memory, and their lengths if they are sequences."""
    if lengths is None:
        return np.asarray(values[order]), None
    chosen = lengths[order]
    shifts = (lengths.cumsum() - lengths)[order] - (chosen.cumsum() - chosen)
    return np.asarray(values[np.arange(chosen.sum()) + shifts.repeat(chosen)]), chosen


class EncodedExamples:
    """One C-ordered array per input and then per target: numbers, or int32 positions of symbols.

    A sequence's steps lie end to end, with its `lengths` and `firsts` beside; others have None there.
    """

    def __init__(self, arrays: tuple[Array, ...], lengths: tuple[Array | None, ...], count: int) -> None:
        self.arrays, self.lengths, self.count = arrays, lengths, count
        self.origins: Array | None = None  # Where the examples stand in the data that they were taken from.

    @cached_property
    def firsts(self) -> list[Any]:
        return [None if each is None else each.cumsum() - each for each in self.lengths]

    def ids(self, order: Array) -> Array:
        """The numbers that seed the noise of these examples."""
        return (order if self.origins is None else self.origins[order]).astype(np.uint32)

    def taken(self, order: Array) -> EncodedExamples:
        parts = [
            take_examples(array, each, order) for array, each in zip(self.arrays, self.lengths, strict=True)
        ]
        return EncodedExamples(tuple(part[0] for part in parts), tuple(part[1] for part in parts), len(order))

    def only_first(self, columns: int) -> EncodedExamples:
        return EncodedExamples(self.arrays[:columns], self.lengths[:columns], self.count)
