"""Inputs and outputs: what each one holds, and how raw values become checked arrays."""

from __future__ import annotations

import copy
import math
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

Array = NDArray[Any]

MISSING_INDEX = -1
UNKNOWN_INDEX = -2
# A longer dot product wakes OpenBLAS's threads, which then spin on the cores that our own threads need.
LONGEST_DOT = 8192


class DataError(ValueError):
    """One value is to blame. `row` counts examples or sequences, `position` steps or elements."""

    def __init__(self, name: str, row: int, position: int | None, value: Any, reason: str) -> None:
        super().__init__(name, row, position, value, reason)
        self.name, self.row, self.position, self.value, self.reason = name, row, position, value, reason

    def __str__(self) -> str:
        place = f"row {self.row}" + ("" if self.position is None else f", position {self.position}")
        return f"{self.name!r}, {place}: {self.value!r} {self.reason}"


def is_missing(value: Any) -> bool:
    """None, NaN and pandas's NA."""
    if isinstance(value, float | np.floating):
        return math.isnan(value)
    return value is None or type(value).__name__ == "NAType"


def surely_finite(numbers: Array) -> bool:
    """One quick pass with no temporary array. Huge finite numbers fail it too."""
    if numbers.size <= LONGEST_DOT:
        return math.isfinite(np.vdot(numbers, numbers))
    flat, rest = numbers.reshape(-1), numbers.size % LONGEST_DOT
    pieces = flat[rest:].reshape(-1, LONGEST_DOT)
    with np.errstate(all="ignore"):
        return surely_finite(flat[:rest]) and math.isfinite(np.vecdot(pieces, pieces).sum())


def plain_value(value: Any) -> Any:
    return value.item() if isinstance(value, np.generic) else value


def as_cells(values: Any) -> Array:
    """An array that keeps each value's type: NumPy alone would turn `[1, "a"]` into two strings."""
    return np.array(values, dtype=object) if isinstance(values, list | tuple) else np.asarray(values)


class SymbolIndex(dict[Any, int]):
    """From a value to its symbol's position. A value with no exact match is looked at more closely."""

    def __init__(self, symbols: Sequence[Any], missing: Sequence[Any], other: int | None) -> None:
        super().__init__({symbol: position for position, symbol in enumerate(symbols)})
        self.update(dict.fromkeys(missing, MISSING_INDEX))
        self.other = other
        self.folded: dict[str, int] = {}
        for symbol, position in self.items() if other is None else ():
            key = str(symbol).strip().casefold()
            self.folded[key] = position if self.folded.get(key, position) == position else UNKNOWN_INDEX

    def __missing__(self, value: Any) -> int:
        if is_missing(value):
            return MISSING_INDEX
        if not isinstance(value, np.generic) and getattr(value, "ndim", None) == 0:
            return self[value.item()]  # A tensor that holds one symbol.
        text = value.decode(errors="replace") if isinstance(value, bytes) else str(value)
        if self.other is not None:
            return self.get(text, self.other) if isinstance(value, bytes) else self.other
        text = text.strip()
        found = self.get(text, self.folded.get(text.casefold()))
        if found is not None:
            return found
        try:
            number = float(text)
        except ValueError:
            return UNKNOWN_INDEX
        return self.get(number, self.folded.get(f"{number:.17g}", UNKNOWN_INDEX))

    def of_each(self, values: Sequence[Any]) -> Array:
        try:
            return np.fromiter(map(self.__getitem__, values), np.int32, len(values))
        except TypeError:  # A list or an array stands where a symbol belongs.
            return np.array([self[v] if v.__hash__ else UNKNOWN_INDEX for v in values], np.int32)

    def of_whole_numbers(self, values: Array, meaning: Any = int) -> Array:
        """Asks once for each number in the range of `values`, where that is less work."""
        low, high = (int(values.min()), int(values.max())) if values.size else (0, 0)
        if high - low >= values.size or high >= 2**63:
            return self.of_each([meaning(each) for each in values.tolist()])
        table = self.of_each([meaning(each) for each in range(low, high + 1)])
        # Many symbols that count up as their positions do need no look-up.
        if abs(low) < 2**30 and values.size > 1000 and (np.diff(table) == 1).all():
            shifted: Array = np.subtract(values, low - int(table[0]), dtype=np.int32, casting="unsafe")
            return shifted
        if 0 < low < 256:
            table, low = np.concatenate([np.empty(low, np.int32), table]), 0
        return table.take(values.astype(np.intp) - low if low else values.astype(np.intp, copy=False))

    def of(self, values: Any) -> Array:
        """The positions of a flat run of values. Each character of a `str` or `bytes` is one value."""
        if isinstance(values, str):
            narrow = values.isascii()
            data = values.encode("ascii" if narrow else "utf-32-le", "surrogatepass")
            return self.of_whole_numbers(np.frombuffer(data, "u1" if narrow else "<u4"), chr)
        if isinstance(values, bytes | bytearray):
            return self.of_whole_numbers(np.frombuffer(values, np.uint8), chr)
        if isinstance(values, list | tuple):
            return self.of_each(values)
        if values.dtype.kind in "iu" and len(values) > 64:  # Fewer are quicker to look up one by one.
            return self.of_whole_numbers(values)
        if values.dtype.kind == "f":
            whole = (np.abs(values) < min(2.0**53, float(np.finfo(values.dtype).max))) & (
                np.floor(values) == values
            )
            indices = np.empty(len(values), np.int32)
            indices[whole] = self.of_whole_numbers(values[whole].astype(np.int64))
            # The shortest text that reads back as a float32 0.1 is "0.1", which is the symbol meant.
            rest, where = np.unique(values[~whole], return_inverse=True)
            indices[~whole] = self.of_each([float(str(each)) for each in rest])[where]
            return indices
        return self.of_each(values.tolist())


