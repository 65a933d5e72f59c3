"""Elementwise functions and reductions. On constants they give constants."""

import math
from collections.abc import Callable

from netc_spec.builtins import sequences
from netc_spec.diagnostics import Mistake
from netc_spec.expand import tensors
from netc_spec.expand.evaluator import TIME
from netc_spec.expand.operators import fold, unary
from netc_spec.expand.tensors import as_condition, as_tensor, as_vector
from netc_spec.expand.values import Value, as_list, as_truth, as_whole, is_number
from netc_spec.ir import build
from netc_spec.ir import primitives as p
from netc_spec.ir.node import Node

_FOLDED: dict[str, Callable[[float], float] | None] = {
    **{name: getattr(math, name) for name in ("exp", "log", "sqrt", "sin", "cos", "tanh", "erf", "floor")},
    "abs": abs,
    "sigmoid": lambda x: math.exp(min(x, 0)) / (1 + math.exp(-abs(x))),
    "softplus": lambda x: max(x, 0) + math.log1p(math.exp(-abs(x))),
    **dict.fromkeys(["sign", "isnan", "stop_gradient"]),
}


def _elementwise(name: str) -> Callable[[Value], Value]:
    def function(x: Value) -> Value:
        on_number = _FOLDED[name]
        return fold(on_number, x) if on_number and is_number(x) else build.apply(name, as_tensor(x))

    return function


def _extreme(name: str, on_numbers: Callable[..., Value]) -> Callable[[Value, Value], Value]:
    def function(a: Value, b: Value) -> Value:
        if is_number(a) and is_number(b):
            return on_numbers(a, b)
        return tensors.apply(name, [as_tensor(a), as_tensor(b)])

    return function


def _where(condition: Value, a: Value, b: Value) -> Node:
    return tensors.apply("where", [as_condition(condition), as_tensor(a), as_tensor(b)])


def _tensordot(a: Value, b: Value, axes: Value = 2) -> Node:
    return tensors.tensordot(as_vector(a), as_vector(b), as_whole(axes, "`axes`", least=0))


def _reduce(kind: str, x: Node, axis: Value, keepdims: bool) -> Node:
    if axis is TIME:
        return sequences.over_time(kind, x)
    if axis is not None:
        x = as_vector(x)
    wanted = range(len(x.shape)) if axis is None else as_list(axis)
    axes = tuple(sorted(tensors.axis_of(x, as_whole(each, "an axis")) for each in wanted))
    if len(set(axes)) < len(axes):
        raise Mistake("bad-value", "an axis is given twice")
    count = math.prod(x.shape[each] for each in axes)
    result = x if count == 1 else build.reduce(p.Max(axes) if kind == "max" else p.Sum(axes), x)
    if kind == "mean" and count > 1:
        result = build.apply("divide", result, count)
    kept = tuple(size for each, size in enumerate(x.shape) if each not in axes)
    return result if keepdims else build.reshape(result, kept)


def _reduction(kind: str, on_numbers: Callable[[list[float]], float]) -> Callable[..., Value]:
    def function(x: Value, axis: Value = None, keepdims: Value = False) -> Value:
        if axis is None and (numbers := as_list(x)) and all(map(is_number, numbers)):
            return fold(lambda *each: on_numbers(list(each)), *numbers)
        keep = as_truth(keepdims, "`keepdims`")
        if kind == "min":
            return unary("-", _reduce("max", unary("-", as_tensor(x)), axis, keep))
        return _reduce(kind, as_tensor(x), axis, keep)

    return function


def _reduction_or_choice(kind: str, on_numbers: Callable[[list[float]], float]) -> Callable[..., Value]:
    """`max(x, 0)` means one thing in Python and another in NumPy, so an axis must be named."""
    reduction = _reduction(kind, on_numbers)

    def function(*values: Value, axis: Value = None, keepdims: Value = False) -> Value:
        if len(values) == 1:
            return reduction(values[0], axis, keepdims)
        if values and axis is None and all(map(is_number, values)):
            return reduction(list(values))
        note = f"to compare two, use `{kind}imum(a, b)`; to reduce an axis, write `{kind}(x, axis=...)`"
        raise Mistake("bad-call", f"`{kind}` takes one tensor, or any number of constants", note)

    return function


FUNCTIONS: dict[str, Callable[..., Value]] = {
    **{name: _elementwise(name) for name in _FOLDED},
    "maximum": _extreme("maximum", max),
    "minimum": _extreme("minimum", min),
    "where": _where,
    "tensordot": _tensordot,
    "sum": _reduction("sum", sum),
    "mean": _reduction("mean", lambda numbers: sum(numbers) / len(numbers)),
    "max": _reduction_or_choice("max", max),
    "min": _reduction_or_choice("min", min),
}
