"""Saves a model while it trains. An earlier model at the output stays until the new one is finished."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from time import monotonic
from typing import Any

import click

from netc.cli.files import write

CHECKPOINT_SECONDS = 30


def unfinished(output: str) -> str:
    """Where a run is kept while an earlier model holds its output."""
    stem, suffix = os.path.splitext(output)
    return f"{stem}.unfinished{suffix}"


def run_to_resume(output: str) -> str | None:
    return next(filter(os.path.isfile, [unfinished(output), output]), None) if output != "-" else None


class Checkpoints:
    def __init__(self, model: Any, output: str, resume: bool) -> None:
        earlier = run_to_resume(output)
        self._model, self._output = model, output
        self._path = output if earlier is None else earlier if resume else unfinished(output)
        self._is_stream = output == "-" or (os.path.exists(output) and not os.path.isfile(output))
        self._last_saved, self._has_saved = monotonic(), False

    def now_and_then(self, *_: Any) -> None:
        if monotonic() - self._last_saved > CHECKPOINT_SECONDS and not self._is_stream:
            self._save(self._path)
            self._last_saved, self._has_saved = monotonic(), True

    @contextmanager
    def training(self) -> Iterator[None]:
        """Saves the finished model at the block's end, and on Ctrl-C the last good one."""
        import numpy as np

        before = self._model.params
        try:
            yield
        except KeyboardInterrupt:
            now = self._model.params
            if all(np.array_equal(before[name], now[name], equal_nan=True) for name in now):
                click.echo("\ninterrupted before anything was learned; nothing was saved", err=True)
            else:
                self._save(self._path)
                click.echo(
                    f"\ninterrupted; saved {self._path}. The same command with --resume goes on", err=True
                )
            raise
        except Exception:
            if self._has_saved:
                click.echo(f"the last checkpoint is in {self._path}", err=True)
            raise
        self._save(self._output)
        if self._path != self._output:
            Path(self._path).unlink(missing_ok=True)

    def _save(self, path: str) -> None:
        write(path, self._model.to_bytes())
