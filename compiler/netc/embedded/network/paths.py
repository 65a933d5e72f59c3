"""The output of an HMM layer, whose targets must be paths that the HMM can take."""

from __future__ import annotations

from typing import Any

import numpy as np

from netc.embedded.columns import Array, DataColumn


class PathColumn(DataColumn):
    """`moves[a, b]` is whether `b` may follow `a`. The last row is the start, the last column the end."""

    def __init__(self, name: str, *, moves: Array, **description: Any) -> None:
        super().__init__(name, **description)
        self.moves = moves

    def indices(self, values: Any, lengths: Array | None = None) -> Array:
        states = super().indices(values, lengths)
        sizes = np.array([len(states)]) if lengths is None else lengths
        ends, edge, names = sizes.cumsum()[sizes > 0], len(self.moves) - 1, self.symbols or ()
        before = np.roll(states, 1)
        before[ends - sizes[sizes > 0]] = edge
        if (bad := ~self.moves[before, states] & (before >= 0) & (states >= 0)).any():
            at = int(bad.argmax())
            reason = "cannot come first" if before[at] == edge else f"cannot follow {names[before[at]]!r}"
            raise self.error(at, names[states[at]], reason, lengths)
        if (bad := ~self.moves[states[ends - 1], edge] & (states[ends - 1] >= 0)).any():
            at = ends[bad.argmax()] - 1
            raise self.error(at, names[states[at]], "cannot come last", lengths)
        return states
