"""`fit` and `evaluate` for generated networks."""

from collections.abc import Callable
from typing import Any

from netc_runtime.network.evaluation import evaluate
from netc_runtime.network.run import Run
from netc_runtime.report import Report


class NetworkTraining:
    def fit(
        self,
        x: Any,
        y: Any = None,
        *,
        validation: Any = None,
        patience: int | None = None,
        sample_weight: Any = None,
        resume: bool = False,
        on_epoch: Callable[[dict[str, Any]], object] | None = None,
        progress: bool = True,
        **settings: Any,
    ) -> Report:
        """Trains from the current parameters. Any setting of the `train` line may be given as a keyword.

        `validation` is a fraction of the examples or a pair `(x, y)`. `patience` stops after that many
        epochs without a better validation loss, and restores the best epoch. With `resume`, the last run
        goes on to a total of `epochs`. `on_epoch` gets each epoch's entry of the history.
        """
        run = Run(self, settings | {"validation": validation, "patience": patience}, resume)
        return run.fit(x, y, sample_weight, on_epoch, progress)

    def evaluate(self, x: Any, y: Any = None) -> dict[str, Any]:
        """The mean loss, with accuracy and confusion matrix for a category, or RMSE and R² for numbers."""
        return evaluate(self, x, y)
