"""Checks that need no values, and so reach every line: unknown names, misplaced statements, recursion."""

from collections.abc import Iterator
from dataclasses import dataclass

import networkx as nx

from netc_spec import limits
from netc_spec.diagnostics import Mistake, Reporter, cycle, defined_twice
from netc_spec.expand.functions import Builtin, unknown_argument
from netc_spec.expand.scope import Scope
from netc_spec.source import Source, Span
from netc_spec.syntax import tree as t

_MODELS = ("network", "hmm")
_PLACES = {
    "network": ("file",),
    "hmm": ("file",),
    "block": ("file", "network", "block"),
    "input": _MODELS,
    "train": _MODELS,
    "edge": _MODELS,
    "shared": (*_MODELS, "block"),
    "fixed": (*_MODELS, "block"),
    "return": ("block",),
    **dict.fromkeys(["value", "param", "stat"], ("network", "block")),
    **dict.fromkeys(["output", "neuron", "loss", "precision"], ("network",)),
    **dict.fromkeys(["state", "silent"], ("hmm",)),
}
_PLACE_NAMES = {
    "file": "at the top of a file",
    "network": "in a network",
    "hmm": "in an hmm",
    "block": "in a block",
}
_KINDS = {t.Block: "block", t.Neurons: "neuron", t.Edges: "edge", t.Fixed: "fixed"}


@dataclass(eq=False)
class KnownBlock:
    written: t.Block


_NOWHERE = Span(Source("", ""), 0, 0)
OUTSIDE = KnownBlock(t.Block(_NOWHERE, t.Name(_NOWHERE, ""), [], []))
"""Stands for the code that is in no block."""


def _disable(block: t.Block) -> None:
    """Calls of a block that is known to be wrong then fail without another word."""
    block.body[:] = [t.Broken(block.span, frozenset())]


def _parts(expression: t.Expression) -> list[t.Expression | None]:
    match expression:
        case t.Items(_, parts) | t.Operation(_, _, parts) | t.Pipe(_, parts) | t.Slice(_, parts):
            return list(parts)
        case t.Unary(_, _, part) | t.Attribute(_, part):
            return [part]
        case t.Conditional(_, chosen, condition, otherwise):
            return [chosen, condition, otherwise]
        case t.Index(_, value, subscripts):
            return [value, *subscripts]
        case t.Call(_, function, arguments):
            return [function, *(argument.value for argument in arguments)]
    return []


def _expressions(statement: t.Statement) -> Iterator[t.Expression | None]:
    """Those of a statement that has no body."""
    match statement:
        case t.Definition():
            yield from (*statement.target.subscripts, statement.shape, statement.value)
        case t.Ports(_, keyword, ports, written, value):
            yield written.element if written and not isinstance(written.element, t.Symbols) else None
            yield value
            yield from (t.Name(port.span, port.name) for port in ports if keyword == "output")
        case t.Neurons(_, ends, activation):
            yield from (activation, *(each for end in ends for each in end.subscripts))
        case t.States(_, _, ends, emissions):
            yield from (each for end in ends for each in end.subscripts)
            yield from (each for emission in emissions for each in emission)
        case t.Edges(_, sources, targets):
            for end in [*sources, *(end for end, _ in targets)]:
                yield from (t.Name(end.span, end.name), *end.subscripts)
            yield from (value for _, value in targets)
        case t.Directive(_, "loss" | "return", value) | t.Assertion(_, value):
            yield value
        case t.Directive(_, "train", t.Call(_, _, arguments)):
            yield from (argument.value for argument in arguments)


