"""Exact Python literals, wrapped to the line width: readable when small, compact when large."""

import base64
import math
import zlib
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from netc_spec.models import Port

WIDTH = 110
_READABLE_SIZE = 256


@dataclass(frozen=True)
class Code:
    """Our own text, printed as it is."""

    text: str


@dataclass(frozen=True)
class Call:
    function: str
    args: tuple[Any, ...] = ()
    keywords: dict[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class _Packed:
    text: str


def literal(value: Any, indent: int = 0, prefix: str = "") -> str:
    """`prefix` and then `value`, for a line that is already indented by `indent` spaces.

    Takes None, numbers, text, arrays, `Code` and `Call`, and tuples, lists and dicts of those.
    """
    if isinstance(value, np.ndarray):
        value = _array(value)
    margin = " " * (indent + 4)
    if isinstance(value, _Packed):
        step = WIDTH - len(margin)
        lines = [margin + value.text[at : at + step] for at in range(0, len(value.text), step)]
        return prefix + "\n".join(['"""', *lines, " " * indent + '"""'])
    if not isinstance(value, Call | tuple | list | dict):
        return prefix + _atom(value)
    opening, entries, closing = _entries(value)
    items = [literal(item, indent + 4, label) for label, item in entries]
    lone = "," * (isinstance(value, tuple) and len(items) == 1)
    line = f"{prefix}{opening}{', '.join(items)}{lone}{closing}"
    if indent + len(line) < WIDTH and "\n" not in line:
        return line
    plain = isinstance(value, tuple | list) and all(map(_is_plain, value))
    lines = _filled(items, WIDTH - len(margin)) if plain else [f"{item}," for item in items]
    return "\n".join([prefix + opening, *(margin + each for each in lines), " " * indent + closing])


def data_column(port: Port, *, time: str | None = None, allows_missing: bool = False) -> Call:
    """The call that describes an input or output in a generated class."""
    counted = [repr(each) for each in port.symbols or ()] == [repr(i) for i in range(port.categories)]
    keywords = {
        "column": None if port.column == port.name else port.column,
        "symbols": Code(f"range({port.categories})") if port.symbols and counted else port.symbols,
        "missing": port.missing,
        "vocabulary": port.vocabulary and (port.vocabulary.size, port.vocabulary.min_count),
        "time": time,
        "allows_missing": allows_missing,
    }
    args = (port.name, port.shape) if port.shape else (port.name,)
    return Call("DataColumn", args, {key: each for key, each in keywords.items() if each})


def _entries(value: Call | tuple[Any, ...] | list[Any] | dict[Any, Any]) -> tuple[str, list[Any], str]:
    if isinstance(value, Call):
        keywords = [(f"{key}=", item) for key, item in value.keywords.items()]
        return f"{value.function}(", [("", item) for item in value.args] + keywords, ")"
    if isinstance(value, dict):
        return "{", [(f"{literal(key)}: ", item) for key, item in value.items()], "}"
    opening, closing = "()" if isinstance(value, tuple) else "[]"
    return opening, [("", item) for item in value], closing


def _is_plain(value: Any) -> bool:
    """Whether it may share a line with its neighbours."""
    return np.isscalar(value) or (
        isinstance(value, tuple) and len(value) <= 2 and all(map(np.isscalar, value))
    )


def _filled(items: list[str], width: int) -> list[str]:
    lines = [""]
    for item in items:
        if lines[-1] and len(lines[-1]) + len(item) + 2 > width:
            lines.append("")
        lines[-1] += f" {item}," if lines[-1] else f"{item},"
    return lines


def _atom(value: Any) -> str:
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, Code):
        return value.text
    if isinstance(value, float) and not math.isfinite(value):
        return repr(value).replace("inf", "np.inf").replace("nan", "np.nan")
    if isinstance(value, str) and '"' not in value:
        return f'"{repr(value)[1:-1]}"'
    if value is None or isinstance(value, str | int | float):
        return repr(value)
    raise TypeError(f"{type(value).__name__} has no literal")


def _array(array: NDArray[Any]) -> Call:
    dtype = {} if array.dtype == np.float64 else {"dtype": Code(f"np.{array.dtype.name}")}
    data = array.astype(array.dtype.newbyteorder("<")).tobytes()
    if not any(data) and array.size != 1:
        return Call("np.zeros", (array.shape,), dtype)
    if array.size > _READABLE_SIZE:
        text = base64.b64encode(zlib.compress(data)).decode()
        return Call("unpack_array", (array.dtype.name, array.shape, _Packed(text)))
    if array.dtype == np.float32:
        # The shortest digits that identify each float32, unless rounding twice would land elsewhere.
        short = array.astype(str).astype(np.float64)
        array = np.where(short.astype(np.float32) == array, short, array)
    return Call("np.array", (array.tolist(),), dtype)
