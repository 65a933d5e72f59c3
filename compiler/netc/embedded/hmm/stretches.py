"""Shares one long sequence between threads.

Most chains forget: a few hundred steps on, a row no longer depends on the row that they began with. So each
thread guesses the entry and the border of its stretch from the steps just outside it. Every guess is then
compared with what the neighbour found, and a stretch whose guess was off is done again.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from netc.embedded.columns import Array
from netc.embedded.hmm.recursions import HmmBlock, long_run
from netc.embedded.hmm.semirings import lifted
from netc.embedded.hmm.walks import HmmWalk

LEAST_OVERLAP = 128
# A recursion never enlarges such a difference, so results stay about as exact as rounding leaves them.
GUESS_TOLERANCE = 1e-11


def is_same_row(guess: Array, found: Array) -> bool:
    return not (np.abs(guess - found) > GUESS_TOLERANCE).any()


class HmmStretches:
    def __init__(self, steps: int, walks: list[HmmWalk], new_walk: Callable[[int, bool], HmmWalk]) -> None:
        """`new_walk(member, counts)` gives a member's walk afresh, or one whose results do not count."""
        self.walks, self.new_walk, self.recursions = walks, new_walk, walks[0].recursions
        self.overlap = min(max(steps // 128, LEAST_OVERLAP), steps // len(walks), 8192)
        self.cuts = [steps * member // len(walks) for member in range(len(walks) + 1)]
        self.entries: list[Any] = [None] * len(walks)
        self.totals: list[Any] = [None] * len(walks)
        self.borders: list[Any] = [None] * len(walks)

    def sweep(self, on_each_thread: Callable[[Callable[[int], Any]], list[Any]]) -> Array:
        """Goes forward and back, and gives the log-likelihood."""
        on_each_thread(self._forward_from_guess)
        total, forgets = self.totals[0], True
        for member in range(1, len(self.walks)):
            entry, top = lifted(self.walks[member - 1].reaches[-1].ends)
            if not is_same_row(self.entries[member], entry):
                forgets, self.entries[member] = False, entry
                self._forward(member)
            total = total + top + self.totals[member]
        if self.walks[0].goes_back:
            self._back(on_each_thread(lambda at: self.walks[at].back(self.borders[at])) if forgets else None)
        return np.asarray(total)

    def _back(self, firsts: list[Any] | None) -> None:
        """`firsts` are what the stretches found from their guesses, if they tried those."""
        border = None
        for member in reversed(range(len(self.walks))):
            if firsts and (border is None or is_same_row(self.borders[member], border)):
                border = firsts[member]
                continue
            if firsts:
                self.walks[member] = self.new_walk(member, True)
                self._forward(member)
            border = self.walks[member].back(border)

    def _run(self, start: int, stop: int, closes: bool = False) -> list[HmmBlock]:
        return long_run(start, stop, self.recursions.block_rows, slice(1), closes)

    def _forward(self, member: int) -> None:
        run = self._run(self.cuts[member], self.cuts[member + 1], member == len(self.walks) - 1)
        self.totals[member] = self.walks[member].forward(run, self.entries[member])

    def _forward_from_guess(self, member: int) -> None:
        start, stop = self.cuts[member : member + 2]
        trial = self.new_walk(member, False)
        if member:
            trial.forward(self._run(start - self.overlap, start), self.recursions.any_state)
            self.entries[member] = lifted(trial.reaches[-1].ends)[0]
        self._forward(member)
        if trial.goes_back and member < len(self.walks) - 1:
            trial.forward(self._run(stop, stop + self.overlap), self.walks[member].reaches[-1].ends)
            self.borders[member] = trial.back(trial.semirings[-1].borders(trial.reaches[-1].ends[None])[0])
