"""Model files: safetensors, with all that is not an array under one key of the metadata."""

import hashlib
import json
from dataclasses import dataclass, field
from typing import Any

import numpy as np

FORMAT = 1
_FIELDS = {"model": str, "text": str, "constants": dict, "prelude": str, "state": dict, "checksum": str}

Snapshot = dict[str, Any]


@dataclass(frozen=True)
class Recipe:
    """All that a model is compiled from."""

    text: str
    constants: dict[str, Any] = field(default_factory=dict)
    prelude: str | None = None
    """The prelude blocks that `text` uses. None stands for the installed prelude."""


@dataclass(frozen=True)
class ModelFile:
    model: str
    recipe: Recipe
    snapshot: Snapshot


def is_model_file(data: bytes) -> bool:
    """A safetensors file starts with a 64-bit length whose high half is zero, which no text does."""
    return data[4:9] == b"\0\0\0\0{"


def _checksum(record: dict[str, Any], arrays: Snapshot) -> str:
    described = {name: [array.dtype.name, array.shape] for name, array in arrays.items()}
    digest = hashlib.sha256(json.dumps([{**record, "checksum": ""}, described], sort_keys=True).encode())
    for name in sorted(arrays):
        digest.update(arrays[name].astype(arrays[name].dtype.newbyteorder("<"), copy=False).tobytes())
    return digest.hexdigest()


def to_bytes(contents: ModelFile) -> bytes:
    from safetensors.numpy import save

    # safetensors would store the memory under a transposed view as it lies.
    arrays = {k: np.asarray(v, order="C") for k, v in contents.snapshot.items() if isinstance(v, np.ndarray)}
    state = {name: value for name, value in contents.snapshot.items() if name not in arrays}
    record = {"format": FORMAT, "model": contents.model, **vars(contents.recipe), "state": state}
    record["checksum"] = _checksum(record, arrays)
    return save(arrays, {"netc": json.dumps(record)})


def read(data: bytes, label: str) -> ModelFile:
    """Raises a `ValueError` that says what is wrong with the file called `label`."""
    from safetensors import SafetensorError
    from safetensors.numpy import load

    damaged = f"{label} is damaged"
    try:
        header = json.loads(data[8 : 8 + int.from_bytes(data[:8], "little")])
        text = header.get("__metadata__", {}).get("netc")
        record = None if text is None else dict(json.loads(text))
    except (ValueError, TypeError, AttributeError, RecursionError):
        raise ValueError(f"{damaged} or cut short: its header cannot be read") from None
    if record is None:
        raise ValueError(f"{label} is a safetensors file, but netc did not write it: it holds no .net source")
    version = record.get("format")
    if isinstance(version, int) and version > FORMAT:
        raise ValueError(
            f"{label} has the newer format {version}, and this netc reads {FORMAT}: upgrade netc"
        )
    wrong = [name for name, kind in _FIELDS.items() if not isinstance(record.get(name), kind)]
    if wrong or version != FORMAT:
        raise ValueError(f"{damaged}: its metadata has no valid {[*wrong, 'format'][0]!r}")
    try:
        arrays = load(data)
    except (SafetensorError, KeyError, ValueError) as error:
        raise ValueError(f"{damaged} or cut short: its arrays cannot be read ({error})") from None
    if _checksum(record, arrays) != record["checksum"]:
        raise ValueError(f"{damaged}: its content does not match its checksum")
    recipe = Recipe(record["text"], record["constants"], record["prelude"])
    return ModelFile(record["model"], recipe, {**record["state"], **arrays})
