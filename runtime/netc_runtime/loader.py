"""Opens modules that were compiled earlier."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from netc_runtime.files import FilePath
from netc_runtime.model import Generated, model_class


def is_generated(data: bytes) -> bool:
    return b"\nMODELS = {" in data and b"\nimport numpy" in data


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
    data = Path(path).read_bytes()
    if not is_generated(data):
        raise ValueError(
            f"{path} is not a module that netc generated: netc.load opens sources and model files"
        )
    generated = Generated(data.decode("utf-8-sig"))
    return model_class(generated, choose(generated.run()["MODELS"], name, str(path)))(seed=seed)
