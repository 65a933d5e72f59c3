"""The runs of one fit, one for each restart. They are part of the model's state, so that it can go on."""

from __future__ import annotations

import copy
import sys
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from netc_runtime.hmm.baum_welch import Run, Settings
from netc_runtime.hmm.corpus import Corpus
from netc_runtime.progress import progress_bar

Watcher = Callable[[dict[str, Any]], object]
"""Gets each entry of the history, while the model holds the best values so far."""

_ARRAYS = {"values": float, "unseen": bool, "collapsed": bool}


@dataclass
class Search:
    settings: Settings
    origin: Any
    """The values before the fit, from which each run draws its start."""
    steps: int
    runs: list[Run] = field(default_factory=list)

    @property
    def best(self) -> Run:
        return max(self.runs, key=lambda run: run.merit)

    def finish(self, model: Any, corpus: Any, progress: bool, watch: Watcher | None) -> None:
        """Runs elsewhere could not be watched, so with a watcher they take turns here."""
        restarts = self.settings.restarts if self.settings.restarts > 1 and model._has_choices() else 1
        # Whoever has set up a joblib backend has imported joblib.
        joblib = sys.modules.get("joblib")
        may_travel = restarts > 1 and isinstance(corpus, Corpus) and not watch
        if may_travel and joblib and joblib.effective_n_jobs(None) > 1:
            jobs = (joblib.delayed(self._whole_run)(model, corpus, each) for each in range(restarts))
            self.runs = joblib.Parallel()(jobs)
        else:
            self._take_turns(model, corpus, restarts, progress, watch)

    def _take_turns(
        self, model: Any, corpus: Any, restarts: int, progress: bool, watch: Watcher | None
    ) -> None:
        settings = self.settings
        with progress_bar(restarts * settings.iterations, "iteration", shown=progress) as bar:

            def tick(entry: dict[str, Any]) -> None:
                bar.set_postfix_str(f"log-likelihood {entry['log_likelihood']:.8g}", refresh=False)
                bar.update()
                if watch:
                    model._set(self.best.values)
                    watch(dict(entry))

            for restart in range(restarts):
                run = self._run(model, corpus, restart)
                self.runs[restart : restart + 1] = [run]
                bar.update(restart * settings.iterations + len(run.history) - bar.n)
                run.climb(corpus, model._updater(), settings, tick)

    def _run(self, model: Any, corpus: Any, restart: int) -> Run:
        if restart < len(self.runs):
            return self.runs[restart]
        return Run.starting_at(model._start(self.origin, restart, corpus.steps, corpus.sample))

    def _whole_run(self, model: Any, corpus: Any, restart: int) -> Run:
        return self._run(model, corpus, restart).climb(
            corpus, model._updater(), self.settings, lambda _: None
        )

    def snapshot(self) -> dict[str, Any]:
        return {
            "fit/settings": dict(vars(self.settings)),
            "fit/origin": self.origin.copy(),
            "fit/steps": self.steps,
            "fit/histories": copy.deepcopy([run.history for run in self.runs]),
            **{f"fit/{name}": np.array([getattr(run, name) for run in self.runs]) for name in _ARRAYS},
        }

    @classmethod
    def restored(cls, snapshot: Mapping[str, Any], size: int) -> Search:
        """`size` is the number of the model's values."""
        try:
            histories = [
                [{**entry, "objective": float(entry["objective"])} for entry in history]
                for history in snapshot["fit/histories"]
            ]
            arrays = [
                np.array(snapshot[f"fit/{name}"], kind).reshape(-1, size) for name, kind in _ARRAYS.items()
            ]
            runs = [Run(*parts) for parts in zip(*arrays, histories, strict=True)]
            origin = np.array(snapshot["fit/origin"], float).reshape(size)
            return cls(Settings.of({}, snapshot["fit/settings"]), origin, int(snapshot["fit/steps"]), runs)
        except (KeyError, TypeError, ValueError, AttributeError):
            raise ValueError("the saved state of the last run is damaged") from None
