"""What the straight-line NumPy functions of a network read their data from."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from netc.embedded.columns import Array
from netc.embedded.functions import noise_key, uniform_noise
from netc.embedded.network.examples import EncodedExamples
from netc.embedded.network.timeline import Timeline


class Minibatch:
    """The examples that `order` picks, or all of them."""

    def __init__(
        self, data: EncodedExamples, order: Array | slice | None, given: Any = None, seed: int = 0
    ) -> None:
        self.data, self.given, self.seed = data, given, seed
        self.order = slice(0, data.count) if order is None else order

    @property
    def size(self) -> int:
        return self.order.stop - self.order.start if isinstance(self.order, slice) else len(self.order)

    def column(self, at: int) -> Array:
        """A row for each example. The inputs come first, then the targets."""
        array = self.data.arrays[at]
        return array[self.order] if isinstance(self.order, slice) else array.take(self.order, 0)


def timeline_of(batch: Minibatch, at: int) -> Timeline:
    lengths = batch.data.lengths[at]
    assert lengths is not None
    return Timeline(lengths[batch.order])


def packed_column(batch: Minibatch, at: int, time: Timeline) -> Array:
    """A row for each step of a column of sequences, in the order of `time`."""
    return batch.data.arrays[at].take(time.rows(batch.data.firsts[at][batch.order]), 0)


def noise_for(batch: Minibatch, stream: int, shape: tuple[int, ...], dtype: Any, time: Any = None) -> Array:
    ids = batch.data.ids(np.r_[batch.order])
    keys = noise_key(np.array([batch.seed % 2**32], np.uint32), ids if time is None else time.ids(ids))
    elements = np.arange(math.prod(shape), dtype=np.uint32)
    noise: Array = uniform_noise(keys[:, None], stream, elements, dtype)
    return noise.reshape(len(keys), *shape)
