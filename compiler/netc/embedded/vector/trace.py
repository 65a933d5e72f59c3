"""The state of the kernel being traced."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir

from netc.embedded.records import record


@record(frozen=True)
class KernelTrace:
    builder: ir.IRBuilder
    vector_width: int
    """How many of the kernel's real numbers one register holds."""
    registers: int
    functions: dict[Any, Callable[..., Any]]
    """What each NumPy function means for tiles."""
    fail: Callable[[], None] | None
    """Emits an IndexError. Set only when Numba is asked to check bounds."""


# Numba compiles under a global lock, so one stack serves all threads.
KERNEL_TRACES: list[KernelTrace] = []


def tracing() -> KernelTrace:
    return KERNEL_TRACES[-1]


def llvm_type(dtype: np.dtype[Any], width: int | None = None) -> ir.Type:
    if dtype.kind == "f":
        element = ir.FloatType() if dtype.itemsize == 4 else ir.DoubleType()
    else:
        element = ir.IntType(1 if dtype.kind == "b" else 8 * dtype.itemsize)
    return ir.VectorType(element, width) if width else element


def llvm_suffix(of: ir.Type) -> str:
    """How LLVM spells a type in the name of an overloaded intrinsic."""
    return (
        f"v{of.count}{llvm_suffix(of.element)}" if isinstance(of, ir.VectorType) else str(of.intrinsic_name)
    )


def call_llvm(name: str, result: ir.Type, *args: ir.Value, flags: tuple[str, ...] = ()) -> ir.Value:
    builder = tracing().builder
    signature = ir.FunctionType(result, [arg.type for arg in args])
    function = builder.module.globals.get(name) or ir.Function(builder.module, signature, name)
    return builder.call(function, args, fastmath=flags)


def shuffle_lanes(a: ir.Value, b: ir.Value, picks: list[int]) -> ir.Value:
    return tracing().builder.shuffle_vector(
        a, b, ir.Constant(ir.VectorType(ir.IntType(32), len(picks)), picks)
    )


def splat(value: ir.Value, width: int) -> ir.Value:
    empty = ir.Constant(ir.VectorType(value.type, width), ir.Undefined)
    first = tracing().builder.insert_element(empty, value, ir.IntType(32)(0))
    return tracing().builder.shuffle_vector(
        first, empty, ir.Constant(ir.VectorType(ir.IntType(32), width), None)
    )


def stack_slot(of: ir.Type) -> ir.Value:
    """LLVM keeps a slot in a register if it is made in the function's first block."""
    entry = ir.IRBuilder()
    entry.position_at_start(tracing().builder.function.entry_basic_block)
    return entry.alloca(of)


def is_x86() -> bool:
    return bool(tracing().builder.module.triple.startswith("x86_64"))
