"""Turns a graph into loop nests, keeping in memory only the values that must be.

Nodes are visited last first, so that each knows who reads it. A value that one nest reads, each element
once, is computed right there; any other gets a buffer and a nest of its own.
"""

from collections import defaultdict
from dataclasses import dataclass
from functools import partial

from netc.graph.schedule import Loop, schedule
from netc.network.numba_target import formulas
from netc.network.numba_target.indexing import Index, behind_views, is_view, through_view
from netc.network.numba_target.nests import (
    ACTIVE,
    FIRST,
    NEURON,
    Affine,
    Axis,
    ChainCall,
    Formula,
    Nest,
    Repeat,
    Step,
    Storage,
    load,
    points,
)
from netc.network.numba_target.places import TYPICAL_STEPS, Arrangement, Places
from netc.network.numba_target.sinks import Sink
from netc_spec.ir import primitives as p
from netc_spec.ir.node import Node
from netc_spec.ir.primitives import Shape

# These take too many registers and too much code to share a nest with a whole tile of running sums.
_HEAVY = {"exp", "log", "tanh", "sigmoid", "softplus", "erf", "sin", "cos", "power"}
# Deeper formulas would be hard to read, and in the end too deep for Python.
_DEEPEST_FORMULA = 12


@dataclass(frozen=True)
class _Read:
    nest: Nest
    in_reduction: bool
    index: Index


def _is_heavy(node: Node) -> bool:
    return isinstance(node.op, p.Noise) or (isinstance(node.op, p.Map) and node.op.function in _HEAVY)


def _varying(axes: list[Axis]) -> list[Axis]:
    return [axis for axis in axes if axis.varies]


def _positions_of_maxima(ordered: list[Node | Loop]) -> dict[Node, Node]:
    """A maximum finds its position on the way, which saves the backward pass a second search."""
    maxima, pairs = {}, {}
    for item in ordered:
        for node in item.nodes if isinstance(item, Loop) else [item]:
            if isinstance(node.op, p.Max):
                maxima[node.args, node.op.axes] = node
            elif isinstance(node.op, p.ArgMax) and (node.args, node.op.axes) in maxima:
                pairs[maxima[node.args, node.op.axes]] = node
    return pairs


def _read_across_passes(node: Node) -> list[Node]:
    """What a node reads from other passes of its loop. That needs a buffer, wherever it comes in the loop."""
    across = node.args if isinstance(node.op, p.Sparse) else [node.feedback] if node.feedback else []
    return [*map(behind_views, across), *(across if isinstance(node.op, p.Settled) else [])]


