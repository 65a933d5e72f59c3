"""Distributions as values, and the parameters that they become in a state."""

from __future__ import annotations

from dataclasses import dataclass, field, replace

import numpy as np

from netc_spec import limits
from netc_spec.diagnostics import Mistake, did_you_mean, fixed_in_one_place, listing
from netc_spec.distributions import SHARES, SIGNATURES, Domain
from netc_spec.expand.context import Context, Run
from netc_spec.expand.functions import Arguments, Function, bind
from netc_spec.expand.values import (
    Special,
    Value,
    as_finite_array,
    as_number,
    as_whole,
    check_size,
    describe,
    shape_text,
)
from netc_spec.hmm.shares import completed
from netc_spec.ir.primitives import Shape
from netc_spec.models import Argument, Emission, Numbers, Port


@dataclass(frozen=True)
class Tied(Special):
    """The value of a `shared` statement."""

    name: str
    value: Value
    fixed: bool
    description = "a shared value"


@dataclass(frozen=True, eq=False)
class Distribution(Function):
    """Its bare name stands for the distribution with no argument given."""

    name: str
    given: dict[str, Value] = field(default_factory=dict)
    by_symbol: dict[str, Value] = field(default_factory=dict)
    fixed: frozenset[str] = frozenset()
    takes_fixed = True

    @property
    def description(self) -> str:  # type: ignore[override]
        return f"the distribution `{self.name}`"

    def call(self, context: Context, arguments: Arguments) -> Distribution:
        signature = SIGNATURES[self.name]
        by_symbol = {}
        if self.name == "categorical" and not isinstance(arguments.keywords.get("probs"), list | Tied):
            by_symbol, arguments = arguments.keywords, replace(arguments, keywords={})
        names = ["components"] * signature.has_components + list(signature.arguments)
        given = bind(self.name, names, [], arguments)
        if by_symbol and given:
            raise Mistake(
                "bad-call", "the probabilities are given twice", "give a list or keywords, not both"
            )
        if by_symbol and arguments.fixed and arguments.fixed != set(by_symbol):
            raise Mistake(
                "misplaced", "one symbol cannot be `fixed` by itself", "fix all of them, or the state"
            )
        fixed = {"probs"} if by_symbol and arguments.fixed else arguments.fixed
        return Distribution(self.name, given, by_symbol, frozenset(fixed))


def _untied(value: Value) -> Value:
    return value.value if isinstance(value, Tied) else value


def _probabilities_by_symbol(by_symbol: dict[str, Value], port: Port) -> list[float]:
    if port.symbols is None or port.vocabulary:
        raise Mistake(
            "bad-call", f"`{port.name}` is a vocabulary, whose symbols are no keywords", "give a list"
        )
    positions = {str(symbol): at for at, symbol in enumerate(port.symbols)}
    given: list[float | None] = [None] * len(port.symbols)
    for symbol, value in by_symbol.items():
        if symbol not in positions:
            note = did_you_mean(symbol, positions, f"it has {listing(positions)}")
            raise Mistake("unknown-argument", f"`{port.name}` has no symbol `{symbol}`", note)
        given[positions[symbol]] = as_number(value, f"the probability of `{symbol}`")
    return completed(given, "these probabilities", may_be_zero=True)


def _components(distribution: Distribution) -> int:
    if "components" in distribution.given:
        return as_whole(distribution.given["components"], "`components`", least=1)
    for value in map(_untied, distribution.given.values()):
        if isinstance(value, list) and value:
            return len(value)
    raise Mistake("bad-call", f"`{distribution.name}` needs `components`", f"write `{distribution.name}(2)`")


def _starts(value: Value, name: str, shape: Shape, count: int) -> list[Numbers]:
    """Starting values for `count` states: one for all, or a list with one for each."""
    array = as_finite_array(value, f"`{name}`")
    if not array.shape and name == "cov":
        array = array * np.eye(shape[0])
    fits = [shape, shape[:-1]] if shape[-1:] == (1,) else [shape]
    if array.shape in fits or not array.shape:
        return [array.reshape(shape) if array.shape else np.full(shape, array)] * count
    if count > 1 and array.shape[0] == count and array.shape[1:] in fits:
        return [each.reshape(shape) for each in array[:, None]]
    each = f", or {shape_text((count, *shape))} for the family" * (count > 1)
    raise Mistake(
        "shape-mismatch",
        f"`{name}` cannot be {shape_text(array.shape)}",
        f"make it {shape_text(shape)}{each}",
    )


