"""Gives the value of an expression."""

from collections.abc import Callable, Sequence
from typing import Any

from netc_spec import limits
from netc_spec.diagnostics import AlreadyReported, Mistake, listing
from netc_spec.expand import operators, tensors
from netc_spec.expand.context import Context
from netc_spec.expand.definitions import Definition
from netc_spec.expand.functions import Arguments, Builtin, Function
from netc_spec.expand.scope import Family
from netc_spec.expand.values import (
    Dimensions,
    Special,
    Value,
    as_truth,
    as_whole,
    check_size,
    describe,
    is_number,
)
from netc_spec.ir.node import Node
from netc_spec.source import Span
from netc_spec.syntax import tree as t

TIME = Special()
"""What `axis=time` passes, even where an input is called `time`."""
TIME.description = "the time axis"


class TensorFamily(Family):
    """A family whose members make up a vector."""

    def read(self, subscripts: list[Value], summed: bool = False) -> Value:
        raise NotImplementedError


def evaluate(expression: t.Expression, context: Context) -> Value:
    run = context.run
    run.definitions.descend()
    try:
        run.spend(limits.STEPS)
        value = _RULES[type(expression)](expression, context)
        is_new = type(expression) is not t.Name and not (type(expression) is t.Index and type(value) is list)
        return _counted(value, context) if is_new else value
    except Mistake as mistake:
        _place(mistake, expression.span, context)
        raise
    finally:
        run.definitions.depth -= 1


def constant(expression: t.Expression, context: Context, convert: Callable[..., Any], *details: Any) -> Any:
    """An expression's value after a conversion from `values`, whose complaint points at the expression."""
    value = evaluate(expression, context)
    try:
        return convert(value, *details)
    except Mistake as mistake:
        _place(mistake, expression.span, context)
        raise


def _counted(value: Value, context: Context) -> Value:
    if isinstance(value, Node):
        context.run.spend(limits.OPERATIONS)
        check_size(value.shape)
    elif isinstance(value, list):
        context.run.spend_on_lists([value])
    return value


def _place(mistake: Mistake, span: Span, context: Context) -> None:
    """A mistake inside the prelude goes on up to the user's call."""
    if mistake.span is None and span.source is context.run.source:
        mistake.span = span


def _explain(mistake: Mistake, written: Sequence[t.Expression], context: Context) -> None:
    """Gives the shapes of the names in a mismatch, and where they come from."""
    if mistake.code != "shape-mismatch" or mistake.span or written[0].span.source is not context.run.source:
        return
    facts = []
    for name in (each.name for each in written if isinstance(each, t.Name)):
        found = context.scope.find(name)
        value = found.value if isinstance(found, Definition) else found
        if isinstance(value, Node):
            line = f" (line {found.span.line})" if isinstance(found, Definition) else ""
            facts.append(f"{name} is {describe(value)}{line}")
    mistake.notes[:0] = [listing(dict.fromkeys(facts))] if facts else []


def lookup(name: str, span: Span, context: Context) -> Value:
    """What a name stands for, not yet computed."""
    found = context.scope.meaning(name)
    if found is None:
        raise context.scope.unknown(name, span)
    if found is AlreadyReported:
        raise AlreadyReported
    return found


def read_family(family: Family, subscripts: list[Value], context: Context) -> Value:
    if isinstance(family, TensorFamily):
        return family.read(subscripts)
    members = [family.members[key] for key in family.keys(subscripts)]
    if not isinstance(members[0], Definition):
        raise Mistake("bad-value", f"`{family.name}` is a state, which has no value")
    context.run.spend(limits.STEPS, len(members))
    values = [context.run.definitions.value(member) for member in members]
    return values[0] if subscripts and not isinstance(subscripts[0], slice) else values


def _name(expression: t.Name, context: Context) -> Value:
    found = lookup(expression.name, expression.span, context)
    if isinstance(found, Definition):
        return context.run.definitions.value(found)
    return read_family(found, [], context) if isinstance(found, Family) else found


