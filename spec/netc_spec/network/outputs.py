"""Outputs, their targets, and the loss."""

from dataclasses import dataclass, replace

from netc_spec import limits
from netc_spec.diagnostics import Mistake
from netc_spec.expand import operators
from netc_spec.expand.context import Context
from netc_spec.expand.evaluator import evaluate
from netc_spec.expand.store import Store
from netc_spec.expand.tensors import as_tensor, subscript, unwrapped
from netc_spec.expand.values import describe, shape_text
from netc_spec.ir import build
from netc_spec.ir import primitives as p
from netc_spec.ir.node import Node, Origin, in_order
from netc_spec.models import Output, Port
from netc_spec.network.naming import claim
from netc_spec.ports import read_port
from netc_spec.syntax import tree as t


def _squeezed(shape: p.Shape) -> p.Shape:
    return shape[:-1] if shape[-1:] == (1,) else shape


def _hmm_layer(value: Node) -> p.Chain | None:
    op = unwrapped(value).op
    return op if isinstance(op, p.Chain) and op.result == "posterior" else None


@dataclass
class DeclaredOutput:
    written: t.Port
    declared: t.Type | None
    context: Context
    _target: tuple[Port, Node] | None = None

    @property
    def _store(self) -> Store:
        return self.context.network("an output")

    def _mismatch(self, message: str, *notes: str) -> Mistake:
        return Mistake("shape-mismatch", f"`{self.written.name}` {message}", *notes, span=self.written.span)

    def _port(self, value: Node) -> Port:
        port = read_port(self.written, self.declared, self.context)
        time = value.rows if isinstance(value.rows, p.Time) else None
        if port.time and not time:
            raise self._mismatch(f"is declared a sequence, but its value is {describe(value)}")
        port = replace(port, time=time)
        if layer := _hmm_layer(value):
            states = tuple(each.name for each in self._store.topologies[layer.hmm].states if not each.silent)
            if (port.categories or port.shape) and port.symbols != states:
                raise self._mismatch(f"has the states of `{layer.hmm}` for its symbols", "remove its type")
            return replace(port, symbols=states)
        if count := port.categories:
            if value.shape != (count,) and not (count == 2 and value.size == 1):
                note = f"end it with `{'-> flatten ' * (len(value.shape) > 1)}-> dense({count}) -> softmax`"
                raise self._mismatch(f"has {count} symbols, but its value is {describe(value)}", note)
            return port
        if not (self.declared and self.declared.element):
            return replace(port, shape=value.shape)
        if _squeezed(port.shape) != _squeezed(value.shape):
            message = f"is declared {shape_text(port.shape)}, but its value is {describe(value)}"
            raise self._mismatch(message, "change one, or leave the type out")
        return port

    def target(self, like: Node) -> Node:
        port = self._port(like)
        if self._target is None:
            leaf = build.leaf(p.Target(port.name), port.shape, like.rows or p.BATCH)
            leaf.name, wanted = f"{port.name}_target", leaf
            if port.categories:
                leaf.kind = "index"
                wanted = build.one_hot(leaf, port.categories)
                wanted = wanted if wanted.size == like.size else subscript(wanted, [1])
            claim(wanted, Origin(port.name, port.span))
            self._target = port, wanted
        if port != self._target[0] or self._target[1].size != like.size:
            note = "`unstandardize` must be its last layer"
            raise self._mismatch("changes shape after a layer that reads its targets", note)
        return build.reshape(self._target[1], like.shape)

    def finish(self, value: Node) -> Output:
        port = self._port(value)
        if self._target:
            self.target(value)
        nodes = in_order([value])
        self.context.run.spend(limits.STEPS, len(nodes))
        if any(isinstance(node.op, p.Target) for node in nodes):
            message = f"`{port.name}` depends on a target, which is unknown at prediction time"
            raise Mistake("misplaced", message, "use `target(...)` only in the loss")
        decision = None
        if layer := _hmm_layer(value):
            decision = build.chain(p.Chain(layer.hmm, "path"), *unwrapped(value).args)
        value = value if port.categories else build.reshape(value, port.shape)
        value = build.broadcast(value, value.shape, value.rows or p.BATCH)
        claim(value, Origin(port.name, port.span))
        claim(decision or value, Origin(port.name, port.span))
        return Output(port, value, decision)


def _per_example(term: t.Expression, context: Context) -> Node:
    value = as_tensor(evaluate(term, context))
    if value.size != 1:
        message = f"a loss is one number per example, but this is {describe(value)}"
        raise Mistake("shape-mismatch", message, "add it up with `sum(...)` or `mean(...)`", span=term.span)
    value = build.reshape(value, ())
    return build.add_rows(value, p.Owner(value.rows)) if isinstance(value.rows, p.Time) else value


def read_loss(written: t.Expression, context: Context) -> Node:
    """Each term is summed over time by itself, so that no term is repeated for the steps of another."""
    is_sum = isinstance(written, t.Operation) and written.operators[0] in "+-"
    symbols, terms = written[1:] if isinstance(written, t.Operation) and is_sum else ([], [written])
    total = _per_example(terms[0], context)
    for symbol, term in zip(symbols, terms[1:], strict=True):
        total = operators.binary(symbol, total, _per_example(term, context))
    return build.broadcast(total, (), p.BATCH)
