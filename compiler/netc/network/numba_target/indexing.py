"""Which element of its argument each primitive reads."""

from dataclasses import dataclass
from math import prod

from netc.network.numba_target.nests import Access, Affine, Storage
from netc_spec.ir import primitives as p
from netc_spec.ir.node import Node
from netc_spec.ir.primitives import Shape


@dataclass(frozen=True)
class Index:
    """One element of a value: its row, and its place on each axis of the shape."""

    row: Affine
    cells: tuple[Affine, ...]

    def flat(self, shape: Shape) -> Affine:
        return sum((cell * prod(shape[axis + 1 :]) for axis, cell in enumerate(self.cells)), Affine())

    def within(self, storage: Storage, shape: Shape) -> Access:
        if storage.has_rows:
            return Access(storage, self.row, self.flat(shape))
        return Access(storage, Affine(), self.flat(shape))

    def broadcast_from(self, arg: Node) -> "Index":
        cells = self.cells[len(self.cells) - len(arg.shape) :]
        cells = tuple(Affine() if size == 1 else cell for cell, size in zip(cells, arg.shape, strict=True))
        return Index(self.row if arg.rows else Affine(), cells)


def strided(index: Index, op: p.Slice | p.Pad) -> Index:
    places = zip(index.cells, op.starts, op.steps, strict=True)
    return Index(index.row, tuple(cell * step + start for cell, start, step in places))


def under_window(index: Index, op: p.Windows) -> Index:
    count = len(op.size)
    places = zip(index.cells, index.cells[count:], op.stride, op.dilation, strict=False)
    space = (position * stride + cell * dilation for position, cell, stride, dilation in places)
    return Index(index.row, (*space, *index.cells[2 * count :]))


def is_view(node: Node) -> bool:
    """Whether the node only picks elements of its argument by a linear formula."""
    if isinstance(node.op, p.Reshape):
        return [size for size in node.shape if size > 1] == [size for size in node.args[0].shape if size > 1]
    return isinstance(node.op, p.Broadcast | p.Transpose | p.Slice | p.Windows)


def behind_views(node: Node) -> Node:
    while is_view(node):
        node = node.args[0]
    return node


def through_view(view: Node, index: Index) -> Index:
    (arg,) = view.args
    match view.op:
        case p.Transpose(order):
            return Index(index.row, tuple(index.cells[order.index(axis)] for axis in range(len(order))))
        case p.Slice():
            return strided(index, view.op)
        case p.Windows():
            return under_window(index, view.op)
        case p.Reshape():
            cells = iter(cell for cell, size in zip(index.cells, view.shape, strict=True) if size > 1)
            return Index(index.row, tuple(next(cells) if size > 1 else Affine() for size in arg.shape))
    return index.broadcast_from(arg)
