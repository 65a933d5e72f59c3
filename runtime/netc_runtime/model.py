"""Loaded models: a generated class, extended with training, saving and pickling."""

from __future__ import annotations

from dataclasses import dataclass
from functools import lru_cache
from typing import Any, ClassVar

from netc_runtime import cache, model_file
from netc_runtime.files import FilePath, atomic
from netc_runtime.model_file import ModelFile, Recipe, Snapshot


@dataclass(frozen=True)
class Generated:
    """A generated module's text. Only `code` is a file to Numba, so other `definitions` share its kernels."""

    code: str
    definitions: str = ""

    def run(self) -> dict[str, Any]:
        namespace = dict(vars(cache.module(self.code)))
        cache.run(self.definitions, namespace)
        return namespace


class LoadedModel:
    name: ClassVar[str]
    """What the `.net` file calls this model."""
    recipe: ClassVar[Recipe | None]
    _class_arguments: ClassVar[tuple[Generated, str, type[LoadedModel]]]

    def save(self: Any, path: FilePath) -> None:
        """Writes a model file: all that is needed to predict, compile or go on training."""
        with atomic(path) as file:
            file.write(self.to_bytes())

    def to_bytes(self: Any) -> bytes:
        """The content of that file."""
        if self.recipe is None:
            raise ValueError("a module compiled with --inference holds no source, so it cannot be saved")
        return model_file.to_bytes(ModelFile(self.name, self.recipe, self.snapshot()))

    def __reduce__(self: Any) -> tuple[Any, ...]:
        # The code travels too: the other side may have neither the file nor this cache.
        return _unpickle, (self._class_arguments, self.snapshot(), self.threads)


def _unpickle(class_arguments: tuple[Any, ...], snapshot: Snapshot, threads: int | None) -> Any:
    model = model_class(*class_arguments)()
    model.restore(snapshot)
    model.threads = threads
    return model


def _training(kind: str) -> type:
    if kind == "hmm":
        from netc_runtime.hmm import HmmTraining

        return HmmTraining
    from netc_runtime.network import NetworkTraining

    return NetworkTraining


@lru_cache(maxsize=64)
def model_class(generated: Generated, name: str, base: type[LoadedModel] = LoadedModel) -> type[Any]:
    """A subclass and no wrapper, so that a call of `forward` costs what it does in the module itself."""
    namespace = generated.run()
    plain = namespace["MODELS"][name]
    members = {
        "__doc__": plain.__doc__,
        "name": name,
        "recipe": Recipe(**namespace["SOURCE"]) if "SOURCE" in namespace else None,
        "_class_arguments": (generated, name, base),
    }
    return type(plain.__name__, (base, _training(plain.kind), plain), members)
