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
    "swish": "silu",
    "categorical_crossentropy": "cross_entropy",
}
_NOT_NEEDED = {
    "None": "there is no such value: leave the batch axis out, and write `sequence` for a length that varies",
    "float": "an input without a type is a real number",
    "same": 'quote it: "same"',
    "valid": 'quote it: "valid"',
}


@dataclass
class NotYet(Exception):
    """A name is read while a statement that may define it, or add to it, is still to be declared."""

    name: str
    scope: Scope


def member_name(name: str, key: Key) -> str:
    return f"{name}[{', '.join(map(str, key))}]" if key else name


@dataclass(eq=False)
class Family(Special):
    """Things that share a name and differ by index: `h[0]`, `h[1]`. A lone one has the key `()`."""

    name: str
    span: Span
    members: dict[Key, Value] = field(default_factory=dict)
    home: Scope | None = None
    _in_order: list[Key] = field(default_factory=list)

    def _sorted(self) -> list[Key]:
        if self.home and self.home.promised.get(self.name):
            raise NotYet(self.name, self.home)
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
        first, last = (member_name(self.name, self._sorted()[end]) for end in (0, -1))
        asked = listing(":" if isinstance(each, slice) else each for each in subscripts)
        note = f"there is only {first}" if first == last else f"they run from {first} to {last}"
        raise Mistake("bad-index", f"there is no {self.name}[{asked}]", note, span=span)


@dataclass(eq=False)
class Scope:
    parent: Scope | None
    names: dict[str, Value] = field(default_factory=dict)
    """A `Definition`, a `Family`, or a finished value."""
    promised: dict[str, int] = field(default_factory=dict)
    """For each name, how many statements that are still to be declared may define it."""

    def find(self, name: str) -> Value:
        scope: Scope | None = self
        while scope:
            if name in scope.names:
                return scope.names[name]
            scope = scope.parent
        return None

    def meaning(self, name: str) -> Value:
        """As `find`, but it never looks past a scope that may yet define the name."""
        scope: Scope | None = self
        while scope:
            if name in scope.names:
                return scope.names[name]
            if scope.promised.get(name):
                raise NotYet(name, scope)
            scope = scope.parent
        return None

    def __iter__(self) -> Iterator[str]:
        scope: Scope | None = self
        while scope:
            yield from scope.names
            scope = scope.parent

    def unknown(self, name: str, span: Span) -> Mistake:
        close = did_you_mean(_OTHER_SPELLINGS.get(name, name) + " ", self, "define it, or check its spelling")
        return Mistake("unknown-name", f"unknown name `{name}`", _NOT_NEEDED.get(name, close), span=span)
