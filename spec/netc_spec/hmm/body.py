"""The statements of an `hmm`."""

from dataclasses import dataclass, replace

from netc_spec import limits
from netc_spec.diagnostics import AlreadyReported, Mistake, duplicate_edge
from netc_spec.distributions import SIGNATURES
from netc_spec.expand.context import Context
from netc_spec.expand.evaluator import constant, evaluate, lookup, subscripts
from netc_spec.expand.scope import Family, Scope, member_name
from netc_spec.expand.values import Special, Value, as_number, wrong
from netc_spec.hmm.emissions import Distribution, Parameters, Tied
from netc_spec.hmm.topology import END, START, WrittenEdge, check_paths, with_probabilities
from netc_spec.model_body import ModelBody
from netc_spec.models import Emission, Hmm, Port, State
from netc_spec.ports import read_port
from netc_spec.source import Span
from netc_spec.syntax import tree as t
from netc_spec.train_line import HMM_METHODS

_ALL = "states"
_RESERVED = (START, END, _ALL)
IMPLICIT_NAMES = [*_RESERVED, *SIGNATURES]


@dataclass
class _Input(Special):
    port: Port
    description = "an input, which an hmm can only emit"


@dataclass
class _Declared:
    position: tuple[int, ...]
    span: Span
    state: State


class _States(Family):
    """Its members are the names of states."""


def _as_probability(value: Value) -> float:
    if isinstance(value, Tied):
        note = "only emissions can be tied; for one starting value in several places, use a `const`"
        raise Mistake("misplaced", f"an edge cannot take the shared `{value.name}`", note)
    if not 0 <= as_number(value, "a probability") <= 1:
        mistake = wrong("a probability", "from 0 to 1", value)
        mistake.code = "bad-probability"
        raise mistake
    return float(value)


