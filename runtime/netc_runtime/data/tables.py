"""Examples from the cells of a table."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from netc_runtime.data.cells import BadCell, NumberReader, symbols
from netc_runtime.data.matching import Columns
from netc_runtime.data.request import Array, Examples, Field, Request
from netc_runtime.data.rows import Rows, whole_sequences, with_group_starts


@dataclass(frozen=True)
class Table:
    """Turns blocks of cells, whose columns are named by position, into examples."""

    label: str
    columns: Columns
    request: Request
    numbers: NumberReader

    def place(self, row: int, column: int | None) -> str:
        named = "" if column is None else f", column {self.columns.names[column]!r}"
        return f"{self.label}, row {row}{named}"

    def rows(self, cells: pl.DataFrame, numbers: Array, starts: Array | None = None) -> Rows:
        fields, found = self.request.fields, self.columns.fields
        values = {
            each.name: symbols(cells[str(found[each.name][0])], each) for each in fields if each.is_category
        }
        numeric = [each for each in fields if not each.is_category]
        positions = list(dict.fromkeys(position for each in numeric for position in found[each.name]))
        try:
            matrix = self.numbers.read(cells.select(map(str, positions)))
        except BadCell as bad:
            column = positions[bad.column]
            value = cells[str(column)][bad.row]
            raise ValueError(f"{self.place(numbers[bad.row], column)}: {value!r} {bad.reason}") from None
        index = {position: index for index, position in enumerate(positions)}
        for each in numeric:
            taken = matrix.take([index[position] for position in found[each.name]], axis=1)
            values[each.name] = taken.reshape(-1, *each.shape)
        kept = {
            self.columns.names[each]: cells[str(each)].cast(pl.String).to_numpy()
            for each in self.columns.keep
        }
        starts = np.zeros(len(numbers), bool) if starts is None else starts
        return Rows(values, kept, numbers, starts, self._groups(cells, numbers))

    def _groups(self, cells: pl.DataFrame, numbers: Array) -> Array | None:
        if self.columns.group is None:
            return None
        groups = cells[str(self.columns.group)].cast(pl.String).str.strip_chars().fill_null("")
        for row in (groups == "").arg_true():
            raise ValueError(f"{self.place(numbers[row], self.columns.group)}: the group is missing")
        return groups.to_numpy()

    def examples(self, blocks: Iterable[Rows], whole: bool) -> Iterator[Examples]:
        if self.request.has_sequences:
            blocks = whole_sequences(with_group_starts(blocks, self.label))
        if whole:
            blocks = [Rows.joined(parts)] if (parts := list(blocks)) else []
        count = 0
        for rows in blocks:
            examples = self._examples(rows, count)
            count += examples.count
            yield examples

    def _examples(self, rows: Rows, earlier: int) -> Examples:
        fields = {each.name: each for each in self.request.fields}
        in_sequences = self.request.has_sequences
        firsts = np.flatnonzero(rows.starts) if in_sequences else np.arange(len(rows.numbers))

        def place(name: str, example: int, position: int | None) -> str:
            columns, row = self.columns.fields.get(name, []), firsts[example]
            if name not in fields or fields[name].is_sequence:
                row = min(row + (position or 0), len(rows.numbers) - 1)
                # The position is the step. Of a step's numbers, the bad one is not finite or is the largest.
                position = int(np.argmax(np.abs(rows.values[name][row]))) if len(columns) > 1 else 0
            return self.place(rows.numbers[row], columns[position or 0] if columns else None)

        values, ids = rows.values, range(earlier + 1, earlier + len(firsts) + 1)
        if in_sequences:
            values = {name: self._by_sequence(each, rows, firsts) for name, each in fields.items()}
        names = {name: self.columns.names_of(name) for name, each in fields.items() if each.size > 1}
        given_ids = ids if rows.groups is None else rows.groups[firsts].tolist()
        return Examples(values, len(firsts), place, given_ids, rows.kept, names)

    def _by_sequence(self, wanted: Field, rows: Rows, firsts: Array) -> Any:
        values = rows.values[wanted.name]
        if wanted.is_sequence:
            return np.split(values, firsts[1:])
        # One value for a whole sequence may stand on every row of it, or on any one.
        flat = values.reshape(len(values), -1)
        is_missing = np.equal(flat, np.array(None)) if wanted.is_category else np.isnan(flat)
        given = np.flatnonzero(~is_missing.all(axis=1))
        sequence = np.cumsum(rows.starts)[given] - 1
        chosen = firsts.copy()
        present, first_given = np.unique(sequence, return_index=True)
        chosen[present] = given[first_given]
        ours, theirs = flat[given], flat[chosen[sequence]]
        for at, element in np.argwhere((ours != theirs) & ((ours == ours) | (theirs == theirs))):
            place = self.place(rows.numbers[given[at]], self.columns.fields[wanted.name][element])
            raise ValueError(
                f"{place}: {ours.item(at, element)!r} differs from {theirs.item(at, element)!r} in row"
                f" {rows.numbers[chosen[sequence[at]]]}, and {wanted.name!r} has one value per sequence"
            )
        return values[chosen]
