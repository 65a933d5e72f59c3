"""Things that can be called, and how arguments find their parameters."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from netc_spec.diagnostics import Mistake, did_you_mean, listing
from netc_spec.expand.context import Context
from netc_spec.expand.values import Special, Value
from netc_spec.source import Span

# What Keras and PyTorch call an argument.
_OTHER_SPELLINGS = {
    **dict.fromkeys(["lr", "learning_rate", "p"], "rate"),
    **dict.fromkeys(["filters", "out_channels"], "channels"),
    **dict.fromkeys(["out_features", "hidden_size"], "units"),
    "dim": "axis",
}
_OTHER_WAYS = {
    "activation": "an activation is a stage of its own, as in `x -> dense(3) -> relu`",
    "return_sequences": "a recurrent layer gives every step; add `-> last` for the last alone",
}


@dataclass
class Arguments:
    span: Span | None
    positional: list[Value]
    keywords: dict[str, Value] = field(default_factory=dict)
    places: dict[str, Span] = field(default_factory=dict)
    """Where each keyword is written."""
    fixed: set[str] = field(default_factory=set)


def unknown_argument(function: str, keyword: str, known: Collection[str], span: Span | None) -> Mistake:
    note = did_you_mean(keyword, known, f"it takes {listing(known, 20) or 'none by name'}")
    if (ours := _OTHER_SPELLINGS.get(keyword)) in known:
        note = f"did you mean `{ours}`?"
    note = _OTHER_WAYS.get(keyword, note)
    return Mistake("unknown-argument", f"`{function}` has no argument `{keyword}`", note, span=span)


def bind(
    function: str, parameters: Sequence[str], required: Collection[str], arguments: Arguments
) -> dict[str, Value]:
    usage = f"it is `{function}({listing(parameters, 20)})`"
    if len(arguments.positional) > len(parameters):
        message = (
            f"`{function}` takes at most {len(parameters)}, but gets {len(arguments.positional)} arguments"
        )
        raise Mistake("bad-call", message, usage)
    bound = dict(zip(parameters, arguments.positional, strict=False))
    for keyword, value in arguments.keywords.items():
        if keyword not in parameters:
            raise unknown_argument(function, keyword, parameters, arguments.places[keyword])
        if keyword in bound:
            raise Mistake("bad-call", f"`{function}` gets `{keyword}` twice", usage)
        bound[keyword] = value
    if missing := [name for name in parameters if name in required and name not in bound]:
        raise Mistake("bad-call", f"`{function}` needs `{missing[0]}`", usage)
    return bound


class Function(Special):
    name: str
    takes_fixed = False
    """Whether `fixed name=value` means anything to it."""

    @property
    def description(self) -> str:  # type: ignore[override]
        return f"the block `{self.name}`"

    def call(self, context: Context, arguments: Arguments) -> Value:
        raise NotImplementedError


class Builtin(Function):
    """A Python function, whose own signature is the one that files see, apart from a leading `context`."""

    def __init__(self, name: str, function: Callable[..., Value]) -> None:
        self.name, self._function = name, function

    @cached_property
    def _signature(self) -> dict[str, inspect.Parameter]:
        return dict(inspect.signature(self._function).parameters)

    @cached_property
    def parameters(self) -> list[str]:
        named = (name for name, each in self._signature.items() if each.kind != each.VAR_POSITIONAL)
        return [name for name in named if name != "context"]

    @cached_property
    def _required(self) -> set[str]:
        return {name for name, each in self._signature.items() if each.default is each.empty}

    @cached_property
    def _variadic(self) -> bool:
        return any(each.kind == each.VAR_POSITIONAL for each in self._signature.values())

    def call(self, context: Context, arguments: Arguments) -> Value:
        if self.name != "len":  # Every other one may go through a whole list.
            context.run.spend_on_lists([*arguments.positional, *arguments.keywords.values()])
        leading = [context] if "context" in self._signature else []
        if self._variadic:
            leading += arguments.positional
            arguments = Arguments(arguments.span, [], arguments.keywords, arguments.places)
        return self._function(*leading, **bind(self.name, self.parameters, self._required, arguments))
