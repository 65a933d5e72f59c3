"""A compiler for neural networks and hidden Markov models."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from netc.driver import compile, load, loads
    from netc_spec import SpecError, parse

__all__ = ["SpecError", "compile", "load", "loads", "parse"]


def __getattr__(name: str) -> Any:
    # Imports wait until they are needed, so that `netc --help` is quick.
    if name == "sklearn":
        return importlib.import_module("netc.sklearn")
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    home = "netc_spec" if name in ("SpecError", "parse") else "netc.driver"
    return getattr(importlib.import_module(home), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
