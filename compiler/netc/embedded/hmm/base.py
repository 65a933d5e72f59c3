"""What every HMM can do: decode, score, follow and sample sequences."""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from netc.embedded.columns import Array, DataColumn, DataError, is_missing
from netc.embedded.hmm.parameters import HmmSetting
from netc.embedded.hmm.paths import StatePath, StatePaths
from netc.embedded.hmm.sampling import sample_path
from netc.embedded.hmm.semirings import lifted
from netc.embedded.hmm.sequences import HmmSequences, read_observations, read_scores
from netc.embedded.hmm.state import HmmState
from netc.embedded.hmm.trellis import Trellis


class HmmBase(HmmState):
    """In place of a sequence, each method takes `scores`: a `(steps, states)` array of log-scores."""

    def viterbi(self, sequence: Any = None, *, scores: Any = None) -> StatePath:
        """The likeliest path. Ties go to the state declared first."""
        (path,) = self._viterbi(self._one(sequence, scores))
        return path

    def viterbi_many(self, sequences: Any = None, *, scores: Any = None) -> StatePaths:
        return self._viterbi(self._many(sequences, scores))

    def log_likelihood(self, sequence: Any = None, *, scores: Any = None) -> float:
        """The log-probability over all paths; -inf if there is none."""
        return float(self._trellis(self._one(sequence, scores)).log_likelihoods()[0])

    def log_likelihood_many(self, sequences: Any = None, *, scores: Any = None) -> Array:
        return self._trellis(self._many(sequences, scores)).log_likelihoods()

    def posterior(self, sequence: Any = None, *, scores: Any = None) -> Array:
        """`(steps, states)`: each state's probability at each step, given the whole sequence."""
        return self._posterior(self._one(sequence, scores))

    def posterior_many(self, sequences: Any = None, *, scores: Any = None) -> list[Array]:
        data = self._many(sequences, scores)
        return data.split(self._posterior(data))

    def filter(self, sequence: Any = None, *, scores: Any = None) -> Array:
        """`(steps, states)`: the same, given only the observations up to and including that step."""
        return self._filter(self._one(sequence, scores))[0]

    def stream(self) -> HmmStream:
        """Filters a sequence that arrives one observation at a time."""
        return HmmStream(self)

    def sample(self, length: int, seed: Any = None) -> tuple[Any, StatePath]:
        """`(observations, path)`, of `length` steps or until the path ends. Several inputs come as a dict."""
        if not hasattr(length, "__index__") or length < 0:
            raise ValueError(f"the length must be a whole number from 0 up, not {length!r}")
        self._setting.require_all()
        random, values = np.random.default_rng(seed), self._setting.values
        path = sample_path(self._recursions.topology, values[self._parameters.edges], length, random)
        drawn = {each.name: self._drawn(at, path, random) for at, each in enumerate(self.inputs)}
        return drawn.popitem()[1] if len(drawn) == 1 else drawn, StatePath(path, None, self._groups())

    def _drawn(self, at: int, path: Array, random: np.random.Generator) -> Array:
        column, parts = self.inputs[at], []
        for emission in (each for each in self._emissions if each.reads == at):
            steps = np.flatnonzero(np.isin(path, emission.states))
            arguments = emission.arguments(self._setting.values)
            x = emission.distribution.sample(random, emission.states.searchsorted(path[steps]), **arguments)
            parts.append((steps, x.reshape(len(steps), *column.shape)))
        values = np.zeros((len(path), *column.shape), np.result_type(int, *(x for _, x in parts)))
        for steps, x in parts:
            values[steps] = x
        return np.asarray(column.decode(values)) if column.is_category else values

    def _groups(self) -> dict[str, tuple[str, ...]]:
        return {"state": self.states, "family": self.families}

    def _one(self, sequence: Any, scores: Any) -> HmmSequences:
        return self._many(None if sequence is None else [sequence], None if scores is None else [scores])

    def _many(self, sequences: Any, scores: Any) -> HmmSequences:
        if (sequences is None) == (scores is None):
            raise ValueError("give either observations or scores=")
        given = scores if sequences is None else sequences
        is_list = isinstance(given, Iterable) and not isinstance(given, str | bytes | Mapping)
        if not is_list:
            raise ValueError(f"expected a list of sequences, not a {type(given).__name__}")
        if sequences is None:
            return read_scores(list(scores), len(self.states))
        return self._encoded(*read_observations(list(sequences), self.inputs))

    def _encoded(self, values: Sequence[Any], lengths: Array) -> HmmSequences:
        inputs = [self._checked(at, each, lengths) for at, each in enumerate(values)]
        return HmmSequences(lengths, tuple(inputs))

    def _checked(self, at: int, values: Any, lengths: Array) -> Array:
        column = self.inputs[at]
        if column.is_category:
            return column.indices(values, lengths)
        x = column.numbers(values, np.float64, lengths).reshape(-1, math.prod(column.shape))
        readers = [each.distribution for each in self._emissions if each.reads == at]
        if readers and all(each.support for each in readers):
            outside = np.logical_and.reduce([~np.isnan(x), *(each.outside(x) for each in readers)])
            if outside.any():
                reason = "is not " + " or ".join(each.support for each in readers)
                raise column.error(int(outside.argmax()), x.flat[outside.argmax()], reason, lengths)
        return x

    def _trellis(self, data: HmmSequences, setting: HmmSetting | None = None) -> Trellis:
        setting = setting or self._setting
        if self.threads is not None and not (isinstance(self.threads, int) and self.threads > 0):
            raise ValueError(f"threads must be None or a whole number from 1 up, not {self.threads!r}")
        return Trellis(
            setting.weights, setting.evidence(data), data.lengths, self.threads, setting.looks_up(data)
        )

    def _viterbi(self, data: HmmSequences) -> StatePaths:
        totals, path = self._trellis(data).best_paths()
        self._require_possible(data, totals)
        return StatePaths(path, data.lengths, totals, self._groups())

    def _posterior(self, data: HmmSequences) -> Array:
        trellis = self._trellis(data)
        posterior = np.empty((trellis.steps, len(self.states)))

        def keep(steps: slice, rows: Array) -> None:
            # Dividing by the sum undoes rounding, so that the only possible state gets exactly 1.
            own = rows[:, : len(self.states)]
            np.divide(own, np.einsum("ij->i", own)[:, None], out=posterior[steps])

        self._require_possible(data, trellis.smooth(lambda: keep)[0])
        return posterior

    def _filter(self, data: HmmSequences, entry: Array | None = None) -> tuple[Array, Array | None]:
        trellis = self._trellis(data)
        filtered = np.empty((trellis.steps, len(self.states)))
        entry = trellis.filter(filtered.__setitem__, entry)
        if len(filtered) and not filtered[-1].any():
            raise self._impossible(data, 0, int(filtered.any(axis=1).argmin()))
        return filtered, entry

    def _require_possible(self, data: HmmSequences, totals: Array, setting: HmmSetting | None = None) -> None:
        if totals.min(initial=0) > -np.inf:
            return
        row, dead = int(np.argmin(totals > -np.inf)), []

        def look(steps: slice, filtered: Array) -> None:
            dead.extend(steps.start + np.flatnonzero(~filtered.any(axis=1))[:1])

        self._trellis(data.one(row), setting).filter(look)
        raise self._impossible(data.one(row), row, int(dead[0]) if dead else None)

    def _impossible(self, one: HmmSequences, row: int, position: int | None) -> DataError:
        """Without a position, it is the end that no path reaches."""
        reason = "makes the sequence impossible: no path can give it there"
        if position is None:
            position = int(one.lengths[0]) - 1
            reason = "makes the sequence impossible: no path can reach end after it"
        name = ", ".join(each.name for each in self.inputs) if one.scores is None else "scores"
        if position < 0:
            return DataError(name, row, None, [], "is an impossible sequence: every path to end has a step")
        if one.labels is not None and one.labels[position] >= 0:
            reason += f" from the labelled state {self.states[one.labels[position]]!r}"
        if one.scores is not None:
            return DataError(name, row, position, one.scores[position].tolist(), reason)
        values = tuple(map(self._as_given, self.inputs, (x[position] for x in one.inputs)))
        return DataError(name, row, position, values if len(values) > 1 else values[0], reason)

    @staticmethod
    def _as_given(column: DataColumn, x: Array) -> Any:
        if column.is_category:
            return column.decode(x[None]).tolist()[0] if x >= 0 else None
        return x.reshape(column.shape).tolist()


