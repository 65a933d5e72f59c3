"""From the cells of a table to numbers and symbols."""

import unicodedata
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from netc_runtime.data.request import Array, Field
from netc_runtime.data.spelling import GAPS, MISSING, NUMBER_WORDS, TRUTHS, as_text, is_number


class BadCell(Exception):
    def __init__(self, row: int, column: int, reason: str) -> None:
        self.row, self.column, self.reason = row, column, reason


def symbols(cells: pl.Series, wanted: Field) -> Array:
    """Each cell's symbol, or None. An unknown one stays text, for the model to judge."""
    known = {unicodedata.normalize("NFC", str(symbol)): symbol for symbol in wanted.symbols}
    known = {as_text(text): symbol for text, symbol in known.items()} | known  # As results are written.
    truths = TRUTHS if set(wanted.symbols) == {0, 1} else {}

    def symbol(cell: str) -> Any:
        cell = unicodedata.normalize("NFC", cell)
        cell = cell if cell in known else cell.strip()
        return known.get(cell, None if cell in MISSING else truths.get(cell.upper(), cell))

    cells = (cells.fill_nan(None) if cells.dtype.is_float() else cells).cast(pl.String).fill_null("")
    distinct = cells.unique()
    table = np.array([symbol(cell) for cell in distinct.to_list()], object)
    return table.take(cells.cast(pl.Enum(distinct)).to_physical().to_numpy())


def _grouped(mark: str) -> str:
    """Digits in threes with `mark` between them."""
    return rf"^[-+\u2212]?[1-9]\d{{0,2}}(?:[{mark}]\d{{3}})+"


@dataclass
class NumberReader:
    """Reads the numbers of one file. They have one decimal mark, which the first cell to show it settles."""

    between_semicolons: bool = False
    mark: str | None = None

    def read(self, cells: pl.DataFrame) -> Array:
        """A float64 matrix with NaN for what is missing."""
        if not cells.width:
            return np.empty((0, 0))
        texts = cells.select(pl.col(pl.String))
        numbers = cells.cast(pl.Float64, strict=False)
        unread = [each.name for each in texts if numbers[each.name].null_count() > each.null_count()]
        if self.mark is None:
            pointed = [each.name for each in texts if each.str.contains(".", literal=True).any()]
            unread += pointed * self.between_semicolons
            self.mark = self._shown_mark(texts) if unread else "." if pointed else None
        for name in texts.columns if self.mark == "," else dict.fromkeys(unread):
            numbers = numbers.with_columns(self._read_with_care(cells[name], cells.get_column_index(name)))
        return numbers.to_numpy(order="c")

    def _shown_mark(self, texts: pl.DataFrame) -> str | None:
        cells = pl.concat(texts.get_columns()).str.strip_chars()
        numbers = cells.filter(
            cells.str.contains(r"^[-+\u2212]?[\d.," + GAPS + r"]*[.,]\d*(?:[eE][-+]?\d+)?$")
        )
        last_marks = numbers.str.extract(r"([.,])[^.,]*$")
        votes = last_marks.filter(~numbers.str.contains(_grouped(".,") + "$"))
        if len(votes):
            return "," if (votes == ",").sum() > (votes == ".").sum() else "."
        # Only the likes of 1,234 and 1.234 are left. Semicolons suggest that the comma is the decimal mark.
        has_commas = (last_marks == ",").any()
        if self.between_semicolons:
            return "," if has_commas else None
        return "." if len(last_marks) and not has_commas else None

    def _read_with_care(self, cells: pl.Series, column: int) -> pl.Series:
        cells = cells.str.strip_chars().str.replace("\N{MINUS SIGN}", "-").str.to_uppercase()
        cells = cells.replace({word: str(number) for word, number in NUMBER_WORDS.items()})
        groups = {".": ",", ",": ".", None: ""}[self.mark] + GAPS
        is_grouped = cells.str.contains(rf"{_grouped(groups)}(?:[{self.mark or '.'}]\d*)?$").fill_null(False)
        plain = cells.str.replace_all(f"[{groups}]", "").zip_with(is_grouped, cells)
        if self.mark == ",":
            plain = plain.str.replace_many([",", "."], [".", ","])
        elif self.mark is None:
            plain = plain.str.replace(".", ",", literal=True)  # Either mark is refused.
        numbers = plain.cast(pl.Float64, strict=False)
        for row in (numbers.is_null() & cells.is_not_null()).arg_true():
            raise BadCell(row, column, self._fault(cells[row]))
        return numbers

    def _fault(self, cell: str) -> str:
        if not (is_number(cell) and cell.isascii()):
            return "is not a number"
        if self.mark is None:
            return "can be read in two ways: give the decimal mark, as --decimal . or --decimal ,"
        return f"is not a number in a file whose decimal mark is {self.mark!r} (--decimal sets it)"