class Names:
    """Walks a file. A scope here holds every name that its statements might define."""

    def __init__(self, reporter: Reporter, implicit: dict[str, list[str]]) -> None:
        self._reporter, self._implicit = reporter, implicit
        self.calls: nx.DiGraph[KnownBlock] = nx.DiGraph()
        """From each block, and from `OUTSIDE`, to the blocks that it mentions."""
        self.calls.add_node(OUTSIDE)
        self.constants: set[str] = set()

    def check_file(self, statements: list[t.Statement], outer: Scope) -> Scope:
        scope = self._check_body(statements, outer, "file", OUTSIDE)
        for part in nx.strongly_connected_components(self.calls):
            first = min(part, key=lambda each: each.written.span.start)
            if len(part) > 1 or self.calls.has_edge(first, first):
                loop = [edge[0] for edge in nx.find_cycle(self.calls.subgraph(part), first)]
                steps = [(each.written.name.name, each.written.name.span) for each in loop]
                way_out = "repeat with `for`; to wrap a standard block, give yours another name"
                self._reporter.error(cycle("recursion", "a block calls itself", steps, way_out), steps[0][1])
                for each in part:
                    _disable(each.written)
        return scope

    def _check_body(self, body: list[t.Statement], outer: Scope, place: str, owner: KnownBlock) -> Scope:
        scope = Scope(outer, dict.fromkeys(self._implicit.get(place, ()), True))
        for statement in t.flattened(body):
            for name in t.declared_names(statement):
                if isinstance(statement, t.Block):
                    scope.names[name] = KnownBlock(statement) if name not in scope.names else True
                elif not isinstance(statement, t.Broken) or scope.find(name) is None:
                    scope.names[name] = True
        self._check(body, scope, place, owner, depth=0)
        return scope

    def _check(
        self, body: list[t.Statement], scope: Scope, place: str, owner: KnownBlock, depth: int
    ) -> None:
        if body and depth > limits.BRACKETS.most:
            self._reporter.error(limits.BRACKETS.exceeded(fatal=True), body[0].span)
        for at, statement in enumerate(body):
            inner = statement.statement if isinstance(statement, t.Fixed) else statement
            if not (self._belongs(inner, place) and self._belongs(statement, place)):
                body[at] = t.Broken(statement.span, frozenset(t.declared_names(inner)))
                continue
            match inner:
                case t.Model():
                    self._check_body(inner.body, scope, inner.keyword, OUTSIDE)
                case t.Block():
                    self._check_block(inner, scope)
                case t.Select():
                    self._check_expression(inner.condition, scope, owner)
                    for branch in inner.body, inner.otherwise:
                        self._check(branch, scope, place, owner, depth + 1)
                case t.Repeat():
                    variables = Scope(scope)
                    for name, iterable in inner.loops:
                        self._check_expression(iterable, variables, owner)
                        variables.names[name.name] = True
                    self._check_expression(inner.condition, variables, owner)
                    self._check(inner.body, variables, place, owner, depth + 1)
                case t.Definition(keyword="const") if place != "block":
                    self.constants.add(inner.target.name)
            for expression in _expressions(inner):
                self._check_expression(expression, scope, owner)

    def _belongs(self, statement: t.Statement, place: str) -> bool:
        kind = _KINDS.get(type(statement)) or getattr(statement, "keyword", None)
        allowed = _PLACES.get("value" if kind == "" else kind or "", (place,))
        if place not in allowed:
            what = {"": "a value", "edge": "an edge"}.get(kind or "", f"`{kind}`")
            note = "for a constant, write `const` before it" if kind == "" else ""
            homes = " or ".join(_PLACE_NAMES[each] for each in allowed)
            message = f"{what} does not belong {_PLACE_NAMES[place]}"
            self._reporter.error(Mistake("misplaced", message, f"it goes {homes}", note), statement.span)
        return place in allowed

    def _check_block(self, block: t.Block, outer: Scope) -> None:
        found = outer.find(block.name.name)
        owner = found if isinstance(found, KnownBlock) and found.written is block else KnownBlock(block)
        places: dict[str, Span] = {}
        scope = Scope(outer)
        for name, default in block.parameters:
            self._check_expression(default, scope, owner)
            scope.names[name.name] = True
            if (first := places.setdefault(name.name, name.span)) is not name.span:
                self._reporter.error(defined_twice(name.name, first, name.span), name.span)
        inner = self._check_body(block.body, scope, "block", owner)
        for statement in t.flattened(block.body):
            for again in [] if isinstance(statement, t.Broken) else t.declared_names(statement):
                if again in places:
                    self._reporter.error(defined_twice(again, places[again], statement.span), statement.span)
                    _disable(block)
        self.calls.add_edges_from(
            (owner, each) for each in inner.names.values() if isinstance(each, KnownBlock)
        )

    def _check_expression(self, root: t.Expression | None, scope: Scope, owner: KnownBlock) -> None:
        pending = [root]
        while pending:
            if (expression := pending.pop()) is None:
                continue
            pending += _parts(expression)
            match expression:
                case t.Name(span, name):
                    if (found := scope.find(name)) is None:
                        self._reporter.error(scope.unknown(name, span), span)
                    elif isinstance(found, KnownBlock):
                        self.calls.add_edge(owner, found)
                case t.Call(_, t.Name(_, name), arguments):
                    self._check_keywords(name, scope.find(name), arguments)

    def _check_keywords(self, name: str, function: object, arguments: list[t.Argument]) -> None:
        if isinstance(function, KnownBlock):
            known = [parameter.name for parameter, _ in function.written.parameters]
        elif isinstance(function, Builtin):
            known = function.parameters
        else:
            return
        for keyword in (argument.keyword for argument in arguments):
            if keyword and keyword.name not in known:
                self._reporter.error(unknown_argument(name, keyword.name, known, keyword.span), keyword.span)
