"""How a text table is laid out, and the ways in which its first lines can be read."""

from __future__ import annotations

import csv
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Final

from netc_runtime.data.source import Text

SEPARATORS = ("\t", ",", ";", "|", " ")
SEARCHED_LINES = 50

csv.field_size_limit(1 << 26)  # The default of 128 kB refuses a column of documents that nobody asked for.


@dataclass(frozen=True)
class Layout:
    separator: str
    quoted: bool
    names: tuple[str, ...]
    header_rows: int
    """How many rows come before the data."""
    header_lines: int
    """The lines of those rows: more, where a cell holds a line break."""
    numbered: bool
    """Nothing names the columns, so they go by their numbers from 1."""


@dataclass(frozen=True)
class Head:
    """A file's first rows, split at one separator."""

    separator: str
    rows: list[list[str]]
    first_lines: list[int]
    """The line at which each row starts, and the one after the last."""

    @classmethod
    def of(cls, lines: list[str], separator: str) -> Head:
        quoting: Final = csv.QUOTE_NONE if separator in "\t " else csv.QUOTE_MINIMAL
        reader = csv.reader(lines, delimiter=separator, quoting=quoting, skipinitialspace=True)
        rows, first_lines = [], [0]
        for row in reader:
            rows.append([cell.strip() for cell in row])
            first_lines.append(reader.line_num)
        return cls(separator, rows, first_lines)

    @property
    def usual_width(self) -> int:
        """A tie goes to the later rows, as titles come first."""
        return Counter(len(row) for row in reversed(self.rows) if any(row)).most_common(1)[0][0]

    @property
    def filled_width(self) -> int:
        """Without the empty columns that a separator at the end of each row makes."""
        width = self.usual_width
        rows = [row for row in self.rows if len(row) == width]
        return max(at + 1 for row in rows for at, cell in enumerate(row) if cell)

    def layout(self, names: Sequence[str], header_rows: int = 0, numbered: bool = False) -> Layout:
        # Tabs and spaces part bare tokens, of which `"` is one, unless the header or all cells are in quotes.
        telling = names if header_rows else [cell for row in self.rows for cell in row]
        bare = self.separator in "\t "
        if bare and all(re.fullmatch('(".*")?', cell) for cell in telling):
            bare, names = False, [name.strip('"') for name in names]
        # Under a lone name a comma parts nothing: it is a decimal mark, or text.
        separator = ";" if len(names) == 1 and header_rows and self.separator == "," else self.separator
        return Layout(separator, not bare, tuple(names), header_rows, self.first_lines[header_rows], numbered)


def heads(text: Text) -> list[Head]:
    lines = [line + "\n" for line in text.head.split("\n", SEARCHED_LINES)[:-1]]
    # Where several separators fit, as in a table of one column, the file's name decides.
    separators = sorted(SEPARATORS, key=lambda each: text.suffix == ".csv" and each != ",")
    return [head for each in separators if any(map(any, (head := Head.of(lines, each)).rows))]
