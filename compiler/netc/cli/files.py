"""Reads sources and writes results. `-` is standard input or output."""

from __future__ import annotations

import errno
import os
import stat
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any, BinaryIO

import click

from netc_runtime.files import atomic

if TYPE_CHECKING:
    from netc.driver import ModelSource


def read_source(path: str, name: str | None, constants: dict[str, Any]) -> ModelSource:
    from netc.driver import ModelSource

    if path == "-":
        return ModelSource.of_bytes(sys.stdin.buffer.read(), "standard input", name, constants)
    return ModelSource.of_file(path, name, constants)


def suffix_of(path: str) -> str:
    return Path(path).suffix.lower()


def named_after(source: str, suffix: str) -> str:
    """The default output, in the current folder."""
    return "-" if source == "-" else Path(source).stem + suffix


def check_files(reads: list[str | None], writes: list[str | None]) -> None:
    """Refuses at the start what would fail at the end, or would write over an input."""
    if reads.count("-") > 1:
        raise click.UsageError("only one file can come from standard input")
    inputs = [status for path in filter(None, reads) if (status := _regular_file(path))]
    outputs = [path for path in writes if path and path != "-"]
    if len(set(map(os.path.realpath, outputs))) < len(outputs):
        raise click.UsageError(f"two outputs are both called {outputs[0]}")
    for path in outputs:
        if os.path.isdir(path):
            raise OSError(errno.EISDIR, os.strerror(errno.EISDIR), path)
        folder = os.path.dirname(path) or "."
        if not os.path.exists(path) and not os.access(folder, os.W_OK):
            code = errno.EACCES if os.path.exists(folder) else errno.ENOENT
            raise OSError(code, os.strerror(code), folder)
        if (status := _regular_file(path)) and any(os.path.samestat(status, each) for each in inputs):
            raise click.UsageError(f"{path} is an input, and would be written over")


def _regular_file(path: str) -> os.stat_result | None:
    """The file behind a name, or the one that the shell has made standard input."""
    with suppress(OSError):
        status = os.stat(sys.stdin.fileno() if path == "-" else path)
        return status if stat.S_ISREG(status.st_mode) else None
    return None


@contextmanager
def writing(path: str) -> Iterator[BinaryIO]:
    if path == "-":
        yield sys.stdout.buffer
    else:
        with atomic(path) as file:
            yield file


def write(path: str, content: bytes | str) -> None:
    with writing(path) as file:
        file.write(content.encode() if isinstance(content, str) else content)


def write_figure(path: str, figure: Any) -> None:
    from netc_runtime.plots import rendered

    write(path, rendered(figure, suffix_of(path)[1:]))
