"""Checks the keywords of `fit`."""

import math
import reprlib
from collections.abc import Callable, Mapping
from numbers import Integral, Real
from typing import Any

import numpy as np

_Rule = tuple[str, Callable[[Any], bool]]
_TOO_MANY = 2**62  # Counts must fit in the int64 of compiled code.


def _is_number(value: Any) -> bool:
    return isinstance(value, Real) and not isinstance(value, bool) and math.isfinite(value)


def _whole_from(least: int) -> _Rule:
    return (
        f"a whole number from {least}",
        lambda v: isinstance(v, Integral) and not isinstance(v, bool) and least <= int(v) < _TOO_MANY,
    )


_POSITIVE: _Rule = "a number above 0", lambda v: _is_number(v) and v > 0
_NOT_NEGATIVE: _Rule = "a number from 0", lambda v: _is_number(v) and v >= 0
_OPTIONAL: _Rule = "a number from 0, or None", lambda v: v is None or _NOT_NEGATIVE[1](v)
_FRACTION: _Rule = "a number from 0 and under 1", lambda v: _is_number(v) and 0 <= v < 1
_RULES: dict[str, _Rule] = {
    **dict.fromkeys(["rate", "epsilon"], _POSITIVE),
    **dict.fromkeys(["batch", "steps", "patience"], _whole_from(1)),
    **dict.fromkeys(["momentum", "beta1", "beta2", "alpha"], _FRACTION),
    **dict.fromkeys(["clip", "tolerance"], _OPTIONAL),
    "epochs": _whole_from(0),
    "weight_decay": _NOT_NEGATIVE,
    "shuffle": ("True or False", lambda v: isinstance(v, bool)),
    "schedule": ('"constant" or "cosine"', lambda v: str(v) in ("constant", "cosine")),
    "validation": ("a fraction from 0 and under 1, or a pair (x, y)", _FRACTION[1]),
}


def checked_settings(defaults: Mapping[str, Any], given: Mapping[str, Any]) -> dict[str, Any]:
    settings = dict(defaults)
    for name, value in given.items():
        if name not in defaults:
            raise ValueError(f"unknown setting {name!r}: this network's are {', '.join(defaults)}")
        value = value.item() if isinstance(value, np.generic) else value
        wanted, holds = _RULES[name]
        if not holds(value) and not (value is None and defaults[name] is None):
            raise ValueError(f"{name} must be {wanted}, but got {reprlib.repr(value)}")
        settings[name] = value
    return settings