class _HmmBody(ModelBody):
    methods = HMM_METHODS

    def __init__(self, written: t.Model, context: Context) -> None:
        distributions = {name: Distribution(name) for name in SIGNATURES if context.scope.find(name) is None}
        super().__init__(written, context.but(scope=Scope(context.scope, distributions), store=None))
        self._states: dict[str, _Declared] = {}
        self._parameters = Parameters(self.run)

    def declare(self, statement: t.Statement, context: Context) -> None:
        match statement:
            case t.States():
                for end in statement.names:
                    self._declare_states(end, statement, context)
            case _:
                super().declare(statement, context)

    def input(self, written: t.Port, declared: t.Type | None, context: Context) -> _Input:
        if declared and declared.sequence:
            raise Mistake(
                "misplaced", "every input of an hmm is a sequence", "remove `sequence`", span=declared.span
            )
        return _Input(read_port(written, declared, context))

    def value_of(self, statement: t.Definition, context: Context) -> Value:
        value = evaluate(statement.value, context)
        return value if isinstance(value, Tied) else Tied(statement.target.name, value, context.fixed)

    def _declare_states(self, end: t.End, statement: t.States, context: Context) -> None:
        if end.name in _RESERVED:
            note = "`start`, `end` and `states` have their own meaning in edges: rename it"
            raise Mistake("duplicate-name", f"a state cannot be called `{end.name}`", note, span=end.span)
        keys = self.member_keys(end, context)
        names = [member_name(end.name, key) for key in keys]
        self.family(end, _States).members.update(zip(keys, names, strict=True))
        silent = statement.keyword == "silent"
        for name in names:
            self._states[name] = _Declared(self.position, end.span, State(name, end.name, silent, ()))
        if not silent:
            self.add_work(names[0], end.span, lambda: self._emit(names, statement, context))

    def _emit(self, names: list[str], statement: t.States, context: Context) -> None:
        emissions: dict[str, list[Emission]] = {}
        for written, value in statement.emissions:
            with self.guard(value.span):
                if written.name not in self.inputs:
                    lookup(written.name, written.span, context)
                    note = "a state emits the inputs of its hmm"
                    raise Mistake("bad-value", f"`{written.name}` is not an input", note, span=written.span)
                if written.name in emissions:
                    message = f"`{written.name}` has two distributions in one state"
                    raise Mistake("duplicate-name", message, "remove one of them", span=written.span)
                port = self.run.definitions.value(self.inputs[written.name]).port
                emissions[port.name] = self._parameters.emissions(
                    names, port, evaluate(value, context), context.fixed
                )
        mentioned = {written.name for written, _ in statement.emissions}
        if (absent := [name for name in self.inputs if name not in mentioned]) and mentioned <= set(
            self.inputs
        ):
            note = f"add `{absent[0]} ~ ...`, or declare the state with `silent`"
            raise Mistake("incomplete", f"`{names[0]}` has no distribution for `{absent[0]}`", note)
        for at, name in enumerate(names):
            own = tuple(emissions[each][at] for each in self.inputs if each in emissions)
            self._states[name].state = replace(self._states[name].state, emissions=own)

    def _names_at(self, end: t.End, forbidden: str, context: Context) -> list[str]:
        if end.name == forbidden:
            message = "no edge can leave `end`" if end.name == END else "no edge can lead to `start`"
            raise Mistake("bad-edge", message, "a path runs from `start` to `end`", span=end.span)
        if end.name in _RESERVED and not end.subscripts:
            return self._emitting() if end.name == _ALL else [end.name]
        found = end.name in _RESERVED or lookup(end.name, end.span, context)
        if not isinstance(found, _States):
            note = "declare it with `state` or `silent`"
            raise Mistake(
                "bad-edge", f"an edge joins states, and `{end.span.text}` is not one", note, span=end.span
            )
        return [found.members[key] for key in found.keys(subscripts(end.subscripts, context), end.span)]

    def _emitting(self) -> list[str]:
        self.run.spend(limits.STEPS, len(self._states))
        return [name for name, declared in self._states.items() if not declared.state.silent]

    def _read_edges(self) -> list[WrittenEdge]:
        edges: dict[tuple[str, str], WrittenEdge] = {}
        for statement, context in self.edge_statements:
            with self.guard(statement.span):
                sources = [name for end in statement.sources for name in self._names_at(end, END, context)]
                targets: list[tuple[str, float | None]] = []
                for end, written in statement.targets:
                    value = constant(written, context, _as_probability) if written else None
                    targets += [(name, value) for name in self._names_at(end, START, context)]
                self.run.spend(limits.EDGES, len(sources) * len(targets))
                for source in sources:
                    for target, value in targets:
                        if first := edges.get((source, target)):
                            raise duplicate_edge(source, target, first.span, statement.span)
                        edges[source, target] = WrittenEdge(
                            source, target, value, context.fixed, statement.span
                        )
        written_starts = any(source == START for source, _ in edges)
        uniform = [] if written_starts else self._emitting()
        return [
            *(WrittenEdge(START, name, None, False, self.written.name.span) for name in uniform),
            *edges.values(),
        ]

    def finish(self) -> Hmm:
        name, reporter = self.written.name, self.run.reporter
        self.declare_all(self.written.body)
        self._states = dict(sorted(self._states.items(), key=lambda item: item[1].position))
        self.compute_all()
        failures = reporter.failures
        edges = self._read_edges()
        if not self.complete or reporter.failures > failures:
            raise AlreadyReported
        if not self._emitting():
            raise Mistake("incomplete", f"`{name.name}` has no state", "add `state ...`", span=name.span)
        transitions = with_probabilities(edges, reporter)
        silent = {name for name, declared in self._states.items() if declared.state.silent}
        check_paths(edges, {name: declared.span for name, declared in self._states.items()}, silent, reporter)
        if not self.sound:
            raise AlreadyReported
        states = tuple(declared.state for declared in self._states.values())
        keys = (
            key for state in states for emission in state.emissions for key in emission.arguments.values()
        )
        params = {key: self._parameters.arguments[key] for key in keys}
        self._warn_of_unused({key.partition(".")[0] for key in params})
        inputs = {name: definition.value.port for name, definition in self.inputs.items()}
        return Hmm(name.name, name.span, inputs, states, transitions, params, self.train)

    def _warn_of_unused(self, used: set[str]) -> None:
        for each in self.work:
            if isinstance(each.value, Tied) and each.value.name not in used:
                self.run.reporter.warn(
                    "unused", f"no state uses `{each.name}`", each.span, "use it, or remove it"
                )


def check_hmm(written: t.Model, context: Context) -> Hmm:
    return _HmmBody(written, context).finish()
