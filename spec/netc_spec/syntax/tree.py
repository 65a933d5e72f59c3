"""The syntax tree. Named tuples are far quicker to define than data classes, which start-up feels."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from netc_spec.source import Span

# Expressions


class Literal(NamedTuple):
    span: Span
    value: bool | int | float | str


class Name(NamedTuple):
    span: Span
    name: str


class Items(NamedTuple):
    span: Span
    items: list[Expression]


class Unary(NamedTuple):
    span: Span
    operator: str
    operand: Expression


class Operation(NamedTuple):
    """A run of operators of one precedence. It is flat, so that a long sum is no deep tree."""

    span: Span
    operators: list[str]
    operands: list[Expression]


class Conditional(NamedTuple):
    span: Span
    chosen: Expression
    condition: Expression
    otherwise: Expression


class Pipe(NamedTuple):
    span: Span
    stages: list[Expression]


class Argument(NamedTuple):
    span: Span
    keyword: Name | None
    value: Expression
    fixed: bool


class Call(NamedTuple):
    span: Span
    function: Expression
    arguments: list[Argument]


class Slice(NamedTuple):
    span: Span
    bounds: list[Expression | None]


class Index(NamedTuple):
    span: Span
    value: Expression
    subscripts: list[Expression]


class Attribute(NamedTuple):
    span: Span
    value: Expression
    name: str


Expression = (
    Literal | Name | Items | Unary | Operation | Conditional | Pipe | Call | Slice | Index | Attribute
)

# Parts of statements


class End(NamedTuple):
    """`name` or `name[i]`, where a statement declares or joins something."""

    span: Span
    name: str
    subscripts: list[Expression]


class Port(NamedTuple):
    span: Span
    name: str
    column: str


class Symbols(NamedTuple):
    span: Span
    symbols: list[Literal]


class Type(NamedTuple):
    span: Span
    sequence: bool
    element: Symbols | Expression | None
    missing: Symbols | None


# Statements


class Definition(NamedTuple):
    """`name = value`, after the keyword `const`, `shared`, `param` or `stat`, or after none."""

    span: Span
    keyword: str
    target: End
    value: Expression
    shape: Expression | None = None


class Block(NamedTuple):
    span: Span
    name: Name
    parameters: list[tuple[Name, Expression | None]]
    body: list[Statement]


class Model(NamedTuple):
    span: Span
    keyword: str
    name: Name
    body: list[Statement]


class Ports(NamedTuple):
    span: Span
    keyword: str
    ports: list[Port]
    type: Type | None
    value: Expression | None


class Neurons(NamedTuple):
    span: Span
    names: list[End]
    activation: Expression


class States(NamedTuple):
    span: Span
    keyword: str
    names: list[End]
    emissions: list[tuple[Name, Expression]]


class Edges(NamedTuple):
    span: Span
    sources: list[End]
    targets: list[tuple[End, Expression | None]]


class Directive(NamedTuple):
    """`loss`, `train`, `precision` or `return`."""

    span: Span
    keyword: str
    value: Expression


class Assertion(NamedTuple):
    span: Span
    condition: Expression
    message: str


class Fixed(NamedTuple):
    span: Span
    statement: Statement


class Repeat(NamedTuple):
    span: Span
    loops: list[tuple[Name, Expression]]
    condition: Expression | None
    body: list[Statement]


class Select(NamedTuple):
    span: Span
    condition: Expression
    body: list[Statement]
    otherwise: list[Statement]


class Broken(NamedTuple):
    """A statement with a syntax error. It may have been meant to define any of its words."""

    span: Span
    words: frozenset[str]


Declaration = Definition | Block | Model | Ports | Neurons | States
Statement = Declaration | Edges | Directive | Assertion | Fixed | Repeat | Select | Broken


def flattened(body: list[Statement]) -> Iterator[Statement]:
    """The statements of one scope, those under `for`, `if` and `fixed` included."""
    pending = body[::-1]
    while pending:
        yield (statement := pending.pop())
        match statement:
            case Fixed():
                pending.append(statement.statement)
            case Repeat():
                pending += reversed(statement.body)
            case Select():
                pending += reversed(statement.body + statement.otherwise)


def one_family_each(statement: Statement) -> list[Statement]:
    """Splits `neuron a[2], b[n]`, as one size may have to wait for what another does not."""
    match statement:
        case Fixed():
            return [statement._replace(statement=each) for each in one_family_each(statement.statement)]
        case Neurons() | States():
            return [statement._replace(names=[end]) for end in statement.names]
    return [statement]


def declared_names(statement: Statement) -> list[str]:
    match statement:
        case Definition():
            return [statement.target.name]
        case Block() | Model():
            return [statement.name.name]
        case Ports() if statement.keyword == "input" or statement.value:
            return [port.name for port in statement.ports]
        case Neurons() | States():
            return [end.name for end in statement.names]
        case Broken():
            return sorted(statement.words)
    return []
