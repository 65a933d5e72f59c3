"""Examples from CSV and TSV."""

import logging
from collections.abc import Iterable, Iterator

import numpy as np
import polars as pl

from netc_runtime.data.cells import NumberReader
from netc_runtime.data.delimited import cell_blocks
from netc_runtime.data.layout import Layout
from netc_runtime.data.matching import Columns
from netc_runtime.data.request import Examples, Request, folded
from netc_runtime.data.rows import Rows
from netc_runtime.data.source import Text
from netc_runtime.data.tables import Table

TOTAL_LABELS = ("total", "totals", "grandtotal", "sum", "average", "mean")

log = logging.getLogger(__name__)


def read_text_table(text: Text, layout: Layout, request: Request, whole: bool) -> Iterator[Examples]:
    columns = Columns(layout.names, request, text.label, layout.numbered)
    numbers = NumberReader(layout.separator == ";" and len(layout.names) > 1, request.decimal)
    table = Table(text.label, columns, request, numbers)
    return table.examples(_filled_rows(cell_blocks(text, layout), layout, table), whole)


def _filled_rows(blocks: Iterable[pl.DataFrame], layout: Layout, table: Table) -> Iterator[Rows]:
    """All but the empty rows. In a file without a header those part the sequences."""
    parts_sequences = table.request.has_sequences and not layout.header_rows
    next_row, last_filled, skipped, first_skipped = layout.header_rows + 1, 0, 0, 0
    total = None
    for cells in blocks:
        numbers = np.arange(next_row, next_row + cells.height)
        next_row += cells.height
        is_empty = pl.all().str.strip_chars().fill_null("") == ""
        if cells[:, :1].select(is_empty).to_series().any():
            filled = ~cells.select(pl.all_horizontal(is_empty)).to_series()
            cells, numbers = cells.filter(filled), numbers[filled.to_numpy()]
        if not len(numbers):
            continue
        gaps = np.diff(numbers, prepend=last_filled or numbers[0] - 1) - 1
        last_filled = int(numbers[-1])
        if gaps.any() and not parts_sequences:
            first_skipped = first_skipped or int((numbers - gaps)[gaps > 0][0])
            skipped += int(gaps.sum())
            if cells.width == 1:
                raise ValueError(
                    f"{table.label}, row {first_skipped} is blank, which in a table of one column may or may"
                    " not be a missing value: write NA there, or remove the row"
                )
        yield table.rows(cells, numbers, gaps > 0 if parts_sequences else None)
        total = _total_label(cells, table)
    if total:
        raise ValueError(f"{table.label}, row {last_filled}: {total!r} marks a row of totals: remove the row")
    if skipped:
        hint = " (under a header they start no sequence: --group COLUMN does)"
        hint *= table.request.has_sequences and table.columns.group is None
        log.warning("%s: empty rows left out: %d, from row %d%s", table.label, skipped, first_skipped, hint)


def _total_label(cells: pl.DataFrame, table: Table) -> str | None:
    """A spreadsheet's last row of sums would pass for an example, and ruin the scaling of all others."""
    fields = table.request.fields
    if all(each.is_category for each in fields):
        return None
    symbols = {symbol for each in fields for symbol in each.symbols}
    words = [table.columns.fields[each.name][0] for each in fields if each.is_vocabulary and each.is_sequence]
    for column in cells.drop(map(str, words)):
        cell = column[-1] or ""
        if folded(cell) in TOTAL_LABELS and cell not in symbols and (column == cell).sum() == 1:
            return str(cell)
    return None
