"""From the cells of a table to numbers and symbols."""

import re
import unicodedata
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from netc_runtime.data.request import Array, Field

MISSING = ("", "NA")
MISSING_NUMBERS = (*MISSING, "N/A", "#N/A", "NULL")


class BadCell(Exception):
    def __init__(self, row: int, column: int, reason: str) -> None:
        self.row, self.column, self.reason = row, column, reason


def is_number(cell: str) -> bool:
    return bool(re.fullmatch(r"(?i)[-+]?((\d[\d.,]*|[.,]\d+)(e[-+]?\d+)?|nan|inf)", cell))


def symbols(cells: pl.Series, wanted: Field) -> Array:
    """Each cell's symbol, or None. An unknown one stays text, for the model to judge."""
    known = {unicodedata.normalize("NFC", str(symbol)): symbol for symbol in wanted.symbols}

    def symbol(cell: str) -> Any:
        cell = unicodedata.normalize("NFC", cell)
        cell = cell if cell in known else cell.strip()
        return known.get(cell, None if cell in MISSING else cell)

    cells = (cells.fill_nan(None) if cells.dtype.is_float() else cells).cast(pl.String).fill_null("")
    distinct = cells.unique()
    table = np.array([symbol(cell) for cell in distinct.to_list()], object)
    return table.take(cells.cast(pl.Enum(distinct)).to_physical().to_numpy())


def _grouped(mark: str) -> str:
    """Digits in threes with `mark` between them."""
    return rf"^[-+]?[1-9]\d{{0,2}}(?:[{mark}]\d{{3}})+"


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
        if self.mark is None and texts.width:
            self.mark = self._shown_mark(texts, has_unread=bool(unread))
        for name in texts.columns if self.mark == "," else unread:
            numbers = numbers.with_columns(self._read_with_care(cells[name], cells.get_column_index(name)))
        return numbers.to_numpy(order="c")

    def _shown_mark(self, texts: pl.DataFrame, has_unread: bool) -> str | None:
        if not has_unread:
            return "." if any(each.str.contains(".", literal=True).any() for each in texts) else None
        cells = pl.concat(texts.get_columns()).str.strip_chars()
        numbers = cells.filter(cells.str.contains(r"^[-+]?[\d.,]*[.,]\d+(?:[eE][-+]?\d+)?$"))
        last_marks = numbers.str.extract(r"([.,])[^.,]*$")
        votes = last_marks.filter(~numbers.str.contains(_grouped(".,") + "$"))
        if len(votes):
            return "," if (votes == ",").sum() > (votes == ".").sum() else "."
        # Only the likes of 1,234 are left. Semicolons part the cells where the comma is the decimal mark.
        if (last_marks == ",").any():
            return "," if self.between_semicolons else None
        return "." if len(last_marks) else None

    def _read_with_care(self, cells: pl.Series, column: int) -> pl.Series:
        cells = cells.str.strip_chars().str.replace("\N{MINUS SIGN}", "-").str.to_uppercase()
        cells = cells.replace({"TRUE": "1", "FALSE": "0"} | dict.fromkeys(MISSING_NUMBERS, "NaN"))
        plain = cells
        if self.mark:
            groups = {".": ",", ",": "."}[self.mark] + " '\N{NO-BREAK SPACE}\N{NARROW NO-BREAK SPACE}"
            is_grouped = cells.str.contains(rf"{_grouped(groups)}(?:[{self.mark}]\d*)?$").fill_null(False)
            plain = cells.str.replace_all(f"[{groups}]", "").zip_with(is_grouped, cells)
        if self.mark == ",":
            plain = plain.str.replace_many([",", "."], [".", ","])
        numbers = plain.cast(pl.Float64, strict=False)
        for row in (numbers.is_null() & cells.is_not_null()).arg_true():
            raise BadCell(row, column, self._fault(cells[row]))
        return numbers

    def _fault(self, cell: str) -> str:
        if not is_number(cell):
            return "is not a number"
        if self.mark is None:
            return "can be read in two ways: give the decimal mark, as --decimal . or --decimal ,"
        return f"is not a number in a file whose decimal mark is {self.mark!r} (--decimal sets it)"
