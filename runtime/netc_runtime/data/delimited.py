"""Cuts CSV and TSV into blocks of cells.

Polars pads a short row and leaves the meaning of a stray quote open, and either could lose data unseen.
So it is given only blocks in which each line plainly is one full row. The `csv` module, which is strict
and slower, takes the others.
"""

import csv
import itertools
from collections.abc import Iterator

import polars as pl

from netc_runtime.data.layout import Layout
from netc_runtime.data.source import Text


def cell_blocks(text: Text, layout: Layout) -> Iterator[pl.DataFrame]:
    """Text cells in columns named by position, with a row for every row of the file, be it empty."""
    schema = {str(index): pl.String for index in range(len(layout.names))}
    first_row = layout.header_rows + 1
    for block in text.blocks(layout.header_lines):
        data = block.encode()
        if _is_plain(data, layout):
            quote = '"' if layout.quoted else None
            # Under a header of ours, as Polars would unpack a block that starts like zlib's "x^".
            header = (layout.separator.join(schema) + "\n").encode()
            cells = pl.read_csv(header + data, schema=schema, separator=layout.separator, quote_char=quote)
        else:
            rows = list(_rows(block, text, layout, first_row))
            cells = pl.DataFrame(list(zip(*rows, strict=True)), schema, orient="col")
        first_row += cells.height
        yield cells


def _is_plain(data: bytes, layout: Layout) -> bool:
    separator = layout.separator
    skeleton = data.translate(None, bytes(set(range(256)) - {ord(separator), ord("\n")}))
    row = (separator * (len(layout.names) - 1) + "\n").encode()
    if separator == " " or skeleton != row * (len(skeleton) // len(row)):
        return False
    if not layout.quoted or b'"' not in data:
        return True
    # Quotes may stand around a cell, and nowhere else. In one column they can mark a missing value.
    bare = f'[^"{separator}\n]*'
    pattern = f'^(?:(?:"{bare}"|{bare})[{separator}\n])*$'
    return len(layout.names) > 1 and bool(pl.Series([data.decode()]).str.contains(pattern).item())


def _rows(block: str, text: Text, layout: Layout, first_row: int) -> Iterator[list[str]]:
    lines = [line + "\n" for line in block[:-1].split("\n")]
    width, separator = len(layout.names), layout.separator
    named = max((index + 1 for index, name in enumerate(layout.names) if name), default=0)
    reader = csv.reader(
        itertools.chain(lines, text.further_lines()),  # A quoted cell may run past the block's end.
        delimiter=separator,
        quoting=csv.QUOTE_MINIMAL if layout.quoted else csv.QUOTE_NONE,
        skipinitialspace=True,
        strict=True,
    )
    for number in itertools.count(first_row):
        start = reader.line_num
        if start >= len(lines):
            return
        try:
            row = next(reader)
            if reader.line_num > start + 1 and _swallows_rows(lines[start : reader.line_num], layout):
                raise csv.Error("a lone quote would make one cell of several rows")
        except csv.Error as error:
            raise ValueError(
                f"{text.label}, row {number}: {error}. A cell with a quote in it must stand in quotes, with"
                " the inner one doubled; between tabs no quoting is needed"
            ) from None
        if width == 1 and row == [""] and '"' in lines[start]:
            row = ["NA"]  # How pandas tells a missing value from a blank line.
        if len(row) != width:
            if "".join(row[width:]).strip() or (len(row) < named and "".join(row).strip()):
                raise ValueError(
                    f"{text.label}, row {number}: {lines[start].strip()[:80]!r} has {len(row)}"
                    f" cell{'s' * (len(row) > 1)}, and the table has {width} column{'s' * (width > 1)}"
                )
            row = (row + [""] * width)[:width]
        yield row


def _swallows_rows(lines: list[str], layout: Layout) -> bool:
    """Whether these lines of one row are each a row in themselves, as where `"` is a token in a bare file."""
    rows = [line.strip("\n").split(layout.separator) for line in lines if line.strip()]
    return '"' in rows[0] and all(len(row) == len(layout.names) for row in rows)
