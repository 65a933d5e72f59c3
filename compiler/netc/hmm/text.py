"""Prints a trained HMM as `.net` text that compiles back to the same numbers, bit for bit."""

import json
import keyword
import re
import textwrap
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from itertools import groupby
from typing import Any

import numpy as np

from netc.emit.literals import WIDTH
from netc_spec.models import Emission, Hmm, Port, State

_PLAIN = re.compile(r"[A-Za-z_]\w*", re.ASCII)
# A statement may begin with a state's name, which must then not read as one of these.
_KEYWORDS = frozenset(
    [
        *keyword.kwlist,
        *("const", "block", "network", "hmm", "input", "output", "neuron", "silent", "stat", "state"),
        *("loss", "train", "precision", "shared", "param", "fixed", "true", "false"),
    ]
)
# Stands for a space that a line may not break at.
_GLUE = "\0"


def show(hmm: Hmm, snapshot: Mapping[str, Any]) -> str:
    printer = _Printer(hmm, snapshot)
    settings = ", ".join(f"{name}={value!r}" for name, value in hmm.train.settings.items())
    sections = [
        [printer.input(port) for port in hmm.inputs.values()],
        list(printer.ties()),
        list(printer.states()),
        list(printer.edges()),
        [f"train {hmm.train.method}({settings})"] if hmm.inputs else [],
    ]
    body = "\n\n".join("\n".join(map(_wrapped, section)) for section in sections if section)
    return f"hmm {hmm.name} {{\n{body}\n}}\n"


def _wrapped(statement: str) -> str:
    """A statement goes on after a comma, so lines break only there."""
    glued = re.sub(r'"(?:[^"\\]|\\.)*"|(?<!,) ', lambda found: found[0].replace(" ", _GLUE), statement)
    lines = textwrap.wrap(
        glued,
        WIDTH,
        initial_indent="  ",
        subsequent_indent="    ",
        break_long_words=False,
        break_on_hyphens=False,
    )
    return "\n".join(lines).replace(_GLUE, " ")


def _quoted(value: Any) -> str:
    if not isinstance(value, str):
        return repr(value)
    return json.dumps(value, ensure_ascii=False) if value.isprintable() else '"' + _escaped(value) + '"'


def _escaped(text: str) -> str:
    return text.encode("unicode_escape").decode().replace('"', '\\"')


def _word(value: Any) -> str:
    is_plain = isinstance(value, str) and _PLAIN.fullmatch(value) and value not in _KEYWORDS
    return value if is_plain else _quoted(value)


def _state_name(state: State) -> str:
    return _word(state.family) + state.name[len(state.family) :]


class _Printer:
    def __init__(self, hmm: Hmm, snapshot: Mapping[str, Any]) -> None:
        self.hmm, self.snapshot = hmm, snapshot

    def input(self, port: Port) -> str:
        text = f"input {port.name}" + f" from {_quoted(port.column)}" * (port.column != port.name)
        if port.vocabulary:
            symbols = self.snapshot[f"vocabulary/{port.name}"]
            known = "" if symbols is None else f", symbols=[{', '.join(map(_quoted, symbols))}]"
            text += f": vocabulary({port.vocabulary.size}, min_count={port.vocabulary.min_count}{known})"
        elif port.symbols:
            text += f": {{{', '.join(map(_word, port.symbols))}}}"
        elif port.shape:
            text += f": {list(port.shape)}"
        return text + f" missing {{{', '.join(map(_word, port.missing))}}}" * bool(port.missing)

    def ties(self) -> Iterator[str]:
        lines = {}
        for state in self.hmm.states:
            for emission in state.emissions:
                for key in emission.arguments.values():
                    if "." not in key and key not in lines:
                        fixed = "fixed " * self.hmm.params[key].fixed
                        lines[key] = f"{fixed}shared {key} = {self._value(key).tolist()}"
                if (name := self._tie_of(state, emission)) and name not in lines:
                    lines[name] = f"shared {name} = {self._distribution([emission])}"
        yield from lines.values()

    def states(self) -> Iterator[str]:
        sizes = Counter(state.family for state in self.hmm.states)
        for _, run in groupby(self.hmm.states, self._form):
            states = list(run)
            family, kind = states[0].family, "silent" if states[0].silent else "state"
            if states[0].name == family:
                yield f"{kind} {_word(family)}{self._emissions(states)}"
            elif [state.name for state in states] == [f"{family}[{at}]" for at in range(sizes[family])]:
                yield f"{kind} {_word(family)}[{len(states)}]{self._emissions(states)}"
            else:
                yield from (self._member(kind, state) for state in states)

    def edges(self) -> Iterator[str]:
        names = {"start": "start", "end": "end"} | {
            state.name: _state_name(state) for state in self.hmm.states
        }
        pairs = zip(self.hmm.transitions, self._value("transitions").tolist(), strict=True)
        for (source, fixed), run in groupby(pairs, lambda pair: (pair[0].source, pair[0].fixed)):
            targets = ", ".join(f"{names[edge.target]}: {probability!r}" for edge, probability in run)
            yield f"{'fixed ' * fixed}{names[source]} -> {targets}"

    def _value(self, key: str) -> Any:
        return np.asarray(self.snapshot[f"params/{key}"])

    def _member(self, kind: str, state: State) -> str:
        """Only inside a loop does a subscript declare one member, and not a size."""
        emissions, index = self._emissions([state]), "i"
        while re.search(rf"\b{index}\b", f"{state.family} {emissions}"):
            index += "i"
        first, *rest = state.name[len(state.family) + 1 : -1].split(",")
        name = f"{_word(state.family)}[{','.join([index, *rest])}]"
        return f"for {index} in [{first}] {{ {kind} {name}{emissions} }}"

    @staticmethod
    def _tie_of(state: State, emission: Emission) -> str | None:
        """The name of the shared distribution that this is, if any."""
        for argument, key in emission.arguments.items():
            if "." in key and key != f"{state.name}.{emission.input}.{argument}":
                return key.partition(".")[0]
        return None

    def _form(self, state: State) -> tuple[Any, ...]:
        """States with the same form differ only in their own numbers, and so can be declared together."""
        arguments = [
            (
                emission.distribution,
                key.removeprefix(f"{state.name}.{emission.input}."),
                self.hmm.params[key].fixed,
                self.hmm.params[key].shape,
                np.isnan(self._value(key)).any(),
            )
            for emission in state.emissions
            for key in emission.arguments.values()
        ]
        return state.family, state.silent, arguments

    def _emissions(self, states: Sequence[State]) -> str:
        parts = [
            f"{each[0].input} ~ {self._tie_of(states[0], each[0]) or self._distribution(each)}"
            for each in zip(*(state.emissions for state in states), strict=True)
        ]
        return ": " + ", ".join(parts) if parts else ""

    def _distribution(self, emissions: Sequence[Emission]) -> str:
        first, arguments = emissions[0], []
        if "weights" in first.arguments:
            arguments.append(str(self.hmm.params[first.arguments["weights"]].shape[0]))
        for name, key in first.arguments.items():
            values = np.array([self._value(each.arguments[name]) for each in emissions])
            if "." not in key:
                arguments.append(f"{name}={key}")
            elif not np.isnan(values).any():
                listed = values.tolist() if len(values) > 1 else values[0].tolist()
                arguments.append(f"{'fixed ' * self.hmm.params[key].fixed}{name}={listed}")
        return first.distribution + f"({', '.join(arguments)})" * bool(arguments)
