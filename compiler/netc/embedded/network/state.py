"""A network's numbers: how they start, and how they are read, set, saved and restored."""

from __future__ import annotations

import math
from collections.abc import Mapping
from typing import Any, ClassVar

import numpy as np

from netc.embedded.aligned import aligned_zeros
from netc.embedded.columns import Array, DataColumn, plain_value

NamedArrays = dict[str, Array]
Slots = dict[str, tuple[int, tuple[int, ...]]]  # Each name's offset and shape in a flat array.


def views_of(flat: Array, slots: Slots) -> NamedArrays:
    """The named parts that lie within `flat`."""
    inside = {name: slot for name, slot in slots.items() if slot[0] < len(flat)}
    return {name: flat[at : at + math.prod(shape)].reshape(shape) for name, (at, shape) in inside.items()}


def checked_like(name: str, values: Any, like: Array) -> Array:
    """`values` as finite numbers of the same shape and type as `like`."""
    try:
        shape = np.shape(values)
    except (ValueError, TypeError, RuntimeError) as error:
        raise ValueError(f"{name!r} cannot be read as an array: {error}") from None
    if like.shape not in (shape, shape[:-1] if shape[-1:] == (1,) else None, (*shape, 1)):
        raise ValueError(f"{name!r} has shape {like.shape}, but got shape {shape}")
    return DataColumn(name, like.shape[1:]).numbers(values, like.dtype).reshape(like.shape)


def unknown_name(name: Any, known: Any) -> ValueError:
    names = list(known)
    return ValueError(
        f"unknown name {name!r}: expected one of {names[:30]}" + " and more" * (len(names) > 30)
    )


def checked_seed(seed: Any, what: str = "a seed") -> int:
    if not isinstance(seed, int | np.integer) or seed < 0:
        raise ValueError(f"{what} must be a whole number from 0, but got {seed!r}")
    return int(seed)


def named_items(values: Any) -> Any:
    if not hasattr(values, "items"):
        raise ValueError(f"expected a mapping from names to arrays, but got a {type(values).__name__}")
    return values.items()


class NetworkState:
    inputs: tuple[DataColumn, ...]
    outputs: tuple[DataColumn, ...]
    settings: dict[str, Any]
    threads: int | None = None

    _dtype: ClassVar[type[np.floating]]
    _size: ClassVar[int]
    _param_slots: ClassVar[Slots] = {}
    _stat_slots: ClassVar[Slots] = {}
    _starts: ClassVar[dict[str, tuple[Any, ...]]] = {}  # A value, or a draw with its center and scale.
    _trained: ClassVar[dict[str, Any]] = {}
    _fixed: ClassVar[dict[str, Any]] = {}  # Which numbers of a parameter training leaves alone.

    def __init__(self, seed: int = 0) -> None:
        self._seed = checked_seed(seed)
        self.settings = dict(self.settings)  # Else a change would reach every model of this class.
        self._weights = aligned_zeros(self._size, self._dtype)
        self._views = views_of(self._weights, self._param_slots | self._stat_slots)
        self._unset_stats = set(self._stat_slots)
        self._set_columns(self.inputs, self.outputs)
        if self._trained:
            self.restore({**self._trained, "seed": self._seed})
            return
        random = np.random.default_rng(self._seed)
        for name, (center, *spread) in self._starts.items():
            view = self._views[name]
            if spread:
                scale, draw = spread
                noise = (
                    random.normal(size=view.shape) if draw == "normal" else random.uniform(-1, 1, view.shape)
                )
                center = center + scale * noise
            view[...] = center

    def _set_columns(self, inputs: tuple[DataColumn, ...], outputs: tuple[DataColumn, ...]) -> None:
        self.inputs, self.outputs = inputs, outputs
        self._ready = not self._unset()

    def _vocabularies(self) -> dict[str, DataColumn]:
        return {f"{each.name}.vocabulary": each for each in self.inputs + self.outputs if each.vocabulary}

    def _unset(self) -> list[str]:
        vocabularies = [name for name, each in self._vocabularies().items() if each.symbols is None]
        return vocabularies + [name for name in self._stat_slots if name in self._unset_stats]

    @property
    def params(self) -> NamedArrays:
        """A copy of each parameter, by name."""
        return {name: self._views[name].copy() for name in self._param_slots}

    @property
    def stats(self) -> dict[str, Any]:
        """A copy of each stat and vocabulary that is set, by name."""
        stats = {name: self._views[name].copy() for name in self._stat_slots if name not in self._unset_stats}
        vocabularies = self._vocabularies().items()
        return stats | {name: list(each.symbols) for name, each in vocabularies if each.symbols is not None}

    def assign(self, values: Mapping[str, Any]) -> None:
        """Sets parameters, stats and vocabularies by name. Nothing changes unless all are valid."""
        self._assign(values, forget=False)

    def _assign(self, values: Mapping[str, Any], forget: bool) -> None:
        vocabularies = self._vocabularies()
        arrays = {}
        for name, value in named_items(values):
            if name in self._views:
                arrays[name] = checked_like(name, value, self._views[name])
            elif name not in vocabularies:
                raise unknown_name(name, [*self._views, *vocabularies])

        def updated(column: DataColumn) -> DataColumn:
            key = f"{column.name}.vocabulary"
            if not column.vocabulary or not (forget or key in values):
                return column
            if key not in values:
                return column.with_symbols(None)
            if (symbols := np.array(values[key], object)).ndim != 1:
                raise ValueError(f"{key!r} must be a list of symbols")
            return column.with_symbols(map(plain_value, symbols))

        inputs, outputs = tuple(map(updated, self.inputs)), tuple(map(updated, self.outputs))
        for name, array in arrays.items():
            self._views[name][...] = array
        self._unset_stats = set(self._stat_slots if forget else self._unset_stats) - set(arrays)
        self._set_columns(inputs, outputs)

    def snapshot(self) -> dict[str, Any]:
        """All of the model's state, as arrays and JSON values."""
        state: dict[str, Any] = {f"params/{name}": array for name, array in self.params.items()}
        state |= {f"stats/{name}": value for name, value in self.stats.items()}
        columns = self.inputs[0].columns if self.inputs else None
        return state | {"columns": columns and list(columns), "seed": self._seed}

    def restore(self, snapshot: Mapping[str, Any]) -> None:
        """Takes on the state of a `snapshot`. Nothing changes unless all of it is valid."""
        parts = {key: key.partition("/") for key in snapshot}
        values = {
            name: snapshot[key] for key, (group, _, name) in parts.items() if group in ("params", "stats")
        }
        if absent := [name for name in self._param_slots if name not in values]:
            raise ValueError(f"the saved state lacks the parameter {absent[0]!r}")
        seed, columns = checked_seed(snapshot.get("seed", 0), "the saved seed"), snapshot.get("columns")
        if columns is not None and not (
            isinstance(columns, list)
            and all(isinstance(name, str) for name in columns)
            and [len(columns)] == [math.prod(each.shape) for each in self.inputs]
        ):
            raise ValueError("the saved column names do not fit the model's input")
        self._assign(values, forget=True)
        self._seed = seed
        self._set_columns(tuple(each.with_columns(columns) for each in self.inputs), self.outputs)

    def __getstate__(self) -> dict[str, Any]:
        return {"snapshot": self.snapshot(), "threads": self.threads}

    def __setstate__(self, state: dict[str, Any]) -> None:
        type(self).__init__(self)
        self.restore(state["snapshot"])
        self.threads = state["threads"]
