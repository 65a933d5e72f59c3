"""The front door: from a `.net` file or a model file to a running model, or to a module's text."""

from __future__ import annotations

import json
import warnings
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

import netc_spec
from netc.cache import remembered
from netc.emit.part import Options, Target
from netc_runtime import model_file
from netc_runtime.files import FilePath
from netc_runtime.loader import choose, is_generated
from netc_runtime.model import Generated, LoadedModel, model_class
from netc_runtime.model_file import Recipe, Snapshot

if TYPE_CHECKING:
    from netc_spec.models import Model
    from netc_spec.program import Program

Constants = Mapping[str, Any] | None


class SpecWarning(UserWarning):
    """Something in a `.net` file that is allowed, but probably not meant."""


class PicturedModel(LoadedModel):
    def _repr_svg_(self: Any) -> str | None:
        """The model's graph for a notebook, which falls back on plain text where Graphviz is missing."""
        from netc.views.pictures import picture

        checked = ModelSource(self.name, self.recipe, self.name).checked
        try:
            return picture(checked, "svg", self.params).decode()
        except (ImportError, ValueError):
            return None


@dataclass(frozen=True)
class ModelSource:
    """A `.net` text or a model file, read but not yet checked."""

    label: str
    """What messages call it."""
    recipe: Recipe
    name: str | None = None
    snapshot: Snapshot | None = None

    @classmethod
    def of_text(
        cls, text: str, label: str, name: str | None = None, constants: Constants = None
    ) -> ModelSource:
        return cls(label, Recipe(text, _plain(constants)), name)

    @classmethod
    def of_bytes(
        cls, data: bytes, label: str, name: str | None = None, constants: Constants = None
    ) -> ModelSource:
        if is_generated(data):
            raise ValueError(
                f"{label} is a generated module: give the .net file or model file that it came from"
            )
        if not (model_file.is_model_file(data) or label.endswith(".safetensors")):
            try:
                return cls.of_text(data.decode("utf-8-sig"), label, name, constants)
            except UnicodeDecodeError as error:
                raise ValueError(f"{label} is neither a model file nor UTF-8 text ({error})") from None
        stored = model_file.read(data, label)
        if name not in (None, stored.model):
            raise ValueError(f"{label} holds the model {stored.model}, not {name!r}")
        if {**stored.recipe.constants, **_plain(constants)} != stored.recipe.constants:
            raise ValueError(f"{label} is a model file: its constants were settled when it was trained")
        return cls(label, stored.recipe, stored.model, stored.snapshot)

    @classmethod
    def of_file(cls, path: FilePath, name: str | None = None, constants: Constants = None) -> ModelSource:
        return cls.of_bytes(Path(path).read_bytes(), str(path), name, constants)

    @cached_property
    @netc_spec.without_collection()
    def program(self) -> Program:
        recipe = self.recipe
        return netc_spec.parse(
            recipe.text, name=self.label, constants=recipe.constants, prelude=recipe.prelude
        )

    @property
    def checked(self) -> Model:
        """The one model that is meant."""
        return self.program[choose(self.program, self.name, self.label)]

    def load(self, target: Target = "numba", seed: int = 0) -> Any:
        def generate() -> list[Any]:
            generated = self._assemble([self.checked], Options(target, derivatives=True))
            return [self.checked.name, vars(generated), [str(each) for each in self.program.warnings]]

        name, text, notes = remembered([self.label, vars(self.recipe), self.name, target], generate)
        self._warn(notes)
        model = model_class(Generated(**text), name, PicturedModel)(seed=seed)
        if self.snapshot is not None:
            try:
                model.restore(self.snapshot)
            except ValueError as error:
                raise ValueError(f"{self.label} does not fit its own source: {error}") from None
        return model

    def module(self, options: Options) -> str:
        """The text of a standalone module: with every model of the file, unless one is named."""
        models = list(self.program.values()) if self.name is None else [self.checked]
        self._warn([str(each) for each in self.program.warnings])
        snapshot = None if self.snapshot is None else self.load("numpy").snapshot()
        generated = self._assemble(models, options, snapshot)
        return generated.code + generated.definitions

    @netc_spec.without_collection()
    def _assemble(self, models: list[Model], options: Options, snapshot: Snapshot | None = None) -> Generated:
        from netc.assemble import assemble

        return assemble(models, replace(self.recipe, prelude=self.program.prelude), options, snapshot)

    def _warn(self, notes: list[str]) -> None:
        # A model file's warnings were given when its source could still be changed.
        for note in notes if self.snapshot is None else ():
            warnings.warn(note, SpecWarning, stacklevel=4)


def _plain(constants: Constants) -> dict[str, Any]:
    """Constants as a model file will give them back: NumPy's numbers as Python's, tuples as lists."""

    def convert(value: object) -> Any:
        if isinstance(value, np.generic | np.ndarray):
            return value.tolist()
        raise ValueError(
            f"a constant must be a number, a truth value, text or a list of those, not {value!r}"
        )

    return dict(sorted(json.loads(json.dumps(dict(constants or {}), default=convert)).items()))


def load(
    path: FilePath,
    name: str | None = None,
    *,
    target: Target = "numba",
    constants: Constants = None,
    seed: int = 0,
) -> Any:
    """A model from a `.net` file or a model file: its generated class, with `fit`, `evaluate` and `save`."""
    return ModelSource.of_file(path, name, constants).load(target, seed)


def loads(
    text: str,
    name: str | None = None,
    *,
    target: Target = "numba",
    constants: Constants = None,
    seed: int = 0,
) -> Any:
    """As `load`, from source text."""
    return ModelSource.of_text(text, "<text>", name, constants).load(target, seed)


def compile(
    path: FilePath,
    name: str | None = None,
    *,
    target: Target = "numpy",
    constants: Constants = None,
    inference: bool = False,
    derivatives: bool = False,
) -> str:
    """The text of a standalone module. From a model file, its class starts trained."""
    return ModelSource.of_file(path, name, constants).module(Options(target, inference, derivatives))
