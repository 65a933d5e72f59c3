"""`fit` and `evaluate` for a generated HMM class."""

from __future__ import annotations

import math
import sys
from collections.abc import Callable
from typing import Any

import numpy as np

from netc_runtime.hmm.baum_welch import Run, Settings
from netc_runtime.hmm.corpus import Corpus, open_corpus
from netc_runtime.progress import progress_bar
from netc_runtime.report import Report

_MOST_NAMES = 10


class HmmTraining:
    def fit(
        self: Any, sequences: Any, labels: Any = None, *, progress: bool = True, **settings: Any
    ) -> Report:
        """Baum-Welch from the current parameters, on one sequence, a list of them or a Dask bag.

        `labels` are state names, with None where unknown. `settings` override those of the `train` line.
        """
        chosen, before, runs = Settings.of(self.settings, settings), self.inputs, list[Run]()
        _require_learning(self)
        try:
            corpus = open_corpus(self, sequences, labels)
            restarts = chosen.restarts if chosen.restarts > 1 and self._has_choices() else 1
            with progress_bar(restarts * chosen.iterations, "iteration", shown=progress) as bar:
                _run_all(self, corpus, chosen, restarts, bar, runs)
        except KeyboardInterrupt:
            if not runs:
                self.inputs = before
            else:
                self._set(_best(runs).values)
            raise
        except BaseException:
            self.inputs = before
            raise
        best = _best(runs)
        self._set(best.values)
        return Report(best.history, best.stop_reason, _notes(self, best, restarts))

    def evaluate(self: Any, sequences: Any, labels: Any = None) -> dict[str, Any]:
        """The log-likelihood, AIC and BIC; with `labels`, also the share of them that Viterbi finds."""
        _require_learning(self)
        self._setting.require_all()
        for column in (each for each in self.inputs if each.vocabulary):
            column.indices([])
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


def _best(runs: list[Run]) -> Run:
    return max(runs, key=lambda run: run.merit)


def _run_all(model: Any, corpus: Any, settings: Settings, restarts: int, bar: Any, runs: list[Run]) -> None:
    def tick(log_likelihood: float) -> None:
        bar.set_postfix_str(f"log-likelihood {log_likelihood:.8g}", refresh=False)
        bar.update()

    # Whoever has set up a joblib backend has imported joblib.
    joblib = sys.modules.get("joblib")
    if restarts > 1 and isinstance(corpus, Corpus) and joblib and joblib.effective_n_jobs(None) > 1:
        jobs = (joblib.delayed(_restart)(model, corpus, settings, each) for each in range(restarts))
        runs += joblib.Parallel()(jobs)
        return
    for restart in range(restarts):
        _restart(model, corpus, settings, restart, runs.append, tick)
        bar.update((restart + 1) * settings.iterations - bar.n)


def _restart(
    model: Any,
    corpus: Any,
    settings: Settings,
    restart: int,
    started: Callable[[Run], None] = lambda run: None,
    tick: Callable[[float], None] = lambda log_likelihood: None,
) -> Run:
    run = Run(restart, model._start(model._setting.values, restart, corpus.steps, corpus.sample))
    started(run)
    return run.climb(corpus, model._updater(), settings, tick)


def _notes(model: Any, run: Run, restarts: int) -> list[str]:
    if run.update is None:
        return []
    notes = [f"start {run.restart + 1} of {restarts} fitted best"] * (restarts > 1)
    for marks, wording in [
        (run.update.unseen, "no data reached {}, which kept the values before"),
        (run.update.collapsed, "the spread of {} collapsed, and rests on its floor"),
    ]:
        places = model._parameters.places.items() if marks.any() else ()
        if names := [name for name, own in places if np.any(marks[own])]:
            more = f" and {len(names) - _MOST_NAMES} more" * (len(names) > _MOST_NAMES)
            notes.append(wording.format(", ".join(names[:_MOST_NAMES]) + more))
    return notes
