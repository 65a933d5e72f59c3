"""Blocks, and the statements that they have in common with networks."""

from __future__ import annotations

from dataclasses import dataclass

from netc_spec import limits
from netc_spec.diagnostics import Mistake, fixed_in_one_place
from netc_spec.expand import parameters
from netc_spec.expand.body import Body
from netc_spec.expand.context import Context, Path
from netc_spec.expand.definitions import Definition
from netc_spec.expand.evaluator import constant, evaluate, feed
from netc_spec.expand.functions import Arguments, Function, bind
from netc_spec.expand.scope import Scope
from netc_spec.expand.tensors import as_tensor
from netc_spec.expand.values import Value, as_shape, describe
from netc_spec.ir.node import Node
from netc_spec.ir.primitives import BATCH
from netc_spec.syntax import tree as t

_RETURN = "the result"
_ABOUT_SHAPES = ("shape-mismatch", "kernel-too-large", "not-a-sequence")


@dataclass(eq=False)
class Shared(Function):
    """`shared encode = dense(4)`: whoever applies it, its parameters have the one name."""

    name: str
    stages: t.Expression
    home: Context

    def call(self, context: Context, arguments: Arguments) -> Value:
        value = bind(self.name, ["x"], ["x"], arguments)["x"]
        if context.fixed and not self.home.fixed:
            raise fixed_in_one_place(self.name)
        try:
            return feed(value, self.stages, self.home.but(path=Path(self.home.path.prefix)))
        except Mistake as mistake:
            if arguments.span:
                mistake.notes.append(f"`{self.name}` is applied on line {arguments.span.line}")
            raise


@dataclass(eq=False)
class Block(Function):
    name: str
    written: t.Block
    home: Scope

    def call(self, context: Context, arguments: Arguments) -> Value:
        names = [name.name for name, _ in self.written.parameters]
        required = [name.name for name, default in self.written.parameters if default is None]
        bound = bind(self.name, names, required, arguments)
        first = bound.get(names[0]) if names else None
        context.run.spend(limits.CALLS)
        inner = context.but(
            scope=Scope(self.home, bound),
            path=context.path.next_call(self.name),
            rows=(first.rows or BATCH) if isinstance(first, Node) else context.rows,
        )
        try:
            for name, default in self.written.parameters:
                if default is not None and name.name not in bound:
                    bound[name.name] = evaluate(default, inner.but(path=inner.path.under(name.name)))
            return _BlockBody(inner).result(self.written)
        except Mistake as mistake:
            self._add_trail(mistake, first, arguments, context)
            raise

    def _add_trail(self, mistake: Mistake, first: Value, arguments: Arguments, context: Context) -> None:
        if not arguments.span or arguments.span.source is not context.run.source or len(mistake.notes) > 5:
            return
        if mistake.span is not None:
            mistake.notes.append(f"in `{self.name}`, called on line {arguments.span.line}")
        elif isinstance(first, Node) and mistake.code in _ABOUT_SHAPES:
            mistake.notes.insert(0, f"`{self.name}` is given {describe(first)}")


class ValueBody(Body):
    """Adds blocks, values, parameters and stats to what any scope has."""

    def declare(self, statement: t.Statement, context: Context) -> None:
        match statement:
            case t.Block(_, name):
                self.reserve(name.name, name.span)
                self.scope.names[name.name] = Block(name.name, statement, context.scope)
            case t.Definition(keyword="" | "shared" | "param" | "stat"):
                self.define(statement.target, context, lambda here: self.value_of(statement, here))
            case _:
                super().declare(statement, context)

    def value_of(self, statement: t.Definition, context: Context) -> Value:
        match statement.keyword:
            case "shared":
                return Shared(statement.target.name, statement.value, context)
            case "param":
                shape = constant(statement.shape, context, as_shape) if statement.shape else None
                return parameters.parameter(context, shape, evaluate(statement.value, context))
            case "stat":
                return parameters.statistic(context, constant(statement.value, context, as_tensor))
        return evaluate(statement.value, context)


class _BlockBody(ValueBody):
    in_block = True

    def declare(self, statement: t.Statement, context: Context) -> None:
        if isinstance(statement, t.Directive):
            # A path of its own counts from the start each time that the statement is tried.
            self.add_work(
                _RETURN,
                statement.span,
                lambda: evaluate(statement.value, context.but(path=Path(context.path.prefix))),
            )
        else:
            super().declare(statement, context)

    def result(self, written: t.Block) -> Value:
        """Computes the statements up to the first `return`."""
        self.expand(written.body)
        for definition in self.work:
            value = self._placed(definition)
            if definition.name == _RETURN:
                return value
        raise Mistake("missing-return", f"`{written.name.name}` ends without a value", "add `return ...`")

    def _placed(self, definition: Definition) -> Value:
        try:
            return self.run.definitions.value(definition)
        except Mistake as mistake:
            if definition.name != "assert" and definition.span.source is self.run.source:
                mistake.span = mistake.span or definition.span
            raise
