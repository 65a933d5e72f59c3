"""A model at work on data: what to read for it, and which target to run it on."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import cached_property
from typing import Any

import click
import numpy as np

from netc.cache import remembered
from netc.cli.files import read_source
from netc.cli.pace import Pace
from netc.driver import ModelSource
from netc.emit.part import Target
from netc_runtime.data import Examples, Field, Request, read_all, read_batches
from netc_runtime.progress import progress_bar

KNOWN_STATES = "known states"
"""The name of an HMM's labels among the fields. No input can have it."""


class Job:
    """Starts on the NumPy target, which is quick to load, unless a target is given."""

    def __init__(
        self, source: ModelSource, target: Target | None, threads: int | None, seed: int = 0
    ) -> None:
        self.source, self._may_switch = source, target is None
        self._numpy_seconds = 0.0
        self.model = source.load(target or "numpy", seed)
        self.model.threads = threads

    @classmethod
    def start(cls, path: str, given: dict[str, Any], kind: str | None = None) -> Job:
        """For a model that is ready for use. Takes its options out of `given`."""
        source = read_source(path, given.pop("name"), given.pop("constants"))
        job = cls(source, given.pop("target"), given.pop("threads"))
        if kind not in (None, job.model.kind):
            what = "an HMM: use netc decode" if kind == "network" else "a network: use netc predict"
            raise click.UsageError(f"{job.model.name} is {what}")
        if source.snapshot is None and (open_names := _open_parameters(source)):
            raise ValueError(f"{source.label} gives no numbers for {open_names[0]!r}: run netc train first")
        return job

    @cached_property
    def _pace(self) -> Pace:
        return Pace.of(self.source)

    def expect(
        self, examples: Examples, passes: float = 1, batch: int | None = None, training: bool = False
    ) -> None:
        """Moves to the Numba target once this work and all before it outweigh the wait for its compiler."""
        if not self._may_switch:
            return
        pace = self._pace
        self._numpy_seconds += passes * pace.numpy_seconds(self.lengths(examples), batch)
        if self._numpy_seconds > (pace.compile_training_seconds if training else pace.compile_seconds):
            faster = self.source.load("numba")
            faster.restore(self.model.snapshot())
            faster.threads = self.model.threads
            self.model, self._may_switch = faster, False

    def lengths(self, examples: Examples) -> Any:
        """The steps of each example: one, unless it is a sequence."""
        for each in self.model.inputs:
            if self.model.kind == "hmm" or each.is_sequence:
                return np.array([len(sequence) for sequence in examples.values[each.name]])
        return np.ones(examples.count, int)

    def read_inputs(self, data: str, shows_progress: bool, **layout: Any) -> Iterator[Examples]:
        """In batches. Columns named after an output are no part of a lone tensor."""
        layout["ignore"] += tuple(each.column for each in getattr(self.model, "outputs", ()))
        with progress_bar(None, "example", shown=shows_progress) as bar:
            for examples in read_batches(data, self._request((), layout)):
                yield examples
                bar.update(examples.count)

    def read_labelled(
        self, data: str, target_column: tuple[str, ...], labels: str | None, **layout: Any
    ) -> Examples:
        if self.model.kind == "network":
            targets = [
                Field.of(each, is_target=True)
                for each in self.model.outputs
                if each.name in self.model.targets
            ]
        elif target_column or labels:
            states = tuple(self.model.states)
            targets = [Field(KNOWN_STATES, ("state",), (), True, states, is_sequence=True, is_target=True)]
        else:
            targets = []
        return read_all(data, self._request(_in_columns(targets, target_column), layout), labels)

    def _request(self, targets: tuple[Field, ...], layout: dict[str, Any]) -> Request:
        inputs = tuple(Field.of(each) for each in self.model.inputs)
        if not inputs:
            raise ValueError(f"{self.model.name} has no inputs, so it reads no data")
        if self.model.kind == "hmm":
            inputs = tuple(replace(each, is_sequence=True) for each in inputs)
        request = Request(inputs + targets, **layout)
        if request.group and not request.has_sequences:
            raise click.UsageError(f"--group parts sequences, and {self.model.name} takes none")
        return request

    def remember_columns(self, examples: Examples) -> None:
        """So that the trained model finds a lone tensor's columns by name, in whatever order they come."""
        lone, *others = self.model.inputs
        if not others and not lone.columns and (columns := examples.columns.get(lone.name)):
            self.model.inputs = (lone.with_columns(columns),)

    def inputs(self, examples: Examples) -> Any:
        """As the model's methods take them."""
        values = {each.name: examples.values[each.name] for each in self.model.inputs}
        if self.model.kind == "network":
            return values
        return [dict(zip(values, sequence, strict=True)) for sequence in zip(*values.values(), strict=True)]

    def targets(self, examples: Examples) -> Any:
        if self.model.kind == "hmm":
            return examples.values.get(KNOWN_STATES)
        return {name: examples.values[name] for name in self.model.targets} or None


def _open_parameters(source: ModelSource) -> list[str]:
    """Those that a `.net` file leaves to chance or to the data."""

    def find() -> list[str]:
        from netc_spec.models import Hmm

        if isinstance(model := source.checked, Hmm):
            return [name for name, each in model.params.items() if each.start is None]
        return [name for name, each in model.params.items() if np.any(each.scale)]

    return list(remembered(["open parameters", vars(source.recipe), source.name], find))


def _in_columns(targets: list[Field], columns: tuple[str, ...]) -> tuple[Field, ...]:
    """Hands out the columns of `--target-column` in order, one to each element."""
    if not columns:
        return tuple(targets)
    if len(columns) != (needed := sum(each.size for each in targets)):
        raise click.UsageError(f"--target-column names {len(columns)}, and the model's targets fill {needed}")
    names = iter(columns)
    return tuple(replace(each, columns=tuple(next(names) for _ in range(each.size))) for each in targets)


@contextmanager
def blaming(examples: Examples, first: int = 0) -> Iterator[None]:
    """Gives a value that the model refuses its place in the file. The model saw examples from `first` on."""
    try:
        yield
    except ValueError as error:
        # Each generated module has a `DataError` of its own.
        fault: Any = error
        if not hasattr(fault, "reason") or not hasattr(fault, "row"):
            raise
        name = KNOWN_STATES if fault.name == "labels" and "labels" not in examples.values else fault.name
        value = "the value" if fault.reason == "is missing" else repr(fault.value)
        raise ValueError(
            f"{examples.place(name, first + fault.row, fault.position)}: {value} {fault.reason}"
        ) from None
