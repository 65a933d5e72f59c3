"""Finds how a text table is laid out: its separator, and the line that names its columns."""

import csv
import logging
import re
from collections import Counter
from dataclasses import dataclass
from typing import Final

from netc_runtime.data.cells import is_number
from netc_runtime.data.request import Request, folded, listed
from netc_runtime.data.source import TABLE_SUFFIXES, Text

SEPARATORS = ("\t", ",", ";", "|", " ")
SEARCHED_LINES = 50
# More rows than this above a line, all as wide as it, make it a row of data and no header.
MAX_FULL_ROWS_ABOVE = 3

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Layout:
    separator: str
    quoted: bool
    names: tuple[str, ...]
    header_lines: int = 0
    """How many lines come before the data."""
    numbered: bool = False
    """Nothing names the columns, so they go by their numbers from 1."""


@dataclass(frozen=True)
class _Reading:
    """The first lines, split at one separator."""

    separator: str
    rows: list[list[str]]

    @classmethod
    def of(cls, lines: list[str], separator: str) -> "_Reading":
        quoting: Final = csv.QUOTE_NONE if separator in "\t " else csv.QUOTE_MINIMAL
        try:
            split = (
                csv.reader([line], delimiter=separator, quoting=quoting, skipinitialspace=True)
                for line in lines
            )
            return cls(separator, [[cell.strip() for cell in next(row, [])] for row in split])
        except csv.Error:  # A cell past the csv module's limit: this is not the separator.
            return cls(separator, [[line] for line in lines])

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

    def layout(
        self, names: list[str] | tuple[str, ...], header_lines: int = 0, numbered: bool = False
    ) -> Layout:
        # Tabs and spaces part bare tokens, of which `"` is one, unless the header or all cells are in quotes.
        telling = names if header_lines else [cell for row in self.rows for cell in row]
        bare = self.separator in "\t "
        if bare and all(re.fullmatch('(".*")?', cell) for cell in telling):
            bare, names = False, [name.strip('"') for name in names]
        # Under a lone name a comma parts nothing: it is a decimal mark, or text.
        separator = ";" if len(names) == 1 and header_lines and self.separator == "," else self.separator
        return Layout(separator, not bare, tuple(names), header_lines, numbered)


def _readings(text: Text) -> list[_Reading]:
    lines = text.head.split("\n", SEARCHED_LINES)[:-1]
    # Where several separators fit, as in a table of one column, the file's name decides.
    separators = sorted(SEPARATORS, key=lambda each: text.suffix == ".csv" and each != ",")
    readings = [_Reading.of(lines, separator) for separator in separators]
    return [reading for reading in readings if any(map(any, reading.rows))]


def named_header(text: Text, request: Request) -> Layout | None:
    """The line that has the most of the names asked for."""
    names = [name for each in request.fields for name in each.columns]
    names += [*request.keep, *request.ignore, *filter(None, [request.group])]
    wanted = {folded(name) for name in names if not is_number(name)}
    # A row of data may well hold a name that is a number, but hardly several in their order.
    numbers = [name for name in names if is_number(name)]
    found = []
    for reading in _readings(text):
        width = reading.usual_width
        for index, row in enumerate(reading.rows):
            matches = len(wanted.intersection(map(folded, row)))
            matches += len(numbers) * (len(numbers) > 2 and list(filter(is_number, row)) == numbers)
            if not matches or (reading.separator == " " and (index or len(row) != width or matches < 2)):
                continue
            full_rows = sum(len(above) == len(row) and all(above) for above in reading.rows[:index])
            fits = len(row) == width or text.suffix in TABLE_SUFFIXES
            if matches > 1 or (fits and full_rows <= MAX_FULL_ROWS_ABOVE):
                found.append(((len(row) == width > 1, matches, -index, len(row)), reading, index))
    if not found:
        return None
    _, reading, index = max(found, key=lambda each: each[0])
    return _with_header(text, reading, index)


def find_layout(text: Text, request: Request) -> Layout:
    readings = _readings(text)
    if not readings:
        raise ValueError(f"{text.label} holds no data")
    if request.columns:
        return _given_columns(text, readings, request.columns)
    if layout := named_header(text, request):
        return layout
    # Decimal commas part a row as evenly as the real separator does, so commas come last, but for spaces.
    parted = [each for each in readings if each.usual_width > 1]
    reading = min(parted, key=lambda each: "\t;|, ".index(each.separator), default=readings[0])
    width = reading.usual_width
    index, row = next(
        (index, row) for index, row in enumerate(reading.rows) if len(row) == width and any(row)
    )
    symbols = {str(symbol).casefold() for each in request.fields for symbol in each.symbols}
    is_data = all(cell in ("", "NA") or is_number(cell) or cell.casefold() in symbols for cell in row)
    # pandas names the columns of a bare matrix 0, 1, 2...
    is_counting = width > 2 and [cell for cell in row if cell] == [
        str(n) for n in range(width - (not row[0]))
    ]
    if is_data and not is_counting:
        return reading.layout([str(number + 1) for number in range(width)], numbered=True)
    return _with_header(text, reading, index)


def _with_header(text: Text, reading: _Reading, index: int) -> Layout:
    if above := sum(map(any, reading.rows[:index])):
        log.warning("%s: the header is row %d; %d above it left out", text.label, index + 1, above)
    return reading.layout(reading.rows[index], index + 1)


def _given_columns(text: Text, readings: list[_Reading], names: tuple[str, ...]) -> Layout:
    fitting = [each for each in readings if each.usual_width >= len(names) >= each.filled_width]
    widest = max(each.filled_width for each in readings if each.separator != " ")
    if not fitting or (len(names) == 1 and widest > 1):
        raise ValueError(f"--columns names {len(names)} ({listed(names)}), and {text.label} has {widest}")
    first = fitting[0].rows[0]
    repeats_names = list(map(folded, first[: len(names)])) == list(map(folded, names))
    return fitting[0].layout(first, 1) if repeats_names else fitting[0].layout(names)