def _family_in(expression: t.Expression, context: Context) -> Family | None:
    found = context.scope.meaning(expression.name) if isinstance(expression, t.Name) else None
    return found if isinstance(found, Family) else None


def subscripts(written: Sequence[t.Expression], context: Context) -> list[Any]:
    return [
        evaluate(each, context)
        if isinstance(each, t.Slice)
        else constant(each, context, as_whole, "an index")
        for each in written
    ]


def _slice(expression: t.Slice, context: Context) -> slice:
    part = slice(*(each and constant(each, context, as_whole, "a bound") for each in expression.bounds))
    if part.step == 0:
        raise Mistake("bad-index", "the step of a slice cannot be 0")
    return part


def _index(expression: t.Index, context: Context) -> Value:
    chosen = subscripts(expression.subscripts, context)
    if family := _family_in(expression.value, context):
        return read_family(family, chosen, context)
    value = evaluate(expression.value, context)
    if isinstance(value, Node):
        return tensors.subscript(tensors.as_tensor(value), chosen)
    for each in chosen:
        if not isinstance(value, list):
            raise Mistake("bad-index", f"{describe(value)} cannot be indexed")
        items = [1] if isinstance(value, Dimensions) and not value and isinstance(each, int) else value
        if isinstance(each, int) and not -len(items) <= each < len(items):
            raise Mistake("bad-index", f"index {each} is outside {describe(value)}")
        value = items[each]
        context.run.spend_on_lists([value] if isinstance(each, slice) else [])
    return value


def _attribute(expression: t.Attribute, context: Context) -> Value:
    owner = expression.value
    family = _family_in(owner.value if isinstance(owner, t.Index) else owner, context)
    if isinstance(family, TensorFamily) and expression.name == "sum":
        return family.read(subscripts(owner.subscripts, context) if isinstance(owner, t.Index) else [], True)
    if expression.name != "shape":
        note = "a value has `.shape`, and a neuron `.sum`; call anything else as in `sum(x)`"
        raise Mistake("unknown-name", f"unknown attribute `{expression.name}`", note)
    if isinstance(family, TensorFamily) and isinstance(owner, t.Name):
        return Dimensions([] if () in family.members else [len(family.keys([]))])
    return Dimensions(tensors.as_tensor(evaluate(owner, context)).shape)


def _logic(expression: t.Operation, context: Context) -> Value:
    symbol, result = expression.operators[0], evaluate(expression.operands[0], context)
    for operand in expression.operands[1:]:
        if not is_number(result):
            result = operators.binary(symbol, result, evaluate(operand, context))
        elif bool(result) == (symbol == "and"):
            result = evaluate(operand, context)
    return result


def _operation(expression: t.Operation, context: Context) -> Value:
    if expression.operators[0] in ("and", "or"):
        return _logic(expression, context)
    compares = expression.operators[0] in operators.COMPARISONS
    result = left = evaluate(expression.operands[0], context)
    for at, symbol in enumerate(expression.operators):
        right = evaluate(expression.operands[at + 1], context)
        context.run.spend_on_lists((left, right))
        try:
            step = _counted(operators.binary(symbol, left, right), context)
        except Mistake as mistake:
            _explain(mistake, expression.operands[: at + 2], context)
            raise
        if compares and at and result is not True:
            step = False if result is False else operators.binary("and", result, step)
        result, left = step, right if compares else step
    return result


def _conditional(expression: t.Conditional, context: Context) -> Value:
    condition = evaluate(expression.condition, context)
    if not isinstance(condition, Node):
        return evaluate(
            expression.chosen if as_truth(condition, "a condition") else expression.otherwise, context
        )
    if condition.rows or condition.shape:
        note = "to choose by data, write `where(condition, a, b)`"
        raise Mistake("not-constant", "this condition must be known at compile time", note)
    branches = [
        tensors.as_tensor(evaluate(each, context)) for each in (expression.chosen, expression.otherwise)
    ]
    return tensors.apply("where", [tensors.as_condition(condition), *branches])


