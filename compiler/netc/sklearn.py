"""Networks as scikit-learn estimators."""

import re
from collections.abc import Mapping
from dataclasses import replace
from math import prod
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from netc.driver import Constants, ModelSource
from netc.emit.part import Target
from netc_runtime.extras import require
from netc_runtime.files import FilePath

base = require("sklearn.base", "sklearn")
utils = require("sklearn.utils", "sklearn")
validation = require("sklearn.utils.validation", "sklearn")
multiclass = require("sklearn.utils.multiclass", "sklearn")

_NUMBERS = {"dtype": [np.float64, np.float32], "allow_nd": True, "ensure_all_finite": "allow-nan"}


class _NetEstimator(base.BaseEstimator):  # type: ignore[name-defined,misc]
    """`spec` is the path of a `.net` file or a model file, or source text, which is known by its braces.

    `epochs`, `batch` and `rate` override the `train` line, and `settings` holds any other keyword of `fit`.
    The constants `n_features`, `n_classes` and `n_outputs` are set from the data where the spec has them.
    """

    def __init__(
        self,
        spec: FilePath,
        *,
        constants: Constants = None,
        name: str | None = None,
        target: Target = "numba",
        epochs: int | None = None,
        batch: int | None = None,
        rate: float | None = None,
        settings: Mapping[str, Any] | None = None,
        random_state: Any = 0,
    ) -> None:
        self.spec, self.constants, self.name, self.target = spec, constants, name, target
        self.epochs, self.batch, self.rate, self.settings = epochs, batch, rate, settings
        self.random_state = random_state

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "model_")

    def _checked(self, X: Any, y: Any = "no_validation", **options: Any) -> Any:
        """A data frame stays as it is: it may hold categories, and the model finds its columns by name."""
        options = {**options, "skip_check_array": True} if hasattr(X, "columns") else {**options, **_NUMBERS}
        return validation.validate_data(self, X, y, **options)

    def _fresh_model(self, X: Any, **sizes: int) -> Any:
        if hasattr(self, "model_"):
            del self.model_
        if isinstance(self.spec, str) and "{" in self.spec:
            source = ModelSource.of_text(self.spec, "<spec>", self.name, self.constants)
        else:
            source = ModelSource.of_file(self.spec, self.name, self.constants)
        recipe = source.recipe
        declared = re.findall(r"(?m)^[^#\n]*?\bconst\s+(\w+)", recipe.text.replace(";", "\n"))
        found = {
            key: size for key, size in {**sizes, "n_features": prod(X.shape[1:])}.items() if key in declared
        }
        source = replace(source, recipe=replace(recipe, constants={**found, **recipe.constants}))
        seed = self.random_state
        if not isinstance(seed, int | np.integer):
            seed = utils.check_random_state(seed).randint(2**31 - 1)
        model = source.load(self.target, int(seed))
        if model.kind != "network" or len(model.outputs) != 1 or model.outputs[0].is_sequence:
            raise ValueError(f"{type(self).__name__} needs a network with one output, which is no sequence")
        if model.outputs[0].is_category != base.is_classifier(self):
            fitting = "NetClassifier" if model.outputs[0].is_category else "NetRegressor"
            raise ValueError(f"the output {model.outputs[0].name!r} calls for {fitting}")
        return model

    def _inputs(self, model: Any, X: Any) -> Any:
        first, *others = model.inputs
        if hasattr(X, "columns"):
            if others or not first.shape:
                return X
            X = utils.check_array(X, **_NUMBERS)
        if not any(each.allows_missing for each in model.inputs):
            utils.assert_all_finite(X, input_name="X")
        return X if others or prod(X.shape[1:]) != prod(first.shape) else X.reshape(len(X), *first.shape)

    def _train(self, model: Any, X: Any, y: Any, sample_weight: Any) -> None:
        chosen = {
            key: each for key in ("epochs", "batch", "rate") if (each := getattr(self, key)) is not None
        }
        settings = {"progress": False, **(self.settings or {}), **chosen}
        weights = None if sample_weight is None else np.asarray(sample_weight)
        self.report_ = model.fit(self._inputs(model, X), y, sample_weight=weights, **settings)
        self.model_ = model

    def _forward(self, X: Any) -> NDArray[np.float64]:
        validation.check_is_fitted(self)
        X = self._checked(X, reset=False)
        return np.asarray(self.model_.forward(self._inputs(self.model_, X)), np.float64).reshape(len(X), -1)


class NetClassifier(base.ClassifierMixin, _NetEstimator):  # type: ignore[name-defined,misc]
    """A network with one category output. The trained netc model is `model_`."""

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        X, y = self._checked(X, y)
        y = utils.column_or_1d(y, warn=True)
        multiclass.check_classification_targets(y)
        classes, positions = np.unique(y, return_inverse=True)
        model = self._fresh_model(X, n_classes=max(len(classes), 2))
        (output,) = model.outputs
        numbered = output.symbols == tuple(range(len(output.symbols)))
        if numbered and not set(classes.tolist()) <= set(output.symbols):
            # `classes(n)` names no labels of its own, so any n labels take its numbers in sorted order.
            if len(classes) > len(output.symbols):
                raise ValueError(
                    f"y has {len(classes)} classes, but {output.name!r} has {len(output.symbols)}"
                )
            y = positions
        self._train(model, X, y, sample_weight)
        self.classes_ = classes
        self._positions = output.indices(y[np.unique(positions, return_index=True)[1]])
        return self

    def predict_proba(self, X: Any) -> NDArray[np.float64]:
        """A column for each of `classes_`: symbols that the training data lacked are left out."""
        values = self._forward(X)
        values = np.hstack([1 - values, values]) if values.shape[1] == 1 else values
        seen = np.maximum(values[:, self._positions], np.finfo(np.float64).tiny)
        return np.asarray(seen / seen.sum(axis=1, keepdims=True))

    def predict(self, X: Any) -> Any:
        likeliest = self.predict_proba(X).argmax(axis=1)
        return self.classes_[likeliest]


class NetRegressor(base.RegressorMixin, _NetEstimator):  # type: ignore[name-defined,misc]
    """A network with one numeric output. The trained netc model is `model_`."""

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        X, y = self._checked(X, y, multi_output=True)
        y = utils.check_array(y, ensure_2d=False, dtype=np.float64, input_name="y")
        model = self._fresh_model(X, n_outputs=prod(y.shape[1:]))
        shape = model.outputs[0].shape
        self._train(model, X, y.reshape(len(y), *shape) if y[0].size == prod(shape) else y, sample_weight)
        self._target_shape = y.shape[1:]
        return self

    def predict(self, X: Any) -> NDArray[np.float64]:
        values = self._forward(X)
        return values.reshape(len(values), *self._target_shape)
