"""Turns whatever the caller passed as sequences into checked arrays that lie end to end."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from contextlib import suppress
from itertools import chain, pairwise
from typing import Any

import numpy as np

from netc.embedded.columns import (
    UNKNOWN_INDEX,
    Array,
    DataColumn,
    DataError,
    SymbolIndex,
    as_cells,
    is_missing,
)
from netc.embedded.network.fields import field_names, find_values
from netc.embedded.records import record


@record()
class HmmSequences:
    lengths: Array
    inputs: tuple[Array, ...] = ()
    """Positions of symbols with -1 for missing, or `[step, component]` numbers with NaN."""
    scores: Array | None = None
    labels: Array | None = None
    """Each step's state, or -1."""

    def one(self, row: int) -> HmmSequences:
        start = int(self.lengths[:row].sum())
        steps = slice(start, start + self.lengths[row])
        scores, labels = (None if each is None else each[steps] for each in (self.scores, self.labels))
        return HmmSequences(self.lengths[row : row + 1], tuple(x[steps] for x in self.inputs), scores, labels)

    def split(self, rows: Array) -> list[Array]:
        ends = self.lengths.cumsum().tolist()
        return [rows[start:stop] for start, stop in pairwise([0, *ends])]

    def rule_out(self, scores: Array, steps: slice) -> None:
        """Leaves a labelled step only its own state."""
        if self.labels is not None:
            labels = self.labels[steps, None]
            scores[(labels != np.arange(scores.shape[1])) & (labels >= 0)] = -np.inf


def steps_by_input(sequence: Any, columns: Sequence[DataColumn]) -> list[Any]:
    """One sequence's values for each input."""
    if len(columns) == 1 and type(sequence) is str:
        return [sequence]
    if len(columns) > 1 and field_names(sequence, columns) is None:
        matrix = sequence if isinstance(sequence, np.ndarray) else as_cells(sequence)
        if matrix.shape != (0,) and matrix.shape[1:] != (len(columns),):
            names = [column.name for column in columns]
            raise ValueError(
                f"expected a mapping or a matrix with the columns {names}, not shape {matrix.shape}"
            )
        return list(matrix.reshape(-1, len(columns)).T)
    return find_values(sequence, columns, ())[0]


def as_steps(values: Any, column: DataColumn, row: int) -> Any:
    """A `str`, `bytes` or flat list of symbols, or an array with the input's shape after the steps."""
    if column.vocabulary and isinstance(values, bytes | bytearray):
        return values.decode("latin-1")
    if column.is_category and isinstance(values, str | bytes | bytearray):
        return values
    if isinstance(values, list | tuple):
        if column.is_category and not (values and isinstance(values[0], list | tuple | np.ndarray)):
            return values
        try:
            numbers = np.array(values)
        except ValueError:  # A missing vector may be one None.
            gap = np.full(column.shape, np.nan)
            numbers = as_cells([gap if is_missing(each) else each for each in values])
        values = (
            numbers
            if numbers.dtype.kind in "fiub"
            else as_cells(values if numbers.dtype.kind in "US" else numbers)
        )
    if isinstance(values, np.ma.MaskedArray):
        values = np.where(np.ma.getmaskarray(values), np.array(None), values.data)
    array = np.asarray(values)
    size = math.prod(column.shape)
    if array.ndim == 1 and size > 1 and all(map(is_missing, array.tolist())):
        return np.full((len(array), *column.shape), np.nan)
    if not array.ndim:
        kind = type(values).__name__
        raise ValueError(f"{column.name!r} in sequence {row} must be an array or a list of steps, not {kind}")
    if not (array.shape[1:] in (column.shape, (*column.shape, 1)) or array.ndim == size == 1):
        wanted = ", ".join(map(str, ("steps", *column.shape)))
        raise ValueError(
            f"{column.name!r} in sequence {row} must have the shape ({wanted}), not {array.shape}"
        )
    return array.reshape(len(array), *column.shape)


