"""What an expression can give, and conversions that say what was expected.

A value is a Python number, truth, string or list, a graph `Node`, or a `Special`.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from netc_spec import limits
from netc_spec.diagnostics import Mistake, listing
from netc_spec.ir import primitives as p
from netc_spec.ir.node import Node
from netc_spec.models import Numbers

Value = Any


class Special:
    """A value that is neither a constant nor a tensor."""

    description = "a special value"


class Dimensions(list[int]):
    """`x.shape`. A number counts as a vector of one, so its first and last size are 1."""


def shape_text(shape: Sequence[int]) -> str:
    return f"[{listing(shape)}]" if shape else "a number"


def describe(value: Value) -> str:
    match value:
        case Node(rows=p.Time()):
            return f"a sequence of {shape_text(value.shape) if value.shape else 'numbers'}"
        case Node():
            return shape_text(value.shape)
        case Special():
            return value.description
        case bool():
            return str(value).lower()
        case str():
            return f'"{value[:40]}"'
        case list():
            return f"a list of {len(value)}"
    return repr(value)


def wrong(what: str, wanted: str, value: Value) -> Mistake:
    if isinstance(value, Node):
        note = f"make it {wanted}, out of numbers, `const`s and `.shape`"
        return Mistake("not-constant", f"{what} cannot be computed from data", note)
    return Mistake("bad-value", f"{what} cannot be {describe(value)}", f"make it {wanted}")


def is_number(value: Value) -> bool:
    return isinstance(value, int | float)


def as_number(value: Value, what: str) -> float:
    if not is_number(value) or isinstance(value, bool) or not np.isfinite(value):
        raise wrong(what, "a finite number", value)
    return float(value)


def as_whole(value: Value, what: str, least: int | None = None) -> int:
    if type(value) is int and (least is None or value >= least):
        return value
    mistake = wrong(what, "a whole number" + ("" if least is None else f" from {least}"), value)
    if isinstance(value, float) and value.is_integer():
        mistake.notes.append("`/` always gives a real number: divide with `//`, or use `int(...)`")
    raise mistake


def as_truth(value: Value, what: str) -> bool:
    if not is_number(value):
        raise wrong(what, "true or false", value)
    return bool(value)


def as_choice(value: Value, what: str, choices: Sequence[str]) -> str:
    if isinstance(value, str) and value in choices:
        return value
    raise wrong(what, " or ".join(f'"{choice}"' for choice in choices), value)


def as_list(value: Value) -> list[Value]:
    return value if isinstance(value, list) else [value]


def check_size(shape: Sequence[int]) -> None:
    limits.AXES.check(len(shape))
    size = 1
    for extent in shape:
        limits.TENSOR_SIZE.check(size := size * extent)


def as_shape(value: Value) -> p.Shape:
    shape = tuple(as_whole(size, "a size", least=1) for size in as_list(value))
    check_size(shape)
    return shape


def leaves(items: list[Value]) -> list[Value]:
    """The elements of nested lists. Lists that double at each level stop at the limits."""
    depth = 0
    while list in (kinds := set(map(type, items))) or Dimensions in kinds:
        limits.AXES.check(depth := depth + 1)
        limits.LIST_LENGTH.check(sum(len(item) if isinstance(item, list) else 1 for item in items))
        items = [leaf for item in items for leaf in as_list(item)]
    return items


def as_array(value: Value, what: str) -> Numbers:
    for leaf in leaves(as_list(value)):
        if not is_number(leaf):
            raise wrong(what, "made of numbers", leaf)
    try:
        array = np.array(value, dtype=np.float64)
    except ValueError:
        raise Mistake("shape-mismatch", f"the rows of {what} differ in length") from None
    if not array.size:
        raise Mistake("bad-value", f"{what} is empty")
    return array


def as_finite_array(value: Value, what: str) -> Numbers:
    array = as_array(value, what)
    if not np.isfinite(array).all():
        raise Mistake("bad-value", f"{what} must be finite")
    return array
