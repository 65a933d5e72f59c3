"""Baum-Welch, in parts that take the values to work on, so that they may run where the data lies."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence, Sized
from typing import Any, ClassVar

import numpy as np

from netc.embedded.columns import Array, DataColumn, DataError
from netc.embedded.hmm.base import HmmBase
from netc.embedded.hmm.evidence import computed_evidence
from netc.embedded.hmm.parameters import HmmSetting
from netc.embedded.hmm.paths import StatePath
from netc.embedded.hmm.sequences import HmmSequences, end_to_end, is_one_sequence, read_observations
from netc.embedded.hmm.starting import HmmSample, filled_in
from netc.embedded.hmm.trellis import Trellis
from netc.embedded.hmm.updates import HmmStatistics, HmmUpdater

# Starting values come from this many steps, and this many more for each state.
SAMPLE_STEPS = 2000
SAMPLE_STEPS_PER_STATE = 20


class EmissionTally:
    """Adds up the statistics of each emission over the blocks that it is shown."""

    def __init__(self, setting: HmmSetting, data: HmmSequences) -> None:
        self.prepared, self.inputs = setting.prepared, data.inputs
        self.sums = [emission.new_sums() for emission, _ in self.prepared]

    def __call__(self, steps: slice, posterior: Array) -> None:
        for (emission, prepared), sums in zip(self.prepared, self.sums, strict=True):
            emission.add_statistics(prepared, emission.observations(self.inputs, steps), posterior, sums)


class HmmLearning(HmmBase):
    _fixed: ClassVar[tuple[str, ...]] = ()
    _fixed_edges: ClassVar[Any] = ()
    _open_edges: ClassVar[Any] = ()
    """Those whose probability the file does not give."""
    _last_states: ClassVar[Any] = None
    """In a model that never goes back, the states that a path may finish in."""

    def step(self, sequences: Any, labels: Any = None) -> float:
        """One Baum-Welch update. Gives the log-likelihood before it."""
        before = self.inputs
        try:
            data = self._training_data(*self._listed(sequences, labels))
            updater, values = self._updater(), self._setting.values
            values = self._start(values, 0, data.lengths.sum(), lambda *args: self._sample(data, *args))
            statistics = self._expect(data, values)
            self._set(updater.update(values, statistics, self.settings["smoothing"]).values)
        except BaseException:
            self.inputs = before
            raise
        return statistics.log_likelihood

    def _updater(self) -> HmmUpdater:
        return HmmUpdater(self._parameters, self.inputs, self._fixed, self._fixed_edges)

    def _listed(self, sequences: Any, labels: Any) -> tuple[Any, Any]:
        if isinstance(sequences, Iterator):
            sequences = list(sequences)
        if is_one_sequence(sequences, self.inputs):
            return [sequences], None if labels is None else [labels]
        return sequences, labels

    def _read(self, sequences: Any, labels: Any) -> tuple[list[Any], Array, Array | None]:
        """Each input's values as they were given, the lengths, and the labels."""
        values, lengths = read_observations(sequences, self.inputs)
        return values, lengths, None if labels is None else self._read_labels(labels, lengths)

    def _read_labels(self, labels: Sequence[Any], lengths: Array) -> Array:
        if isinstance(labels, str) or not isinstance(labels, Sized) or len(labels) != len(lengths):
            raise ValueError(f"expected a list with the labels of each of the {len(lengths)} sequences")
        column = DataColumn("labels", symbols=self.states, allows_missing=True)
        parts = [
            [None] * length if each is None else each.names if isinstance(each, StatePath) else each
            for each, length in zip(labels, lengths.tolist(), strict=True)
        ]
        joined, own = end_to_end(parts, column)
        if (own != lengths).any():
            row = int((own != lengths).argmax())
            raise DataError("labels", row, None, int(own[row]), f"labels were given for {lengths[row]} steps")
        return column.indices(joined, lengths)

    def _learn_vocabularies(self, values_of: Callable[[int], Any]) -> None:
        """`values_of(at)` gives an input's values, or a count of each."""
        self.inputs = tuple(
            column.learned(values_of(at)) if column.vocabulary and column.symbols is None else column
            for at, column in enumerate(self.inputs)
        )

    def _training_data(self, sequences: Any, labels: Any) -> HmmSequences:
        values, lengths, known = self._read(sequences, labels)
        self._learn_vocabularies(values.__getitem__)
        data = self._encoded(values, lengths)
        data.labels = known
        return data

    def _expect(self, data: HmmSequences, values: Array) -> HmmStatistics:
        setting = self._setting if values is self._setting.values else HmmSetting(self._parameters, values)
        totals, edges, tallies = self._trellis(data, setting).smooth(lambda: EmissionTally(setting, data))
        self._require_possible(data, totals, setting)
        sums = [sum(rest, first) for first, *rest in zip(*(each.sums for each in tallies), strict=True)]
        return HmmStatistics(float(totals.sum()), edges, sums)

    def _score(self, data: HmmSequences, values: Array) -> float:
        setting = HmmSetting(self._parameters, values)
        totals = self._trellis(data, setting).log_likelihoods()
        self._require_possible(data, totals, setting)
        return float(totals.sum())

    def _has_choices(self) -> bool:
        """Whether a restart would have anything to draw."""
        sources = self._recursions.topology.sources[np.array(self._open_edges, int)]
        return bool(np.isnan(self._parameters.written).any()) or len(set(sources.tolist())) < len(sources)

    def _start(self, values: Array, restart: int, steps: int, sample: Callable[..., HmmSample]) -> Array:
        """Where a run starts. The first goes on from `values`; later ones redraw what the file left open."""
        if not steps:
            raise ValueError("there are no observations to learn from")
        if not restart and not np.isnan(values).any():
            return values
        updater, random = self._updater(), np.random.default_rng([self._seed, restart])
        is_open = np.zeros(len(self._recursions.topology.sources), bool)
        is_open[np.array(self._open_edges, int)] = True
        is_open &= updater.free[: len(is_open)]
        values = np.where(np.isnan(self._parameters.written) & updater.free & (restart > 0), np.nan, values)
        if restart:
            values[: len(is_open)] = updater.shared_out(values, is_open, random.gamma(2.0, size=len(is_open)))
        wanted = min(SAMPLE_STEPS + SAMPLE_STEPS_PER_STATE * len(self.states), steps)
        drawn = sample(values, np.sort(random.choice(steps, wanted, replace=False)))
        if drawn.edges is not None:
            values[: len(is_open)] = updater.shared_out(values, is_open, drawn.edges + 1)
        return filled_in(updater, values, drawn, random, not restart)

    def _sample(self, data: HmmSequences, values: Array, picks: Array) -> HmmSample:
        """These steps, which are in order."""
        labels = np.full(len(picks), -1) if data.labels is None else data.labels[picks]
        by_position = (None, None) if self._last_states is None else self._by_position(data, values, picks)
        return HmmSample(tuple(x[picks] for x in data.inputs), labels, *by_position)

    def _by_position(self, data: HmmSequences, values: Array, picks: Array) -> tuple[Array, Array]:
        size, finals = len(self.states), data.lengths.cumsum() - 1
        positions, early = np.zeros((len(picks), size)), np.setdiff1d(np.arange(size), self._last_states)

        # A state that cannot be left must not draw more of the steps than the others do.
        topology, probabilities = self._recursions.topology, values[self._parameters.edges]
        is_loop = (topology.sources == topology.targets) & (probabilities > 0)
        stays, toll = probabilities[is_loop], np.zeros(self._recursions.lanes)
        if (stays < 1).any():
            toll[topology.sources[is_loop][stays == 1]] = np.log(stays[stays < 1]).mean()

        def fill(scores: Array, steps: slice) -> None:
            scores[:] = toll
            scores[
                finals[(finals >= steps.start) & (finals < steps.stop), None] - steps.start, early
            ] = -np.inf
            data.rule_out(scores, steps)

        def keep(steps: slice, posterior: Array) -> None:
            own = slice(*picks.searchsorted([steps.start, steps.stop]))
            positions[own] = posterior[picks[own] - steps.start, :size]

        weights = HmmSetting(self._parameters, values).weights
        trellis = Trellis(weights, computed_evidence(self._recursions, fill), data.lengths, self.threads)
        return positions, trellis.smooth(lambda: keep)[1]