def plainly_joined(parts: Sequence[Any], column: DataColumn) -> Array | None:
    """Many arrays that already have the right shape need no look at each."""
    if len(parts) > 1 and set(map(type, parts)) == {np.ndarray}:
        with suppress(ValueError, TypeError):
            joined: Array = np.concatenate(parts)
            if joined.shape[1:] == column.shape and joined.dtype.names is None:
                return joined
    return None


def lengths_of(parts: Sequence[Any]) -> Array:
    return np.fromiter(map(len, parts), np.int64, len(parts))


def end_to_end(parts: Sequence[Any], column: DataColumn) -> tuple[Any, Array]:
    """One input's values in all sequences, and the lengths of those."""
    parts = [as_steps(each, column, row) for row, each in enumerate(parts)]
    lengths, kinds = lengths_of(parts), set(map(type, parts))
    if len(parts) == 1:
        return parts[0], lengths
    if kinds == {np.ndarray}:
        return np.concatenate(parts), lengths
    if kinds in ({str}, {bytes}):
        return parts[0][:0].join(parts), lengths
    texts = (each.decode("latin-1") if isinstance(each, bytes | bytearray) else each for each in parts)
    return list(chain.from_iterable(texts)), lengths


def read_observations(sequences: Sequence[Any], columns: Sequence[DataColumn]) -> tuple[list[Any], Array]:
    """Each input's values as they were given, end to end, and each sequence's length."""
    if not columns:
        raise ValueError("this model has no inputs: give it scores=")
    if len(columns) == 1 and (values := plainly_joined(sequences, columns[0])) is not None:
        return [values], lengths_of(sequences)
    by_sequence = [steps_by_input(each, columns) for each in sequences]
    by_input = [[each[at] for each in by_sequence] for at in range(len(columns))]
    joined = [end_to_end(parts, column) for parts, column in zip(by_input, columns, strict=True)]
    lengths = joined[0][1]
    for column, (_, own) in zip(columns[1:], joined[1:], strict=True):
        if (own != lengths).any():
            row = int((own != lengths).argmax())
            reason = f"steps were given, but {columns[0].name!r} has {lengths[row]}"
            raise DataError(column.name, row, None, int(own[row]), reason)
    return [values for values, _ in joined], lengths


def read_scores(scores: Sequence[Any], states: int) -> HmmSequences:
    column = DataColumn("scores", (states,))
    values, lengths = end_to_end(scores, column)
    joined = np.asarray(values).reshape(-1, states)
    if joined.dtype.kind not in "fiub":
        raise ValueError("scores must be numbers")
    if not joined.max(initial=0) < np.inf:
        at = int(np.argmin(joined < np.inf))
        raise column.error(at, joined.flat[at], "is not a log-score", lengths)
    return HmmSequences(lengths, scores=joined)


def is_one_sequence(given: Any, columns: Sequence[DataColumn]) -> bool:
    """An array, a string, a mapping and a list of single observations are; a list of those is not."""
    if not isinstance(given, list | tuple):
        return True
    first = next((each for each in given if not is_missing(each)), None)
    if first is None:
        return len(given) > 0
    column = columns[0]
    if isinstance(first, str | bytes):
        symbols = [str(each) for each in column.symbols or ()]
        if column.vocabulary or not symbols or any(len(each) != 1 for each in symbols):
            return True
        index = SymbolIndex(column.symbols or (), column.missing, None)
        return all(is_missing(each) or len(each) == 1 or index[each] != UNKNOWN_INDEX for each in given)
    if isinstance(first, Mapping):
        value = find_values(first, columns, ())[0][0]
        return is_one_sequence([value], columns[:1])
    if not hasattr(first, "__len__"):
        return True
    if hasattr(first, "columns") or not len(first) or isinstance(next(iter(first)), Mapping):
        return False
    shape = (len(columns),) if len(columns) > 1 else column.shape
    return as_cells(first).shape == shape and (shape != (1,) or all(np.size(each) == 1 for each in given))
