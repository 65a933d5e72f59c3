"""Probabilities that must sum to 1."""

import math
from collections.abc import Sequence

from netc_spec.diagnostics import Mistake

_NEAR_ENOUGH = 0.002
_ROUNDING = 1e-12
"""A sum this close to 1 is left as written, so that a printed model reads back to the same bits."""


def completed(given: Sequence[float | None], what: str, may_be_zero: bool = False) -> list[float]:
    """Fills each None with an equal share of what the rest leave, or scales a sum that is nearly 1."""
    total = math.fsum(each for each in given if each is not None)
    open_count = sum(each is None for each in given)
    if open_count and total < 1 - _ROUNDING:
        return [(1 - total) / open_count if each is None else each for each in given]
    if abs(total - 1) > _NEAR_ENOUGH + _ROUNDING:
        way_out = "lower them" if total > 1 else "raise them, or leave one without a value to take the rest"
        raise Mistake("bad-probability", f"{what} sum to {total:.6g}, not 1", way_out)
    if open_count and not may_be_zero:
        message = f"{what} leave nothing for those without a value"
        raise Mistake("bad-probability", message, "lower them, or write the 0 out")
    scale = 1.0 if abs(total - 1) <= _ROUNDING else total
    return [(each or 0.0) / scale for each in given]
