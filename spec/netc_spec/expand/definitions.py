"""Names may be used above their definitions, so each is computed when it is first needed."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

import networkx as nx

from netc_spec import limits
from netc_spec.diagnostics import AlreadyReported, Mistake, Reporter, cycle
from netc_spec.expand.values import Value
from netc_spec.source import Span

_DEPTH_BEFORE_POSTPONING = 24


@dataclass(eq=False)
class Definition:
    name: str
    span: Span
    compute: Callable[[], Value]
    owner: object
    """The body that declares it."""
    in_block: bool = False
    """A block's mistakes are reported by whoever called the block."""
    state: Literal["new", "active", "done", "failed"] = "new"
    value: Value = None


@dataclass
class _Postponed(Exception):
    """Unwinds the stack, to compute `needed` first and then try again. A long chain so needs no recursion."""

    needed: Definition


class Definitions:
    def __init__(self, reporter: Reporter) -> None:
        self.uses: nx.DiGraph[object] = nx.DiGraph()
        """An edge leads from each definition to those that it reads."""
        self.depth = 0
        self._reporter = reporter
        self._active: list[Definition] = []
        self._driven: set[object] = set()

    def descend(self) -> None:
        """Counts a level of recursion. The caller lowers `depth` again."""
        if self.depth >= limits.DEPTH.most:
            raise limits.DEPTH.exceeded()
        self.depth += 1

    def value(self, definition: Definition) -> Value:
        if self._active:
            self.uses.add_edge(self._active[-1], definition)
        if definition.state == "active":
            raise self._cycle(definition)
        if definition.state == "new":
            if definition.owner not in self._driven:
                self._drive(definition)
            elif self.depth > _DEPTH_BEFORE_POSTPONING:
                raise _Postponed(definition)
            else:
                self._compute(definition)
        if definition.state == "failed":
            raise AlreadyReported
        return definition.value

    def _drive(self, first: Definition) -> None:
        waiting = [first]
        self._driven.add(first.owner)
        try:
            while waiting:
                try:
                    self._compute(waiting[-1])
                    waiting.pop()
                except _Postponed as postponed:
                    if postponed.needed.owner is not first.owner:
                        raise
                    waiting[-1].state = "active"
                    waiting.append(postponed.needed)
        finally:
            self._driven.remove(first.owner)
            for definition in waiting:
                definition.state = "new"

    def _compute(self, definition: Definition) -> None:
        self.descend()
        self._active.append(definition)
        definition.state = "active"
        try:
            definition.value = definition.compute()
            definition.state = "done"
        except Mistake as mistake:
            if definition.in_block:
                raise
            definition.state = "failed"
            self._reporter.error(mistake, definition.span)
        except AlreadyReported:
            definition.state = "failed"
        finally:
            self.depth -= 1
            self._active.pop()
            if definition.state == "active":
                definition.state = "new"

    def _cycle(self, start: Definition) -> Mistake:
        loop = nx.shortest_path(self.uses, start, self._active[-1])
        steps = [
            (each.name, each.span) for each in loop if isinstance(each, Definition) and not each.in_block
        ]
        way_out = "each needs the next: rename one, or use `scan` to carry a value through time"
        if len(loop) == 1 or len(steps) == 1:
            way_out = "a name is defined once, and hides any block of that name: give this value a new name"
        in_block = [(each.name, each.span) for each in loop if isinstance(each, Definition)]
        return cycle("cycle", "a value depends on itself", in_block if start.in_block else steps, way_out)
