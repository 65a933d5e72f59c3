"""What a call of `fit` did."""

from dataclasses import dataclass, field
from typing import Any


@dataclass
class Report:
    history: list[dict[str, Any]] = field(default_factory=list)
    """One entry per epoch or iteration."""
    stop_reason: str = ""
    notes: list[str] = field(default_factory=list)

    def plot(self) -> Any:
        """The learning curves, as a Matplotlib figure."""
        from netc_runtime.plots import learning_curves

        return learning_curves(self.history)
