"""Opens a data file, be it gzipped, a pipe or standard input."""

import csv
import gzip
import io
import os
import sys
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import PurePath
from typing import Any

# Large enough to hide the cost of a block, small enough that memory does not follow the file's size.
BLOCK_SIZE = 1 << 22
TABLE_SUFFIXES = (".csv", ".tsv")


@dataclass(frozen=True)
class Source:
    label: str
    """What messages call it."""
    stream: Any
    path: str | None
    """Set where the bytes lie in a file as they are, so that a library may map or seek them."""

    @property
    def suffix(self) -> str:
        return PurePath(self.label.lower().removesuffix(".gz")).suffix

    def starts_with(self, magic: bytes) -> bool:
        return bool(self.stream.peek(len(magic)).startswith(magic))

    def seekable(self) -> str | io.BytesIO:
        return self.path or io.BytesIO(self.stream.read())


class Text:
    """Decoded text in blocks of whole lines, each of which ends in a line feed."""

    def __init__(self, source: Source, encoding: str) -> None:
        self.label, self.suffix = source.label, source.suffix
        self._stream = io.TextIOWrapper(source.stream, encoding)
        self.head = self._block().removeprefix("\N{BYTE ORDER MARK}")

    def _block(self) -> str:
        block = self._stream.read(BLOCK_SIZE) + self._stream.readline()
        return block + "\n" if block and not block.endswith("\n") else block

    def blocks(self, skipped_lines: int = 0) -> Iterator[str]:
        block = self.head.split("\n", skipped_lines)[-1] or self._block()
        while block:
            yield block
            block = self._block()

    def lines(self) -> Iterator[str]:
        for block in self.blocks():
            yield from block[:-1].split("\n")

    def further_lines(self) -> Iterator[str]:
        """The lines after the last block given out. Later blocks leave out those that were taken."""
        return iter(self._stream.readline, "")


@contextmanager
def opened(path: str | os.PathLike[str]) -> Iterator[Source]:
    """`-` is standard input. Whatever is wrong with the bytes becomes a `ValueError` that names the file."""
    path = os.fspath(path)
    with ExitStack() as stack:
        if path == "-":
            source = Source("standard input", io.BufferedReader(sys.stdin.buffer), None)
        else:
            source = Source(
                path, stack.enter_context(open(path, "rb")), path if os.path.isfile(path) else None
            )
        if source.starts_with(b"\x1f\x8b"):
            source = Source(source.label, stack.enter_context(gzip.open(source.stream)), None)
        try:
            yield source
        except (gzip.BadGzipFile, EOFError, zlib.error) as error:
            raise ValueError(f"{source.label} is damaged or cut short: {error}") from None
        except csv.Error as error:
            raise ValueError(f"{source.label} cannot be read as a table: {error}") from None
        except UnicodeError as error:
            raise ValueError(
                f"{source.label} is not text in the expected encoding ({error}): save it as UTF-8, or give"
                " --encoding, such as cp1252 or utf-16"
            ) from None
