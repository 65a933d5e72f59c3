"""One run of training. Where it stands is part of the model's state, so that it can go on exactly."""

import math
import time
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from netc_runtime.network.dataset import Dataset, Order
from netc_runtime.network.evaluation import measure
from netc_runtime.network.preparation import checked_weights, learn_once, split
from netc_runtime.network.settings import checked_settings
from netc_runtime.progress import progress_bar
from netc_runtime.report import Report

# Compiled code cannot be interrupted, so it is given about this much work at a time.
_SLICE_SECONDS = 0.2
_SLICE_GROWTH = 64
_SPLITTING, _SHUFFLING = 1, 2


class Run:
    def __init__(self, model: Any, given: dict[str, Any], resume: bool) -> None:
        if not hasattr(model, "step"):
            raise ValueError("this network cannot train: it has no loss, or was compiled for inference only")
        self._model = model
        self._pair = given.pop("validation") if isinstance(given["validation"], tuple | list) else None
        given = {k: v for k, v in given.items() if v is not None or k not in ("validation", "patience")}
        saved = model._fit_state
        if saved and not _is_sound(saved):
            raise ValueError("the saved state of the last run is damaged")
        self._resumed = resume and bool(saved)
        self._state: dict[str, Any] = dict(saved)
        if not self._resumed:
            self._state = {"shuffles": saved.get("shuffles", 0), "position": 0, "loss": 0.0, "history": []}
        defaults = {**model.settings, "validation": None, "patience": None}
        self._settings = checked_settings(defaults, self._state.get("settings", {}) | given)

    def fit(
        self, x: Any, y: Any, sample_weight: Any, on_epoch: Callable[[Any], object] | None, progress: bool
    ) -> Report:
        if on_epoch is not None and not callable(on_epoch):
            raise ValueError(f"on_epoch must be a function, not {on_epoch!r}")
        self._prepare(x, y, sample_weight)
        model, state, epochs = self._model, self._state, self._settings["epochs"]
        if "last_weights" in state:
            self._set_weights(state.pop("last_weights"))
        model._fit_state = state
        remaining = max(epochs - len(state["history"]), 0) * len(self._training) - state["position"]
        with progress_bar(max(remaining, 0), "example", shown=progress) as self._bar:
            while len(state["history"]) < epochs and not self._out_of_patience():
                entry = self._epoch()
                self._bar.set_postfix({k: v for k, v in entry.items() if v is not None}, refresh=False)
                if on_epoch:
                    on_epoch(dict(entry))
        report = Report(
            list(map(dict, state["history"])), "patience" if self._out_of_patience() else "epochs"
        )
        if self._settings["patience"] and "best_weights" in state and self._epochs_since_best():
            state["last_weights"] = model._weights.copy()
            self._set_weights(state["best_weights"])
            report.notes.append(f"restored the best epoch, {len(report.history) - self._epochs_since_best()}")
        return report

    def _prepare(self, x: Any, y: Any, sample_weight: Any) -> None:
        """Checks everything. The model changes only if all is well."""
        model, settings = self._model, self._settings
        self._data = data = Dataset(model, x, y)
        self._training: Order = np.arange(data.count)
        self._held_out: tuple[Dataset, Order] | None = None
        if settings["validation"] and self._pair is None:
            random = np.random.default_rng([model._seed, _SPLITTING])
            self._training, held_out = split(model, data, settings["validation"], random)
            self._held_out = data, held_out
        elif settings["patience"] and self._pair is None:
            raise ValueError("patience watches the validation loss: give validation too")
        if self._resumed and self._state["examples"] != len(self._training):
            counts = f"{self._state['examples']} examples, not {len(self._training)}"
            raise ValueError(f"the run to resume trained on {counts}: give it the same data, or start anew")
        self._state |= {"examples": len(self._training), "settings": settings}
        self._weights = None
        if sample_weight is not None:
            self._weights = checked_weights(sample_weight, data.count, self._training)
        inputs, untouched = model.inputs, None if model._ready else model.snapshot()
        try:
            learn_once(model, data, self._training)
            if self._pair is not None:
                self._held_out = self._checked_pair(self._pair)
        except BaseException:
            model.inputs = inputs
            if untouched:
                model.restore(untouched)
            raise

    def _checked_pair(self, pair: Any) -> tuple[Dataset, Order]:
        if len(pair) != 2:
            raise ValueError(f"validation must be a fraction or a pair (x, y), but got {len(pair)} items")
        try:
            data = Dataset(self._model, *pair)
            for _ in data.blocks(np.arange(data.count)):
                pass
        except ValueError as error:
            raise ValueError(f"in the validation data: {error}") from error
        return data, np.arange(data.count)

    def _epoch(self) -> dict[str, Any]:
        model, state, settings = self._model, self._state, self._settings
        random = (
            np.random.default_rng([model._seed, _SHUFFLING, state["shuffles"]])
            if settings["shuffle"]
            else None
        )
        start = 0
        for block in self._data.arranged(self._training, settings["batch"], random):
            if (rest := block[state["position"] - start :]).size:
                self._train_block(rest)
            start += len(block)
        history = state["history"]
        entry = {"epoch": len(history) + 1, "loss": state["loss"] / len(self._training)}
        if self._held_out:
            weights = self._weights if self._pair is None else None
            measures = measure(model, *self._held_out, weights)
            entry |= {f"validation_{k}": measures[k] for k in ("loss", "accuracy", "rmse") if k in measures}
        changes = {
            "history": [*history, entry],
            "shuffles": state["shuffles"] + 1,
            "position": 0,
            "loss": 0.0,
        }
        if settings["patience"] and _best(changes["history"]) == len(history):
            changes["best_weights"] = model._weights.copy()
        state.update(changes)
        return entry

    def _train_block(self, block: Order) -> None:
        model, state, batch = self._model, self._state, self._settings["batch"]
        data, order = self._data.load(block)
        weights = None if self._weights is None else self._weights[block].astype(model._dtype)
        done, cautious, work = 0, False, (batch, self._settings["steps"])
        while done < len(order):
            batches = 1 if cautious else model._pace.get(work, 1)
            part = slice(done, done + batches * batch)
            count = len(order[part])
            shares = None if weights is None else weights[part]
            began = time.perf_counter()
            try:
                with model._undone_on_failure():
                    losses = model._train(data, order[part], shares, self._rates(count), self._settings)
                    # Added strictly in turn, so that where the slices fall cannot change the rounding.
                    loss = float(np.append(state["loss"], losses).cumsum()[-1])
                    state.update(position=state["position"] + count, loss=loss)
            except ArithmeticError:
                if batches == 1:
                    raise
                cautious = True  # Go over the slice again, to stop at the very batch that diverges.
                continue
            fitting = math.ceil(count / batch) * _SLICE_SECONDS / max(time.perf_counter() - began, 1e-9)
            model._pace[work] = max(min(int(fitting), math.ceil(count / batch) * _SLICE_GROWTH), 1)
            done += count
            self._bar.update(count)

    def _rates(self, count: int) -> NDArray[np.float64]:
        """The rate of each batch among the next `count` examples."""
        settings, size = self._settings, len(self._training)
        seen = (
            len(self._state["history"]) * size
            + self._state["position"]
            + np.arange(0, count, settings["batch"])
        )
        if settings["schedule"] == "constant":
            return np.full(len(seen), float(settings["rate"]))
        rates: NDArray[np.float64] = (
            settings["rate"] * (1 + np.cos(seen * (np.pi / (size * settings["epochs"])))) / 2
        )
        return rates

    def _epochs_since_best(self) -> int:
        history = self._state["history"]
        return max(len(history) - 1 - _best(history), 0)

    def _out_of_patience(self) -> bool:
        return bool(self._settings["patience"] and self._epochs_since_best() >= self._settings["patience"])

    def _set_weights(self, weights: Any) -> None:
        if getattr(weights, "shape", None) != self._model._weights.shape or not np.isfinite(weights).all():
            raise ValueError("the saved state of the last run is damaged")
        self._model._weights[...] = weights


def _is_sound(state: dict[str, Any]) -> bool:
    """Whether the state of a run, which may come from a file, has the form that `Run` gives it."""
    match state:
        case {
            "shuffles": int(shuffles),
            "position": int(position),
            "examples": int(examples),
            "loss": float(),
            "settings": dict(),
            "history": list(history),
        } if shuffles >= 0 and 0 <= position <= examples:
            return all(
                isinstance(e, dict) and isinstance(e.get("validation_loss", 0.0), float) for e in history
            )
    return False


def _best(history: list[dict[str, Any]]) -> int:
    """The position of the first epoch with the least validation loss."""
    losses = np.array([entry.get("validation_loss", math.inf) for entry in history])
    return int(np.nan_to_num(losses, nan=math.inf).argmin()) if history else 0
