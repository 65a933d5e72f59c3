"""Symbolic numbers that answer to Python's operators and NumPy's functions."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from llvmlite import ir
from numpy.lib.mixins import NDArrayOperatorsMixin

from netc.embedded.records import record
from netc.embedded.vector.trace import llvm_type, splat, stack_slot, tracing


@record(frozen=True)
class VectorLanes:
    width: int
    masks: tuple[ir.Value | None, ...]
    """For each vector of a row, which lanes are in use, always the first ones; None when all are."""
    reducing: bool = False
    """Whether a reduction runs across these lanes, as well as over its loops."""


def map_registers(function: Callable[..., Any], *grids: Any) -> Any:
    """Applies a function to each register of the grids, which broadcast as arrays do."""
    return np.frompyfunc(function, len(grids), 1)(*grids)


def register_grid(*registers: Any) -> Any:
    grid = np.empty(len(registers), object)
    grid[:] = registers
    return grid


class Tile(NDArrayOperatorsMixin):
    """A grid of registers. Each is a vector if the tile has lanes, and otherwise one number."""

    def __init__(self, registers: Any, dtype: Any, lanes: VectorLanes | None = None) -> None:
        self._registers, self.dtype, self.lanes = registers, np.dtype(dtype), lanes

    @property
    def registers(self) -> Any:
        return self._registers

    @property
    def only(self) -> ir.Value:
        return self.registers.item()

    def set(self, value: Any) -> None:
        lanes = self.lanes or getattr(value, "lanes", None)
        self._registers, self.lanes = as_tile(value, self.dtype, lanes).registers, lanes

    def __bool__(self) -> bool:
        raise TypeError("a tile has no value while it is traced: use `when` or `np.where`")

    def __array_ufunc__(self, ufunc: Any, method: str, *args: Any, **options: Any) -> Any:
        result = tracing().functions[ufunc](*args)
        for out in options.get("out", ()):
            out.set(result)
            return out
        return result

    def __array_function__(self, function: Any, types: Any, args: Any, options: Any) -> Any:
        return tracing().functions[function](*args)

    def _converted(self, instruction: str, dtype: np.dtype[Any]) -> Tile:
        convert = getattr(tracing().builder, instruction)
        result = llvm_type(dtype, self.lanes.width if self.lanes else None)
        return Tile(map_registers(lambda value: convert(value, result), self.registers), dtype, self.lanes)

    def view(self, dtype: Any) -> Tile:
        return self._converted("bitcast", np.dtype(dtype))

    def astype(self, dtype: Any) -> Tile:
        old, new = self.dtype, np.dtype(dtype)
        if old == new:
            return self
        grows = new.itemsize > old.itemsize or old.kind == "b"
        if new.kind == "f":
            instruction = {"f": "fpext" if grows else "fptrunc", "i": "sitofp"}.get(old.kind, "uitofp")
        elif old.kind == "f":
            instruction = "fptosi"
        elif grows:
            instruction = "sext" if old.kind == "i" else "zext"
        else:
            instruction = "bitcast" if new.itemsize == old.itemsize else "trunc"
        return self._converted(instruction, new)


def as_tile(value: Any, dtype: Any = None, lanes: VectorLanes | None = None) -> Tile:
    """A number or a tile, converted to `dtype` and repeated across `lanes` where those are given."""
    if not isinstance(value, Tile):
        dtype = np.result_type(value) if dtype is None else np.dtype(dtype)
        number = ir.Constant(llvm_type(dtype), dtype.type(value).item())
        value = Tile(register_grid(number), dtype)
    tile: Tile = value if dtype is None else value.astype(dtype)
    if lanes and not tile.lanes:
        return Tile(map_registers(partial(splat, width=lanes.width), tile.registers), tile.dtype, lanes)
    return tile


def common_dtype(*operands: Any) -> np.dtype[Any]:
    """As in NumPy, a plain number adapts to the tiles beside it."""
    return np.result_type(*(each.dtype if isinstance(each, Tile) else each for each in operands))


def common_lanes(*operands: Any) -> VectorLanes | None:
    return next((each.lanes for each in operands if isinstance(each, Tile) and each.lanes), None)


def lanewise(emit: Callable[..., ir.Value], operands: Any, dtype: Any, result: Any = None) -> Tile:
    """Emits one instruction for each register of the operands, once they are all of `dtype`."""
    lanes = common_lanes(*operands)
    grids = [as_tile(each, dtype, lanes).registers for each in operands]
    return Tile(map_registers(emit, *grids), dtype if result is None else result, lanes)


class Variable(Tile):
    """A tile that keeps its value across `loop` and `when`. Change it with `set` or `+=`."""

    def __init__(self, start: Any, dtype: Any = None) -> None:
        start = as_tile(start, dtype)
        slots = map_registers(lambda value: stack_slot(value.type), start.registers)
        super().__init__(slots, start.dtype, start.lanes)
        self.set(start)

    @property
    def registers(self) -> Any:
        return map_registers(tracing().builder.load, self._registers)

    def set(self, value: Any) -> None:
        registers = as_tile(value, self.dtype, self.lanes).registers
        map_registers(
            tracing().builder.store, np.broadcast_to(registers, self._registers.shape), self._registers
        )

    @property
    def value(self) -> Tile:
        """What it holds now, whatever it is set to later."""
        return Tile(self.registers, self.dtype, self.lanes)
