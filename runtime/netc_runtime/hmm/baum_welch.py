"""One run of Baum-Welch, from one start."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, fields
from numbers import Integral, Real
from typing import Any

import numpy as np


@dataclass(frozen=True)
class Settings:
    iterations: int
    tolerance: float
    restarts: int
    smoothing: float

    @classmethod
    def of(cls, defaults: Mapping[str, Any], given: Mapping[str, Any]) -> Settings:
        names = [each.name for each in fields(cls)]
        least = {"iterations": 0, "restarts": 1}
        for name, value in given.items():
            if name not in names:
                raise ValueError(f"Baum-Welch has no setting {name!r}; it has {', '.join(names)}")
            kind, words = (Integral, "a whole number") if name in least else (Real, "a number")
            if not (isinstance(value, kind) and least.get(name, 0) <= float(value) < math.inf):
                raise ValueError(f"{name} must be {words} from {least.get(name, 0)} up, not {value!r}")
        return cls(**{name: np.asarray(value).item() for name, value in {**defaults, **given}.items()})


@dataclass(eq=False)
class Run:
    """It is whole at every moment, so it may be interrupted at any, and go on from there."""

    values: Any
    unseen: Any
    """Marks the values that no data reached in the last update."""
    collapsed: Any
    """Marks those that rest on a floor."""
    history: list[dict[str, Any]] = field(default_factory=list)
    final_objective: float | None = None

    @classmethod
    def starting_at(cls, values: Any) -> Run:
        return cls(values, *np.zeros((2, len(values)), bool))

    def climb(self, corpus: Any, updater: Any, settings: Settings, tick: Callable[[Any], None]) -> Run:
        while len(self.history) < settings.iterations and not self.has_converged(settings):
            statistics = corpus.expect(self.values)
            entry = {
                "iteration": len(self.history) + 1,
                "log_likelihood": statistics.log_likelihood,
                "objective": statistics.log_likelihood + updater.log_prior(self.values, settings.smoothing),
            }
            update = updater.update(self.values, statistics, settings.smoothing)
            vars(self).update(update._asdict(), history=[*self.history, entry], final_objective=None)
            tick(entry)
        if settings.restarts > 1:
            self.final_objective = corpus.score(self.values) + updater.log_prior(
                self.values, settings.smoothing
            )
        return self

    def has_converged(self, settings: Settings) -> bool:
        last = [entry["objective"] for entry in self.history[-2:]]
        return len(last) == 2 and abs(last[1] - last[0]) < settings.tolerance

    @property
    def merit(self) -> tuple[bool, float]:
        """A state that shrinks onto a few points wins any likelihood, so such a run ranks last."""
        so_far = self.history[-1]["objective"] if self.history else -math.inf
        return not self.collapsed.any(), so_far if self.final_objective is None else self.final_objective
