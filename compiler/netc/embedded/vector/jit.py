"""Hands traced kernels to Numba."""

from __future__ import annotations

from collections.abc import Callable
from types import FunctionType
from typing import Any

import numba
import numpy as np
from numba.core import cgutils
from numba.extending import intrinsic
from numba.np.numpy_support import as_dtype

from netc.embedded.vector.arithmetic import TILE_ARITHMETIC
from netc.embedded.vector.maths import TILE_MATHS
from netc.embedded.vector.memory import Buffer
from netc.embedded.vector.tile import Tile, as_tile, register_grid
from netc.embedded.vector.trace import KERNEL_TRACES, KernelTrace


def jit_function(function: Callable[..., Any], **options: Any) -> Any:
    """Numba's `njit`, cached on disk where some folder is writable."""
    options = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True, **options}
    try:
        return numba.njit(cache=True, **options)(function)
    except RuntimeError:
        return numba.njit(**options)(function)


def vector_unit(context: Any) -> tuple[int, int]:
    """The bytes in a vector register of the machine being compiled for, and the number of registers."""
    triple, _, features = context.codegen().magic_tuple()
    enabled = features.split(",")
    if "+avx512f" in enabled:
        return 64, 32
    return 32 if "+avx" in enabled else 16, 16 if triple.startswith("x86") else 32


def traced_argument(context: Any, builder: Any, kind: Any, value: Any) -> Any:
    if isinstance(kind, numba.types.BaseTuple):
        items = zip(kind, cgutils.unpack_tuple(builder, value, len(kind)), strict=True)
        return tuple(traced_argument(context, builder, *item) for item in items)
    if isinstance(kind, numba.types.Array):
        if kind.layout != "C":
            raise TypeError("a kernel takes C-contiguous arrays")
        array = context.make_array(kind)(context, builder, value)
        return Buffer(array.data, as_dtype(kind.dtype), Tile(register_grid(array.nitems), np.int64))
    return Tile(register_grid(value), as_dtype(numba.types.unliteral(kind)))


def kernel(body: Callable[..., Any]) -> Any:
    """Lets jitted code call `body`, which gets each array as a `Buffer` and each number as a `Tile`.

    It may return an integer. Its vectors are sized for the numbers in its first array.
    """

    def trace(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        def fail() -> None:
            context.call_conv.return_user_exc(builder, IndexError, (f"out of bounds in {body.__name__}",))

        # Leave the first block, which `stack_slot` adds to.
        own_block = builder.append_basic_block()
        builder.branch(own_block)
        builder.position_at_end(own_block)
        args = traced_argument(context, builder, signature.args[0], values[0])
        size, registers = vector_unit(context)
        width = size // next(arg.dtype.itemsize for arg in args if isinstance(arg, Buffer))
        functions = TILE_ARITHMETIC | TILE_MATHS
        KERNEL_TRACES.append(
            KernelTrace(builder, width, registers, functions, fail if numba.config.BOUNDSCHECK else None)
        )
        try:
            result = body(*args)
            return as_tile(0 if result is None else result, np.int64).only
        finally:
            KERNEL_TRACES.pop()

    def typed(context: Any, *args: Any) -> Any:
        return numba.types.int64(numba.types.StarArgTuple.from_types(args)), trace

    return intrinsic(typed)


def compiled(body: Callable[..., Any], name: str | None = None) -> Any:
    """A `kernel` that Python can call. It is compiled at its first call, and runs without the GIL.

    The cache knows it by name, so each closure needs a `name` of its own.
    """

    def entry(*args: Any) -> Any:
        return traced_body(*args)  # type: ignore[name-defined]  # noqa: F821

    # The kernel goes in as a global: Numba's cache cannot find a closure again in a later process.
    function = FunctionType(entry.__code__, {"__name__": body.__module__, "traced_body": kernel(body)})
    function.__qualname__ = name or body.__qualname__
    return jit_function(function, _nrt=False)


def direct_entry(function: Any, *like: Any) -> Callable[[tuple[Any, ...]], int]:
    """A `compiled` function without Numba's look at each argument, which outlasts a small kernel.

    It takes one tuple. The caller sees that each array has the dtype, axes and layout of that in `like`.
    """
    entry: Callable[[tuple[Any, ...]], int] = function.compile((numba.typeof(like),))
    return entry
