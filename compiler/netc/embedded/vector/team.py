"""Runs kernels on several threads, all of which end before the call returns."""

from __future__ import annotations

import os
import sys
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from time import perf_counter, thread_time
from typing import Any

import numba
import numpy as np
from llvmlite import ir

from netc.embedded.vector.control import loop, loop_while, when
from netc.embedded.vector.memory import Buffer, as_index
from netc.embedded.vector.tile import Tile, Variable, register_grid
from netc.embedded.vector.trace import call_llvm, is_x86, stack_slot, tracing


def usable_cores() -> int:
    """Follows the process's affinity and NUMBA_NUM_THREADS, which joblib sets for its workers."""
    return int(numba.config.NUMBA_NUM_THREADS)


def keep_apart(member: int, members: int) -> None:
    """Gives this short-lived thread cores of its own: Linux sometimes wakes a whole team on one core."""
    if hasattr(os, "sched_setaffinity") and len(cores := sorted(os.sched_getaffinity(0))) >= members:
        with suppress(OSError):
            os.sched_setaffinity(0, cores[member::members])


def in_parallel(work: Callable[[int], Any], members: int) -> list[Any]:
    """`work(0)`, `work(1)`, ..., each on a thread of its own. They must not wait for each other."""
    if members == 1:
        return [work(0)]
    with ThreadPoolExecutor(members - 1) as pool:
        others = pool.map(work, range(1, members))
        return [work(0), *others]


def in_lockstep(work: Callable[[int], Any], members: int) -> list[Any]:
    """The same for work that calls `meet`: all members start or none does, even after Ctrl-C."""
    gate = threading.Barrier(members)

    def member(number: int) -> Any:
        keep_apart(number, members)
        gate.wait()
        return work(number)

    with ThreadPoolExecutor(members) as pool:
        try:
            return list(pool.map(member, range(members)))
        finally:
            gate.abort()


class Team:
    """Runs work in lockstep while there are cores for it, and alone when other programs hold them.

    Members that meet at every step are far slower than one thread if any of them has to wait for a core.
    """

    def __init__(self, size: int) -> None:
        self.size = size
        self._calls_alone, self._next_rest = 0, 4

    def run(self, work: Callable[[int, int], Any]) -> Any:
        """Calls `work(member, members)` for each member, and gives the first one's result."""
        if self.size == 1 or self._calls_alone:
            self._calls_alone = max(self._calls_alone - 1, 0)
            return work(0, 1)

        def timed(member: int) -> tuple[Any, bool]:
            start, used = perf_counter(), thread_time()
            result = work(member, self.size)
            # The allowance covers a coarse clock, and one turn of the scheduler.
            return result, thread_time() - used < 0.6 * (perf_counter() - start) - 0.02

        results, waited = zip(*in_lockstep(timed, self.size), strict=True)
        self._calls_alone = self._next_rest if any(waited) else 0
        self._next_rest = min(2 * self._next_rest, 256) if any(waited) else 4
        return results[0]


# Counters this far apart lie in different cache lines.
SIGNAL_SPACING = 16


def meet(signals: Buffer, member: Any, members: Any) -> None:
    """In a kernel, waits until every member has come this far. `signals` starts as int64 zeros."""
    if isinstance(members, int) and members == 1:
        return
    builder = tracing().builder

    def signal(of: Any) -> Any:
        return signals.addresses(as_index(SIGNAL_SPACING * of)).item()

    def arrivals(of: Any) -> Tile:
        return Tile(register_grid(builder.load_atomic(signal(of), "acquire", 8)), np.int64)

    with when(members > 1):
        mine = arrivals(member) + 1
        builder.store_atomic(mine.only, signal(member), "release", 8)
        for other in loop(members):
            spins = Variable(0)
            for _ in loop_while(lambda: arrivals(other) < mine):  # noqa: B023
                spins += 1
                # After some microseconds the other thread is probably not running, so offer it this core.
                with when(spins > 10_000):
                    call_llvm("SwitchToThread" if sys.platform == "win32" else "sched_yield", ir.IntType(32))


# In x86's MXCSR register: flush subnormal results to zero, and read subnormal operands as zero.
FLUSH_BITS = 0x8040


@contextmanager
def subnormals_flushed() -> Iterator[None]:
    """In a kernel, rounds numbers too small to be normal to zero: x86 is up to 100 times slower on them."""
    if not is_x86():
        yield
        return
    builder = tracing().builder
    saved, flushing = (stack_slot(ir.IntType(32)) for _ in range(2))

    def control_word(action: str, slot: Any) -> None:
        call_llvm(f"llvm.x86.sse.{action}", ir.VoidType(), builder.bitcast(slot, ir.IntType(8).as_pointer()))

    control_word("stmxcsr", saved)
    builder.store(builder.or_(builder.load(saved), ir.IntType(32)(FLUSH_BITS)), flushing)
    control_word("ldmxcsr", flushing)
    yield
    control_word("ldmxcsr", saved)
