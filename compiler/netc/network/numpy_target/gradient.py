"""Writes the training function, which puts each parameter's gradient straight in its place."""

from collections import Counter

from netc.emit.expressions import Expression
from netc.emit.literals import literal
from netc.network.module import Module
from netc.network.numpy_target.function import Function
from netc.network.numpy_target.primitives import tuple_of
from netc.network.programs import LOSS, Program
from netc_spec.ir import primitives as p
from netc_spec.ir.node import Node

# From this many numbers on, finding the rows that a batch uses is quicker than passing over them all.
_LARGE_TABLE = 1 << 16


def _scatters(gradient: Node) -> list[Node]:
    """The terms of a large table's gradient, if nothing but lookups reads the table."""
    terms, pending = [], [gradient]
    while pending:
        node = pending.pop()
        if node.op == p.Map("add"):
            pending += node.args
        elif isinstance(node.op, p.Scatter) and node.shape == gradient.shape and node.size >= _LARGE_TABLE:
            terms.append(node)
        else:
            return []
    return terms


class GradientFunction(Function):
    def __init__(self, module: Module, program: Program, trainable: tuple[str, ...]) -> None:
        self.tables = {key: terms for key, node in program.items() if (terms := _scatters(node))}
        self._unreached = [name for name in trainable if name not in program]
        self._dense = {key: node for key, node in program.items() if key != LOSS and key not in self.tables}
        lookups = [arg for terms in self.tables.values() for term in terms for arg in term.args]
        parts = {f"lookup {at}": node for at, node in enumerate(lookups)}
        super().__init__(module, {LOSS: program[LOSS]} | self._dense | parts)
        self._grads = self._local("grads")
        self._uses = Counter(self._program.values())

    def _signature(self) -> tuple[list[str], str]:
        return [*super()._signature()[0], f"{self._grads}: Gradients"], "Any"

    def _leaf(self, node: Node) -> str | None:
        return f"{self._batch}.given" if isinstance(node.op, p.Given) else super()._leaf(node)

    def _place(self, key: str) -> str:
        return f"{self._grads}[{literal(key)}]"

    def _write(self, node: Node, value: Expression | None = None) -> None:
        key = self._results.get(node)
        if key not in self._dense or self._users[node] or self._uses[node] > 1 or not node.args:
            super()._write(node, value)
        else:
            self._store(self._place(key), node, self.expression(node), whole="[...]")
            del self._dense[key]

    def _write_ending(self) -> None:
        for key, node in self._dense.items():
            self._line(f"{self._place(key)}[...]", self.use(node).text)
        for key in self._unreached:
            self._line(f"{self._place(key)}[...]", "0.0")
        for key, terms in self.tables.items():
            rows, index = (self._end_to_end([term.args[at] for term in terms]) for at in (0, 1))
            self._line(self._place(key), f"touched_rows({index}, {rows})")
        self._lines.append(f"    return {self.use(self._program[LOSS]).text}")

    def _end_to_end(self, nodes: list[Node]) -> str:
        texts = [self.array(node).text for node in nodes]
        return texts[0] if len(texts) == 1 else f"np.concatenate({tuple_of(texts)})"
