"""The types of inputs and outputs."""

from dataclasses import replace

from netc_spec import limits
from netc_spec.builtins.constants import Category
from netc_spec.diagnostics import Mistake
from netc_spec.expand.context import Context
from netc_spec.expand.evaluator import constant
from netc_spec.expand.values import Value, as_shape, describe, wrong
from netc_spec.ir.primitives import Shape, Time
from netc_spec.models import Port, Symbol
from netc_spec.syntax import tree as t


def _as_element(value: Value) -> Category | Shape:
    if isinstance(value, list):
        return as_shape(value)
    if not isinstance(value, Category):
        mistake = wrong("a type", "a shape, a set of symbols, `classes(n)` or `vocabulary(n)`", value)
        mistake.notes += [f"for a vector, write `[{value}]`"] if type(value) is int else []
        raise mistake
    return value


def _symbols(written: t.Symbols | None, taken: tuple[Symbol, ...] = ()) -> tuple[Symbol, ...]:
    seen = set(taken)
    for span, symbol in written.symbols if written else ():
        if symbol in seen:
            message = f"the symbol {describe(symbol)} is given twice"
            raise Mistake("duplicate-name", message, "remove one of them", span=span)
        seen.add(symbol)
    limits.SYMBOLS.check(len(seen))
    return tuple(each.value for each in written.symbols) if written else ()


def read_port(written: t.Port, declared: t.Type | None, context: Context) -> Port:
    """A port as its type says. A sequence has its own time, until something joins it to another."""
    port = Port(written.name, written.column, (), written.span)
    if declared is None:
        return port
    element: Category | Shape = ()
    if isinstance(declared.element, t.Symbols):
        context.run.spend(limits.STEPS, len(declared.element.symbols))
        element = Category(_symbols(declared.element))
    elif declared.element is not None:
        element = constant(declared.element, context, _as_element)
    port = replace(port, time=Time(port.name) if declared.sequence else None)
    if isinstance(element, Category):
        missing = _symbols(declared.missing, element.symbols or ())
        return replace(port, symbols=element.symbols, vocabulary=element.vocabulary, missing=missing)
    if declared.missing:
        note = "a missing number is None or NaN"
        raise Mistake("misplaced", "only a category has `missing` symbols", note, span=declared.missing.span)
    return replace(port, shape=element)
