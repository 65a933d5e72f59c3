"""What an HMM holds, and how that is read, changed, saved and restored."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, ClassVar

from netc.embedded.columns import Array, DataColumn
from netc.embedded.hmm.emissions import HmmEmission
from netc.embedded.hmm.parameters import HmmParameters, HmmSetting
from netc.embedded.hmm.recursions import HmmRecursions


class HmmState:
    kind = "hmm"
    inputs: tuple[DataColumn, ...] = ()
    families: ClassVar[tuple[str, ...]]
    """The family of each of the `states`."""
    settings: ClassVar[dict[str, Any]]
    threads: int | None = None

    _recursions: ClassVar[HmmRecursions]
    _emissions: ClassVar[tuple[HmmEmission, ...]] = ()
    _written: ClassVar[dict[str, Any]]
    """The parameters as the file gives them, with NaN where it leaves them to the data."""
    _trained: ClassVar[dict[str, Any] | None] = None
    _parameters: ClassVar[HmmParameters]
    states: ClassVar[tuple[str, ...]]
    """The emitting states, in declared order."""

    def __init_subclass__(cls) -> None:
        if "_written" in vars(cls):
            cls._parameters = HmmParameters(cls._recursions, cls.inputs, cls._emissions, cls._written)
            cls.states = cls._recursions.topology.states

    def __init__(self, seed: int = 0) -> None:
        self._seed = self._checked_seed(seed)
        self._set(self._parameters.written)
        if self._trained is not None:
            self.restore(self._trained)

    @property
    def edges(self) -> tuple[tuple[str, str], ...]:
        """`(source, target)` of each of `params["transitions"]`."""
        return self._recursions.topology.edges

    @property
    def params(self) -> dict[str, Array]:
        """A copy of each parameter. One that the file left open is NaN until it is fitted or assigned."""
        return self._parameters.by_name(self._setting.values)

    def assign(self, params: Mapping[str, Any]) -> None:
        """Sets these parameters, or none of them if any is wrong."""
        self._set(self._parameters.changed(self._setting.values, params))

    def transition_matrix(self) -> Array:
        """`[state, next state]`, through any silent states. A row lacks the chance of ending there."""
        return self._recursions.topology.matrix(self._setting.values[self._parameters.edges])

    def snapshot(self) -> dict[str, Any]:
        """All that `restore` needs, on either target."""
        snapshot: dict[str, Any] = {f"params/{name}": value for name, value in self.params.items()}
        for column in self.inputs:
            if column.vocabulary:
                snapshot[f"vocabulary/{column.name}"] = (
                    None if column.symbols is None else list(column.symbols)
                )
            if column.shape:
                snapshot[f"columns/{column.name}"] = column.columns and list(column.columns)
        return snapshot | {"seed": self._seed}

    def restore(self, snapshot: Mapping[str, Any]) -> None:
        if odd := sorted(snapshot.keys() ^ self.snapshot().keys()):
            raise ValueError(f"the snapshot is of another model: the two differ in {odd[:5]}")
        params = {name: snapshot[f"params/{name}"] for name in self._parameters.places}
        values = self._parameters.changed(self._parameters.written, params)
        inputs = []
        for column in self.inputs:
            symbols, columns = (snapshot.get(f"{kind}/{column.name}") for kind in ("vocabulary", "columns"))
            if not all(isinstance(each, list | tuple | None) for each in (symbols, columns)):
                raise ValueError(f"the vocabulary and the columns of {column.name!r} must be lists")
            inputs.append(
                (column.with_symbols(symbols) if column.vocabulary else column).with_columns(columns)
            )
        self._seed, self.inputs = self._checked_seed(snapshot["seed"]), tuple(inputs)
        self._set(values)

    def __getstate__(self) -> tuple[Any, ...]:
        return self.snapshot(), self.threads

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        snapshot, self.threads = state
        HmmState.__init__(self)
        self.restore(snapshot)

    def _set(self, values: Array) -> None:
        self._setting = HmmSetting(self._parameters, values)

    @staticmethod
    def _checked_seed(seed: Any) -> int:
        if not hasattr(seed, "__index__") or seed < 0:
            raise ValueError(f"the seed must be a whole number from 0 up, not {seed!r}")
        return int(seed)
