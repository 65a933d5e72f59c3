"""Reading and writing tiles."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from llvmlite import ir

from netc.embedded.records import record
from netc.embedded.vector.arithmetic import tile_where
from netc.embedded.vector.tile import Tile, VectorLanes, as_tile, lanewise, map_registers, register_grid
from netc.embedded.vector.trace import call_llvm, llvm_suffix, llvm_type, shuffle_lanes, stack_slot, tracing


def lane_numbers(lanes: VectorLanes) -> Tile:
    numbers = ir.Constant(llvm_type(np.dtype(np.int64), lanes.width), list(range(lanes.width)))
    return Tile(register_grid(numbers), np.int64, lanes)


def every_lane(lanes: VectorLanes | None) -> ir.Constant:
    return ir.Constant(ir.VectorType(ir.IntType(1), lanes.width if lanes else 1), 1)


def lanes_in(mask: ir.Constant) -> list[int]:
    return [lane for lane, used in enumerate(mask.constant) if used.constant]


@record(frozen=True)
class TileIndex:
    """The positions of a tile: `start + offsets + step * lane`. Add indices, and multiply them by counts.

    The parts stay apart so that a load sees one address, constant offsets from it, and whether its lanes
    are the same number (a broadcast), neighbours (one vector) or further apart (a gather).
    """

    start: Any
    offsets: Any
    step: int = 0
    lanes: VectorLanes | None = None

    __array_ufunc__ = None

    def __add__(self, other: Any) -> TileIndex:
        if isinstance(other, int):
            return replace(self, offsets=self.offsets + other)
        other = as_index(other)
        lanes = self.lanes or other.lanes
        return TileIndex(
            self.start + other.start, self.offsets + other.offsets, self.step + other.step, lanes
        )

    def __mul__(self, count: Any) -> TileIndex:
        if isinstance(count, Tile):
            return as_index(self.value * count)
        return TileIndex(self.start * count, self.offsets * count, self.step * count, self.lanes)

    def __sub__(self, other: Any) -> TileIndex:
        return self + as_index(other) * -1

    def __rsub__(self, other: Any) -> TileIndex:
        return as_index(other) - self

    __radd__ = __add__
    __rmul__ = __mul__

    @property
    def value(self) -> Any:
        """The positions themselves, as a tile."""
        first = Tile(map_registers(ir.IntType(64), self.offsets.astype(object)), np.int64) + self.start
        return first + self.step * lane_numbers(self.lanes) if self.lanes else first


def as_index(position: Any) -> TileIndex:
    if isinstance(position, Tile):
        return TileIndex(position.astype(np.int64), np.zeros(1, int), 0, position.lanes)
    return position if isinstance(position, TileIndex) else TileIndex(0, np.array([position]))


@record(frozen=True)
class Buffer:
    """A flat run of numbers. Index it to read or write a tile."""

    pointer: ir.Value
    dtype: np.dtype[Any]
    size: Any

    def part(self, start: Any, size: Any) -> Buffer:
        self._check(as_index(start + size), self.size + 1)
        pointer = tracing().builder.gep(self.pointer, [as_tile(start, np.int64).only])
        return Buffer(pointer, self.dtype, size)

    def _check(self, index: TileIndex, size: Any) -> None:
        fail, builder = tracing().fail, tracing().builder
        if fail is None:
            return
        masks = index.lanes.masks if index.lanes else (None,)
        if getattr(index.start, "lanes", None) or not all(isinstance(m, ir.Constant | None) for m in masks):
            in_use = register_grid(*(mask or every_lane(index.lanes) for mask in masks))
            ends = tile_where(Tile(in_use, bool, index.lanes), index.value, 0)
        else:  # The two ends stand for all that lies between them, in far less code.
            widths = [len(lanes_in(mask or every_lane(index.lanes))) for mask in masks]
            offsets = np.append(index.offsets, index.offsets + index.step * (np.array(widths) - 1))
            ends = TileIndex(index.start, np.array([offsets.min(), offsets.max()])).value
        for outside in ((ends < 0) | (ends >= size)).registers.flat:
            bits = builder.bitcast(outside, ir.IntType(ends.lanes.width if ends.lanes else 1))
            with builder.if_then(builder.icmp_unsigned("!=", bits, bits.type(0)), likely=False):
                fail()

    def addresses(self, index: TileIndex) -> Any:
        """Where each register starts."""
        builder = tracing().builder
        starts = map_registers(
            lambda at: builder.gep(self.pointer, [at]), as_tile(index.start, np.int64).registers
        )
        return map_registers(
            lambda start, by: builder.gep(start, [ir.IntType(64)(by)]), starts, index.offsets
        )

    def _lane_addresses(self, index: TileIndex) -> Any:
        builder, lanes = tracing().builder, index.lanes
        assert lanes
        first = Tile(register_grid(builder.ptrtoint(self.pointer, ir.IntType(64))), np.int64)
        pointers = ir.VectorType(self.pointer.type, lanes.width)
        addresses = first + index.value * self.dtype.itemsize
        return lanewise(lambda each: builder.inttoptr(each, pointers), [addresses], np.int64).registers

    def _move(self, index: TileIndex, stored: Any = None) -> Any:
        """Loads the registers at `index`, or stores `stored` there."""
        self._check(index, self.size)
        builder, lanes = tracing().builder, index.lanes
        if lanes is None:
            addresses = self.addresses(index)
            return (
                map_registers(builder.load, addresses)
                if stored is None
                else map_registers(builder.store, stored, addresses)
            )
        vector = llvm_type(self.dtype, lanes.width)
        if index.step == 1 and not getattr(index.start, "lanes", None):
            access = partial(access_vector, vector, self.dtype.itemsize)
            addresses = map_registers(
                lambda at: builder.bitcast(at, vector.as_pointer()), self.addresses(index)
            )
        else:
            access, addresses = (
                partial(access_lanes, vector, self.dtype.itemsize),
                self._lane_addresses(index),
            )
        return map_registers(access, addresses, register_grid(*lanes.masks), stored)

    def __getitem__(self, position: Any) -> Any:
        index = as_index(position)
        return Tile(self._move(index), self.dtype, index.lanes)

    def __setitem__(self, position: Any, value: Any) -> None:
        index = as_index(position)
        self._move(index, as_tile(value, self.dtype, index.lanes).registers)

    def add(self, position: Any, value: Any) -> None:
        self[position] += value

    def prefetch(self, position: Any) -> None:
        """Starts to fetch a tile that will be written, so that the delay passes during other work."""
        for_writing, into_second_level, as_data = map(ir.IntType(32), (1, 2, 1))
        for address in self.addresses(as_index(position)).flat:
            bytes_at = tracing().builder.bitcast(address, ir.IntType(8).as_pointer())
            call_llvm("llvm.prefetch.p0", ir.VoidType(), bytes_at, for_writing, into_second_level, as_data)

    def shifted(self, by: Any) -> Buffer:
        """The same place in another copy of the memory that this buffer is part of."""
        return replace(self, pointer=tracing().builder.gep(self.pointer, [as_tile(by, np.int64).only]))


def each_register(position: Any, value: Any) -> Iterator[tuple[TileIndex, Tile]]:
    """Takes a tile apart, for long formulas that would otherwise need more registers than there are."""
    index = as_index(position)
    tile = as_tile(value, lanes=index.lanes)
    offsets, registers = np.broadcast_arrays(index.offsets, tile.registers)
    for at in np.ndindex(offsets.shape):
        lanes = index.lanes and replace(index.lanes, masks=(index.lanes.masks[at[-1]],))
        part = TileIndex(index.start, np.array([offsets[at]]), index.step, lanes)
        yield part, Tile(register_grid(registers[at]), tile.dtype, lanes)


def positions_of(index: Any, dtype: Any) -> Any:
    return as_index(index).value.astype(np.int32).astype(dtype)


def scratch_buffer(size: int, dtype: Any) -> Buffer:
    """A small buffer on the stack."""
    element = llvm_type(np.dtype(dtype))
    slot = stack_slot(ir.ArrayType(element, size))
    slot.align = 64
    return Buffer(tracing().builder.bitcast(slot, element.as_pointer()), np.dtype(dtype), size)


def table_buffer(table: Any) -> Buffer:
    """A read-only array, compiled into the kernel."""
    builder, content = tracing().builder, bytearray(table.tobytes())
    module, kind = builder.module, ir.ArrayType(ir.IntType(8), len(content))
    data = ir.GlobalVariable(module, kind, module.get_unique_name("table"))
    data.initializer, data.global_constant, data.linkage, data.align = kind(content), True, "internal", 64
    return Buffer(builder.bitcast(data, llvm_type(table.dtype).as_pointer()), table.dtype, table.size)


def access_vector(vector: ir.Type, align: int, address: ir.Value, mask: Any, stored: Any) -> ir.Value:
    builder = tracing().builder
    if stored is not None and isinstance(mask, ir.Constant):
        # A later load near a masked store waits for it to finish, so store just the lanes in use.
        stored = shuffle_lanes(stored, stored, lanes_in(mask))
        address, mask = builder.bitcast(address, stored.type.as_pointer()), None
    if mask is not None:
        return access_lanes(vector, align, address, mask, stored)
    return (
        builder.load(address, align=align) if stored is None else builder.store(stored, address, align=align)
    )


def access_lanes(vector: ir.Type, align: int, address: ir.Value, mask: Any, stored: Any) -> ir.Value:
    """Loads or stores the lanes in `mask`, from one address on or each at its own. Others load as zero."""
    apart = isinstance(address.type, ir.VectorType)
    suffix = f"{llvm_suffix(vector)}.{f'v{vector.count}' if apart else ''}p0"
    place = address, ir.IntType(32)(align), mask or ir.Constant(ir.VectorType(ir.IntType(1), vector.count), 1)
    if stored is None:
        return call_llvm(
            f"llvm.masked.{'gather' if apart else 'load'}.{suffix}", vector, *place, vector(None)
        )
    return call_llvm(f"llvm.masked.{'scatter' if apart else 'store'}.{suffix}", ir.VoidType(), stored, *place)
