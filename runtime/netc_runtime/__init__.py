"""Runs generated modules: training, data files, model files and plots."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from netc_runtime.loader import load

__all__ = ["load"]


def __getattr__(name: str) -> Any:
    # Loading needs NumPy, which `netc --help` should not wait for.
    if name != "load":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from netc_runtime.loader import load

    return load
