"""Values, and the order in which to compute them."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field
from math import prod
from typing import Literal

from netc_spec.ir.primitives import Op, Rows, Shape
from netc_spec.source import Span

Kind = Literal["real", "truth", "index"]


@dataclass(frozen=True)
class Origin:
    """The statement that a value comes from, and the name that the statement defines."""

    name: str
    span: Span


@dataclass(eq=False)
class Node:
    op: Op
    args: tuple[Node, ...] = field(repr=False)
    shape: Shape
    rows: Rows
    kind: Kind = "real"
    name: str | None = None
    """Set only on the value that the name stands for; its intermediates have just the origin."""
    origin: Origin | None = field(default=None, repr=False)
    label: str | None = field(default=None, repr=False)
    """What the block that made it calls it, for generated code to read well."""
    feedback: Node | None = field(default=None, repr=False)
    """What a `Previous` or `Settled` leaf reads. It is no argument, so arguments alone form a DAG."""

    @property
    def size(self) -> int:
        return prod(self.shape)


def in_order(results: Iterable[Node]) -> list[Node]:
    """Every node that `results` need, feedback included, each after its arguments."""
    ordered: list[Node] = []
    seen: set[Node] = set()
    roots = list(results)
    for root in roots:
        stack = [(root, False)]
        while stack:
            node, ready = stack.pop()
            if ready:
                ordered.append(node)
            elif node not in seen:
                seen.add(node)
                stack.append((node, True))
                stack.extend((arg, False) for arg in reversed(node.args))
                if node.feedback is not None:
                    roots.append(node.feedback)
    return ordered
