"""The .net language: text in, checked models out.

`syntax` reads the text, `expand` runs its loops and blocks on top of `builtins` and `prelude.net`,
and `network` and `hmm` assemble the results into the classes of `models`.
"""

from __future__ import annotations

import gc
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

from netc_spec.diagnostics import Diagnostic, SpecError

if TYPE_CHECKING:
    from netc_spec.program import Program

__all__ = ["Diagnostic", "SpecError", "parse"]


@contextmanager
def without_collection() -> Iterator[None]:
    """Nearly all that checking and compiling make stays alive, so looking for garbage only slows them."""
    was_on = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_on:
            gc.enable()


@without_collection()
def parse(
    text: str, *, name: str = "<text>", constants: Mapping[str, Any] | None = None, prelude: str | None = None
) -> Program:
    """The models of a file, by name. Raises `SpecError` with every mistake that it finds.

    `name` is what messages call the file, `constants` overrides its `const` lines, and `prelude` is an
    earlier result's `Program.prelude`, to use in place of the installed one.
    """
    from netc_spec.program import check  # Lark, NetworkX and NumPy are slow to import.

    return check(text, name, constants or {}, prelude)
