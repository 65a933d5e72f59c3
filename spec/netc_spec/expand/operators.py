"""Operators, on constants and on tensors."""

import math
import operator
from collections.abc import Callable

from netc_spec import limits
from netc_spec.diagnostics import Mistake
from netc_spec.expand import tensors
from netc_spec.expand.tensors import as_condition, as_tensor, as_vector
from netc_spec.expand.values import Value, describe, is_number
from netc_spec.ir import build
from netc_spec.ir.node import Node


def _power(base: float, exponent: float) -> float:
    rough = math.pow(base, exponent)  # Overflows at once, where whole numbers would run for hours.
    return base**exponent if isinstance(base, int) and isinstance(exponent, int) else rough


_ON_NUMBERS: dict[str, Callable[[Value, Value], Value]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": operator.truediv,
    "//": operator.floordiv,
    "%": operator.mod,
    "**": _power,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
    "==": operator.eq,
    "!=": operator.ne,
}
_ARITHMETIC = {
    "+": ("add", "cannot add {} to {}"),
    "-": ("subtract", "cannot subtract {1} from {0}"),
    "*": ("multiply", "cannot multiply {} by {}"),
    "/": ("divide", "cannot divide {} by {}"),
    "**": ("power", "cannot raise {} to {}"),
}
COMPARISONS = {
    "<": "less",
    "<=": "less_equal",
    ">": "less",
    ">=": "less_equal",
    "==": "equal",
    "!=": "not_equal",
}


def fold(function: Callable[..., Value], *numbers: float) -> Value:
    """Constant arithmetic."""
    try:
        result = function(*numbers)
    except ZeroDivisionError:
        raise Mistake("bad-value", "this divides by zero", "check the constants in the divisor") from None
    except ValueError:
        raise Mistake("bad-value", "this has no real value") from None
    except OverflowError:
        result = math.inf
    if isinstance(result, int):
        limits.WHOLE_NUMBER.check(abs(result))
    elif math.isnan(result):
        raise Mistake("bad-value", "this has no real value")
    elif math.isinf(result) and all(map(math.isfinite, numbers)):
        raise Mistake("limit", "this number is too large for float64")
    return result


def _on_tensors(symbol: str, a: Node, b: Node) -> Node:
    if symbol in COMPARISONS:
        return tensors.apply(COMPARISONS[symbol], [b, a] if ">" in symbol else [a, b])
    if symbol == "//":
        return build.apply("floor", _on_tensors("/", a, b))
    if symbol == "%":
        return build.apply("subtract", a, build.apply("multiply", _on_tensors("//", a, b), b))
    function, clash = _ARITHMETIC[symbol]
    return tensors.apply(function, [a, b], clash)


def binary(symbol: str, a: Value, b: Value) -> Value:
    if symbol == "@":
        return tensors.matmul(as_vector(a), as_vector(b))
    if symbol in ("and", "or"):
        return tensors.apply(symbol, [as_condition(a), as_condition(b)])
    if is_number(a) and is_number(b):
        return fold(_ON_NUMBERS[symbol], a, b)
    if isinstance(a, Node) or isinstance(b, Node):
        return _on_tensors(symbol, as_tensor(a), as_tensor(b))
    match symbol, a, b:
        case "==" | "!=", _, _:
            return _ON_NUMBERS[symbol](a, b)
        case "+", list(), list():
            limits.LIST_LENGTH.check(len(a) + len(b))
            return a + b
        case ("*", list(items), int(times)) | ("*", int(times), list(items)):
            limits.LIST_LENGTH.check(len(items) * times)
            return items * times
    has_list = isinstance(a, list) or isinstance(b, list)
    note = "as in Python, `+` joins lists and `*` repeats one" if has_list else ""
    raise Mistake("bad-value", f"`{symbol}` does not apply to {describe(a)} and {describe(b)}", note)


def unary(symbol: str, value: Value) -> Value:
    if symbol == "not":
        return not value if is_number(value) else build.apply("not", as_condition(value))
    if is_number(value):
        return -value if symbol == "-" else +value
    return build.apply("negative", as_tensor(value)) if symbol == "-" else as_tensor(value)
