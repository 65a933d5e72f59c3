"""What every network can do: check its inputs, run forward, and name the results."""

from __future__ import annotations

from functools import reduce
from typing import Any, ClassVar

import numpy as np

from netc.embedded.columns import Array, DataColumn, DataError
from netc.embedded.network.examples import EncodedExamples
from netc.embedded.network.fields import field_names, find_values
from netc.embedded.network.reading import GivenExamples
from netc.embedded.network.state import NetworkState
from netc.embedded.network.timeline import TimeWindow, slid_lengths


class NetworkBase(NetworkState):
    kind = "network"
    edges: ClassVar[tuple[tuple[str, str], ...]] = ()
    targets: ClassVar[tuple[str, ...]] = ()  # The outputs whose wanted values `y` must hold.

    # Each time axis: the input that sets its lengths, and the windows that change them.
    _times: ClassVar[dict[str, tuple[int, tuple[TimeWindow, ...]]]] = {}
    # The time axes that are reduced to one value, in the outputs and in the loss. They need a step.
    _reduced: ClassVar[tuple[tuple[str, ...], tuple[str, ...]]] = ((), ())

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
        if time is None:
            return (rows.item() if rows.dtype.kind != "f" else rows[0]) if single else rows
        if single:
            return rows
        return np.split(rows, self._lengths(time, data.lengths).cumsum())[:-1]

    def _lengths(self, time: str, lengths: Any) -> Array:
        root, windows = self._times[time]
        slid: Array = reduce(slid_lengths, windows, lengths[root])
        return slid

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
        given = GivenExamples(columns, values)
        given.spread = spread if self.inputs[0].shape else None
        if self._times:
            self._check_lengths(columns, given, self._reduced[with_targets])
        return given

    def _check_lengths(self, columns: Any, given: GivenExamples, reduced: tuple[str, ...]) -> None:
        for column, lengths in zip(columns, given.lengths, strict=True):
            if (
                column.time
                and (wrong := lengths != (wanted := self._lengths(column.time, given.lengths))).any()
            ):
                row = int(wrong.argmax())
                reason = f"steps were given, but {wanted[row]} are needed to match the other sequences"
                raise DataError(column.name, row, None, int(lengths[row]), reason)
        for time in reduced:
            if not (lengths := self._lengths(time, given.lengths)).all():
                root, row = self._times[time][0], int(lengths.argmin())
                reason = "steps are too few: the network would have no step to sum up"
                raise DataError(columns[root].name, row, None, int(given.lengths[root][row]), reason)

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
