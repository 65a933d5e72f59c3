"""What the body of a network and that of an HMM have in common."""

from collections.abc import Callable

from netc_spec import limits
from netc_spec.diagnostics import Mistake
from netc_spec.expand.blocks import ValueBody
from netc_spec.expand.context import Context, Path
from netc_spec.expand.definitions import Definition
from netc_spec.expand.values import Value
from netc_spec.models import Train
from netc_spec.syntax import tree as t
from netc_spec.train_line import Methods, default_train, read_train


def in_written_order(ports: dict[str, Definition]) -> dict[str, Definition]:
    """One under an `if` may have been declared late."""
    return dict(sorted(ports.items(), key=lambda item: item[1].span.start))


class ModelBody(ValueBody):
    methods: Methods

    def __init__(self, written: t.Model, context: Context) -> None:
        super().__init__(context)
        self.written = written
        self.inputs: dict[str, Definition] = {}
        self.directives: dict[str, Definition] = {}
        self._edges: list[tuple[tuple[int, ...], t.Edges, Context]] = []
        self._failures_before = self.run.reporter.failures

    @property
    def sound(self) -> bool:
        """Whether nothing in this model has gone wrong so far."""
        return self.run.reporter.failures == self._failures_before

    @property
    def train(self) -> Train:
        found = self.directives.get("train")
        return found.value if found else default_train(self.methods)

    @property
    def edge_statements(self) -> list[tuple[t.Edges, Context]]:
        """In the order of the text. They are read last, as they may name what is declared below them."""
        return [each[1:] for each in sorted(self._edges, key=lambda each: each[0])]

    def declare_all(self, statements: list[t.Statement]) -> None:
        super().declare_all(statements)
        self.inputs = in_written_order(self.inputs)

    def declare(self, statement: t.Statement, context: Context) -> None:
        match statement:
            case t.Directive(_, "train", value):
                self.directive(statement, context, lambda here: read_train(value, here, self.methods))
            case t.Edges():
                self._edges.append((self.position, statement, context))
                if len(self._edges) > limits.EDGES.most:
                    raise limits.EDGES.exceeded(fatal=True)
            case t.Ports(_, "input", ports, declared):
                for port in ports:
                    with self.guard(port.span):
                        self._declare_input(port, declared, context)
            case _:
                super().declare(statement, context)

    def _declare_input(self, port: t.Port, declared: t.Type | None, context: Context) -> None:
        end = t.End(port.span, port.name, [])
        self.inputs[port.name] = self.define(end, context, lambda here: self.input(port, declared, here))

    def input(self, written: t.Port, declared: t.Type | None, context: Context) -> Value:
        raise NotImplementedError

    def directive(
        self, statement: t.Directive, context: Context, compute: Callable[[Context], Value]
    ) -> None:
        keyword = statement.keyword
        if keyword in self.directives:
            note = f"the other is on line {self.directives[keyword].span.line}"
            way_out = "add the terms into one" if keyword == "loss" else "remove one of them"
            raise Mistake("duplicate-name", f"this model has a second `{keyword}` line", note, way_out)
        self.directives[keyword] = self.add_work(
            keyword, statement.span, lambda: compute(context.but(path=self._path_of(keyword)))
        )

    def _path_of(self, keyword: str) -> Path:
        """Keeps the layers of a `loss` line apart from those of a value that is called `loss`."""
        return Path(f"{keyword} line" if keyword in self.scope.names else keyword)
