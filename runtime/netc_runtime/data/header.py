"""Finds a text table's separator and header. No row of data may be taken for a header or a title."""

import logging

from netc_runtime.data.layout import Head, Layout, heads
from netc_runtime.data.request import Request, folded, listed
from netc_runtime.data.source import TABLE_SUFFIXES, Text
from netc_runtime.data.spelling import is_number, is_number_cell

# More rows than this above a line, all as wide as it, make it a row of data and no header.
MAX_FULL_ROWS_ABOVE = 3

log = logging.getLogger(__name__)


def find_layout(text: Text, request: Request) -> Layout:
    if not (found := heads(text)):
        raise ValueError(f"{text.label} holds no data")
    if sum(each.size for each in request.fields) == 1 and len(request.columns) < 2:
        found = [each for each in found if each.separator != request.decimal]  # One column, such as 1,5.
    if request.columns:
        return _given_columns(text, found, request)
    return named_header(text, request) or _unnamed(text, found, request)


def named_header(text: Text, request: Request) -> Layout | None:
    """The row that has the most of the names asked for."""
    names = [name for each in request.fields for name in each.columns]
    names += [*request.keep, *request.ignore, *filter(None, [request.group])]
    wanted = {folded(name) for name in names if not is_number(name)}
    # A row of data may well hold a name that is a number, but hardly several in their order.
    numbers = [name for name in names if is_number(name)]
    found = []
    for head in heads(text):
        width = head.usual_width
        for index, row in enumerate(head.rows):
            matches = len(wanted.intersection(map(folded, row)))
            matches += len(numbers) * (len(numbers) > 2 and list(filter(is_number, row)) == numbers)
            if not matches or (head.separator == " " and (index or len(row) != width or matches < 2)):
                continue
            full_rows = sum(len(above) == len(row) and all(above) for above in head.rows[:index])
            fits = len(row) == width or text.suffix in TABLE_SUFFIXES
            if matches > 1 or (fits and full_rows <= MAX_FULL_ROWS_ABOVE):
                found.append(((len(row) == width > 1, matches, -index, len(row)), head, index))
    if not found:
        return None
    _, head, index = max(found, key=lambda each: each[0])
    return _with_header(text, head, index, request)


def _unnamed(text: Text, found: list[Head], request: Request) -> Layout:
    """No row has a name that was asked for: the first full one is the header, unless it holds a value."""
    # Decimal commas part a row as evenly as the real separator does, so commas come last, but for spaces.
    parted = [each for each in found if each.usual_width > 1]
    head = min(parted, key=lambda each: "\t;|, ".index(each.separator), default=found[0])
    width, filled = head.usual_width, head.filled_width
    index, row = next(
        (index, row) for index, row in enumerate(head.rows) if len(row) == width and any(row[filled > 1 :])
    )
    # pandas names the columns of a bare matrix 0, 1, 2...
    is_counting = width > 2 and list(filter(None, row)) == [str(n) for n in range(width - (not row[0]))]
    if _values(row, request) and not is_counting:
        return _without_header(text, head, request)
    return _with_header(text, head, index, request)


def _given_columns(text: Text, found: list[Head], request: Request) -> Layout:
    names = request.columns
    fitting = [each for each in found if each.usual_width >= len(names) >= each.filled_width]
    widest = max(each.filled_width for each in found if each.separator != " ")
    if not fitting or (len(names) == 1 and widest > 1):
        raise ValueError(f"--columns names {len(names)} ({listed(names)}), and {text.label} has {widest}")
    head = fitting[0]
    for index, row in enumerate(head.rows if len(names) > 1 else head.rows[:1]):
        if list(map(folded, row[: len(names)])) == list(map(folded, names)):
            return _with_header(text, head, index, request)
    return _without_header(text, head, request)


def _values(row: list[str], request: Request) -> set[int]:
    """The columns whose cells hold a number or a symbol, as the names in a header do not."""
    symbols = {str(symbol).casefold() for each in request.fields for symbol in each.symbols}
    return {column for column, cell in enumerate(row) if is_number_cell(cell) or cell.casefold() in symbols}


def _with_header(text: Text, head: Head, index: int, request: Request) -> Layout:
    above = [(number, row) for number, row in enumerate(head.rows[:index], 1) if any(row)]
    below = set[int]().union(*(_values(row, request) for row in head.rows[index + 1 :] if above))
    for number, row in above:
        if len(row) == len(head.rows[index]) and 2 * len(_values(row, request) & below) > len(below):
            raise ValueError(
                f"{text.label}, row {number} looks like data, and stands above the header in row {index + 1}:"
                " move the header to the top, or remove the row"
            )
    if above:
        log.warning("%s: the header is row %d; %d above it left out", text.label, index + 1, len(above))
    return head.layout(head.rows[index], index + 1)


def _without_header(text: Text, head: Head, request: Request) -> Layout:
    (number, first), *others = [(number, row) for number, row in enumerate(head.rows, 1) if any(row)]
    if len(others) > 1 and not _values(first, request):
        rows = [row for _, row in others]
        stands_alone = not any(first[1:]) and all(any(row[1:]) for row in rows)
        tops_numbers = any(all(map(is_number_cell, cells)) for cells in zip(*rows, strict=False))
        if stands_alone or (tops_numbers and all(first)):
            raise ValueError(
                f"{text.label}, row {number} ({listed(filter(None, first))}) looks like a title or a header,"
                " where data should start: remove the row, or write NA for its missing values"
            )
    numbers = [str(number + 1) for number in range(head.filled_width)]
    return head.layout(request.columns or numbers, numbered=not request.columns)
