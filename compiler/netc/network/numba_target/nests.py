"""Loop nests: what the Numba target plans and prints."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from math import prod
from typing import Any

import numpy as np
from numpy.typing import NDArray

from netc_spec.ir.node import Node


@dataclass(frozen=True)
class FromBatch:
    """A count or a list that describes the batch at hand, and the code that gets it from `batch`."""

    hint: str
    code: str


@dataclass(eq=False)
class Storage:
    """A buffer of `size` cells, or of that many in each row."""

    hint: str
    size: int
    has_rows: bool = False
    by_lanes: bool = False
    source: str | FromBatch | NDArray[Any] | None = None
    """The code that finds it, or the table that fills it. None for a place in the workspace."""
    fixed_rows: int | None = None
    """Set where the rows are not those of the batch: a transposed copy of weights."""
    parameter: tuple[int, int] | None = None
    """For a gradient: the offset and size of its parameter."""
    is_kept: bool = False
    """Whether every chunk of a batch has its own copy, for the products that come last."""

    @property
    def is_index_table(self) -> bool:
        return isinstance(self.source, np.ndarray) and self.source.dtype.kind == "i"


@dataclass(eq=False)
class Axis:
    extent: int
    """Only typical, for planning, when there are `bounds`."""
    bounds: tuple[str | FromBatch | Access, ...] = ()
    """The arguments of its `loop`, where the compiler does not know them."""
    is_rows: bool = False

    @property
    def varies(self) -> bool:
        return self.extent > 1 or bool(self.bounds)


def points(axes: list[Axis]) -> int:
    return prod(axis.extent for axis in axes)


@dataclass(frozen=True)
class Indirect:
    """An index that is read from a table. Where it may be -1, position 0 is visited and ignored."""

    access: Access
    may_miss: bool = False


# What a `Repeat` tells its nests: the first row and the number of rows at this step, or which neuron it is.
FIRST, ACTIVE, NEURON = "first", "active", "neuron"

Term = Axis | Indirect | str


@dataclass(frozen=True)
class Affine:
    terms: tuple[tuple[Term, int], ...] = ()
    constant: int = 0

    @staticmethod
    def of(term: Term) -> Affine:
        is_always_zero = isinstance(term, Axis) and not term.varies
        return Affine() if is_always_zero else Affine(((term, 1),))

    def __add__(self, other: Affine | int) -> Affine:
        if isinstance(other, int):
            return Affine(self.terms, self.constant + other)
        terms = dict(self.terms)
        for term, factor in other.terms:
            terms[term] = terms.get(term, 0) + factor
        return Affine(tuple(each for each in terms.items() if each[1]), self.constant + other.constant)

    def __mul__(self, by: int) -> Affine:
        return Affine(tuple((term, factor * by) for term, factor in self.terms if by), self.constant * by)

    def factor(self, axis: Axis) -> int:
        return dict(self.terms).get(axis, 0)

    def without(self, axis: Axis) -> Affine:
        return Affine(tuple(each for each in self.terms if each[0] is not axis), self.constant)

    def tables(self) -> Iterator[Access]:
        return (term.access for term, _ in self.terms if isinstance(term, Indirect))

    def looks_up(self, axis: Axis) -> bool:
        return any(table.follows(axis) for table in self.tables())

    def follows(self, axis: Axis) -> bool:
        return bool(self.factor(axis)) or self.looks_up(axis)


@dataclass(frozen=True)
class Access:
    storage: Storage
    row: Affine
    cell: Affine

    def follows(self, axis: Axis) -> bool:
        return self.row.follows(axis) or self.cell.follows(axis)

    def looks_up(self, axis: Axis) -> bool:
        return self.row.looks_up(axis) or self.cell.looks_up(axis)

    def is_apart(self, axis: Axis) -> bool:
        """Whether consecutive values of the axis are neither one number nor neighbours in memory."""
        step, storage = (self.row.factor(axis), self.cell.factor(axis)), self.storage
        along_rows = storage.by_lanes or storage.size == 1
        return self.looks_up(axis) or step not in ((0, 0), (1, 0) if along_rows else (0, 1))

    def with_tables(self) -> Iterator[Access]:
        yield self
        for table in (*self.row.tables(), *self.cell.tables()):
            yield from table.with_tables()


@dataclass(eq=False)
class Formula:
    """A function from `FUNCTIONS` or a reduction of `args`, or "load", "position", "noise" or "number"."""

    function: str = ""
    args: tuple[Formula, ...] = ()
    access: Access | None = None
    position: Affine | None = None
    number: float = 0.0
    is_truth: bool = False
    name: str | None = None

    def become(self, other: Formula) -> None:
        """Fills in a blank that its readers already hold."""
        # Another blank is not filled in yet, so it cannot be copied.
        vars(self).update(vars(other if other.function else Formula("identity", (other,))), name=self.name)

    def parts(self, through_reductions: bool = True) -> list[Formula]:
        """Itself and all that it is made of, once each."""
        found = {self: None}
        pending = [self]
        while pending:
            formula = pending.pop()
            if through_reductions or formula.function not in REDUCTIONS:
                fresh = [arg for arg in dict.fromkeys(formula.args) if arg not in found]
                found.update(dict.fromkeys(fresh))
                pending += fresh
        return list(found)


REDUCTIONS = ("sum", "max", "argmax")


def load(access: Access) -> Formula:
    return Formula("load", access=access)


@dataclass(eq=False)
class Nest:
    """`store = value` at every point of `outer`, where the value has at most one reduction, over `inner`."""

    node: Node
    outer: list[Axis]
    store: Access
    adds: bool = False
    value: Formula = field(default_factory=Formula)
    inner: list[Axis] = field(default_factory=list)
    reduction: Formula | None = None
    position_store: Access | None = None
    """Where a maximum also leaves its position."""

    lanes: Axis | None = None
    tile_rows: Axis | None = None
    tile_columns: Axis | None = None
    interleaves: bool = False
    """Whether its sum, having few results at a time, is split into several that run side by side."""
    turns: bool = False
    """Whether it reads along one of its two axes and writes along the other."""
    is_last: bool = False
    """Whether it forms a whole gradient after all else, so that the optimiser can take it tile by tile."""

    @property
    def axes(self) -> list[Axis]:
        return self.outer + self.inner

    @property
    def repeats(self) -> bool:
        return any(term in (FIRST, NEURON) for term, _ in self.store.row.terms + self.store.cell.terms)

    def can_block(self, axes: list[Axis]) -> bool:
        """Whether one tile can span these outer axes: its places must differ, and share their inner loops."""
        bounds = self.inner_bounds()
        if any(self.store.looks_up(axis) or any(bound.follows(axis) for bound in bounds) for axis in axes):
            return False
        if not all(self.store.follows(axis) for axis in axes):
            return False
        steps = sorted((abs(self.store.cell.factor(axis)), axis.extent) for axis in axes if not axis.is_rows)
        reach = 0  # Each step must clear all the places that the smaller ones reach.
        for step, extent in steps:
            if step <= reach:
                return False
            reach += step * (extent - 1)
        return True

    def inner_bounds(self) -> list[Access]:
        return [bound for axis in self.inner for bound in axis.bounds if isinstance(bound, Access)]

    def factors(self) -> list[Access]:
        """What the reduction loads."""
        return [part.access for part in self.reduction.parts() if part.access] if self.reduction else []

    def accesses(self) -> list[Access]:
        direct = [self.store, self.position_store, *(formula.access for formula in self.value.parts())]
        direct += self.inner_bounds()
        return [each for access in direct if access for each in access.with_tables()]

    def indices(self) -> list[Affine]:
        positions = [formula.position for formula in self.value.parts() if formula.position]
        return [index for access in self.accesses() for index in (access.row, access.cell)] + positions

    def reindex(self, change: Callable[[Affine], Affine]) -> None:
        def moved(access: Access) -> Access:
            return replace(access, row=change(access.row), cell=change(access.cell))

        self.store = moved(self.store)
        self.position_store = self.position_store and moved(self.position_store)
        for formula in self.value.parts():
            formula.access = formula.access and moved(formula.access)
            formula.position = formula.position and change(formula.position)


@dataclass(frozen=True)
class Repeat:
    """The nests of a recurrence, run for each step of time or each neuron."""

    over: int | Storage
    """The number of neurons, or the list of where each step starts."""
    reverse: bool
    nests: list[Nest]


@dataclass(frozen=True)
class ChainCall:
    """An HMM's recursion, which runs between two kernels."""

    hmm: str
    steps: str
    """The code for its timeline."""
    args: tuple[Storage, ...]
    results: dict[str, Storage]


Step = Nest | Repeat | ChainCall


def nests_of(step: Step) -> list[Nest]:
    return step.nests if isinstance(step, Repeat) else [step] if isinstance(step, Nest) else []


def storages_of(step: Step) -> list[Storage]:
    if isinstance(step, ChainCall):
        return [*step.args, *step.results.values()]
    starts = [step.over] if isinstance(step, Repeat) and isinstance(step.over, Storage) else []
    return list(dict.fromkeys(starts + [each.storage for nest in nests_of(step) for each in nest.accesses()]))
