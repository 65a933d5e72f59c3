"""Examples from `.npy`, `.npz` and IDX files."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from netc_runtime.data.idx import parse_idx
from netc_runtime.data.request import Array, Examples, Field, Request, folded, listed
from netc_runtime.data.source import BLOCK_SIZE, Source

MAGICS = (b"\0\0", b"\x93NUMPY", b"PK\x03\x04")


def read_arrays(source: Source, request: Request, whole: bool) -> Iterator[Examples]:
    label, fields = source.label, request.fields
    loaded = _load(source)
    arrays = _by_name(loaded, fields, label) if isinstance(loaded, dict) else _by_order(loaded, fields, label)
    batches = {each.name: _as_batch(arrays[each.name], each, label) for each in fields}
    counts = {name: len(batch) for name, batch in batches.items()}
    count = max(counts.values())
    if min(counts.values()) != count:
        found = ", ".join(f"{number:,} in {name!r}" for name, number in counts.items())
        raise ValueError(f"{label} holds unequal numbers of examples: {found}")
    elements = max(1, *(batch.size for batch in batches.values()))
    step = max(1, count if whole else count * BLOCK_SIZE // elements)

    def part(first: int) -> Examples:
        def place(name: str, row: int, position: int | None) -> str:
            return f"{label}, {name!r}, row {first + row}" + f", position {position}" * (position is not None)

        cut = {name: batch[first : first + step] for name, batch in batches.items()}
        values = {each.name: list(cut[each.name]) if each.is_sequence else cut[each.name] for each in fields}
        last = min(first + step, count)
        return Examples(values, last - first, place, range(first + 1, last + 1))

    return map(part, range(0, count, step))


def _load(source: Source) -> Array | dict[str, Array]:
    if source.starts_with(b"\0\0"):
        return parse_idx(source.stream.read(), source.label)
    file = source.seekable()
    try:
        loaded: Any = np.load(file, mmap_mode="r" if source.path else None, allow_pickle=False)
        if isinstance(loaded, np.ndarray):
            return loaded
        with loaded:
            arrays = dict(loaded)
    except Exception as error:  # NumPy and zipfile raise a dozen kinds for a damaged file.
        raise ValueError(f"{source.label} cannot be read as arrays: {error}") from None
    if not all(isinstance(each, np.ndarray) for each in arrays.values()):
        raise ValueError(f"{source.label} is a zip file but no .npz: unpack it, or save a workbook as CSV")
    return arrays


def _by_name(arrays: dict[str, Array], fields: tuple[Field, ...], label: str) -> dict[str, Array]:
    if len(arrays) == len(fields) == 1:
        return {fields[0].name: next(iter(arrays.values()))}
    known = {**{folded(name): array for name, array in arrays.items()}, **arrays}
    found = {}
    for each in fields:
        names = [each.columns[0], each.name]
        if sum(other.is_target == each.is_target for other in fields) == 1:
            names.append("y" if each.is_target else "x")
        matches = [known[key] for name in names for key in (name, folded(name)) if key in known]
        if not matches:
            raise ValueError(f"{label} has no array {names[0]!r}: it has {listed(arrays)}")
        found[each.name] = matches[0]
    return found


def _by_order(array: Array, fields: tuple[Field, ...], label: str) -> dict[str, Array]:
    if array.dtype.names:
        return _by_name({name: array[name] for name in array.dtype.names}, fields, label)
    if len({each.is_target for each in fields}) > 1:
        raise ValueError(f"{label} holds one array, so the targets need a file of their own: --labels FILE")
    if len(fields) == 1:
        return {fields[0].name: array}
    if array.shape[-1:] != (len(fields),) or any(each.size > 1 for each in fields):
        raise ValueError(
            f"{label} holds one array of shape {list(array.shape)}, which does not have a column for each"
            f" of {listed(each.name for each in fields)}: an .npz file can give them by name"
        )
    return {each.name: array[..., index] for index, each in enumerate(fields)}


def _as_batch(array: Array, wanted: Field, label: str) -> Array:
    """With a first axis over examples, which a file of one example may lack."""
    step = _without_trailing_ones(wanted.shape)
    batch_axes = 2 if wanted.is_sequence else 1
    for axes in (batch_axes - 1, batch_axes):
        if array.ndim >= axes and _without_trailing_ones(array.shape[axes:]) == step:
            return array.reshape((1,) * (batch_axes - axes) + array.shape[:axes] + wanted.shape)
    expected = ", ".join(["examples", *["steps"] * wanted.is_sequence, *map(str, wanted.shape)])
    raise ValueError(f"{label} has the shape {list(array.shape)}, and {wanted.name!r} needs [{expected}]")


def _without_trailing_ones(shape: tuple[int, ...]) -> tuple[int, ...]:
    while shape[-1:] == (1,):
        shape = shape[:-1]
    return shape