class DataColumn:
    """An input or an output. `shape` is that of one example, or of one step of a sequence."""

    def __init__(
        self,
        name: str,
        shape: tuple[int, ...] = (),
        *,
        column: str | None = None,
        symbols: Iterable[Any] | None = None,
        missing: tuple[Any, ...] = (),
        vocabulary: tuple[int, int] | None = None,
        time: str | None = None,
        allows_missing: bool = False,
    ) -> None:
        self.name, self.shape, self.column = name, shape, name if column is None else column
        self.missing, self.allows_missing = missing, allows_missing
        self.vocabulary = vocabulary  # The most symbols to learn, and how often each must occur.
        self.time = time  # Sequences with the same `time` have equal lengths.
        self.columns: tuple[str, ...] | None = None
        self.is_category = symbols is not None or vocabulary is not None
        self.is_sequence = time is not None
        self._set_symbols(symbols)

    def __repr__(self) -> str:
        kind = f"{len(self.symbols or ())} symbols" if self.is_category else list(self.shape)
        return f"<{self.name}: {'sequence ' * self.is_sequence}{kind}>"

    def _set_symbols(self, symbols: Iterable[Any] | None) -> None:
        self.symbols = None if symbols is None else tuple(symbols)
        other = self.vocabulary[0] if self.vocabulary else None
        self._index = SymbolIndex(self.symbols or (), self.missing, other)
        known = [*(self.symbols or ())]
        if other is not None:
            known += [None] * (other + 1 - len(known))
        uniform = len({type(symbol) for symbol in known}) == 1 and None not in known
        self.categories = len(known)
        self._labels = np.array(known, dtype=None if uniform else object)

    def with_symbols(self, symbols: Iterable[Any] | None) -> DataColumn:
        """A copy that knows this vocabulary; None forgets it."""
        known = None if symbols is None else tuple(symbols)
        if known and self.vocabulary:
            if not all(isinstance(symbol, str | int | float) for symbol in known):
                raise ValueError(f"the vocabulary of {self.name!r} may hold only text and numbers")
            if not len(set(known)) == len(known) <= self.vocabulary[0]:
                raise ValueError(f"{self.name!r} takes up to {self.vocabulary[0]} symbols, each once")
        result = copy.copy(self)
        result._set_symbols(known)
        return result

    def with_columns(self, columns: Iterable[str] | None) -> DataColumn:
        """A copy that remembers which columns of a table hold its elements."""
        result = copy.copy(self)
        result.columns = None if columns is None else tuple(columns)
        return result

    def learned(self, values: Iterable[Any]) -> DataColumn:
        """A copy whose vocabulary is the commonest of `values`, or of a `Counter`. Ties go to the first."""
        size, min_count = self.vocabulary or (0, 0)
        values = values.tolist() if isinstance(values, np.ndarray) else values
        # `indices` names any value that cannot be counted.
        counts = values if isinstance(values, Counter) else Counter(each for each in values if each.__hash__)
        common = [plain_value(value) for value, count in counts.most_common() if count >= min_count]
        common = [each.decode(errors="replace") if isinstance(each, bytes) else each for each in common]
        return self.with_symbols([s for s in common if not is_missing(s) and s not in self.missing][:size])

    def error(self, at: int, value: Any, reason: str, lengths: Array | None = None) -> DataError:
        """Blames element `at` of a flattened batch, whose sequences have these `lengths`."""
        row, element = divmod(int(at), math.prod(self.shape))
        position = element if math.prod(self.shape) > 1 else None
        if lengths is not None:
            ends = np.cumsum(lengths)
            sequence = int(np.searchsorted(ends, row, side="right"))
            row, position = sequence, row - int(ends[sequence] - lengths[sequence])
        return DataError(self.name, row, position, plain_value(value), reason)

    def indices(self, values: Any, lengths: Array | None = None) -> Array:
        """The int32 position of each symbol in a flat run, -1 where it is missing."""
        if self.symbols is None:
            raise ValueError(f"the vocabulary of {self.name!r} is not set yet: fit the model first")
        indices = self._index.of(values)
        if indices.size and indices.min() < (MISSING_INDEX if self.allows_missing else 0):
            at = int(np.argmax(indices < (MISSING_INDEX if self.allows_missing else 0)))
            shown = ", ".join(map(repr, self.symbols[:10])) + ", ..." * (len(self.symbols) > 10)
            reason = "is missing" if indices[at] == MISSING_INDEX else f"is not one of {shown}"
            value = values[at : at + 1] if isinstance(values, bytes | bytearray) else values[at]
            raise self.error(at, value, reason, lengths)
        return indices

    def numbers(self, values: Any, dtype: DTypeLike, lengths: Array | None = None) -> Array:
        """Values as a C-ordered array of the same shape. All are finite, or NaN where they may be missing."""
        given = np.asarray(values)
        if given.dtype == dtype and given.flags.c_contiguous and surely_finite(given):
            return given
        if given.dtype.kind not in "fiub":
            given = self._parsed(as_cells(values), lengths)
        if given.dtype.kind == "f" and given.dtype != dtype:
            with np.errstate(over="ignore"):
                numbers = given.astype(dtype, order="C")
        else:
            numbers = np.asarray(given, dtype, order="C")
        if given.dtype.kind == "f" and not surely_finite(numbers):
            bad = np.isinf(numbers) if self.allows_missing else ~np.isfinite(numbers)
            if bad.any():
                at = int(np.argmax(bad))
                value = given.flat[at]
                reason = "is missing" if np.isnan(value) else f"is not a finite {numbers.dtype}"
                raise self.error(at, value, reason, lengths)
        return numbers

    def _parsed(self, cells: Array, lengths: Array | None) -> Array:
        numbers = np.empty(cells.size)
        for at, cell in enumerate(
            cells.ravel().tolist() if cells.dtype.kind in "OUS" else map(str, cells.flat)
        ):
            try:
                numbers[at] = math.nan if is_missing(cell) else float(cell)
            except (TypeError, ValueError, OverflowError):
                raise self.error(at, cell, "is not a real number", lengths) from None
        return numbers.reshape(cells.shape)

    def decode(self, indices: Array) -> Any:
        """The symbols at these positions. A vocabulary's "any other" comes back as None."""
        return self._labels.take(indices)
