"""Decides whether values are one example or a batch, checks their shapes, and encodes them."""

from __future__ import annotations

import copy
import itertools
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from netc.embedded.columns import Array, DataColumn, as_cells
from netc.embedded.network.examples import EncodedExamples, take_examples


def shape_fits(shape: tuple[int, ...], wanted: tuple[int, ...], loosely: bool) -> bool:
    """Loosely, a trailing axis of 1 may be added or left out."""
    return shape == wanted or (loosely and (shape == (*wanted, 1) or (*shape, 1) == wanted))


def as_given_array(column: DataColumn, values: Any) -> Any:
    """Values with a shape. Memory-mapped and Dask arrays stay where they are."""
    if hasattr(values, "to_numpy"):
        values = values.to_numpy()
    if isinstance(values, np.ndarray) and not isinstance(values, np.memmap):
        cells: Any = np.asarray(values)
        values = np.where(values.mask, np.array(None), cells) if hasattr(values, "mask") else cells
    if isinstance(values, np.ndarray) and values.dtype == object and values.size and np.ndim(values.flat[0]):
        values = values.tolist()
    if isinstance(values, np.ndarray) or hasattr(values, "chunks"):
        return values
    try:
        array = as_cells(values) if column.is_category else np.asarray(values)
    except ValueError:
        raise ValueError(f"the examples of {column.name!r} do not all have the same shape") from None
    except (TypeError, RuntimeError) as error:
        raise ValueError(f"{column.name!r} cannot be read as an array: {error}") from None
    if array.dtype == object and not array.ndim and isinstance(values, Iterable):
        raise ValueError(f"{column.name!r} takes an array or a list, but got a {type(values).__name__}")
    return array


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


def read_values(column: DataColumn, values: Any, single: bool, loosely: bool) -> tuple[Any, Any] | None:
    if column.is_sequence:
        return read_sequences(column, values, single, loosely)
    shape = values.shape if single else values.shape[1:]
    if (single or values.ndim) and (
        shape_fits(shape, column.shape, loosely) or values.shape == (0,) != shape
    ):
        return values.reshape(1 if single else len(values), *column.shape), None
    return None


def shape_error(column: DataColumn, values: Any) -> ValueError:
    each = "a symbol" if column.is_category else f"shape {column.shape}" if column.shape else "a number"
    if not column.is_sequence:
        one_hot = column.is_category and values.shape[-1:] == (column.categories,)
        hint = "; give the symbols themselves, not one-hot vectors" * one_hot
        return ValueError(
            f"{column.name!r} takes {each} for each example, but got shape {values.shape}{hint}"
        )
    where = ""
    if isinstance(values, list | tuple) and len(values) > 1:
        bad = [at for at, one in enumerate(values) if read_sequences(column, one, True, True) is None]
        where = f"; sequence {bad[0]} is not one" if 0 < len(bad) < len(values) else ""
    return ValueError(f"{column.name!r} takes a sequence with {each} at each step, or a list of them{where}")


class GivenExamples:
    """Values of checked shape, with one row per example or step, that are not yet encoded."""

    def __init__(self, columns: Sequence[DataColumn], given: list[Any]) -> None:
        given = [v if c.is_sequence else as_given_array(c, v) for c, v in zip(columns, given, strict=True)]
        self.spread: tuple[str, ...] | None = None  # The table columns that a lone tensor was made of.
        for loosely, single in itertools.product((False, True), (True, False)):
            found = []
            for column, values in zip(columns, given, strict=True):
                if (read := read_values(column, values, single, loosely)) is None:
                    break
                found.append(read)
            else:
                counts = [len(rows if lengths is None else lengths) for rows, lengths in found]
                if len(set(counts)) > 1:
                    sizes = ", ".join(f"{c.name!r} has {n}" for c, n in zip(columns, counts, strict=True))
                    raise ValueError(f"the numbers of examples differ: {sizes}")
                self.values, self.lengths = zip(*found, strict=True)
                self.single, self.count = single, counts[0]
                return
        raise self._mismatch(columns, given)

    @staticmethod
    def _mismatch(columns: Sequence[DataColumn], given: list[Any]) -> ValueError:
        forms: dict[str, str] = {}
        for column, values in zip(columns, given, strict=True):
            if not any(fits := [read_values(column, values, single, True) for single in (True, False)]):
                return shape_error(column, values)
            if not all(fits):
                forms.setdefault("one example" if fits[0] else "a batch", column.name)
        return ValueError(" but ".join(f"{name!r} is {form}" for form, name in forms.items()))

    def taken(self, order: Array) -> GivenExamples:
        part = copy.copy(self)
        parts = [take_examples(*pair, order) for pair in zip(self.values, self.lengths, strict=True)]
        part.values, part.lengths = zip(*parts, strict=True)
        part.count = len(order)
        return part

    def values_of(self, at: int, order: Array) -> Array:
        return take_examples(self.values[at], self.lengths[at], order)[0]

    def encoded(self, columns: Sequence[DataColumn], dtype: Any) -> EncodedExamples:
        arrays = [
            column.indices(np.asarray(values), lengths)
            if column.is_category
            else column.numbers(values, dtype, lengths)
            for column, values, lengths in zip(columns, self.values, self.lengths, strict=True)
        ]
        return EncodedExamples(tuple(arrays), self.lengths, self.count)
