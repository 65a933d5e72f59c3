"""Plans one program, and writes its functions."""

from collections.abc import Sequence
from itertools import groupby

import numpy as np

from netc.emit.literals import Call, Code, literal
from netc.emit.templates import render
from netc.network.module import Module
from netc.network.numba_target.costs import cost_of
from netc.network.numba_target.fusion import fuse
from netc.network.numba_target.nests import (
    ACTIVE,
    FIRST,
    NEURON,
    ChainCall,
    FromBatch,
    Nest,
    Repeat,
    Step,
    Storage,
    nests_of,
    storages_of,
)
from netc.network.numba_target.places import Arrangement, Places
from netc.network.numba_target.printing import Named, print_step
from netc.network.numba_target.products import leave_for_last
from netc.network.numba_target.sinks import Sink
from netc.network.numba_target.vectorise import vectorise
from netc.network.numba_target.workspace import allocate, footprint, grows_with_batch, pitch_of

_RESERVED = ("weights", "results", "work", "data", "batch", FIRST, ACTIVE, NEURON)
# The methods of an HMM layer, cheapest first: how many arrays each takes, and what it returns.
_LAYER_METHODS = {
    "path": (2, ("path",)),
    "log_partition": (2, ("log_partition",)),
    "smooth": (2, ("log_partition", "posterior", "counts")),
    "change": (4, ("posterior", "counts")),
}


def _from_batch(steps: Sequence[Step]) -> list[FromBatch]:
    nests = [nest for step in steps for nest in nests_of(step) if not nest.is_last]
    bounds = [bound for nest in nests for axis in nest.axes for bound in axis.bounds]
    sources = [storage.source for step in steps for storage in storages_of(step)]
    return list(dict.fromkeys(each for each in [*bounds, *sources] if isinstance(each, FromBatch)))


class PassWriter:
    def __init__(self, name: str, purpose: str, sinks: list[Sink], places: Places, module: Module) -> None:
        self._name, self._sinks, self._places, self._module = name, sinks, places, module
        self._summary = f"{purpose} for {places.arrangement.value}."
        self._steps = vectorise(fuse(sinks, places))
        self._last: list[Nest] = []
        if places.arrangement is not Arrangement.SEQUENCES:
            self._steps, self._last = leave_for_last(self._steps, places.arrangement is Arrangement.ONE)
        self._offsets, self._sizes = allocate([*self._steps, *self._last])

    def write(self) -> Call | Code:
        """Adds the functions to the module, and gives what the class needs to run them."""
        if self._places.arrangement is Arrangement.SEQUENCES:
            return self._write_stages()
        name = self._write_kernel(self._name, self._summary, self._steps, {})
        examples = self._places.arrangement.typical_examples
        costs = [cost_of(step) for step in [*self._steps, *self._last]]
        facts: dict[str, object] = {
            "shapes": tuple(sink.node.shape for sink in self._sinks if not sink.adds),
            **self._sizes,
            "cost": round(sum(each for each, _ in costs) / examples),
            "overhead": round(sum(each for _, each in costs)),
        }
        if self._last:
            summary = f"The gradients that `{name}` leaves for last."
            facts["products"] = Code(self._write_kernel(f"{self._name}_products", summary, self._last, {}))
            facts["matrices"] = tuple(nest.store.storage.parameter for nest in self._last)
        return Call("KernelPass", (Code(name),), {key: fact for key, fact in facts.items() if fact})

    def _write_stages(self) -> Code:
        """Python works out the batch's tables, and runs any HMM between one kernel and the next."""
        given, calls = _from_batch(self._steps), []
        passed = {each: f"batch[{at}]" for at, each in enumerate(given)}
        for is_chain, steps in groupby(self._steps, lambda step: isinstance(step, ChainCall)):
            if is_chain:
                calls += [self._chain_call(step) for step in steps if isinstance(step, ChainCall)]
            else:
                summary = f"A stage of `{self._name}`."
                stage = self._write_kernel(f"{self._name}_stage", summary, list(steps), passed)
                calls.append(Call("batch.run", (Code(stage),)))
        results = [sink.node for sink in self._sinks if not sink.adds]
        expected = [
            Call("batch.expect", (Code(self._places.timeline(node.rows)), node.shape)) for node in results
        ]
        sizes = self._sizes["fixed"], self._sizes["per_row"]
        reserve = Call("batch.reserve", (*sizes, tuple(Code(each.code) for each in given)))
        name = self._module.names.fresh(self._name)
        lines = [literal(each, 4) for each in [*expected, reserve, *calls]]
        text = render("numba/stages.py.jinja", name=name, summary=self._summary, calls=lines)
        self._module.functions.append(text.rstrip())
        return Code(name)

    def _chain_call(self, step: ChainCall) -> Call:
        def array(storage: Storage) -> Call:
            offset = self._offsets[storage]
            if storage.has_rows:
                return Call("batch.by_rows", (offset, footprint(storage), storage.size))
            return Call("batch.part", (offset, storage.size))

        method, returns = next(
            (method, returns)
            for method, (arguments, returns) in _LAYER_METHODS.items()
            if arguments == len(step.args) and set(step.results) <= set(returns)
        )
        layer = self._module.layer(step.hmm, derivatives=method == "change")
        args = Code(f"{layer}.{method}"), Code(step.steps), *map(array, step.args)
        into = {name: array(step.results[name]) if name in step.results else None for name in returns}
        return Call("batch.chain", args, into)

    def _write_kernel(
        self, name: str, summary: str, steps: Sequence[Step], passed: dict[FromBatch, str]
    ) -> str:
        """Declares each buffer just before the first nest that uses it."""
        module, name = self._module, self._module.names.fresh(name)
        scope = module.names.scope()
        for reserved in _RESERVED:
            scope.fresh(reserved)
        given = _from_batch(steps)
        named: Named = {each: module.local(scope, each.hint) for each in given}
        blocks = [[f"{named[each]} = {passed.get(each, each.code)}" for each in given]]
        for step in steps:
            assert isinstance(step, Nest | Repeat)
            lines = []
            for storage in storages_of(step):
                if isinstance(storage.source, FromBatch):
                    named[storage] = named[storage.source]
                elif storage not in named:
                    named[storage] = module.local(scope, storage.hint)
                    lines.append(f"{named[storage]} = {self._declaration(storage)}")
            blocks.append(lines + print_step(step, named, scope, module.precision))
        module.functions.append(
            render("numba/kernel.py.jinja", name=name, summary=summary, blocks=blocks).rstrip()
        )
        return name

    def _declaration(self, storage: Storage) -> str:
        source, size = storage.source, footprint(storage)
        if isinstance(source, np.ndarray):
            table = self._module.table((source.dtype, source.tobytes()), storage.hint, lambda: source)
            return f"table_buffer({table})"
        if isinstance(source, str):
            return f"by_rows({source}, {storage.size})" if storage.has_rows else source
        offset = self._offsets[storage]
        if grows_with_batch(storage):
            area = "work.kept" if storage.is_kept else "work"
            return f"{area}.{'by_lanes' if storage.by_lanes else 'by_rows'}({offset}, {size})"
        part = f"work.part({offset}, {size})"
        return f"by_lanes({part}, {pitch_of(storage.fixed_rows)})" if storage.fixed_rows else part
