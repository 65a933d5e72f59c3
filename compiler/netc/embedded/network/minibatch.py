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
    """The examples in `order`, or all of them. Sequences are packed along their `timelines`."""

    def __init__(self, data: EncodedExamples, order: Array | None, given: Any = None, seed: int = 0) -> None:
        self.data, self.order, self.given, self.seed = data, order, given, seed
        self.size = data.count if order is None else len(order)
        self.timelines: dict[int, Timeline] = {}
        self.arrays = list(data.arrays)
        for at, lengths in enumerate(data.lengths):
            rows = order
            if lengths is not None:
                chosen = slice(None) if order is None else order
                self.timelines[at] = self._timeline(lengths[chosen])
                rows = self.timelines[at].rows(data.firsts[at][chosen])
            if rows is not None:
                self.arrays[at] = self.arrays[at].take(rows, 0)

    def _timeline(self, lengths: Array) -> Timeline:
        alike = (each for each in self.timelines.values() if (each.lengths == lengths).all())
        return next(alike, None) or Timeline(lengths)

    def noise(self, stream: int, shape: tuple[int, ...], dtype: Any, time: Timeline | None = None) -> Array:
        ids = self.data.ids(np.arange(self.size) if self.order is None else self.order)
        keys = noise_key(np.array([self.seed % 2**32], np.uint32), ids if time is None else time.ids(ids))
        elements = np.arange(math.prod(shape), dtype=np.uint32)
        noise: Array = uniform_noise(keys[:, None], stream, elements, dtype)
        return noise.reshape(len(keys), *shape)
