"""Hands traced kernels to Numba."""

from __future__ import annotations

import hashlib
from collections.abc import Callable
from functools import partial
from pathlib import Path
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

THIS_FILE = Path((lambda: None).__code__.co_filename)
# Taken at import, as the file may be replaced by a newer version before a kernel is first called.
THIS_FILE_DIGEST = hashlib.sha256(THIS_FILE.read_bytes() if THIS_FILE.is_file() else b"").hexdigest()[:12]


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


def as_intrinsic(body: Callable[..., Any]) -> Any:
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
    """A kernel that Python can call. It is compiled at its first call, and runs without the GIL.

    `body` gets each array as a `Buffer` and each number as a `Tile`, and may return an integer. Its vectors
    are sized for the numbers in its first array. The cache knows it by name, so a closure needs a `name`.
    """

    def entry(*args: Any) -> Any:
        return traced_body(*args)  # type: ignore[name-defined]  # noqa: F821

    # The body goes in as a global, since Numba's cache cannot find a closure again. The cache also imports
    # the function's module, which may have no name, and links by name, which two versions must not share.
    function = FunctionType(entry.__code__, {"__name__": "numba", "traced_body": as_intrinsic(body)})
    function.__qualname__ = f"{name or body.__name__}_{THIS_FILE_DIGEST}"
    jit = partial(numba.njit, nogil=True, no_cfunc_wrapper=True, _nrt=False)
    try:
        return jit(cache=Path(body.__code__.co_filename) == THIS_FILE)(function)  # It watches only this file.
    except RuntimeError:  # No folder is writable.
        return jit()(function)


def direct_entry(function: Any, *like: Any) -> Callable[[tuple[Any, ...]], int]:
    """A `compiled` function without Numba's look at each argument, which outlasts a small kernel.

    It takes one tuple. The caller sees that each array has the dtype, axes and layout of that in `like`.
    """
    entry: Callable[[tuple[Any, ...]], int] = function.compile((numba.typeof(like),))
    return entry
