"""A whole file, from its text to its models."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import lru_cache
from importlib.resources import files
from typing import Any

import networkx as nx
import numpy as np

from netc_spec import builtins, limits
from netc_spec.diagnostics import Diagnostic, Mistake, Reporter, did_you_mean, listing
from netc_spec.expand.blocks import Block, ValueBody
from netc_spec.expand.context import Context, Path, Run
from netc_spec.expand.definitions import Definition
from netc_spec.expand.names import OUTSIDE, Names
from netc_spec.expand.scope import Scope
from netc_spec.expand.values import Special, Value
from netc_spec.hmm.body import IMPLICIT_NAMES, check_hmm
from netc_spec.models import Model
from netc_spec.network.body import check_network
from netc_spec.network.hmm_layer import HmmLayer
from netc_spec.source import Span
from netc_spec.syntax import tree as t
from netc_spec.syntax.reader import read

_IMPLICIT = {"network": ["bias"], "hmm": IMPLICIT_NAMES}


@dataclass(frozen=True, eq=False)
class Program(Mapping[str, Model]):
    """The models of a file, by name."""

    models: dict[str, Model]
    warnings: tuple[Diagnostic, ...]
    prelude: str
    """The text of the prelude's blocks that the file uses."""

    def __getitem__(self, name: str) -> Model:
        return self.models[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self.models)

    def __len__(self) -> int:
        return len(self.models)


class _Prelude:
    def __init__(self, text: str) -> None:
        reporter = Reporter()
        self._names = Names(reporter, {})
        statements = read("<prelude>", text, reporter)[1]
        self.known = self._names.check_file(statements, builtins.scope())
        reporter.raise_errors()
        self._blocks = [each for each in statements if isinstance(each, t.Block)]

    def scope(self) -> Scope:
        scope = Scope(builtins.scope())
        scope.names = {block.name.name: Block(block.name.name, block, scope) for block in self._blocks}
        return scope

    def text_for(self, file: Names) -> str:
        calls = nx.compose(self._names.calls, file.calls)
        calls.add_edges_from((OUTSIDE, each) for each in file.calls)
        used = {id(each.written) for each in nx.descendants(calls, OUTSIDE)}
        return "".join(f"{block.span.text}\n" for block in self._blocks if id(block) in used)


@lru_cache(maxsize=8)
def _prelude(text: str | None) -> _Prelude:
    return _Prelude(files("netc_spec").joinpath("prelude.net").read_text("utf-8") if text is None else text)


class _FileBody(ValueBody):
    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self.models: dict[str, Definition] = {}

    def declare(self, statement: t.Statement, context: Context) -> None:
        if not isinstance(statement, t.Model):
            return super().declare(statement, context)
        span, name = statement.name

        def compute(here: Context) -> Value:
            here = here.but(path=Path())
            if statement.keyword == "network":
                return _Network(check_network(statement, here))
            return HmmLayer(name, check_hmm(statement, here))

        self.models[name] = self.define(t.End(span, name, []), context, compute)
        return None

    @property
    def work(self) -> list[Definition]:
        """Constants first, so that no model is put aside half built to wait for one."""
        return sorted(super().work, key=lambda each: each.name in self.models)


@dataclass
class _Network(Special):
    model: Model
    description = "a network; to reuse layers, write a `block`"


def _override(name: str, value: Any, known: set[str]) -> Value:
    if name not in known:
        note = did_you_mean(name, sorted(known), f"its constants are: {listing(sorted(known)) or 'none'}")
        raise Mistake(
            "unknown-name", f"`{name}` is set from outside, but this file has no such `const`", note
        )
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, list | tuple | range):
        return [_override(name, item, known) for item in value]
    if not isinstance(value, int | float | str) or value != value:
        raise Mistake(
            "bad-value", f"`{name}` is set to {value!r}", "a `const` is a number, a truth, a string or a list"
        )
    limits.WHOLE_NUMBER.check(abs(value) if isinstance(value, int) else 0)
    return value


def check(text: str, name: str, constants: Mapping[str, Any], prelude_text: str | None) -> Program:
    reporter, prelude = Reporter(), _prelude(prelude_text)
    source, statements = read(name, text, reporter)
    names = Names(reporter, _IMPLICIT)
    names.check_file(statements, prelude.known)
    top, overrides = Span(source, 0, 0), {}
    for constant, value in constants.items():
        with reporter.at(top):
            overrides[constant] = _override(constant, value, names.constants)
    scope = prelude.scope()
    body = _FileBody(Context(Run(source, reporter, overrides, scope), scope))
    body.declare_all(statements)
    body.compute_all()
    if not body.models and not reporter.failures:
        reporter.error(
            Mistake("incomplete", "this file defines no model", "add a `network` or an `hmm`"), top
        )
    reporter.raise_errors()
    models = {name: definition.value.model for name, definition in body.models.items()}
    return Program(models, reporter.warnings, prelude.text_for(names))
