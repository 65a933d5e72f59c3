"""Values, and the order in which to compute them."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from math import prod
from typing import Literal, TypeVar

from netc_spec.ir.primitives import Op, Rows, Shape
from netc_spec.source import Span

Kind = Literal["real", "truth", "index"]
_Item = TypeVar("_Item")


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


def post_order(roots: Iterable[_Item], needs: Callable[[_Item], Sequence[_Item]]) -> list[_Item]:
    """The roots and all that they need, each after what it needs, without recursion."""
    ordered: list[_Item] = []
    seen: set[_Item] = set()
    for root in roots:
        stack = [(root, False)]
        while stack:
            item, ready = stack.pop()
            if ready:
                ordered.append(item)
            elif item not in seen:
                seen.add(item)
                stack.append((item, True))
                stack.extend((need, False) for need in reversed(needs(item)))
    return ordered


def in_order(results: Iterable[Node]) -> list[Node]:
    """Every node that `results` need, feedback included, each after its arguments."""
    roots = list(results)

    def arguments(node: Node) -> tuple[Node, ...]:
        if node.feedback is not None:
            roots.append(node.feedback)
        return node.args

    return post_order(roots, arguments)
