"""Built-ins that give compile-time values: lists, types of categories, and initialisers."""

import math
from collections.abc import Callable
from dataclasses import dataclass

from netc_spec import limits
from netc_spec.diagnostics import Mistake
from netc_spec.expand.context import Context
from netc_spec.expand.operators import fold
from netc_spec.expand.parameters import Initialiser
from netc_spec.expand.values import Special, Value, as_number, as_whole, wrong
from netc_spec.ir.node import Node
from netc_spec.ir.primitives import Shape
from netc_spec.models import Symbol, Vocabulary


@dataclass
class Category(Special):
    symbols: tuple[Symbol, ...] | None = None
    vocabulary: Vocabulary | None = None
    description = "a type"


def _range(*bounds: Value) -> list[int]:
    if not 1 <= len(bounds) <= 3 or bounds[2:] == (0,):
        note = "it is `range(stop)` or `range(start, stop, step)`, with a step other than 0"
        raise Mistake("bad-call", "`range` cannot take these arguments", note)
    numbers = range(*(as_whole(bound, "a bound of `range`") for bound in bounds))
    limits.LIST_LENGTH.check((numbers.stop - numbers.start) / numbers.step)
    return list(numbers)


def _len(x: Value) -> int:
    if isinstance(x, Node):
        return (x.shape or (1,))[0]
    if not isinstance(x, list):
        raise wrong("the argument of `len`", "a list or a tensor", x)
    return len(x)


def _int(x: Value) -> Value:
    return x if type(x) is int else fold(int, as_number(x, "the argument of `int`"))


def _classes(context: Context, count: Value) -> Category:
    limits.SYMBOLS.check(as_whole(count, "the number of classes", least=1))
    context.run.spend(limits.STEPS, count)
    return Category(symbols=tuple(range(count)))


def _learned(symbols: Value, size: int) -> tuple[Symbol, ...]:
    plain = isinstance(symbols, list) and all(isinstance(each, str | int | float) for each in symbols)
    if not plain or not len(set(symbols)) == len(symbols) <= size:
        raise wrong("`symbols`", f"a list of up to {size} different strings and numbers", symbols)
    return tuple(symbols)


def _vocabulary(size: Value, min_count: Value = 1, symbols: Value = None) -> Category:
    limits.SYMBOLS.check(as_whole(size, "the size of a vocabulary", least=1))
    vocabulary = Vocabulary(size, as_whole(min_count, "`min_count`", least=1))
    return Category(None if symbols is None else _learned(symbols, size), vocabulary)


def _normal(std: Value = 1) -> Initialiser:
    if as_number(std, "`std`") < 0:
        raise wrong("`std`", "at least 0", std)
    return Initialiser(0.0, lambda shape: float(std), "normal")


def _uniform(a: Value, b: Value) -> Initialiser:
    low, high = as_number(a, "a bound") / 2, as_number(b, "a bound") / 2
    if low > high:
        raise Mistake("bad-value", "the bounds of `uniform` are the wrong way round", "give the lower first")
    return Initialiser(low + high, lambda shape: high - low)


def _fans(shape: Shape) -> tuple[int, int]:
    """How many weights lead into one unit and out of one, in the layout `[*kernel, in, out]`."""
    *kernel, inputs, outputs = shape if len(shape) > 1 else (math.prod(shape), 1)
    return math.prod(kernel) * inputs, math.prod(kernel) * outputs


INITIALISERS = {
    "zeros": Initialiser(0.0, lambda shape: 0.0),
    "ones": Initialiser(1.0, lambda shape: 0.0),
    "glorot": Initialiser(0.0, lambda shape: math.sqrt(6 / sum(_fans(shape)))),
    "he": Initialiser(0.0, lambda shape: math.sqrt(2 / _fans(shape)[0]), "normal"),
}
FUNCTIONS: dict[str, Callable[..., Value]] = {
    "range": _range,
    "len": _len,
    "int": _int,
    "classes": _classes,
    "vocabulary": _vocabulary,
    "normal": _normal,
    "uniform": _uniform,
}
