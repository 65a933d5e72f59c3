"""What a network with sequence inputs adds: reading lists of sequences, and matching their lengths."""

from __future__ import annotations

import itertools
from functools import reduce
from typing import Any, ClassVar

import numpy as np

from netc.embedded.columns import Array, DataColumn, DataError
from netc.embedded.network.base import NetworkBase
from netc.embedded.network.examples import EncodedExamples
from netc.embedded.network.reading import GivenExamples, as_given_array, one_value_of, shape_fits
from netc.embedded.network.timeline import TimeWindow, slid_lengths


def as_given_steps(column: DataColumn, values: Any) -> Any:
    """The steps of one sequence as an array, or None if `values` cannot be that."""
    if isinstance(values, str | bytes):
        text = values.decode(errors="replace") if isinstance(values, bytes) else values
        return np.array(list(text), object) if spells_symbols(column) else None
    try:
        steps = as_given_array(column, values)
    except ValueError:
        return None
    if steps.ndim and not len(steps):
        return steps.reshape(0, *column.shape)
    if column.is_category and steps.ndim == 1 and steps.dtype.kind in "OU":
        first = steps[0]
        if np.ndim(first) or (isinstance(first, str) and len(first.strip()) > 1 and spells_symbols(column)):
            return None
    return steps if steps.ndim else None


def spells_symbols(column: DataColumn) -> bool:
    symbols = () if column.vocabulary else column.symbols
    return bool(symbols) and all(len(str(symbol)) == 1 for symbol in symbols or ())


def read_sequences(column: DataColumn, values: Any, single: bool, loosely: bool) -> tuple[Any, Array] | None:
    """All steps end to end and each sequence's length, if `values` can be read in this way."""
    if hasattr(values, "to_numpy"):
        values = values.to_numpy()
    is_list = isinstance(values, list | tuple)
    if single and is_list and not values and not loosely:  # `[]` is a batch of none, where it can be.
        return None
    if is_list and column.is_category and not loosely and set(map(type, values)) == {list}:
        # Lists of words, the usual form, are worth reading without an array for each.
        words = np.fromiter(itertools.chain.from_iterable(values), object) if not single else None
        if words is None or (len(words) and np.ndim(words[0])):
            return None
        return words, np.fromiter(map(len, values), np.int64)
    if not single and not is_list:
        if not getattr(values, "ndim", 0):
            return None
        if values.ndim > 1 and values.dtype != object:
            if not shape_fits(values.shape[2:], column.shape, loosely) or (values.shape[-1] == 1) > loosely:
                return None
            return values.reshape(-1, *column.shape), np.full(len(values), values.shape[1])
    parts = []
    for each in [values] if single else values:
        steps = as_given_steps(column, each)
        if steps is None or not shape_fits(steps.shape[1:], column.shape, loosely):
            return None
        parts.append(steps.reshape(len(steps), *column.shape))
    lengths = np.array([len(part) for part in parts], np.int64)
    parts = [part for part in parts if len(part)] or [np.zeros((0, *column.shape))]
    mixed = len({part.dtype.kind in "fiub" for part in parts}) > 1
    return parts[0] if len(parts) == 1 else np.concatenate(parts, dtype=object if mixed else None), lengths


class GivenSequences(GivenExamples):
    def _read(self, column: DataColumn, values: Any, single: bool, loosely: bool) -> tuple[Any, Any] | None:
        read = read_sequences if column.is_sequence else super()._read
        return read(column, values, single, loosely)

    def _shape_error(self, column: DataColumn, values: Any) -> ValueError:
        if not column.is_sequence:
            return super()._shape_error(column, values)
        each, where = one_value_of(column), ""
        if isinstance(values, list | tuple) and len(values) > 1:
            bad = [at for at, one in enumerate(values) if read_sequences(column, one, True, True) is None]
            where = f"; sequence {bad[0]} is not one" if 0 < len(bad) < len(values) else ""
        return ValueError(
            f"{column.name!r} takes a sequence with {each} at each step, or a list of them{where}"
        )


class NetworkSequences(NetworkBase):
    _has_sequences = True
    _reader = GivenSequences
    # Each time axis: the input that sets its lengths, and the windows that change them.
    _times: ClassVar[dict[str, tuple[int, tuple[TimeWindow, ...]]]]
    # The time axes that are reduced to one value, in the outputs and in the loss. They need a step.
    _reduced: ClassVar[tuple[tuple[str, ...], tuple[str, ...]]] = ((), ())

    def _by_example(self, rows: Array, time: str | None, data: EncodedExamples, single: bool) -> Any:
        if time is None:
            return super()._by_example(rows, time, data, single)
        return rows if single else np.split(rows, self._lengths(time, data.lengths).cumsum())[:-1]

    def _lengths(self, time: str, lengths: Any) -> Array:
        root, windows = self._times[time]
        slid: Array = reduce(slid_lengths, windows, lengths[root])
        return slid

    def _read(self, x: Any, y: Any = None, with_targets: bool = False) -> GivenExamples:
        given = super()._read(x, y, with_targets)
        self._check_lengths(self._columns(with_targets), given, self._reduced[with_targets])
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
