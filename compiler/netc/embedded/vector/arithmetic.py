"""The functions of tiles that are one instruction, or nearly."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from netc.embedded.vector.tile import Tile, as_tile, common_dtype, common_lanes, lanewise, map_registers
from netc.embedded.vector.trace import call_llvm, llvm_suffix, tracing


def tile_instruction(real: str, signed: str, unsigned: str, *operands: Any) -> Tile:
    dtype = common_dtype(*operands)
    emit = getattr(tracing().builder, {"f": real, "i": signed}.get(dtype.kind, unsigned))
    # Fusing a multiply with an add is the only liberty taken, so NaN and infinity keep their meaning.
    if dtype.kind == "f":
        emit = partial(emit, flags=["contract"])
    return lanewise(emit, operands, dtype)


def tile_comparison(symbol: str, *operands: Any) -> Tile:
    dtype, builder = common_dtype(*operands), tracing().builder
    real = builder.fcmp_unordered if symbol == "!=" else builder.fcmp_ordered
    emit = {"f": real, "i": builder.icmp_signed}.get(dtype.kind, builder.icmp_unsigned)
    return lanewise(partial(emit, symbol), operands, dtype, bool)


def tile_intrinsic(name: str, *operands: Any) -> Tile:
    def emit(*args: Any) -> Any:
        return call_llvm(f"llvm.{name}.{llvm_suffix(args[0].type)}", args[0].type, *args)

    return lanewise(emit, operands, common_dtype(*operands))


def tile_where(condition: Any, a: Any, b: Any) -> Tile:
    dtype, lanes = common_dtype(a, b), common_lanes(condition, a, b)
    grids = [as_tile(*each, lanes).registers for each in [(condition, bool), (a, dtype), (b, dtype)]]
    return Tile(map_registers(tracing().builder.select, *grids), dtype, lanes)


def tile_extreme(beats: Callable[[Any, Any], Any], a: Any, b: Any) -> Tile:
    """A NaN on either side wins, as in NumPy. Against a plain number that is one instruction."""
    a, b = (a, b) if isinstance(a, Tile) else (b, a)
    may_be_nan = isinstance(b, Tile) and b.dtype.kind == "f"
    return tile_where(beats(b, a) | np.isnan(b) if may_be_nan else beats(b, a), b, a)


TILE_ARITHMETIC: dict[Any, Callable[..., Any]] = {
    np.add: partial(tile_instruction, "fadd", "add", "add"),
    np.subtract: partial(tile_instruction, "fsub", "sub", "sub"),
    np.multiply: partial(tile_instruction, "fmul", "mul", "mul"),
    np.divide: partial(tile_instruction, "fdiv", "", ""),
    np.negative: partial(tile_instruction, "fneg", "neg", "neg"),
    # These two round towards zero, so they are for counts, which are never negative.
    np.floor_divide: partial(tile_instruction, "", "sdiv", "udiv"),
    np.remainder: partial(tile_instruction, "", "srem", "urem"),
    np.bitwise_and: partial(tile_instruction, "", "and_", "and_"),
    np.bitwise_or: partial(tile_instruction, "", "or_", "or_"),
    np.bitwise_xor: partial(tile_instruction, "", "xor", "xor"),
    np.invert: partial(tile_instruction, "", "not_", "not_"),
    np.left_shift: partial(tile_instruction, "", "shl", "shl"),
    np.right_shift: partial(tile_instruction, "", "ashr", "lshr"),
    np.less: partial(tile_comparison, "<"),
    np.less_equal: partial(tile_comparison, "<="),
    np.greater: partial(tile_comparison, ">"),
    np.greater_equal: partial(tile_comparison, ">="),
    np.equal: partial(tile_comparison, "=="),
    np.not_equal: partial(tile_comparison, "!="),
    np.isnan: lambda x: tile_comparison("!=", x, x),
    np.where: tile_where,
    np.maximum: partial(tile_extreme, np.greater),
    np.minimum: partial(tile_extreme, np.less),
    np.abs: partial(tile_intrinsic, "fabs"),
    np.sqrt: partial(tile_intrinsic, "sqrt"),
    np.square: lambda x: x * x,
    np.floor: partial(tile_intrinsic, "floor"),
    np.copysign: partial(tile_intrinsic, "copysign"),
    np.sign: lambda x: np.where(x > 0, 1, np.where(x < 0, -1, x)),
    # LLVM calls the C library for these, a lane at a time.
    np.sin: partial(tile_intrinsic, "sin"),
    np.cos: partial(tile_intrinsic, "cos"),
    np.power: partial(tile_intrinsic, "pow"),
}
