"""The NumPy target's arithmetic: loops around the functions that are generated for one network."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import Any, ClassVar

import numpy as np

from netc.embedded.columns import Array
from netc.embedded.network.base import NetworkBase
from netc.embedded.network.examples import EncodedExamples
from netc.embedded.network.flat_descent import FlatDescent, Gradients
from netc.embedded.network.learning import NetworkLearning
from netc.embedded.network.minibatch import Minibatch
from netc.embedded.network.state import NamedArrays

NumpyProgram = Callable[[NamedArrays, Minibatch], NamedArrays]


def minibatches(data: EncodedExamples, order: Array, size: int) -> Iterator[Minibatch]:
    return (Minibatch(data, order[at : at + size]) for at in range(0, len(order), size))


class NumpyInference(NetworkBase):
    _programs: ClassVar[dict[str, NumpyProgram]]
    _chunk: ClassVar[int]  # How many examples to run at once, so that memory stays bounded.

    def __init__(self, seed: int = 0) -> None:
        # glibc hands memory back to the system, to fault it in again for the next batch, beyond twice the
        # largest block that has been freed. This block is never touched, and raises that limit.
        np.empty(30 << 20, np.uint8)
        super().__init__(seed)

    @np.errstate(all="ignore")
    def _forward(self, data: EncodedExamples, decide: bool) -> tuple[Array, ...]:
        program = self._programs["decide" if decide and "decide" in self._programs else "forward"]
        if data.count <= self._chunk:
            return tuple(program(self._views, Minibatch(data, None)).values())
        chunks = (slice(at, min(at + self._chunk, data.count)) for at in range(0, data.count, self._chunk))
        parts = [program(self._views, Minibatch(data, chunk)).values() for chunk in chunks]
        return tuple(np.concatenate(each) for each in zip(*parts, strict=True))


class NumpyLearning(NumpyInference, NetworkLearning):
    _descent: ClassVar[type[FlatDescent]] = FlatDescent
    _row_tables: ClassVar[tuple[str, ...]] = ()  # Parameters whose gradient comes as the rows in use.

    @staticmethod
    def _backward(params: NamedArrays, batch: Minibatch, grads: Gradients) -> Any:
        """Fills `grads` and gives the loss. `batch.given` is each example's share of both."""
        raise NotImplementedError

    @np.errstate(all="ignore")
    def _losses(self, data: EncodedExamples, order: Array) -> Array:
        parts = (
            self._programs["losses"](self._views, batch) for batch in minibatches(data, order, self._chunk)
        )
        return np.concatenate([losses.reshape(-1) for part in parts for losses in part.values()])

    def _new_descent(self, settings: Any) -> FlatDescent:
        state = self._weights[: self._trainable_size], self._moments, self._free
        return self._descent(self._optimizer, settings, *state, self._param_slots, self._row_tables)

    @np.errstate(all="ignore")
    def _gradient(self, data: EncodedExamples, order: Array, shares: Array) -> tuple[float, Array]:
        descent = self._new_descent(self.settings)
        batch = Minibatch(data, order, shares, self._noise_seed + self._updates)
        return float(self._backward(self._views, batch, descent.grads)), descent.whole_gradient()

    @np.errstate(all="ignore")
    def _descend(
        self, data: EncodedExamples, order: Array, weights: Array | None, rates: Array, settings: Any
    ) -> Array:
        descent, seed, tolerance = self._new_descent(settings), self._noise_seed, settings["tolerance"]

        def differentiate(batch: Array, shares: Array) -> Any:
            return self._backward(
                self._views, Minibatch(data, batch, shares, seed + self._updates), descent.grads
            )

        def update(batch: Array, rate: float) -> bool:
            if tolerance and descent.norm() < tolerance:
                return False
            descent.update(self._updates + 1, rate)
            return True

        return self._batch_by_batch(order, weights, rates, settings, differentiate, update)
