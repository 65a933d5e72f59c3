"""The NumPy target's arithmetic: loops around the functions that are generated for one network."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import ClassVar

import numpy as np

from netc.embedded.columns import Array
from netc.embedded.network.base import NetworkBase
from netc.embedded.network.examples import EncodedExamples
from netc.embedded.network.learning import NetworkLearning
from netc.embedded.network.minibatch import Minibatch
from netc.embedded.network.state import NamedArrays

NumpyProgram = Callable[[NamedArrays, Minibatch], NamedArrays]


def minibatches(data: EncodedExamples, order: Array, size: int) -> Iterator[Minibatch]:
    return (Minibatch(data, order[at : at + size]) for at in range(0, len(order), size))


class NumpyInference(NetworkBase):
    _programs: ClassVar[dict[str, NumpyProgram]]
    _chunk: ClassVar[int]  # How many examples to run at once, so that memory stays bounded.

    @np.errstate(all="ignore")
    def _forward(self, data: EncodedExamples, decide: bool) -> tuple[Array, ...]:
        program = self._programs["decide" if decide and "decide" in self._programs else "forward"]
        if data.count <= self._chunk:
            return tuple([each.copy() for each in program(self._views, Minibatch(data, None)).values()])
        batches = minibatches(data, np.arange(data.count), self._chunk)
        parts = [program(self._views, batch).values() for batch in batches]
        return tuple(np.concatenate(each) for each in zip(*parts, strict=True))


class NumpyLearning(NumpyInference, NetworkLearning):
    @np.errstate(all="ignore")
    def _losses(self, data: EncodedExamples, order: Array) -> Array:
        parts = (
            self._programs["losses"](self._views, batch) for batch in minibatches(data, order, self._chunk)
        )
        return np.concatenate([losses.reshape(-1) for part in parts for losses in part.values()])

    @np.errstate(all="ignore")
    def _gradient(self, data: EncodedExamples, order: Array, shares: Array) -> tuple[float, Array]:
        batch = Minibatch(data, order, {"weight": shares}, self._noise_seed + self._updates)
        (_, loss), *gradients = self._programs["gradient"](self._views, batch).items()
        flat = np.zeros(self._trainable_size, self._dtype)
        for name, gradient in gradients:
            offset = self._param_slots[name][0]
            flat[offset : offset + gradient.size] = gradient.ravel()
        return float(loss), flat
