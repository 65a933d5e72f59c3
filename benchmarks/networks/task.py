"""What every side of a training race is given."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

import netc
from benchmarks.case import Side
from netc.emit.part import Target

Array = NDArray[Any]
Params = dict[str, Any]

RATE = 0.001
CHECKED_STEPS = 5
TOLERANCE = 0.01
"""On the change of the weights. Adam turns rounding in a gradient near zero into a whole step."""
EAGER_STEPS = 200
"""The most steps in one run of a side that returns to Python after each."""


@dataclass(frozen=True)
class Task:
    """An epoch over the same batches in the same order, from the same weights."""

    source: str
    batch: int
    optimiser: str
    x: Any
    y: Any

    @property
    def steps(self) -> int:
        return len(self.x) // self.batch

    def model(self, target: Target = "numpy") -> Any:
        return netc.loads(self.source, target=target)

    def start(self) -> Params:
        return dict(self.model().params)

    def side(
        self, label: str, train: Callable[[int], object], params: Callable[[], Mapping[str, Any]], steps: int
    ) -> Side:
        """`train(n)` takes the first n batches, and `params()` gives the weights in netc's layout."""

        def check() -> Array:
            start = self.start()
            train(CHECKED_STEPS)
            now = params()
            return np.concatenate([(np.asarray(now[name]) - start[name]).ravel() for name in start])

        return Side(label, check, lambda: train(steps), steps)

    def ours(self, target: Target = "numba", label: str = "netc", steps: int | None = None) -> Side:
        model = self.model(target)
        model.assign(self.start())

        def train(count: int) -> None:
            model.fit(self.x[: count * self.batch], self.y[: count * self.batch], progress=False)

        return self.side(label, train, lambda: model.params, steps or self.steps)


def train_line(optimiser: str, batch: int) -> str:
    return f"train {optimiser}(rate={RATE}, batch={batch}, epochs=1, shuffle=false)"
