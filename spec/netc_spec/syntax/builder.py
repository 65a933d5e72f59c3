"""Makes the syntax tree: one method for each rule of the grammar, given the rule's parts."""

from typing import Any

from lark import Token, Transformer

from netc_spec.source import Span
from netc_spec.syntax import tree as t


class Piece(Token):
    """A token with its place. The `value` of a number or a string is what it stands for."""

    span: Span


Parts = list[Any]


def _span(parts: Parts) -> Span:
    first = next(part.span for part in parts if hasattr(part, "span"))
    last = next(part.span for part in reversed(parts) if hasattr(part, "span"))
    return Span(first.source, first.start, last.end)


def _nodes(parts: Parts) -> Parts:
    """The parts that are not punctuation or keywords."""
    return [part for part in parts if part is not None and not isinstance(part, Token)]


def _after(parts: Parts, mark: str) -> Any:
    marks = (at for at, part in enumerate(parts) if isinstance(part, Token) and part == mark)
    return next((parts[at + 1] for at in marks if parts[at].type != "NAME"), None)


def _name(token: Piece) -> t.Name:
    return t.Name(token.span, str(token.value))


class Builder(Transformer[Token, list[t.Statement]]):
    def _separated(self, parts: Parts) -> Parts:
        return _nodes(parts)

    statements = loops = ports = ends = targets = emissions = _separated

    def file(self, parts: Parts) -> Any:
        return parts[0]

    def body(self, parts: Parts) -> t.Select:
        """A body is an `if true`, which also lets `else` treat it like an `if`."""
        return t.Select(_span(parts), t.Literal(parts[0].span, True), parts[1], [])

    def fixed(self, parts: Parts) -> t.Fixed:
        return t.Fixed(_span(parts), parts[1])

    def _definition(self, parts: Parts) -> t.Definition:
        target = t.End(parts[1].span, parts[1].value, [])
        return t.Definition(_span(parts), parts[0].value, target, parts[-1], _after(parts, ":"))

    const = shared = stat = param = _definition

    def assign(self, parts: Parts) -> t.Definition:
        return t.Definition(_span(parts), "", parts[0], parts[2])

    def block(self, parts: Parts) -> t.Block:
        *parameters, body = _nodes(parts)
        return t.Block(_span(parts), _name(parts[1]), parameters, body.body)

    def model(self, parts: Parts) -> t.Model:
        return t.Model(_span(parts), parts[0].value, _name(parts[1]), parts[2].body)

    def _ports(self, parts: Parts) -> t.Ports:
        span = _span([parts[0], parts[1][-1], *parts[2:]])
        return t.Ports(span, parts[0].value, parts[1], _after(parts, ":"), _after(parts, "="))

    input = output = _ports

    def neurons(self, parts: Parts) -> t.Neurons:
        return t.Neurons(_span(parts), parts[1], parts[3])

    def states(self, parts: Parts) -> t.States:
        return t.States(_span([parts[0], parts[1][-1]]), parts[0].value, parts[1], _after(parts, ":") or [])

    silent = states

    def assertion(self, parts: Parts) -> t.Assertion:
        return t.Assertion(_span(parts), parts[1], parts[3].value)

    def directive(self, parts: Parts) -> t.Directive:
        return t.Directive(_span(parts), parts[0].value, parts[1])

    def broken(self, parts: Parts) -> t.Broken:
        return t.Broken(parts[0].span, parts[0].value)

    def edges(self, parts: Parts) -> t.Edges:
        return t.Edges(_span([parts[0][0], *parts[2][-1]]), parts[0], parts[2])

    def repeat(self, parts: Parts) -> t.Repeat:
        return t.Repeat(_span([parts[0], *parts[1][-1]]), parts[1], _after(parts, "if"), parts[-1].body)

    def select(self, parts: Parts) -> t.Select:
        condition, body, *otherwise = _nodes(parts)
        return t.Select(_span(parts[:2]), condition, body.body, otherwise)

    def _named(self, parts: Parts) -> tuple[t.Name, t.Expression | None]:
        return _name(parts[0]), next(iter(_nodes(parts)), None)

    loop = parameter = emission = _named

    def port(self, parts: Parts) -> t.Port:
        return t.Port(parts[0].span, parts[0].value, (_after(parts, "from") or parts[0]).value)

    def type(self, parts: Parts) -> t.Type:
        element, *missing = _nodes(parts)
        return t.Type(_span(parts), isinstance(parts[0], Token), element, missing[0] if missing else None)

    def sequence_of_numbers(self, parts: Parts) -> t.Type:
        return t.Type(parts[0].span, True, None, None)

    def symbols(self, parts: Parts) -> t.Symbols:
        return t.Symbols(_span(parts), _nodes(parts))

    def symbol(self, parts: Parts) -> t.Literal:
        return t.Literal(_span(parts), -parts[1].value if len(parts) > 1 else parts[0].value)

    def end(self, parts: Parts) -> t.End:
        return t.End(_span(parts), parts[0].value, _nodes(parts))

    def target(self, parts: Parts) -> tuple[t.End, t.Expression | None]:
        return parts[0], parts[-1]

    def pipe(self, parts: Parts) -> t.Pipe:
        return t.Pipe(_span(parts), parts[::2])

    def conditional(self, parts: Parts) -> t.Conditional:
        return t.Conditional(_span(parts), *parts[::2])

    def _operation(self, parts: Parts) -> t.Operation:
        return t.Operation(_span(parts), [part.value for part in parts[1::2]], parts[::2])

    disjunction = conjunction = comparison = sum = product = power = _operation

    def unary(self, parts: Parts) -> t.Unary:
        return t.Unary(_span(parts), parts[0].value, parts[1])

    def call(self, parts: Parts) -> t.Call:
        return t.Call(_span(parts), parts[0], _nodes(parts[1:]))

    def index(self, parts: Parts) -> t.Index:
        return t.Index(_span(parts), parts[0], _nodes(parts[1:]))

    def attribute(self, parts: Parts) -> t.Attribute:
        return t.Attribute(_span(parts), parts[0], parts[2].value)

    def name(self, parts: Parts) -> t.Name:
        return _name(parts[0])

    def literal(self, parts: Parts) -> t.Literal:
        (token,) = parts
        return t.Literal(token.span, {"TRUE": True, "FALSE": False}.get(token.type, token.value))

    def items(self, parts: Parts) -> t.Items:
        return t.Items(_span(parts), _nodes(parts))

    def group(self, parts: Parts) -> Any:
        return parts[1]._replace(span=_span(parts))

    def argument(self, parts: Parts) -> t.Argument:
        keyword = _name(parts[-3]) if len(parts) > 1 else None
        return t.Argument(_span(parts), keyword, parts[-1], fixed=len(parts) == 4)

    def slice(self, parts: Parts) -> t.Slice:
        bounds: list[t.Expression | None] = [None]
        for part in parts:
            if isinstance(part, Token):
                bounds.append(None)
            else:
                bounds[-1] = part
        return t.Slice(_span(parts), bounds)