class _Fuser:
    def __init__(self, sinks: list[Sink], places: Places) -> None:
        self._places = places
        self._schedule = schedule(sink.node for sink in sinks)
        self._loop = {node: item for item in self._schedule if isinstance(item, Loop) for node in item.nodes}
        self._sinks: dict[Node, list[Sink]] = defaultdict(list)
        for sink in sinks:
            self._sinks[sink.node].append(sink)
        self._reads: dict[Node, dict[_Read, Formula]] = defaultdict(dict)
        self._depth: dict[Formula, int] = {}
        self._stored: dict[Node, Storage] = {}
        self._heavy: set[Nest] = set()
        self._products: set[Nest] = set()
        self._positions = _positions_of_maxima(self._schedule)
        carried = [each for node in self._loop for each in _read_across_passes(node)]
        for node in [*self._positions, *self._positions.values(), *carried]:
            self._storage(node)

    def steps(self) -> list[Step]:
        backwards: list[Step] = []
        for item in reversed(self._schedule):
            if isinstance(item, Loop):
                backwards += [self._copy(sink) for node in item.nodes for sink in self._sinks[node]]
                nests = [nest for node in reversed(item.nodes) for nest in reversed(self._visit(node))]
                in_time = isinstance(item.kind, p.Previous)
                over = self._places.step_starts(item.leaf.rows) if in_time else item.leaf.size
                backwards.append(Repeat(over, item.kind.reverse, nests[::-1]))
            elif self._goes_straight_to_sink(item):
                (sink,) = self._sinks[item]
                backwards += reversed(self._nests(item, sink.storage, sink.adds))
            else:
                backwards += map(self._copy, self._sinks[item])
                backwards += reversed(
                    self._chain(item, item.op) if isinstance(item.op, p.Chain) else self._visit(item)
                )
        assert not any(self._reads.values()), "a value was read after its turn"
        return backwards[::-1]

    def _goes_straight_to_sink(self, node: Node) -> bool:
        is_wanted_once = len(self._sinks[node]) == 1 and not self._reads[node] and node not in self._stored
        must_be_turned = self._places.arrangement is Arrangement.LANES and node.rows and node.size > 1
        return is_wanted_once and not must_be_turned and not isinstance(node.op, p.Chain)

    def _existing(self, node: Node) -> Storage | None:
        """The storage of a node that needs no computing."""
        match node.op:
            case p.Param() | p.Stat():
                return self._places.weights(node.op)
            case p.Constant(value):
                return self._places.table(self._places.hint(node), value)
            case p.Reshape():
                return self._storage(node.args[0])
            case p.Settled() if node.feedback:
                return self._storage(node.feedback)
        return None

    def _storage(self, node: Node) -> Storage:
        """Asking for a node's buffer is what gives it one."""
        return self._existing(node) or self._stored.setdefault(node, self._places.temporary(node))

    def _read(self, nest: Nest, in_reduction: bool, depth: int, node: Node, index: Index) -> Formula:
        """One element of a node: a load, or a blank to fill in when the node's turn comes."""
        while is_view(node):
            node, index = node.args[0], through_view(node, index)
        if node in self._stored or self._existing(node):
            return self._load(node, index)
        blank = Formula(is_truth=node.kind == "truth", name=self._places.hint(node))
        formula = self._reads[node].setdefault(_Read(nest, in_reduction, index), blank)
        # A reduction is one expression, with no place to name a value that it uses twice.
        self._depth[formula] = _DEEPEST_FORMULA if in_reduction and formula is not blank else depth + 1
        return formula

    def _load(self, node: Node, index: Index) -> Formula:
        value = load(index.within(self._storage(node), node.shape))
        if node.kind == "truth":
            return Formula("not_equal", (value, formulas.number(0)), is_truth=True)
        return value

    def _visit(self, node: Node) -> list[Nest]:
        """Fills in the blanks of the node's readers, and gives the nests that it needs for itself."""
        reads = self._reads.pop(node, {})
        fits = (self._fits(node, read, len(reads), blank) for read, blank in reads.items())
        if node not in self._stored and all(fits):
            for read, blank in reads.items():
                blank.become(self._define(node, read, self._depth[blank]))
            return []
        for read, blank in reads.items():
            blank.become(self._load(node, read.index))
        return [] if node in self._positions.values() else self._nests(node, self._storage(node), adds=False)

    def _fits(self, node: Node, read: _Read, readers: int, formula: Formula) -> bool:
        """Whether to compute the node inside the nest that reads it."""
        nest, op = read.nest, node.op
        if isinstance(op, p.Number | p.Given):
            return True
        if self._depth[formula] >= _DEEPEST_FORMULA or formulas.spreads(node):
            return False
        if isinstance(op, p.Map) and node.kind == "truth":
            return True
        if readers > 1 or self._loop.get(node) is not self._loop.get(nest.node) or not self._once(node, read):
            return False
        if isinstance(op, p.Input | p.Target):
            return self._places.arrangement is not Arrangement.LANES and node.kind == "real"
        if formulas.reduces(node):
            return not nest.reduction and not (isinstance(op, p.Contract) and nest in self._heavy)
        return not (_is_heavy(node) and nest in self._products)

    @staticmethod
    def _once(node: Node, read: _Read) -> bool:
        """Whether the nest reads no more elements of the node than it has, so fusing repeats no work."""
        axes = read.nest.axes if read.in_reduction else read.nest.outer
        places = [read.index.row, *read.index.cells]
        return (
            not any(any(place.tables()) for place in places)
            and all(any(place.factor(axis) for place in places) for axis in axes)
            and points([axis for axis in axes if not axis.is_rows]) <= node.size
        )

    def _define(self, node: Node, read: _Read, depth: int) -> Formula:
        nest = read.nest
        if _is_heavy(node):
            self._heavy.add(nest)
        if is_view(node) or self._existing(node):
            return self._read(nest, False, depth, node, read.index)
        if not formulas.reduces(node):
            return formulas.element(
                node, read.index, partial(self._read, nest, read.in_reduction, depth), self._places
            )
        if isinstance(node.op, p.Contract):
            self._products.add(nest)
        nest.reduction, inner = formulas.reduction(
            node, read.index, partial(self._read, nest, True, depth), self._places
        )
        nest.inner = _varying(inner)
        if node in self._positions:
            nest.position_store = read.index.within(self._storage(self._positions[node]), node.shape)
        return Formula("identity", (nest.reduction,))

    def _space(self, loop: Loop | None, shape: Shape, rows: p.Rows) -> tuple[list[Axis], Index]:
        """The axes that cover a shape, or just this step's part of it in a loop."""
        axes = [self._places.row_axis(rows), *map(Axis, shape)]
        row, *cells = map(Affine.of, axes)
        if loop and isinstance(loop.kind, p.Settled):
            axes, cells = axes[:1], [Affine.of(NEURON)]
        elif loop:
            axes[0] = Axis(TYPICAL_STEPS, (ACTIVE,), is_rows=True)
            row = Affine.of(FIRST) + Affine.of(axes[0])
        return _varying(axes), Index(row, tuple(cells))

    def _flat_nest(self, node: Node, storage: Storage, adds: bool, loop: Loop | None) -> tuple[Nest, Index]:
        axes, index = self._space(loop, (node.size,), node.rows)
        return Nest(node, axes, index.within(storage, (node.size,)), adds), index

    def _copy(self, sink: Sink) -> Nest:
        node = sink.node
        nest, index = self._flat_nest(node, sink.storage, sink.adds, loop=None)
        nest.value = load(index.within(self._storage(node), (node.size,)))
        return nest

    def _nests(self, node: Node, storage: Storage, adds: bool) -> list[Nest]:
        loop = self._loop.get(node)
        if not formulas.spreads(node):
            axes, index = self._space(loop, node.shape, node.rows)
            nest = Nest(node, axes, index.within(storage, node.shape), adds)
            nest.value = self._define(node, _Read(nest, False, index), depth=0)
            return [nest]
        nests = []
        if (fill := formulas.background(node)) is not None and not adds:
            nests.append(self._flat_nest(node, storage, adds, loop)[0])
            nests[0].value = formulas.number(fill)
        for at, arg in enumerate(arg for arg in node.args if arg.kind != "index"):
            axes, index = self._space(loop, arg.shape, arg.rows or node.rows)
            to = formulas.spread(node, at, index, self._places)
            nest = Nest(node, axes, to.index.within(storage, node.shape), adds or to.adds)
            value = self._read(nest, False, 0, arg, index)
            nest.value = formulas.unless_missing(to.unless_missing, value) if to.unless_missing else value
            nests.append(nest)
        return nests

    def _chain(self, node: Node, op: p.Chain) -> list[Step]:
        """One call gives all of the sum-product results, where the first of them is due."""
        for read, blank in self._reads.pop(node, {}).items():
            blank.become(self._load(node, read.index))
        alike: dict[str, Node] = {
            each.op.result: each
            for each in self._schedule
            if isinstance(each, Node) and isinstance(each.op, p.Chain) and each.args == node.args
            if (each.op.result == "path") == (op.result == "path")
        }
        if node is not next(iter(alike.values())):
            return []
        copies = [Sink(arg, self._places.temporary(arg), adds=False) for arg in node.args]
        results = {result: self._storage(each) for result, each in alike.items()}
        steps = self._places.timeline(node.args[0].rows)
        return [
            *map(self._copy, copies),
            ChainCall(op.hmm, steps, tuple(each.storage for each in copies), results),
        ]


def fuse(sinks: list[Sink], places: Places) -> list[Step]:
    return _Fuser(sinks, places).steps()
