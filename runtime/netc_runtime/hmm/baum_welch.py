"""One run of Baum-Welch, from one start."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, fields
from numbers import Integral, Real
from typing import Any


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
        return cls(**{**defaults, **given})


class Run:
    """Its `values` are valid at every moment, so it may be interrupted at any."""

    def __init__(self, restart: int, values: Any) -> None:
        self.restart, self.values = restart, values
        self.history: list[dict[str, Any]] = []
        self.stop_reason = "iterations"
        self.update: Any = None
        self.objective = -math.inf

    def climb(self, corpus: Any, updater: Any, settings: Settings, tick: Callable[[float], None]) -> Run:
        for iteration in range(1, settings.iterations + 1):
            statistics = corpus.expect(self.values)
            objective = statistics.log_likelihood + updater.log_prior(self.values, settings.smoothing)
            self.update = updater.update(self.values, statistics, settings.smoothing)
            self.values, gain, self.objective = self.update.values, objective - self.objective, objective
            self.history.append(
                {"iteration": iteration, "log_likelihood": statistics.log_likelihood, "objective": objective}
            )
            tick(statistics.log_likelihood)
            if abs(gain) < settings.tolerance:
                self.stop_reason = "converged"
                break
        if settings.restarts > 1:
            self.objective = corpus.score(self.values) + updater.log_prior(self.values, settings.smoothing)
        return self

    @property
    def merit(self) -> tuple[bool, float]:
        """A state that shrinks onto a few points wins any likelihood, so such a run ranks last."""
        return self.update is None or not self.update.collapsed.any(), self.objective
