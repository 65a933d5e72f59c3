"""The statements of a `network`."""

from __future__ import annotations

from dataclasses import replace

import networkx as nx

from netc_spec import limits, models
from netc_spec.diagnostics import AlreadyReported, Mistake, defined_twice, listing
from netc_spec.expand.blocks import Shared
from netc_spec.expand.context import Context
from netc_spec.expand.definitions import Definition
from netc_spec.expand.evaluator import constant
from netc_spec.expand.store import Store, TimesMeet
from netc_spec.expand.tensors import as_tensor
from netc_spec.expand.values import Value, as_choice
from netc_spec.ir import build
from netc_spec.ir import primitives as p
from netc_spec.ir.node import Node, Origin
from netc_spec.model_body import ModelBody, in_written_order
from netc_spec.network.naming import claim, named
from netc_spec.network.outputs import DeclaredOutput, read_loss
from netc_spec.neurons.graph import NeuronGraph
from netc_spec.ports import read_port
from netc_spec.syntax import tree as t
from netc_spec.train_line import NETWORK_METHODS


def _read_precision(written: t.Expression) -> str:
    name = written.name if isinstance(written, t.Name) else written.span.text.strip("\"'")
    return as_choice(name, "the precision", ["float32", "float64"])


class _NetworkBody(ModelBody):
    methods = NETWORK_METHODS

    def __init__(self, written: t.Model, context: Context, same_time: dict[str, str]) -> None:
        self._store = Store(self._target)
        super().__init__(written, context.but(store=self._store))
        self._same_time = same_time
        self._ports: dict[str, models.Port] = {}
        self._outputs: dict[str, DeclaredOutput] = {}
        self._finished: dict[str, Definition] = {}
        self._neurons = NeuronGraph(self)

    def declare(self, statement: t.Statement, context: Context) -> None:
        match statement:
            case t.Directive(_, "loss", value):
                self.directive(statement, context, lambda here: self._loss(statement, here))
            case t.Directive(_, "precision", value):
                self.directive(statement, context, lambda here: _read_precision(value))
            case t.Ports(_, "output"):
                self._declare_outputs(statement, context)
            case t.Neurons():
                self._neurons.declare(statement, context)
            case _:
                super().declare(statement, context)

    def _declare_outputs(self, statement: t.Ports, context: Context) -> None:
        if statement.value is not None:
            if len(statement.ports) > 1:
                raise Mistake("syntax", "one `=` defines one output", "give each its own statement")
            (port,) = statement.ports
            self.declare(
                t.Definition(statement.span, "", t.End(port.span, port.name, []), statement.value), context
            )
        for port in statement.ports:
            self._declare_output(DeclaredOutput(port, statement.type, context))

    def _declare_output(self, output: DeclaredOutput) -> None:
        span, name, _ = output.written
        if name in self._outputs:
            raise defined_twice(name, self._outputs[name].written.span, span)
        self._outputs[name] = output
        self._finished[name] = self.add_work(
            name, span, lambda: output.finish(constant(t.Name(span, name), self.context, as_tensor))
        )

    def input(self, written: t.Port, declared: t.Type | None, context: Context) -> Node:
        port = read_port(written, declared, context)
        port = replace(port, time=port.time and p.Time(self._same_time.get(port.name, port.name)))
        self._ports[port.name] = port
        leaf = build.leaf(
            p.Input(port.name), port.shape, port.time or p.BATCH, "index" if port.categories else "real"
        )
        value = build.one_hot(leaf, port.categories) if port.categories else leaf
        leaf.name = value.name = port.name
        claim(value, Origin(port.name, port.span))
        return value

    def value_of(self, statement: t.Definition, context: Context) -> Value:
        value = super().value_of(statement, context)
        name = context.statement
        if name in self._outputs and statement.keyword == "":
            value = as_tensor(value)
        if not isinstance(value, Node):
            return value
        if statement.keyword in ("param", "stat"):
            claim(value, Origin(name, statement.span))
            return value
        return named(value, Origin(name, statement.span))

    def _loss(self, statement: t.Directive, context: Context) -> Node:
        return named(read_loss(statement.value, context), Origin("loss", statement.span))

    def _target(self, name: str, like: Node) -> Node:
        if name in self._outputs:
            return self._outputs[name].target(like)
        if not self.complete:
            raise AlreadyReported
        what = f"`{name}`" if name else "this value"
        note = f"the outputs are {listing(self._outputs)}" if self._outputs else "declare one with `output`"
        raise Mistake("not-an-output", f"{what} is not an output, so it has no target", note)

    def finish(self) -> models.Network:
        self.declare_all(self.written.body)
        self._neurons.connect(self.edge_statements)
        self.compute_all()
        self._neurons.finish()
        name = self.written.name
        for kind, ports in ("input", self.inputs), ("output", self._outputs):
            if self.complete and not ports:
                raise Mistake(
                    "incomplete", f"`{name.name}` has no {kind}", f"add `{kind} ...`", span=name.span
                )
        if not self.sound:
            raise AlreadyReported
        self._warn_of_unused()
        for stat in self._store.stats.values():
            claim(stat.node, stat.node.origin or Origin(name.name, name.span))
            claim(stat.of, stat.node.origin or Origin(name.name, name.span))
        loss, precision = self.directives.get("loss"), self.directives.get("precision")
        return models.Network(
            name=name.name,
            span=name.span,
            inputs={name: self._ports[name] for name in self.inputs},
            outputs={name: each.value for name, each in in_written_order(self._finished).items()},
            params=self._store.params,
            stats=self._store.stats,
            values=self._values(),
            loss=loss.value if loss else None,
            train=self.train,
            precision=precision.value if precision else "float32",
            neurons=self._neurons.neurons,
            edges=self._neurons.edges,
            topologies=self._store.topologies,
        )

    def _own_definitions(self) -> list[Definition]:
        return [each for each in self.work if each not in self.directives.values()]

    def _values(self) -> dict[str, models.Value]:
        values = self._neurons.values()
        for each in self._own_definitions():
            if isinstance(node := each.value, Node) and not isinstance(node.op, p.OneHot | p.Param | p.Stat):
                claim(node := as_tensor(node), Origin(each.name, each.span))
                values[each.name] = models.Value(node.shape, ((node, None),), each.span)
        return dict(sorted(values.items(), key=lambda item: item[1].span.start))

    def _warn_of_unused(self) -> None:
        uses = self.run.definitions.uses
        uses.add_edges_from((self, each) for each in [*self._finished.values(), *self.directives.values()])
        used = nx.descendants(uses, self)
        unused = [
            (each.name, each.span)
            for each in self.work
            if each not in used and isinstance(each.value, Node | Shared)
        ]
        for name, span in [*unused, *self._neurons.outside(used)]:
            self.run.reporter.warn("unused", f"no output uses `{name}`", span, "use it, or remove it")


def check_network(written: t.Model, context: Context) -> models.Network:
    same_time: dict[str, str] = {}  # From each sequence input to the first by name that it keeps step with.
    spent = context.run.spent.copy()
    while True:
        try:
            return _NetworkBody(written, context, same_time).finish()
        except TimesMeet as meeting:
            joined = [name for name, root in same_time.items() if root in meeting.roots]
            same_time |= dict.fromkeys([*joined, *meeting.roots], min(meeting.roots))
            # What is built again counts once. The work of building it counts each time.
            spent[limits.STEPS] = context.run.spent[limits.STEPS]
            context.run.spent = spent.copy()
