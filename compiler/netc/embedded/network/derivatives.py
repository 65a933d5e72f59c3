"""Every named value of a network, and its derivatives in both directions."""

from __future__ import annotations

import math
from collections.abc import Mapping
from typing import Any, ClassVar

import numpy as np

from netc.embedded.columns import Array
from netc.embedded.network.base import NetworkBase
from netc.embedded.network.examples import EncodedExamples
from netc.embedded.network.fields import field_names, fields_called
from netc.embedded.network.in_numpy import NumpyProgram
from netc.embedded.network.minibatch import Minibatch
from netc.embedded.network.state import NamedArrays, checked_like, named_items, unknown_name

# A value's shape; whether it has a row per example (True) or per step (its time axis); and the arrays that
# it is made of, each with the elements to take from it (None for all).
ValueParts = tuple[tuple[int, ...], bool | str, tuple[tuple[str, Any], ...]]


class NetworkDerivatives(NetworkBase):
    _derivative_programs: ClassVar[dict[str, NumpyProgram]]
    _values: ClassVar[dict[str, ValueParts]]

    def trace(self, x: Any, y: Any = None) -> tuple[dict[str, Any], dict[str, Any]]:
        """Every named value, and the mean loss's gradient for each. Without targets, just the values."""
        has_loss = "trace" in self._derivative_programs
        with_loss = has_loss and (y is not None or self._holds_targets(x))
        if y is not None and not has_loss:
            raise ValueError("this network has no loss, so it takes no targets")
        data, single = self._encode(x, y, with_loss)
        shares = {"weight": np.full(data.count, 1 / max(data.count, 1), self._dtype)}
        arrays = self._run("trace" if with_loss else "values", data, shares)
        gradients = {key[2:]: array for key, array in arrays.items() if key.startswith("d ")}
        return self._named(arrays, data, single), self._named(gradients, data, single)

    def _holds_targets(self, x: Any) -> bool:
        names = field_names(x, self.inputs) or []
        targets = self._columns(True)[len(self.inputs) :]
        return None not in fields_called(names, [(each.column, each.name) for each in targets])

    def jvp(self, x: Any, direction: Mapping[str, Any]) -> dict[str, Any]:
        """How every named value changes along `direction`, a mapping from parameter or input names."""
        data, single = self._encode(x)
        changes = {name: np.zeros_like(self._views[name]) for name in self._param_slots}
        times = {}
        for column, array in zip(self.inputs, data.arrays, strict=True):
            if not column.is_category:
                changes[column.name], times[column.name] = np.zeros_like(array), column.time or True
        for name, change in named_items(direction):
            if name not in changes:
                raise unknown_name(name, changes)
            change = self._as_rows(name, change, changes[name], times.get(name, False), data, single)
            changes[name] = np.where(self._fixed.get(name, False), 0, change)
        return self._named(self._run("jvp", data, changes), data, single)

    def vjp(self, x: Any, gradient: Any) -> dict[str, Any]:
        """The gradient by parameter and input name, given that for the output, or for named values."""
        data, single = self._encode(x)
        if not isinstance(gradient, Mapping):
            if len(self.outputs) > 1:
                raise ValueError(f"expected a gradient by name, for any of {[c.name for c in self.outputs]}")
            gradient = {self.outputs[0].name: gradient}
        arrays = self._run("values", data, {})
        rows = {}
        for name, given in gradient.items():
            like = self._assembled(name, arrays)
            rows[name] = self._as_rows(name, given, like, self._values[name][1], data, single)
        return self._pulled_back(rows, arrays, data, single)

    def jacobian(self, x: Any, of: str) -> dict[str, Any]:
        """For one example, the derivative of the value `of` by each parameter and input: its axes first."""
        data, single = self._encode(x)
        if not single:
            raise ValueError("a Jacobian is for one example, but got a batch")
        arrays = self._run("values", data, {})
        value = self._assembled(of, arrays)
        shape = value.shape[self._values[of][1] is True :]
        unit = np.zeros_like(value, order="C")
        zero = self._pulled_back({}, arrays, data, single)
        result = {name: np.empty((value.size, *np.shape(each)), self._dtype) for name, each in zero.items()}
        for at in range(value.size):
            unit.flat[at] = 1
            for name, row in self._pulled_back({of: unit}, arrays, data, single).items():
                result[name][at] = row
            unit.flat[at] = 0
        return {name: rows.reshape(shape + rows.shape[1:]) for name, rows in result.items()}

    @np.errstate(all="ignore")
    def _run(self, program: str, data: EncodedExamples, given: NamedArrays) -> NamedArrays:
        return self._derivative_programs[program](self._views, Minibatch(data, None, given))

    def _pulled_back(
        self, gradients: NamedArrays, arrays: NamedArrays, data: EncodedExamples, single: bool
    ) -> dict[str, Any]:
        seeds = {key: np.zeros(np.shape(array), self._dtype) for key, array in arrays.items()}
        for name, gradient in gradients.items():
            _, rows, parts = self._values[name]
            remaining = self._flattened(gradient, rows)
            for key, elements in parts:
                seed = self._flattened(seeds[key], rows)
                taken = np.arange(seed.shape[1]) if elements is None else np.asarray(elements)
                np.add.at(seed.T, taken, remaining[:, : len(taken)].T)
                remaining = remaining[:, len(taken) :]
        found = self._run("vjp", data, seeds)
        result = {name: np.where(self._fixed.get(name, False), 0, found[name]) for name in self._param_slots}
        inputs = (each for each in self.inputs if not each.is_category)
        return result | {c.name: self._by_example(found[c.name].copy(), c.time, data, single) for c in inputs}

    @staticmethod
    def _flattened(array: Array, rows: bool | str) -> Array:
        return array.reshape(len(array), math.prod(array.shape[1:])) if rows else np.reshape(array, (1, -1))

    def _assembled(self, name: str, arrays: NamedArrays) -> Array:
        if not isinstance(name, str) or name not in self._values:
            raise unknown_name(name, self._values)
        shape, rows, parts = self._values[name]
        if any(key not in arrays for key, _ in parts):
            raise ValueError(f"{name!r} depends on a target, so only trace has it")
        flat = [self._flattened(arrays[key], rows)[:, slice(None) if at is None else at] for key, at in parts]
        joined = np.concatenate(flat, axis=1, dtype=self._dtype)
        return joined.reshape((len(joined), *shape) if rows else shape)

    def _named(self, arrays: NamedArrays, data: EncodedExamples, single: bool) -> dict[str, Any]:
        named = {}
        for name, (_, rows, parts) in self._values.items():
            if all(key in arrays for key, _ in parts):
                value = self._assembled(name, arrays)
                time = rows if isinstance(rows, str) else None
                named[name] = self._by_example(value, time, data, single) if rows else value
        return named

    def _as_rows(
        self, name: str, given: Any, like: Array, rows: bool | str, data: Any, single: bool
    ) -> Array:
        """The reverse of `_by_example`, checked."""
        if not rows or single == isinstance(rows, str):
            return checked_like(name, given, like)
        if single:
            return checked_like(name, given, like[0, ...])[None]
        sequences = self._by_example(like, str(rows), data, single)
        if not hasattr(given, "__len__") or len(given) != len(sequences):
            raise ValueError(f"{name!r} takes a list of {len(sequences)} sequences")
        return np.concatenate([like[:0], *map(checked_like, [name] * len(given), given, sequences)])
