"""The state of one reading of a file, and of one place in it."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

from netc_spec import limits
from netc_spec.diagnostics import Mistake, Reporter
from netc_spec.expand.definitions import Definitions
from netc_spec.expand.scope import Scope
from netc_spec.expand.store import Store
from netc_spec.expand.values import Value, leaves
from netc_spec.ir.node import Node
from netc_spec.ir.primitives import BATCH, Rows
from netc_spec.limits import Limit
from netc_spec.source import Source
from netc_spec.syntax import tree as t

_ELEMENTS_PER_STEP = 4


class Run:
    def __init__(
        self, source: Source, reporter: Reporter, overrides: Mapping[str, Any], prelude: Scope
    ) -> None:
        self.source, self.reporter, self.overrides, self.prelude = source, reporter, overrides, prelude
        self.definitions = Definitions(reporter)
        self.spent: Counter[Limit] = Counter()
        self._declarations: dict[int, list[tuple[t.Statement, frozenset[str]]]] = {}

    def declarations(self, body: list[t.Statement]) -> list[tuple[t.Statement, frozenset[str]]]:
        """A body's statements and the names that each may define, worked out once however often it runs."""
        if id(body) not in self._declarations:
            self._declarations[id(body)] = [
                (part, frozenset(name for each in t.flattened([part]) for name in t.declared_names(each)))
                for statement in body
                for part in t.one_family_each(statement)
            ]
        return self._declarations[id(body)]

    def spend(self, limit: Limit, amount: int = 1) -> None:
        self.spent[limit] += amount
        if self.spent[limit] > limit.most:
            raise limit.exceeded(fatal=True)

    def spend_on_lists(self, values: Iterable[Value]) -> None:
        """Work on a list grows with its length, however short the expression."""
        for value in values:
            if isinstance(value, list):
                self.spend(limits.STEPS, len(leaves(value)) // _ELEMENTS_PER_STEP)


@dataclass
class Path:
    """Names parameters after the statement and the calls that lead to them: `hidden.dense.weight`."""

    prefix: str = ""
    _calls: Counter[str] = field(default_factory=Counter)

    def under(self, name: str) -> Path:
        return Path(f"{self.prefix}.{name}" if self.prefix else name)

    def next_call(self, block: str) -> Path:
        while True:  # A block that is itself called `dense_2` may have taken the name.
            self._calls[block] += 1
            name = block if self._calls[block] == 1 else f"{block}_{self._calls[block]}"
            if name == block or not self._calls[name]:
                self._calls[name] = max(self._calls[name], 1)
                return self.under(name)


@dataclass
class Context:
    run: Run
    scope: Scope
    store: Store | None = None
    """Only a network has one."""
    path: Path = field(default_factory=Path)
    statement: str = ""
    """The name that the enclosing statement of the model defines."""
    rows: Rows = BATCH
    """Those of the enclosing block's first argument."""
    fixed: bool = False
    in_loop: bool = False
    conditions: tuple[Node, ...] = ()
    """Those of the enclosing `if training` statements of a block."""

    def but(self, **changes: Any) -> Context:
        return Context(**{**vars(self), **changes})

    def network(self, what: str) -> Store:
        if self.store is None:
            raise Mistake("misplaced", f"{what} can only be used within a network")
        return self.store
