"""What names stand for."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field

from netc_spec.diagnostics import Mistake, did_you_mean, listing
from netc_spec.expand.values import Special, Value
from netc_spec.source import Span

Key = tuple[int, ...]

_OTHER_SPELLINGS = {
    "True": "true",
    "False": "false",
    "linear": "dense",
    "conv2d": "conv",
    "mse": "squared_error",
}


def member_name(name: str, key: Key) -> str:
    return f"{name}[{', '.join(map(str, key))}]" if key else name


@dataclass(eq=False)
class Family(Special):
    """Things that share a name and differ by index: `h[0]`, `h[1]`. A lone one has the key `()`."""

    name: str
    span: Span
    members: dict[Key, Value] = field(default_factory=dict)
    _in_order: list[Key] = field(default_factory=list)

    def _sorted(self) -> list[Key]:
        if len(self._in_order) != len(self.members):
            self._in_order = sorted(self.members)
        return self._in_order

    def keys(self, subscripts: list[Value], span: Span | None = None) -> list[Key]:
        """The members that whole numbers, one slice or no subscript at all pick out."""
        match subscripts:
            case []:
                return self._sorted()
            case [slice() as part] if () not in self.members and (chosen := self._sorted()[part]):
                return chosen
            case [int(index)] if -len(self.members) <= index < 0 and (index,) not in self.members:
                return [self._sorted()[index]]
        if all(type(each) is int for each in subscripts) and tuple(subscripts) in self.members:
            return [tuple(subscripts)]
        first, last = (member_name(self.name, end(self.members)) for end in (min, max))
        asked = listing(":" if isinstance(each, slice) else each for each in subscripts)
        note = f"there is only {first}" if first == last else f"they run from {first} to {last}"
        raise Mistake("bad-index", f"there is no {self.name}[{asked}]", note, span=span)


@dataclass(eq=False)
class Scope:
    parent: Scope | None
    names: dict[str, Value] = field(default_factory=dict)
    """A `Definition`, a `Family`, or a finished value."""

    def find(self, name: str) -> Value:
        scope: Scope | None = self
        while scope:
            if name in scope.names:
                return scope.names[name]
            scope = scope.parent
        return None

    def __iter__(self) -> Iterator[str]:
        scope: Scope | None = self
        while scope:
            yield from scope.names
            scope = scope.parent

    def unknown(self, name: str, span: Span) -> Mistake:
        close = did_you_mean(_OTHER_SPELLINGS.get(name, name) + " ", self, "define it, or check its spelling")
        return Mistake("unknown-name", f"unknown name `{name}`", close, span=span)
