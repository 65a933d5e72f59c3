"""Writes one program as a function: which values get a line and a name, and the loops of recurrences."""

import re
from collections import defaultdict
from dataclasses import replace
from itertools import pairwise

from netc.emit.expressions import Binding, Expression
from netc.emit.literals import WIDTH, Code, literal
from netc.emit.templates import render
from netc.emit.wrapping import wrapped
from netc.graph.schedule import Loop, dependents, needs, schedule
from netc.network.interface import window_tuple
from netc.network.module import Module
from netc.network.naming import described
from netc.network.numpy_target import in_place
from netc.network.numpy_target.primitives import Primitives
from netc.network.programs import LOSS, Program
from netc_spec.ir import build
from netc_spec.ir import primitives as p
from netc_spec.ir.node import Node, in_order

# A value that is used once is written inside its user, while that keeps the line easy to read.
_INLINE_LENGTH = 48
_NAME_OR_ELEMENT = re.compile(r"\w+(\[\d+\])?")
_ARGUMENTS = p.Input, p.Target, p.Given, p.Param, p.Stat


class Function(Primitives):
    def __init__(self, module: Module, program: Program) -> None:
        self.module, self._program = module, program
        self._scope = module.names.scope()
        self._params, self._batch = self._local("params"), self._local("batch")
        self._lines: list[str] = []
        self._indent = 4
        self._values: dict[Node, Expression] = {}
        self._bound: dict[object, str] = {}
        self._loop_values: dict[Node, Expression] = {}
        self._part = ""  # Within a loop, the name of the slice being worked on.
        self._results = {node: key for key, node in reversed(program.items())}
        nodes = in_order(program.values())
        self._users: dict[Node, list[Node]] = defaultdict(list)
        for node in nodes:
            for need in needs(node):
                self._users[need].append(node)
        self._derivatives = dependents(nodes, p.Given)
        self._items = schedule(program.values())
        self._loops = {node: item for item in self._items if isinstance(item, Loop) for node in item.nodes}
        self._overwriters = in_place.overwriters(self._users, self._results)
        products = (node for node in nodes if isinstance(node.op, p.Contract))
        self.convolves = any(isinstance(arg.op, p.Windows) for node in products for arg in node.args)

    def define(self, name: str, purpose: str) -> str:
        """Adds the function to the module, and gives its name."""
        name = self.module.names.fresh(f"{self.module.prefix}_{name}")
        for kind in _ARGUMENTS:
            for item in self._items:
                if isinstance(item, Node) and isinstance(item.op, kind):
                    self._write(item)
        self._lines.append("")
        for item in self._items:
            if isinstance(item, Loop):
                self._write_loop(item)
            elif item not in self._values:
                self._write(item)
        self._write_ending()
        arguments, returned = self._signature()
        heading = [f"def {name}({', '.join(arguments)}) -> {returned}:"]
        if len(heading[0]) > WIDTH:
            heading = [f"def {name}(", f"    {', '.join(arguments)}", f") -> {returned}:"]
        lines = [line for before, line in pairwise(["", *self._lines]) if line or before]
        text = render("network/function.py.jinja", heading=heading, purpose=purpose, lines=lines)
        self.module.functions.append(text.rstrip())
        return name

    def _signature(self) -> tuple[list[str], str]:
        return [f"{self._params}: NamedArrays", f"{self._batch}: Minibatch"], "NamedArrays"

    def _write_ending(self) -> None:
        results = {key: Code(self._returned(key, node)) for key, node in self._program.items()}
        self._lines.append("    " + literal(results, 4, "return "))

    def _returned(self, key: str, node: Node) -> str:
        """Each result is an array of its own, which the caller may keep and change."""
        value = self.array(node)
        if isinstance(node.rows, p.Time):
            return f"{self.timeline(node.rows)}.unpacked({value.text})"
        is_own = in_place.is_new_array(node) and self._results[node] == key and not self.is_image(node)
        return value.text if is_own else f"{value.within(Binding.ATOM)}.copy()"

    # Lines and names

    def _local(self, wanted: str) -> str:
        return self.module.local(self._scope, wanted)

    def _line(self, target: str, text: str, node: Node | None = None) -> None:
        self._statement(f"{target} = ", text, node)

    def _statement(self, prefix: str, text: str, node: Node | None = None) -> None:
        lines = wrapped(prefix, text, self._indent)
        if node and (node.rows or node.shape):
            rows = ["steps" if isinstance(node.rows, p.Time) else "batch"] if node.rows else []
            rows += ["1"] * self._is_row(node)
            comment = f"  # [{', '.join(map(str, rows + list(node.shape)))}]"
            lines[-1] += comment * (len(lines[-1] + comment) <= WIDTH)
        self._lines += lines

    def _store(self, place: str, node: Node, value: Expression, whole: str = "") -> None:
        """Fills an existing array, without a temporary one where the call allows that."""
        if in_place.takes_out(node) or self.is_one_product(node):
            self._statement("", f"{value.text.removesuffix(')')}, out={place})")
        else:
            self._line(place + whole, value.text)

    def _overwrite(self, name: str, node: Node) -> None:
        assert isinstance(node.op, p.Map)
        if operator := in_place.OPERATORS.get(node.op.function):
            self._statement(f"{name} {operator} ", self.aligned(node.args[1], node).text)
        else:
            self._store(name, node, self.expression(node))

    def _overwriter(self, node: Node) -> Node | None:
        """The reader that takes over this value's array. Both must be computed for the same rows."""
        user = self._overwriters.get(node)
        loop = self._loops.get(node)
        if user is None or self._loops.get(user) is not loop:
            return None
        return None if loop and self._outlives_a_pass(user, set(loop.nodes)) else user

    def _name_for(self, node: Node) -> str:
        while user := self._overwriter(node):
            node = user
        key = self._results.get(node)
        match node.op:
            case p.Input(name) | p.Param(name) | p.Stat(name):
                return self._local(name)
            case p.Target(name):
                return self._local(f"{name}_target")
            case p.Given(name):
                return self._local("share" if name == "weight" and node.rows else f"given_{name}")
        if key == LOSS:
            return self._local("loss" if node.rows else "batch_loss")
        if key in self.module.programs.network.params:
            return self._local(f"d_{key}")
        return self._local(node.name or described(node, node in self._derivatives))

    def once(self, key: object, wanted: str, text: str) -> str:
        if key not in self._bound:
            self._bound[key] = self._local(wanted)
            self._line(self._bound[key], text)
        return self._bound[key]

    # What `Primitives` asks for

    def use(self, node: Node) -> Expression:
        return self._loop_values.get(node) or self._values[node]

    def users(self, node: Node) -> list[Node]:
        return self._users[node]

    def count(self, rows: p.Batch | p.Time) -> str:
        if isinstance(rows, p.Batch):
            return f"{self._batch}.size"
        return f"{self._part}.stop - {self._part}.start" if self._part else f"{self.timeline(rows)}.size"

    def timeline(self, time: p.Time) -> str:
        if not time.windows:
            at = self.module.programs.data.index(p.Input(time.root))
            return self.once(time, "time", f"timeline_of({self._batch}, {at})")
        longer = self.timeline(replace(time, windows=time.windows[:-1]))
        return self.once(time, "time", f"{longer}.slid({literal(window_tuple(time.windows[-1]))})")

    def route(self, route: p.Route) -> str:
        time = self.timeline(route.time)
        if not isinstance(route, p.Tap):
            return (
                f"{time}.owner" if isinstance(route, p.Owner) else self.once(route, "last", f"{time}.last()")
            )
        near = build.ends(route)[0]
        assert isinstance(near, p.Time)
        arguments = f"{self.timeline(near)}, {literal(window_tuple(route.window))}, {route.cell}"
        return self.once(route, f"cell_{route.cell}", f"{time}.tap({arguments})")

    def largest(self, x: Node, axes: p.Shape) -> Node | None:
        found = (node for node in self._users[x] if node.op == p.Max(axes) and node in self._values)
        return None if self._part else next(found, None)

    # Statements

    def _leaf(self, node: Node) -> str | None:
        time = self.timeline(node.rows) if isinstance(node.rows, p.Time) else None
        match node.op:
            case p.Input() | p.Target():
                at = self.module.programs.data.index(node.op)
                return (
                    f"packed_column({self._batch}, {at}, {time})" if time else f"{self._batch}.column({at})"
                )
            case p.Param(name) | p.Stat(name):
                return f"{self._params}[{literal(name)}]" + "[None]" * self._is_row(node)
            case p.Given(name):
                return f"{self._batch}.given[{literal(name)}]" + (f"[{time}.rows()]" if time else "")
            case p.Noise(stream):
                rest = f", {time}" if time else ""
                return f"noise_for({self._batch}, {stream}, {node.shape}, {self.module.dtype}{rest})"
        return None

    def _is_row(self, node: Node) -> bool:
        """A bias is read as a row: for one example the shapes are then equal, which NumPy runs quickest."""
        users = self._users[node]
        by_rows = all(isinstance(each.op, p.Map) and each.rows and each.shape == node.shape for each in users)
        is_vector = isinstance(node.op, p.Param | p.Stat) and len(node.shape) == 1
        return is_vector and by_rows and node not in self._results

    def _write(self, node: Node, value: Expression | None = None) -> None:
        values, users = self._loop_values if self._part else self._values, self._users[node]
        if not node.args and (leaf := self._leaf(node)):
            value = Expression(leaf)
        elif node.args and self._overwriter(node.args[0]) is node:
            values[node] = self.use(node.args[0])
            self._overwrite(values[node].text, node)
            return
        elif self._overwriter(node):
            value = self.expression(node)
        else:
            value = value or self.expression(node)
            alone = len(users) == 1 and self._loops.get(users[0]) is self._loops.get(node)
            is_minor = not (node.name or node in self._results or isinstance(node.op, p.Max | p.Chain))
            in_a_sum = alone and node.op == users[0].op == p.Map("add")
            is_short = len(value.text) <= _INLINE_LENGTH * (1 + in_a_sum)
            is_trivial = value.is_number or _NAME_OR_ELEMENT.fullmatch(value.text)
            if is_trivial or (alone and is_minor and is_short):
                values[node] = value
                return
        values[node] = Expression(self._name_for(node))
        self._line(values[node].text, value.text, node)

    def _write_loop(self, loop: Loop) -> None:
        """Values that are read later get a whole array before the loop; the others live for one pass."""
        kind, inside = loop.kind, set(loop.nodes)
        leaves = {node: node.feedback for node in loop.nodes if node.feedback}
        kept = [node for node in loop.nodes if node in leaves or self._outlives_a_pass(node, inside)]
        self._lines.append("")
        for node in kept:
            if not isinstance(node.op, p.Settled):
                self._values[node] = Expression(self._name_for(node))
                fill = literal(node.op.fill) if isinstance(node.op, p.Previous) and node.op.fill else None
                order = 'order="F"' * isinstance(kind, p.Settled)  # Each neuron's values lie together.
                arguments = ", ".join(filter(None, [self.shape(node), fill, self.dtype(node), order]))
                self._line(self._values[node].text, f"np.{'full' if fill else 'zeros'}({arguments})", node)
        if isinstance(kind, p.Previous):
            index = self._open_steps(loop, leaves)
        else:
            self._values |= {leaf: self._values[feedback] for leaf, feedback in leaves.items()}
            index = self._open_levels(loop, kind)
        for node in loop.nodes:
            for arg in node.args:
                is_sliced = (
                    isinstance(arg.rows, p.Time)
                    if isinstance(kind, p.Previous)
                    else arg.size == loop.leaf.size
                )
                if arg in self._values and is_sliced and (arg.shape or isinstance(kind, p.Previous)):
                    self._loop_values[arg] = Expression(f"{self._values[arg].text}[{index}]")
            if node not in leaves:
                value = self._level_sum(node, kind) if isinstance(kind, p.Settled) else None
                if node in kept:
                    self._store(f"{self._values[node].text}[{index}]", node, value or self.expression(node))
                else:
                    self._write(node, value)
        self._lines.append("")
        self._indent, self._part, self._loop_values = 4, "", {}

    def _outlives_a_pass(self, node: Node, loop: set[Node]) -> bool:
        users = self._users[node]
        looks_back = any(user.feedback or isinstance(user.op, p.Sparse) for user in users)
        return looks_back or node in self._results or not loop.issuperset(users)

    def _open(self, variables: str, iterable: str, part: str) -> None:
        self._lines.append(f"    for {variables} in {iterable}:")
        self._indent, self._part = 8, part

    def _open_steps(self, loop: Loop, leaves: dict[Node, Node]) -> str:
        assert isinstance(loop.leaf.rows, p.Time)
        now, going_on, before = (self._variable(each) for each in ("now", "going_on", "before"))
        steps = f"{self.timeline(loop.leaf.rows)}.steps({'reverse=True' * loop.kind.reverse})"
        self._open(f"{now}, {going_on}, {before}", steps, now)
        for leaf, feedback in leaves.items():
            self._line(f"{self._values[leaf].text}[{going_on}]", f"{self._values[feedback].text}[{before}]")
        return now

    def _open_levels(self, loop: Loop, kind: p.Settled) -> str:
        bounds = self.module.table(kind.bounds, "levels", lambda: kind.bounds)
        level, part = self._variable("level"), self._variable("part")
        self._open(f"{level}, {part}", f"level_slices({bounds}{', reverse=True' * kind.reverse})", part)
        return f"..., {part}"

    def _variable(self, wanted: str) -> str:
        if wanted not in self._bound:
            self._bound[wanted] = self._local(wanted)
        return self._bound[wanted]

    def _level_sum(self, node: Node, kind: p.Settled) -> Expression | None:
        if not isinstance(node.op, p.Sparse):
            return None
        edges, bounds = self.edges(node), self.module.table(kind.bounds, "levels", lambda: kind.bounds)
        levels = self.module.table(
            (edges, bounds), "level_edges", lambda: Code(f"{edges}.by_level({bounds})")
        )
        a, b = (self._values[arg].text for arg in node.args)
        return Expression(f"{levels}[{self._variable('level')}].products({a}, {b})")
