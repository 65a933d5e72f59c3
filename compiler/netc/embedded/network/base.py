"""What every network can do: check its inputs, run forward, and name the results."""

from __future__ import annotations

from typing import Any, ClassVar

import numpy as np

from netc.embedded.columns import Array, DataColumn
from netc.embedded.network.examples import EncodedExamples
from netc.embedded.network.fields import field_names, find_values
from netc.embedded.network.reading import GivenExamples
from netc.embedded.network.state import NetworkState


class NetworkBase(NetworkState):
    kind = "network"
    edges: ClassVar[tuple[tuple[str, str], ...]] = ()
    targets: ClassVar[tuple[str, ...]] = ()  # The outputs whose wanted values `y` must hold.

    _has_sequences: ClassVar[bool] = False
    _reader: ClassVar[type[GivenExamples]] = GivenExamples

    def _forward(self, data: EncodedExamples, decide: bool) -> tuple[Array, ...]:
        """Each output's values. With `decide`, an HMM layer gives its best path instead."""
        raise NotImplementedError

    @property
    def classes(self) -> dict[str, tuple[Any, ...]]:
        """The symbols of each category output, in the order of its probabilities."""
        return {each.name: each.symbols or () for each in self.outputs if each.is_category}

    def forward(self, x: Any) -> Any:
        """The output values for one example or a batch; a dict of them if there are several outputs."""
        data, single = self._encode(x)
        return self._by_output(self._forward(data, False), data, single)

    def predict(self, x: Any) -> Any:
        """As `forward`, but with the likeliest symbol for each category output."""
        data, single = self._encode(x)
        results = [
            column.decode(self._choices(values, column.categories)) if column.is_category else values
            for column, values in zip(self.outputs, self._forward(data, True), strict=True)
        ]
        return self._by_output(results, data, single)

    @staticmethod
    def _choices(values: Array, count: int) -> Array:
        """Positions of symbols, from a probability for each, or from one number: a position or a chance."""
        if values.ndim == 2 and values.shape[1] > 1:
            choices: Array = values.argmax(axis=1)
            return choices
        return np.rint(values.reshape(-1)).clip(0, count - 1).astype(np.intp)

    def _by_output(self, results: Any, data: EncodedExamples, single: bool) -> Any:
        if len(self.outputs) == 1:
            return self._by_example(results[0], self.outputs[0].time, data, single)
        pairs = zip(self.outputs, results, strict=True)
        return {column.name: self._by_example(rows, column.time, data, single) for column, rows in pairs}

    def _by_example(self, rows: Array, time: str | None, data: EncodedExamples, single: bool) -> Any:
        return (rows.item() if rows.dtype.kind != "f" else rows[0]) if single else rows

    def _columns(self, with_targets: bool) -> tuple[DataColumn, ...]:
        if not with_targets:
            return self.inputs
        return self.inputs + tuple(each for each in self.outputs if each.name in self.targets)

    def _read(self, x: Any, y: Any = None, with_targets: bool = False) -> GivenExamples:
        """Without `y`, targets are looked for among the fields of `x`."""
        columns = self._columns(with_targets)
        values, spread = find_values(x, self.inputs, self.outputs)
        if targets := columns[len(self.inputs) :]:
            if y is None and field_names(x, self.inputs) is None:
                raise ValueError(f"expected the wanted values of {list(self.targets)} as well")
            values += find_values(x if y is None else y, targets, self.inputs + self.outputs * (y is None))[0]
        elif y is not None:
            raise ValueError("this network's loss takes no targets")
        given = self._reader(columns, values)
        given.spread = spread if self.inputs[0].shape else None
        return given

    def _require_ready(self) -> None:
        if not self._ready:
            raise ValueError(f"{self._unset()} must be learned from data first: call fit, or assign them")

    def _encode(self, x: Any, y: Any = None, with_targets: bool = False) -> tuple[EncodedExamples, bool]:
        """Checked data, and whether it was one example."""
        self._require_ready()
        if type(x) is np.ndarray and x.dtype.kind == "f" and not with_targets and len(self.inputs) == 1:
            column = self.inputs[0]  # The commonest call by far skips the search for a reading.
            single = x.shape == column.shape
            if (single or x.shape[1:] == column.shape) and not (column.is_category or column.is_sequence):
                rows = column.numbers(x[None] if single else x, self._dtype)
                return EncodedExamples((rows,), (None,), len(rows)), single
        given = self._read(x, y, with_targets)
        return given.encoded(self._columns(with_targets), self._dtype), given.single
