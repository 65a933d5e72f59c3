"""Opens modules that were compiled earlier."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from netc_runtime.files import FilePath
from netc_runtime.model import Generated, model_class


def choose(models: Mapping[str, Any], name: str | None, label: str) -> str:
    """The name of the model that is meant. An HMM without inputs gives way: it is a network's layer."""
    if name is not None and name in models:
        return name
    candidates = [each for each, model in models.items() if model.inputs] or list(models)
    if name is None and len(candidates) == 1:
        return candidates[0]
    problem = "defines several models" if name is None else f"has no model {name!r}"
    raise ValueError(f"{label} {problem}: name one of {', '.join(models)}")


def load(path: FilePath, name: str | None = None, *, seed: int = 0) -> Any:
    """A model from a generated module, with `fit`, `evaluate` and `save`. This runs the file's code."""
    generated = Generated(Path(path).read_text(encoding="utf-8"))
    models = generated.run().get("MODELS")
    if not isinstance(models, dict):
        raise ValueError(f"{path} is not a module that netc generated: it has no MODELS")
    return model_class(generated, choose(models, name, str(path)))(seed=seed)
