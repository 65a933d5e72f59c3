"""Order never matters: a statement that cannot be declared yet waits, and is tried again after the others."""

from collections.abc import Callable
from dataclasses import dataclass

from netc_spec import limits
from netc_spec.diagnostics import Mistake
from netc_spec.expand.context import Context
from netc_spec.expand.scope import NotYet, Scope
from netc_spec.syntax import tree as t

_STEPS_PER_WAIT = 50

Position = tuple[int, ...]
"""Sorts statements into the order of the text, with loops unrolled."""


@dataclass(eq=False)
class Task:
    """One statement to declare, in one round of any loops around it."""

    statement: t.Statement
    names: frozenset[str]
    """All that it may define."""
    context: Context
    position: Position
    awaited: str = ""


def _has_body(task: Task) -> bool:
    statement = task.statement
    return isinstance(
        statement.statement if isinstance(statement, t.Fixed) else statement, t.Repeat | t.Select
    )


class Agenda:
    def __init__(self, scope: Scope, declare: Callable[[Task], None]) -> None:
        self._scope, self._declare = scope, declare
        self._waiting: list[Task] = []
        self._finished = 0

    def add(self, tasks: list[Task]) -> None:
        for task in tasks:
            self._promise(task, 1)
        for task in sorted(tasks, key=_has_body):  # Few then wait, as most headers need only a `const`.
            self._attempt(task)

    def _promise(self, task: Task, change: int) -> None:
        promised = self._scope.promised
        for name in task.names:
            promised[name] = promised.get(name, 0) + change

    def _attempt(self, task: Task) -> None:
        try:
            self._declare(task)
        except NotYet as absent:
            if absent.scope is not self._scope:
                raise
            task.context.run.spend(limits.STEPS, _STEPS_PER_WAIT)
            task.awaited = absent.name
            self._waiting.append(task)
        else:
            self._finished += 1
            self._promise(task, -1)

    def finish(self) -> list[Task]:
        """Tries the waiting tasks for as long as that gets anywhere. Gives those that wait in vain."""
        while True:
            tasks, self._waiting, before = self._waiting, [], self._finished
            for task in tasks:
                self._attempt(task)
            if self._finished == before:
                self._scope.promised.clear()
                return self._waiting


def deadlock(stuck: list[Task]) -> Mistake:
    """Each of these tasks waits for a name that one of them may define, so some form a loop."""
    definer = {name: task for task in reversed(stuck) for name in task.names}
    task, seen = stuck[0], set()
    while task not in seen:
        seen.add(task)
        task = definer[task.awaited]
    other = definer[task.awaited]
    where = (
        "it defines itself" if other is task else f"line {other.statement.span.line} defines only after it"
    )
    return Mistake(
        "cycle",
        f"this statement needs `{task.awaited}`, which {where}",
        "a header, an index or a size cannot depend on what it decides: use another name",
        span=task.statement.span,
    )
