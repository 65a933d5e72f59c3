"""`fit` and `evaluate` for a generated HMM class."""

from __future__ import annotations

import copy
import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from netc_runtime.hmm.baum_welch import Settings
from netc_runtime.hmm.corpus import open_corpus
from netc_runtime.hmm.search import Search, Watcher
from netc_runtime.report import Report

_MOST_NAMES = 10


class HmmTraining:
    _search: Search | None = None

    def fit(
        self: Any,
        sequences: Any,
        labels: Any = None,
        *,
        resume: bool = False,
        on_iteration: Watcher | None = None,
        progress: bool = True,
        **settings: Any,
    ) -> Report:
        """Baum-Welch from the current parameters, on one sequence, a list of them or a Dask bag.

        `labels` are state names, with None where unknown. `settings` override those of the `train` line.
        With `resume`, the last fit goes on to a total of `iterations`. `on_iteration` gets each entry of the
        history, while the model holds the best values so far.
        """
        earlier = _resumable(self) if resume else None
        chosen = Settings.of(vars(earlier.settings) if earlier else self.settings, settings)
        _require_learning(self)
        before, search = (self.inputs, self._setting, self._search), None
        try:
            corpus = open_corpus(self, sequences, labels)
            self._search = search = _search(self, earlier, chosen, corpus.steps)
            search.finish(self, corpus, progress, on_iteration)
        except BaseException as error:
            if isinstance(error, KeyboardInterrupt) and search and search.runs:
                self._set(search.best.values)
            else:
                self.inputs, self._setting, self._search = before
            raise
        best = search.best
        self._set(best.values)
        stop_reason = "converged" if best.has_converged(chosen) else "iterations"
        return Report(list(map(dict, best.history)), stop_reason, _notes(self, search))

    def snapshot(self: Any) -> dict[str, Any]:
        own: dict[str, Any] = super().snapshot()  # type: ignore[misc]
        return own | (self._search.snapshot() if self._search else {})

    def restore(self: Any, snapshot: Mapping[str, Any]) -> None:
        own = {key: value for key, value in snapshot.items() if not key.startswith("fit/")}
        search = Search.restored(snapshot, len(self._setting.values)) if len(own) < len(snapshot) else None
        before, self._search = self._search, None
        try:
            super().restore(own)  # type: ignore[misc]
        except BaseException:
            self._search = before
            raise
        self._search = search

    def evaluate(self: Any, sequences: Any, labels: Any = None) -> dict[str, Any]:
        """The log-likelihood, AIC and BIC; with `labels`, also the share of them that Viterbi finds."""
        _require_learning(self)
        self._setting.require_all()
        for column in (each for each in self.inputs if each.vocabulary):
            column.indices([])  # Raises if it is not learned yet: test data must not teach it.
        corpus, free = open_corpus(self, sequences, labels), self._updater().degrees_of_freedom()
        if not corpus.steps:
            raise ValueError("there are no observations to evaluate")
        total, right, labelled = corpus.judge(self._setting.values).tolist()
        scores = {
            "log_likelihood": total,
            "aic": 2 * free - 2 * total,
            "bic": free * math.log(corpus.steps) - 2 * total,
            "free_parameters": free,
            "steps": corpus.steps,
        }
        return scores | ({"accuracy": right / labelled} if labelled else {})


def _require_learning(model: Any) -> None:
    if not hasattr(model, "step"):
        cause = "was compiled with --inference" if model.inputs else "has no inputs, so it is only a topology"
        raise ValueError(f"this model {cause}")


def _resumable(model: Any) -> Search | None:
    """The last fit, unless the parameters have been changed since."""
    search: Search | None = model._search
    runs = search.runs if search else ()
    return search if any(np.array_equal(run.values, model._setting.values) for run in runs) else None


def _search(model: Any, earlier: Search | None, settings: Settings, steps: int) -> Search:
    if earlier is None:
        return Search(settings, model._setting.values, steps)
    if earlier.steps != steps:
        counts = f"{earlier.steps} steps, not {steps}"
        raise ValueError(f"the run to resume trained on {counts}: give it the same data, or start anew")
    return Search(settings, earlier.origin, steps, list(map(copy.copy, earlier.runs)))


def _notes(model: Any, search: Search) -> list[str]:
    run, restarts = search.best, len(search.runs)
    notes = [f"start {search.runs.index(run) + 1} of {restarts} fitted best"] * (restarts > 1)
    for marks, wording in [
        (run.unseen, "no data reached {}, which kept the values before"),
        (run.collapsed, "the spread of {} collapsed, and rests on its floor"),
    ]:
        places = model._parameters.places.items() if marks.any() else ()
        if names := [name for name, own in places if np.any(marks[own])]:
            more = f" and {len(names) - _MOST_NAMES} more" * (len(names) > _MOST_NAMES)
            notes.append(wording.format(", ".join(names[:_MOST_NAMES]) + more))
    return notes
