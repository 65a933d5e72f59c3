"""Prints elementwise functions as Python, with only the brackets that are needed.

The text serves both targets: the Numba target's vector tiles answer to the same NumPy functions.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum


class Binding(IntEnum):
    COMPARISON = 0
    OR = 1
    AND = 2
    SUM = 3
    PRODUCT = 4
    UNARY = 5
    POWER = 6
    ATOM = 7


@dataclass(frozen=True)
class Expression:
    text: str
    binding: Binding = Binding.ATOM
    is_number: bool = False

    def within(self, binding: int) -> str:
        """The text for a place that needs at least this binding."""
        return self.text if self.binding >= binding else f"({self.text})"


_INFIX = {
    "add": ("+", Binding.SUM),
    "subtract": ("-", Binding.SUM),
    "multiply": ("*", Binding.PRODUCT),
    "divide": ("/", Binding.PRODUCT),
    "power": ("**", Binding.POWER),
    "less": ("<", Binding.COMPARISON),
    "less_equal": ("<=", Binding.COMPARISON),
    "equal": ("==", Binding.COMPARISON),
    "not_equal": ("!=", Binding.COMPARISON),
    "and": ("&", Binding.AND),
    "or": ("|", Binding.OR),
}
_PREFIX = {"negative": "-", "not": "~"}
_MIRRORED = {"<": ">", "<=": ">=", "==": "==", "!=": "!="}
_EMBEDDED = {"sigmoid", "softplus", "erf"}


def number(value: float, is_truth: bool = False) -> Expression:
    if is_truth:
        return Expression("np.True_" if value else "np.False_", is_number=True)
    text = (
        repr(value) if math.isfinite(value) else repr(value).replace("inf", "np.inf").replace("nan", "np.nan")
    )
    return Expression(text, Binding.UNARY if text.startswith("-") else Binding.ATOM, is_number=True)


def apply(function: str, args: Sequence[Expression], precision: str) -> Expression:
    if function in _PREFIX:
        return Expression(_PREFIX[function] + args[0].within(Binding.POWER), Binding.UNARY)
    if function in _INFIX:
        (symbol, binding), (left, right) = _INFIX[function], args
        if binding == Binding.COMPARISON and left.is_number:
            symbol, left, right = _MIRRORED[symbol], right, left
        groups_left = binding not in (Binding.POWER, Binding.COMPARISON)
        left_text = left.within(binding if groups_left else binding + 1)
        return Expression(f"{left_text} {symbol} {right.within(binding + 1)}", binding)
    texts = [arg.text for arg in args]
    if function == "where" and args[1].is_number and args[2].is_number:
        texts[1] = f"np.{precision}({texts[1]})"  # Two plain numbers would give float64.
    return Expression(f"{function if function in _EMBEDDED else 'np.' + function}({', '.join(texts)})")