def as_function(value: Value) -> Function:
    if not isinstance(value, Function):
        found = "a tensor" if isinstance(value, Node) else describe(value)
        note = "only a block can be called or follow `->`; a value of the same name hides a block"
        raise Mistake("bad-call", f"expected a block, found {found}", note)
    return value


def _arguments(expression: t.Call, leading: list[Value], context: Context) -> Arguments:
    arguments = Arguments(expression.span, leading)
    for span, keyword, written, fixed in expression.arguments:
        if keyword is None:
            if arguments.keywords:
                raise Mistake("bad-call", "an argument without a name follows one with a name", span=span)
            leading.append(evaluate(written, context))
            continue
        if keyword.name in arguments.keywords:
            raise Mistake("bad-call", f"`{keyword.name}` is given twice", span=keyword.span)
        over_time = keyword.name == "axis" and isinstance(written, t.Name) and written.name == "time"
        arguments.keywords[keyword.name] = TIME if over_time else evaluate(written, context)
        arguments.places[keyword.name] = keyword.span
        if fixed:
            arguments.fixed.add(keyword.name)
    return arguments


def _call(expression: t.Call, context: Context, leading: Sequence[Value] = ()) -> Value:
    function = constant(expression.function, context, as_function)
    match function, expression.arguments, leading:
        case Builtin(name="len"), [t.Argument(keyword=None, value=x)], [] if family := _family_in(x, context):
            return len(family.keys([]))  # Known before the members are, so it can bound a loop of edges.
    arguments = _arguments(expression, list(leading), context)
    if arguments.fixed and not function.takes_fixed:
        note = "to keep a layer out of training, write `fixed` before its statement"
        raise Mistake("misplaced", "only the argument of a distribution can be `fixed`", note)
    try:
        return function.call(context, arguments)
    except Mistake as mistake:
        _explain(mistake, [expression, *(each.value for each in expression.arguments)], context)
        raise


def feed(value: Value, stage: t.Expression, context: Context) -> Value:
    """`value -> stage`."""
    context.run.definitions.descend()
    try:
        match stage:
            case t.Pipe():
                for each in stage.stages:
                    value = feed(value, each, context)
                return value
            case t.Call():
                return _counted(_call(stage, context, [value]), context)
            case t.Conditional():
                holds = constant(stage.condition, context, as_truth, "a condition")
                return feed(value, stage.chosen if holds else stage.otherwise, context)
            case t.Operation():
                first, rest = (
                    stage.operands[0].span.text,
                    stage.span.source.text[stage.operands[0].span.end :],
                )
                rest = rest[: stage.span.end - stage.operands[0].span.end]
                note = f"`->` binds loosest; add parentheses: `(... -> {first[:40]}){rest[:40]}`"
                raise Mistake("arrow-precedence", "only a block can follow `->`", note)
        function = as_function(evaluate(stage, context))
        return _counted(function.call(context, Arguments(stage.span, [value])), context)
    except Mistake as mistake:
        _place(mistake, stage.span, context)
        raise
    finally:
        context.run.definitions.depth -= 1


def _pipe(expression: t.Pipe, context: Context) -> Value:
    first, *stages = expression.stages
    return feed(evaluate(first, context), t.Pipe(expression.span, stages), context)


_RULES: dict[type, Callable[[Any, Context], Value]] = {
    t.Literal: lambda literal, context: literal.value,
    t.Name: _name,
    t.Items: lambda items, context: [evaluate(item, context) for item in items.items],
    t.Unary: lambda unary, context: operators.unary(unary.operator, evaluate(unary.operand, context)),
    t.Operation: _operation,
    t.Conditional: _conditional,
    t.Pipe: _pipe,
    t.Call: _call,
    t.Slice: _slice,
    t.Index: _index,
    t.Attribute: _attribute,
}
