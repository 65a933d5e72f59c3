"""Gradients and optimiser steps, and the state that training keeps."""

from __future__ import annotations

import copy
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any, ClassVar

import numpy as np

from netc.embedded.aligned import aligned_zeros
from netc.embedded.columns import Array, surely_finite
from netc.embedded.network.base import NetworkBase
from netc.embedded.network.examples import EncodedExamples
from netc.embedded.network.optimizers import UpdateRule
from netc.embedded.network.state import NamedArrays, checked_like, views_of


class DivergenceError(ValueError, ArithmeticError):
    """Training met a number that is not finite."""


class NetworkLearning(NetworkBase):
    _optimizer: ClassVar[UpdateRule]
    _trainable_size: ClassVar[int]

    def _losses(self, data: EncodedExamples, order: Array) -> Array:
        """The loss of each example in `order`, outside training."""
        raise NotImplementedError

    def _gradient(self, data: EncodedExamples, order: Array, shares: Array) -> tuple[float, Array]:
        """The sum of each example's loss times its share, and the flat gradient of that."""
        raise NotImplementedError

    def __init__(self, seed: int = 0) -> None:
        self._moments: tuple[Array, ...] = ()
        self._updates = 0
        self._backup: list[Array] = []
        self._pace: dict[tuple[int, int], int] = {}  # How many batches `fit` can run between looks at Ctrl-C.
        self._fit_state: dict[str, Any] = {}  # Where `fit` stands, so that it can go on exactly.
        super().__init__(seed)
        self._free: Array | None = None
        if any(fixed is not True for fixed in self._fixed.values()):
            self._free = aligned_zeros(self._trainable_size, self._dtype)
            for name, view in views_of(self._free, self._param_slots).items():
                view[...] = np.logical_not(self._fixed.get(name, False))

    @property
    def _noise_seed(self) -> int:
        return self._seed * 0x9E3779B9 % 2**32

    def backward(self, x: Any, y: Any = None) -> tuple[float, NamedArrays]:
        """The mean loss, and its gradient by parameter name."""
        data = self._encode_batch(x, y)
        shares = np.full(data.count, 1 / data.count, self._dtype)
        loss, flat = self._gradient(data, np.arange(data.count), shares)
        whole = np.zeros(self._size, self._dtype)
        whole[: len(flat)] = flat
        return float(loss), views_of(whole, self._param_slots)

    def step(self, x: Any, y: Any = None) -> float:
        """One optimiser step on this batch. Returns the loss before it."""
        data = self._encode_batch(x, y)
        settings = {**self.settings, "batch": data.count, "steps": 1, "tolerance": 0}
        rates = np.array([settings["rate"]], np.float64)
        with self._undone_on_failure():
            return float(self._train(data, np.arange(data.count), None, rates, settings)[0]) / data.count

    def _encode_batch(self, x: Any, y: Any) -> EncodedExamples:
        data = self._plain_batch(x, y) or self._encode(x, y, with_targets=True)[0]
        if not data.count:
            raise ValueError("a loss needs at least one example")
        return data

    def _plain_batch(self, x: Any, y: Any) -> EncodedExamples | None:
        """Two arrays of just the declared shapes, the commonest case, need no search for a reading."""
        if type(x) is not np.ndarray or type(y) is not np.ndarray or self._has_sequences or not self._ready:
            return None
        columns = self._columns(True)
        if len(self.inputs) != 1 or len(columns) != 2 or columns[0].is_category or not x.ndim:
            return None
        if x.shape[1:] != columns[0].shape or y.shape != (len(x), *columns[1].shape):
            return None
        wanted = columns[1].indices(y) if columns[1].is_category else columns[1].numbers(y, self._dtype)
        return EncodedExamples((columns[0].numbers(x, self._dtype), wanted), (None, None), len(x))

    def _train(
        self, data: EncodedExamples, order: Array, weights: Array | None, rates: Array, settings: Any
    ) -> Array:
        """`_descend`, which must leave everything finite."""
        wanted = self._optimizer.moments(settings)
        if len(self._moments) != wanted:
            fresh = (aligned_zeros(self._trainable_size, self._dtype) for _ in range(wanted))
            self._moments = (*self._moments, *fresh)[:wanted]
        losses = self._descend(data, order, weights, rates, settings)
        state = (losses, self._weights, *self._moments)
        if all(surely_finite(each) or np.isfinite(each).all() for each in state):
            return losses
        if self._updates > 1:
            raise DivergenceError(
                f"training diverged: lower the rate, {settings['rate']:g}, or scale the data"
            )
        raise DivergenceError("the first update is not finite: check the loss, the data's scale and the rate")

    def _descend(
        self, data: EncodedExamples, order: Array, weights: Array | None, rates: Array, settings: Any
    ) -> Array:
        """Trains on consecutive batches of `order`, one per rate, and gives each one's summed loss."""
        raise NotImplementedError

    def _batch_by_batch(
        self,
        order: Array,
        weights: Array | None,
        rates: Array,
        settings: Any,
        differentiate: Callable[[Array, Array], Any],
        update: Callable[[Array, float], Any],
    ) -> Array:
        """`_descend` in Python. `differentiate` gives a batch's loss, and `update` says whether it moved."""
        size, steps, totals = settings["batch"], range(settings["steps"]), []
        sizes = np.minimum(len(order) - np.arange(len(order)) // size * size, size).astype(self._dtype)
        shares = (1 if weights is None else weights) / sizes
        for at, rate in zip(range(0, len(order), size), rates.tolist(), strict=True):
            batch = order[at : at + size]
            for step in steps:
                loss = differentiate(batch, shares[at : at + size])
                if not step:
                    totals.append(float(loss) * len(batch))
                if not update(batch, rate):
                    break
                self._updates += 1
        return np.array(totals)

    @contextmanager
    def _undone_on_failure(self) -> Iterator[None]:
        """Divergence and Ctrl-C both leave the model as it was before the block."""
        moments, updates, fit_state = self._moments, self._updates, dict(self._fit_state)
        state = (self._weights, *moments)
        if len(self._backup) != len(state):
            self._backup = [np.empty_like(each) for each in state]  # Kept, as new memory is slow to touch.
        for copy_of, array in zip(self._backup, state, strict=True):
            copy_of[...] = array
        try:
            yield
        except BaseException:
            for array, values in zip(state, self._backup, strict=True):
                array[...] = values
            self._moments, self._updates = moments, updates
            self._fit_state.update(fit_state)
            raise

    def snapshot(self) -> dict[str, Any]:
        state = super().snapshot() | {"updates": self._updates}
        for at, moment in enumerate(self._moments):
            state |= {f"moment{at}/{k}": v for k, v in views_of(moment.copy(), self._param_slots).items()}
        return state | {f"fit/{key}": copy.deepcopy(value) for key, value in self._fit_state.items()}

    def restore(self, snapshot: Mapping[str, Any]) -> None:
        if not isinstance(snapshot, Mapping):
            raise TypeError(f"expected the dict that `snapshot` gives, not {type(snapshot).__name__}")
        updates = snapshot.get("updates", 0)
        if not isinstance(updates, int) or not 0 <= updates < 2**62:
            raise ValueError(f"the saved number of updates, {updates!r}, is not a whole number from 0")
        moments: list[Array] = []
        while any(key.startswith(f"moment{len(moments)}/") for key in snapshot):
            flat = aligned_zeros(self._trainable_size, self._dtype)
            for name, view in views_of(flat, self._param_slots).items():
                if (key := f"moment{len(moments)}/{name}") not in snapshot:
                    raise ValueError(f"the saved state lacks {key!r}")
                view[...] = checked_like(key, snapshot[key], view)
            moments.append(flat)
        super().restore(snapshot)
        self._moments, self._updates = tuple(moments), updates
        self._fit_state = {k[4:]: copy.deepcopy(v) for k, v in snapshot.items() if k.startswith("fit/")}