def _within(domain: Domain, start: Numbers, name: str) -> Numbers:
    if not domain.holds(start):
        raise Mistake(
            "bad-probability" if domain is SHARES else "bad-value",
            f"`{name}` is out of range",
            f"make it {domain.wanted}",
        )
    return np.array(completed(start.tolist(), f"the `{name}`")) if domain is SHARES else start.copy()


class Parameters:
    def __init__(self, run: Run) -> None:
        self._run = run
        self.arguments: dict[str, Argument] = {}
        self._roles: dict[str, tuple[str, str]] = {}

    def emissions(self, states: list[str], port: Port, value: Value, fixed: bool) -> list[Emission]:
        """What `port ~ value` means for each of these states."""
        tie, distribution = value if isinstance(value, Tied) else None, _untied(value)
        if not isinstance(distribution, Distribution):
            note = f"the distributions are {listing(SIGNATURES)}"
            raise Mistake("bad-value", f"expected a distribution, found {describe(distribution)}", note)
        signature = SIGNATURES[distribution.name]
        if not signature.accepts.holds(port):
            kind = "a category" if port.categories else shape_text(port.shape)
            message = f"`{distribution.name}` needs {signature.accepts.wanted}, but `{port.name}` is {kind}"
            raise Mistake(
                "shape-mismatch", message, f"change it, or the type of `{port.name}` on line {port.span.line}"
            )
        given = dict(distribution.given)
        if distribution.by_symbol:
            given["probs"] = _probabilities_by_symbol(distribution.by_symbol, port)
        components = _components(distribution) if signature.has_components else 0
        sizes = {"symbols": (port.categories,), "components": (components,), "input": port.shape}

        keys: dict[str, list[str]] = {}
        for name, (domain, axes) in signature.arguments.items():
            check_size(shape := tuple(size for axis in axes for size in sizes[axis]))
            written, held = given.get(name), name in distribution.fixed
            if isinstance(written, Tied):
                own = self._tie(
                    written.name, written.fixed, held or fixed or bool(tie and tie.fixed), written
                )
            elif tie:
                own = self._tie(f"{tie.name}.{name}", tie.fixed or held, fixed, tie)
            else:
                own = [f"{state}.{port.name}.{name}" for state in states], held or fixed
            self._add(*own, (distribution.name, name), domain, shape, _untied(written))
            keys[name] = own[0] * (len(states) // len(own[0]))
        return [
            Emission(port.name, distribution.name, {name: each[at] for name, each in keys.items()})
            for at in range(len(states))
        ]

    @staticmethod
    def _tie(key: str, is_fixed: bool, must_be_fixed: bool, tie: Tied) -> tuple[list[str], bool]:
        if must_be_fixed and not is_fixed:
            raise fixed_in_one_place(tie.name)
        return [key], is_fixed

    def _add(
        self, keys: list[str], fixed: bool, role: tuple[str, str], domain: Domain, shape: Shape, value: Value
    ) -> None:
        name = role[1]
        if value is None and fixed:
            raise Mistake("bad-call", f"`{name}` is fixed, but has no value", f"give it one: `{name}=...`")
        self._run.spend(limits.PARAMETERS, len(keys) * int(np.prod(shape)))
        starts: list[Numbers | None] = [None] * len(keys)
        if value is not None:
            self._run.spend(limits.STEPS, len(keys) * int(np.prod(shape)) // 4)
            starts = [_within(domain, start, name) for start in _starts(value, name, shape, len(keys))]
        for key, start in zip(keys, starts, strict=True):
            first = self.arguments.setdefault(key, Argument(shape, start, fixed))
            first_role = self._roles.setdefault(key, role)
            if first.shape != shape:
                message = (
                    f"`{key}` is {shape_text(first.shape)} in one use and {shape_text(shape)} in this one"
                )
                raise Mistake("shape-mismatch", message, "share it only between inputs of one type")
            if first_role != role and not fixed:
                message = f"`{key}` cannot be both {'.'.join(first_role)} and {'.'.join(role)}"
                raise Mistake("misplaced", message, "use two shared values, or a `const`")
