"""Optional dependencies."""

import importlib
from typing import Any


def require(module: str, extra: str) -> Any:
    """Imports `module`, or raises an `ImportError` that says which extra installs it."""
    try:
        return importlib.import_module(module)
    except ModuleNotFoundError as error:
        message = f"this needs {error.name}, which is not installed: pip install 'netc[{extra}]'"
        raise ModuleNotFoundError(message, name=error.name) from error
