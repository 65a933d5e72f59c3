"""Blocks, and the statements that they have in common with networks."""

from __future__ import annotations

from contextlib import nullcontext
from dataclasses import dataclass
from functools import partial, reduce

from netc_spec import limits
from netc_spec.diagnostics import Mistake, fixed_in_one_place
from netc_spec.expand import parameters
from netc_spec.expand.body import Body
from netc_spec.expand.context import Context, Path
from netc_spec.expand.definitions import Definition
from netc_spec.expand.evaluator import constant, evaluate, feed
from netc_spec.expand.functions import Arguments, Function, bind
from netc_spec.expand.operators import binary, unary
from netc_spec.expand.scope import Scope
from netc_spec.expand.tensors import apply, as_condition, as_tensor
from netc_spec.expand.values import Value, as_shape, describe
from netc_spec.ir.node import Node
from netc_spec.ir.primitives import BATCH
from netc_spec.syntax import tree as t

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
        self._check_switches(arguments)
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

    def _check_switches(self, arguments: Arguments) -> None:
        """PyTorch's `dense(4, 1)` must not pass for four units with a bias."""
        for (name, default), value in zip(self.written.parameters, arguments.positional, strict=False):
            if isinstance(default, t.Literal) and type(default.value) is bool and type(value) in (int, float):
                message = f"`{self.name}` would take {value} for `{name.name}`, which is `true` or `false`"
                raise Mistake("bad-call", message, "the size of a layer's input is inferred: leave it out")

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

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self._returns: dict[Definition, tuple[Node, ...]] = {}
        """Each `return`, and the conditions on `training` under which it is taken."""

    def declare(self, statement: t.Statement, context: Context) -> None:
        if not isinstance(statement, t.Directive):
            return super().declare(statement, context)

        def compute() -> Value:
            # A path of its own counts from the start each time that the statement is tried.
            return evaluate(statement.value, context.but(path=Path(context.path.prefix)))

        self._returns[self.add_work("return", statement.span, compute)] = context.conditions
        return None

    def value_of(self, statement: t.Definition, context: Context) -> Value:
        value = super().value_of(statement, context)
        if isinstance(value, Node) and value.args and not value.origin:
            value.label = value.label or statement.target.name
        return value

    def select(self, condition: Value, statement: t.Select, context: Context) -> None:
        """`if training` keeps both branches. Only their `return`s depend on it."""
        if not isinstance(condition, Node) or condition.rows or condition.shape:
            return super().select(condition, statement, context)
        outer, position, holds = context.conditions, self.position, as_condition(condition)
        self.position = (*position, 0)
        self.expand(statement.body, context.but(conditions=(*outer, holds)))
        returned = (*outer, holds) in self._returns.values()
        otherwise = outer if returned else (*outer, unary("not", holds))
        self.position = (*position, 1)
        self.expand(statement.otherwise, context.but(conditions=otherwise))
        return None

    def result(self, written: t.Block) -> Value:
        """Computes the statements up to the first `return` that is sure to be taken."""
        self.declare_all(written.body)
        earlier: list[tuple[Node, Node]] = []
        for definition in self.work:
            # A failed `assert` is the caller's mistake, so it takes the place of the call.
            with nullcontext() if definition.name == "assert" else self.guard(definition.span):
                value = self.run.definitions.value(definition)
            if conditions := self._returns.get(definition):
                earlier.append((reduce(partial(binary, "and"), conditions), as_tensor(value)))
            elif definition in self._returns:
                for holds, early in reversed(earlier):
                    value = apply("where", [holds, early, as_tensor(value)])
                return value
        raise Mistake("missing-return", f"`{written.name.name}` ends without a value", "add `return ...`")
