"""Loops and conditions that act when the kernel runs."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
from llvmlite import ir

from netc.embedded.vector.tile import Tile, Variable, as_tile
from netc.embedded.vector.trace import tracing


def as_written_hint() -> ir.MDValue:
    """Tells LLVM not to unroll or vectorise a loop: ours already are, and trying takes JIT time."""
    module = tracing().builder.module
    hint = ir.MDValue(module, [], name=str(len(module.metadata)))
    hint.operands = (hint, module.add_metadata(["llvm.loop.disable_nonforced"]))
    return hint


def loop_while(condition: Callable[[], Any]) -> Iterator[None]:
    builder = tracing().builder
    test, body, after = (builder.append_basic_block() for _ in range(3))
    builder.branch(test)
    builder.position_at_end(test)
    builder.cbranch(condition().only, body, after)
    builder.position_at_end(body)
    yield
    builder.branch(test).set_metadata("llvm.loop", as_written_hint())
    builder.position_at_end(after)


def loop(start: Any, stop: Any = None, step: Any = 1) -> Iterator[Any]:
    """Like `range`. The bounds may be tiles; a step that is a tile must be positive."""
    start, stop = (0, start) if stop is None else (start, stop)
    if not any(isinstance(each, Tile) for each in (start, stop, step)) and len(range(start, stop, step)) < 2:
        yield from range(start, stop, step)
        return
    counter = Variable(start, np.int64)
    for _ in loop_while(lambda: counter < stop if isinstance(step, Tile) or step > 0 else counter > stop):
        yield counter.value
        counter.set(counter + step)


@contextmanager
def when(condition: Any) -> Iterator[None]:
    with tracing().builder.if_then(as_tile(condition, bool).only):
        yield
