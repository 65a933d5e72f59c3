"""The tables and functions of one network."""

import re
from collections.abc import Callable, Hashable
from typing import Any

from netc.emit.literals import literal
from netc.emit.names import Names
from netc.emit.part import Target
from netc.network.programs import Programs


class Module:
    def __init__(self, programs: Programs, names: Names, target: Target) -> None:
        self.programs, self.names, self._target = programs, names, target
        self.precision = programs.network.precision
        self.dtype = f"np.{self.precision}"
        self.prefix = re.sub(r"(?<=[a-z0-9])(?=[A-Z])", "_", programs.network.name).lower()
        self.functions: list[str] = []
        self._table_names: dict[Hashable, str] = {}
        self._tables: list[str] = []
        self._locals: set[str] = set()

    def local(self, scope: Names, wanted: str) -> str:
        """A name within one function, which no table may take, earlier or later."""
        name = scope.fresh(wanted)
        while name in self._table_names.values():
            name = scope.fresh(wanted)
        self._locals.add(name)
        return name

    def table(self, key: Hashable, noun: str, value: Callable[[], Any]) -> str:
        """The name of a constant at the top of the module, made on first use."""
        if key not in self._table_names:
            made, wanted = value(), f"{self.prefix}_{noun}".upper()
            while (name := self.names.fresh(wanted)) in self._locals:
                pass
            self._table_names[key] = name
            self._tables.append(literal(made, prefix=f"{name} = "))
        return self._table_names[key]

    def layer(self, name: str, derivatives: bool = False) -> str:
        """The constant that runs an HMM's recursions."""
        from netc import hmm

        topology = self.programs.network.topologies[name]
        return self.table((name, derivatives), name, lambda: hmm.layer(topology, self._target, derivatives))

    def text(self) -> str:
        return "\n\n\n".join(filter(None, ["\n".join(self._tables), *self.functions]))
