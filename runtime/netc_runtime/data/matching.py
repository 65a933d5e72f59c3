"""Finds the columns of a table that hold each field."""

import re
from collections import defaultdict
from collections.abc import Sequence

from netc_runtime.data.request import Field, Request, folded, listed


class Columns:
    """`fields`, `group` and `keep` hold positions in `names`."""

    def __init__(self, names: Sequence[str], request: Request, label: str, numbered: bool = False) -> None:
        self.names, self._label, self._numbered = names, label, numbered
        self._positions = defaultdict(list)
        for position, name in enumerate(names):
            if name:
                self._positions[folded(name)].append(position)
        self.group = None if request.group is None else self._required(request.group, "--group")
        self.keep = [self._required(name, "--keep") for name in request.keep]
        self.fields = {each.name: found for each in request.fields if (found := self._named(each))}
        unnamed = [each for each in request.fields if each.name not in self.fields]
        if unnamed:
            self.fields[unnamed[0].name] = self._remaining(unnamed, request)
        if request.keeps_first and 0 not in self.used:
            self.keep = [0]

    @property
    def used(self) -> list[int]:
        return sorted(
            {*self.keep, *([] if self.group is None else [self.group])}.union(*self.fields.values())
        )

    def names_of(self, field: str) -> tuple[str, ...]:
        """The names to remember a field's columns by: none, unless they tell the columns apart."""
        names = tuple(self.names[position] for position in self.fields[field])
        return () if self._numbered or len(set(names)) < len(names) else names

    def _find(self, name: str) -> int | None:
        """An exact match wins over one that ignores case, spaces and punctuation."""
        close = self._positions.get(folded(name), [])
        found = [position for position in close if self.names[position] == name] or close
        if len(found) > 1:
            first, second = (f"{each + 1} ({self.names[each]!r})" for each in found[:2])
            raise ValueError(f"{self._label}: columns {first} and {second} could both be {name!r}")
        return found[0] if found else None

    def _required(self, name: str, purpose: str) -> int:
        position = self._find(name)
        if position is None:
            raise self._lacks([name], f" for {purpose}")
        return position

    def _lacks(self, names: list[str], purpose: str = "", way_out: str = "") -> ValueError:
        has = f"it has {listed(filter(None, self.names))}"
        if self._numbered:
            has = f"it has no header, so its columns go by their numbers, 1 to {len(self.names)}"
        way_out = way_out or "--columns a,b names the columns of a file without a header"
        return ValueError(f"{self._label} has no column {listed(names)}{purpose}: {has}. {way_out}")

    def _named(self, wanted: Field) -> list[int]:
        if len(wanted.columns) > 1 and not self._numbered:
            return [self._required(name, repr(wanted.name)) for name in wanted.columns]
        if len(wanted.columns) == wanted.size:
            found = [self._find(name) for name in wanted.columns]
            return [] if None in found else [each for each in found if each is not None]
        # A tensor's elements may be numbered, as in y0, y_1 or y[2].
        pattern = re.compile(re.escape(folded(wanted.columns[0])) + r"([0-9]{1,9})")
        matches = [(pattern.fullmatch(folded(name)), position) for position, name in enumerate(self.names)]
        numbered = sorted((int(match[1]), position) for match, position in matches if match)
        return [position for _, position in numbered] if len(numbered) == wanted.size else []

    def _remaining(self, unnamed: list[Field], request: Request) -> list[int]:
        """One field may do without names: a lone tensor input, or any field in a table of bare values."""
        first, *others = request.fields
        is_lone = first.size > 1 and all(each.is_target for each in others)
        can_take = [each for each in unnamed if self._numbered or (is_lone and each is first)]
        if len(unnamed) > 1 or not can_take:
            inputs = [each for each in unnamed if not each.is_target]
            if not inputs or (len(inputs) == 1 and inputs[0] in can_take):
                way_out = "--target-column NAME or --labels FILE says where the targets are"
                raise self._lacks([each.columns[0] for each in unnamed if each.is_target], way_out=way_out)
            raise self._lacks([each.columns[0] for each in inputs])
        wanted = unnamed[0]
        taken = {self.group, *self.keep, *map(self._find, request.ignore)}.union(*self.fields.values())
        remaining = [position for position, name in enumerate(self.names) if name and position not in taken]
        if len(remaining) != wanted.size:
            raise ValueError(
                f"{wanted.name!r} takes {wanted.size} column{'s' * (wanted.size > 1)}, and {self._label} has"
                f" {len(remaining)} for it: {listed(self.names[position] for position in remaining)}"
                + ". --ignore a,b leaves columns out"
                * (len(remaining) > wanted.size)
            )
        return remaining
