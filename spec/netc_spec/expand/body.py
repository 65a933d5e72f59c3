"""Declares the statements of one scope, unrolling `for` and choosing by `if`."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from itertools import islice
from typing import Any

from netc_spec import limits
from netc_spec.diagnostics import AlreadyReported, Mistake, defined_twice
from netc_spec.expand.agenda import Agenda, Position, Task, deadlock
from netc_spec.expand.context import Context
from netc_spec.expand.definitions import Definition
from netc_spec.expand.evaluator import constant, evaluate
from netc_spec.expand.scope import Family, Key, NotYet, Scope, member_name
from netc_spec.expand.values import Value, as_truth, as_whole, leaves, wrong
from netc_spec.ir.node import Node
from netc_spec.source import Source, Span
from netc_spec.syntax import tree as t

_STEPS_PER_DEFINITION = 20


def _as_iterable(value: Value) -> list[Value]:
    if not isinstance(value, list):
        raise wrong("what a `for` runs over", "a range or a list", value)
    return value


def _as_constant(value: Value) -> Value:
    for leaf in leaves([value]):
        if isinstance(leaf, Node):
            raise wrong("a `const`", "a number, a string, a list or a block", leaf)
    return value


def _rounds(loops: Sequence[tuple[t.Name, t.Expression]], context: Context) -> Iterator[dict[str, Value]]:
    """The loop variables of each round, in one dictionary that changes as it goes."""
    variables: dict[str, Value] = {}
    inner = context.but(scope=Scope(context.scope, variables))
    running: list[Iterator[Value]] = []
    while True:
        if len(running) == len(loops):
            yield variables
        else:
            for name, _ in loops[len(running) :]:
                variables.pop(name.name, None)
            items = constant(loops[len(running)][1], inner, _as_iterable)
            context.run.spend(limits.ITERATIONS, len(items))
            running.append(iter(items))
        while (item := next(running[-1], None)) is None:
            running.pop()
            if not running:
                return
        variables[loops[len(running) - 1][0].name] = item


@contextmanager
def _placing(span: Span, file: Source) -> Iterator[None]:
    try:
        yield
    except Mistake as mistake:
        mistake.span = mistake.span or (span if span.source is file else None)
        raise


class Body:
    """Subclasses add their own statements to `declare`. `names.check` has removed those out of place."""

    in_block = False

    def __init__(self, context: Context) -> None:
        self.scope = Scope(context.scope)
        self.context = context.but(scope=self.scope, in_loop=False, conditions=())
        self.run = context.run
        self.complete = True
        """False once a statement is lost to an error. Whatever then seems to be missing may not be."""
        self.position: Position = ()
        self._agenda = Agenda(self.scope, self._declare_task)
        self._rounds_done: dict[Position, int] = {}
        """For each loop that had to wait midway."""
        self._work: list[tuple[Position, Definition]] = []
        self._places: dict[str, Span] = {}

    def guard(self, span: Span) -> AbstractContextManager[Any]:
        """Reports a mistake and goes on. In a block it only gives it a place, for the caller to report."""
        return _placing(span, self.run.source) if self.in_block else self.run.reporter.at(span)

    def declare_all(self, statements: list[t.Statement]) -> None:
        self.expand(statements, self.context)
        if stuck := self._agenda.finish():
            for task in stuck:
                self._give_up(task.statement)
            with self.guard(stuck[0].statement.span):
                raise deadlock(stuck)

    def expand(self, statements: list[t.Statement], context: Context) -> None:
        parts = enumerate(self.run.declarations(statements))
        self._agenda.add([Task(part, names, context, (*self.position, at)) for at, (part, names) in parts])

    def _declare_task(self, task: Task) -> None:
        self.run.spend(limits.STEPS, 1 + len(task.names))
        outer = self.position
        self.run.definitions.descend()
        try:
            self.position = task.position
            with self.guard(task.statement.span):
                self.declare(task.statement, task.context)
                return
            self._give_up(task.statement)
        finally:
            self.position = outer
            self.run.definitions.depth -= 1

    def _give_up(self, statement: t.Statement) -> None:
        self.complete = False
        for each in t.flattened([statement]):
            for name in t.declared_names(each):
                if isinstance(self.scope.names.get(name), Family) or self.scope.find(name) is None:
                    self.scope.names[name] = AlreadyReported

    def declare(self, statement: t.Statement, context: Context) -> None:
        match statement:
            case t.Fixed():
                self.declare(statement.statement, context.but(fixed=True))
            case t.Select():
                self.select(evaluate(statement.condition, context), statement, context)
            case t.Repeat():
                self._repeat(statement, context)
            case t.Definition(keyword="const"):
                self.define(statement.target, context, lambda here: self._constant(statement, here))
            case t.Assertion():
                self.add_work("assert", statement.span, lambda: self._check(statement, context))
            case t.Broken():
                raise AlreadyReported

    def select(self, condition: Value, statement: t.Select, context: Context) -> None:
        holds = as_truth(condition, "the condition of an `if`")
        self.expand(statement.body if holds else statement.otherwise, context)

    def _repeat(self, statement: t.Repeat, context: Context) -> None:
        outer, scope = self.position, Scope(context.scope)
        header, failures = context.but(scope=scope), self.run.reporter.failures
        done = self._rounds_done.get(outer, 0)
        try:
            for scope.names in islice(_rounds(statement.loops, context), done, None):
                if not statement.condition or constant(statement.condition, header, as_truth, "a condition"):
                    self.position = (*outer, done)
                    variables = Scope(context.scope, dict(scope.names))
                    self.expand(statement.body, context.but(scope=variables, in_loop=True))
                    if self.run.reporter.failures > failures:
                        raise AlreadyReported
                done += 1
        except NotYet:
            self._rounds_done[outer] = done
            raise

    def _constant(self, statement: t.Definition, context: Context) -> Value:
        if statement.target.name in self.run.overrides and not self.in_block:
            return self.run.overrides[statement.target.name]
        return constant(statement.value, context, _as_constant)

    def _check(self, statement: t.Assertion, context: Context) -> None:
        if not as_truth(evaluate(statement.condition, context), "what `assert` checks"):
            message, _, way_out = statement.message.partition(": ")
            raise Mistake("bad-value", message, way_out)

    def add_work(self, name: str, span: Span, compute: Callable[[], Value]) -> Definition:
        self.run.spend(limits.DEFINITIONS)
        self.run.spend(limits.STEPS, _STEPS_PER_DEFINITION)
        definition = Definition(name, span, compute, self, self.in_block)
        self._work.append((self.position, definition))
        return definition

    @property
    def work(self) -> list[Definition]:
        """Everything to compute, in the order of the text."""
        return [definition for _, definition in sorted(self._work, key=lambda each: each[0])]

    def compute_all(self) -> None:
        for definition in self.work:
            with self.guard(definition.span):
                self.run.definitions.value(definition)

    def define(self, end: t.End, context: Context, compute: Callable[[Context], Value]) -> Definition:
        """Declares `name` or `name[i]`. Its parameters will be named after it."""
        key = tuple(constant(each, context, as_whole, "an index") for each in end.subscripts)
        name = member_name(end.name, key)
        statement = context.statement if self.in_block else name

        def compute_here() -> Value:
            return compute(context.but(path=context.path.under(name), statement=statement))

        self.reserve(name, end.span)
        definition = self.add_work(name, end.span, compute_here)
        if key:
            self.family(end, Family).members[key] = definition
        else:
            self.scope.names[end.name] = definition
        return definition

    def reserve(self, name: str, span: Span) -> None:
        if name in self._places:
            first, again = sorted([self._places[name], span], key=lambda each: each.start)
            raise defined_twice(name, first, again)
        self._places[name] = span

    def family(self, end: t.End, make: Callable[[str, Span], Family]) -> Family:
        """The family that `end` adds to, which is new unless the same kind of statement began it."""
        fresh = make(end.name, end.span)
        found = self.scope.names.get(end.name)
        if found is AlreadyReported:
            raise AlreadyReported
        if type(found) is type(fresh) and () not in found.members and end.subscripts:
            return found
        self.reserve(end.name, end.span)
        self.scope.names[end.name], fresh.home = fresh, self.scope
        return fresh

    def member_keys(self, end: t.End, context: Context) -> list[Key]:
        """What `neuron` or `state` declares: one, a family of `n`, or within a loop just member `i`."""
        least = None if context.in_loop else 1
        what = "an index" if context.in_loop else "the size of a family"
        numbers = [constant(each, context, as_whole, what, least) for each in end.subscripts]
        keys: list[Key] = [tuple(numbers) if context.in_loop else ()]
        for size in () if context.in_loop else numbers:
            limits.MEMBERS.check(len(keys) * size)
            keys = [(*key, index) for key in keys for index in range(size)]
        self.run.spend(limits.MEMBERS, len(keys))
        for key in filter(None, keys):
            self.reserve(member_name(end.name, key), end.span)
        return keys
