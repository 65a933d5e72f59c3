"""Sequences from FASTA, one to a record, and from plain text, one to a line."""

import re
import unicodedata
from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np

from netc_runtime.data.request import Examples, Field, Request, listed
from netc_runtime.data.source import BLOCK_SIZE, TABLE_SUFFIXES, Text

_COLUMN_WITH_COMMAS = re.compile(r"(?=[^,]*,)(?: *(?:[-+]?\d+(?:,\d+)?|NA)? *\n)*+")


class Record(NamedTuple):
    id: str | int
    line: int
    text: str


def is_fasta(text: Text, request: Request) -> bool:
    named = text.suffix in (".fa", ".fasta", ".fna", ".faa", ".fas")
    may_be_words = request.columns or request.fields[0].is_vocabulary or text.suffix in TABLE_SUFFIXES
    return named or bool(re.match(r"\s*>", text.head) and not may_be_words)


def parse_fasta(lines: Iterable[str], label: str) -> Iterator[Record]:
    """A record's id is the first word of its `>` line, or else its number."""
    header: tuple[str | int, int] | None = None
    parts: list[str] = []
    count = 0
    for number, line in enumerate(map(str.strip, lines), 1):
        if line.startswith(">"):
            if header:
                yield Record(*header, "".join(parts))
            count += 1
            header, parts = (next(iter(line[1:].split()), count), number), []
        elif line and not line.startswith(";"):
            if not header:
                raise ValueError(f"{label}, line {number}: a FASTA record must start with a line like '>id'")
            parts += line.split()
    if header:
        yield Record(*header, "".join(parts))


def read_fasta(text: Text, request: Request, whole: bool) -> Iterator[Examples]:
    wanted = _only_field(request, f"{text.label} is FASTA")
    if not (wanted.is_sequence and wanted.is_category):
        raise ValueError(f"{text.label} is FASTA, and {wanted.name!r} is not a sequence of symbols")
    for records in _batches(parse_fasta(text.lines(), text.label), whole):
        sequences = [record.text for record in records]
        yield _examples(wanted, sequences, records, text.label, named=True)


def read_lines(text: Text, request: Request, whole: bool) -> Iterator[Examples]:
    wanted = _only_field(request, f"{text.label} is plain text")
    if not wanted.is_category and request.decimal is None and _COLUMN_WITH_COMMAS.fullmatch(text.head):
        raise ValueError(
            f"each line of {text.label} may be one number or two. For one, give --columns {wanted.columns[0]}"
            " --decimal , and for two --decimal ."
        )
    split = _splitter(wanted, request.decimal)
    lines = (Record(number, number, line) for number, line in enumerate(text.lines(), 1) if line.strip())
    for index, records in enumerate(_batches(lines, whole)):
        sequences = [split(record.text) for record in records]
        is_column = len(sequences) > 2 and all(len(each) == 1 for each in sequences)
        if is_column and index == 0 and not wanted.is_target:
            raise ValueError(
                f"each line of {text.label} would be a sequence of one step. If its lines are the steps of"
                f" one sequence, give --columns {wanted.columns[0]}"
            )
        yield _examples(wanted, sequences, records, text.label, named=False)


def _only_field(request: Request, what: str) -> Field:
    first, *others = request.fields
    if others:
        way_out = "give --labels FILE" if all(each.is_target for each in others) else "use a table"
        raise ValueError(f"{what}, which has no place for {listed(each.name for each in others)}: {way_out}")
    return first


def _splitter(wanted: Field, decimal: str | None) -> Callable[[str], Any]:
    """Symbols of one character may stand side by side. All else is parted by white space, or by commas."""
    symbols = {str(symbol): symbol for symbol in wanted.symbols}
    if wanted.is_category and not wanted.is_vocabulary and all(len(each) == 1 for each in symbols):
        gaps = {ord(gap): None for gap in " \t," if gap not in symbols}
        return lambda line: unicodedata.normalize("NFC", line).translate(gaps)
    has_decimal_commas = decimal == "," and not wanted.is_category
    has_commas = has_decimal_commas or wanted.is_vocabulary or any("," in each for each in symbols)
    marks = str.maketrans(",.", ".,") if has_decimal_commas else {}
    # Between digits, a comma in a line that also has spaces may be a decimal mark: it stays, and is refused.
    spaces, commas = re.compile(r",?\s+"), re.compile(",")

    def split(line: str) -> Any:
        line = unicodedata.normalize("NFC", line).strip().translate(marks)
        words = line.split() if has_commas else (spaces if spaces.search(line) else commas).split(line)
        return np.array([symbols.get(each, None if each in ("NA", "") else each) for each in words], object)

    return split


def _batches(records: Iterable[Record], whole: bool) -> Iterator[list[Record]]:
    batch: list[Record] = []
    size = 0
    for record in records:
        batch.append(record)
        size += len(record.text) + 1
        if size >= BLOCK_SIZE // 16 and not whole:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch


def _examples(
    wanted: Field, sequences: list[Any], records: list[Record], label: str, named: bool
) -> Examples:
    def place(name: str, row: int, position: int | None) -> str:
        record = records[row]
        where = f"record {record.id!r} (line {record.line})" if named else f"line {record.line}"
        return f"{label}, {where}" + f", position {position}" * (position is not None)

    return Examples({wanted.name: sequences}, len(records), place, [record.id for record in records])