class HmmStream:
    """Keeps only what the next step needs, however many `steps` it has seen."""

    def __init__(self, model: HmmBase) -> None:
        self.model, self.steps = model, 0
        self._entry: Array | None = None

    def push(self, observation: Any = None, *, scores: Any = None) -> Array:
        """Each state's probability now. None is a missing step. An error leaves the stream as it was."""
        columns = self.model.inputs
        step = dict.fromkeys(each.name for each in columns) if is_missing(observation) else observation
        try:
            data = self.model._one([step], None) if scores is None else self.model._one(observation, [scores])
            filtered, entry = self.model._filter(data, self._entry)
        except DataError as error:
            raise DataError(error.name, 0, self.steps, error.value, error.reason) from None
        assert entry is not None
        self._entry, self.steps = lifted(entry)[0], self.steps + 1
        return np.asarray(filtered[0])

    def forecast(self, steps: int = 1) -> Array:
        """Each state's probability that many steps after the last one pushed, if the path goes on so long."""
        if not hasattr(steps, "__index__") or steps < 1:
            raise ValueError(f"steps must be a whole number from 1 up, not {steps!r}")
        size = len(self.model.states)
        unseen = HmmSequences(np.array([steps]), scores=np.broadcast_to(0.0, (steps, size)))
        latest = np.empty(size)
        self.model._trellis(unseen).filter(lambda _, rows: np.copyto(latest, rows[-1]), self._entry)
        if not latest.any():
            raise ValueError(f"no path goes on for {steps} more steps")
        return latest
