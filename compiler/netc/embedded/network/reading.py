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


def one_value_of(column: DataColumn) -> str:
    return "a symbol" if column.is_category else f"shape {column.shape}" if column.shape else "a number"


class GivenExamples:
    """Values of checked shape, with one row per example or step, that are not yet encoded."""

    def __init__(self, columns: Sequence[DataColumn], given: list[Any]) -> None:
        given = [v if c.is_sequence else as_given_array(c, v) for c, v in zip(columns, given, strict=True)]
        self.spread: tuple[str, ...] | None = None  # The table columns that a lone tensor was made of.
        for loosely, single in itertools.product((False, True), (True, False)):
            found = []
            for column, values in zip(columns, given, strict=True):
                if (read := self._read(column, values, single, loosely)) is None:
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

    def _read(self, column: DataColumn, values: Any, single: bool, loosely: bool) -> tuple[Any, Any] | None:
        """The rows, and the lengths of any sequences, if `values` can be read in this way."""
        shape = values.shape if single else values.shape[1:]
        fits = shape_fits(shape, column.shape, loosely) or values.shape == (0,) != shape
        if fits and (single or values.ndim):
            return values.reshape(1 if single else len(values), *column.shape), None
        return None

    def _shape_error(self, column: DataColumn, values: Any) -> ValueError:
        wanted = f"{column.name!r} takes {one_value_of(column)} for each example"
        one_hot = column.is_category and values.shape[-1:] == (column.categories,)
        hint = "; give the symbols themselves, not one-hot vectors" * one_hot
        return ValueError(f"{wanted}, but got shape {values.shape}{hint}")

    def _mismatch(self, columns: Sequence[DataColumn], given: list[Any]) -> ValueError:
        forms: dict[str, str] = {}
        for column, values in zip(columns, given, strict=True):
            if not any(fits := [self._read(column, values, single, True) for single in (True, False)]):
                return self._shape_error(column, values)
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
