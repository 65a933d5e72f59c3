"""An HMM without inputs, as a layer of a network."""

from __future__ import annotations

import numpy as np

from netc.embedded.columns import Array
from netc.embedded.hmm.evidence import given_evidence
from netc.embedded.hmm.in_numpy import NumpyRecursions
from netc.embedded.hmm.recursions import HmmRecursions, HmmWeights
from netc.embedded.hmm.trellis import Trellis


class HmmLayer:
    """Takes the log-scores of sequences that lie end to end, their lengths and each edge's probability."""

    def __init__(self, recursions: HmmRecursions) -> None:
        self.recursions = recursions

    def _trellis(self, scores: Array, lengths: Array, probabilities: Array) -> Trellis:
        weights = HmmWeights(self.recursions, probabilities.astype(np.float64))
        return Trellis(weights, given_evidence(self.recursions, scores), lengths)

    def log_partition(self, scores: Array, lengths: Array, probabilities: Array) -> Array:
        return self._trellis(scores, lengths, probabilities).log_likelihoods().astype(scores.dtype)

    def path(self, scores: Array, lengths: Array, probabilities: Array) -> Array:
        totals, path = self._trellis(scores, lengths, probabilities).best_paths()
        found: Array = path * (totals > -np.inf).repeat(lengths)
        return found.astype(scores.dtype)

    def smooth(self, scores: Array, lengths: Array, probabilities: Array) -> tuple[Array, Array, Array]:
        """Each sequence's log partition sum, each step's posterior, and each sequence's edge counts."""
        return self._smoothed(self._trellis(scores, lengths, probabilities), scores)

    @staticmethod
    def _smoothed(trellis: Trellis, scores: Array) -> tuple[Array, Array, Array]:
        posterior = np.empty(scores.shape, scores.dtype)

        def keep(steps: slice, rows: Array) -> None:
            posterior[steps] = rows[:, : scores.shape[1]]

        totals, counts, _ = trellis.smooth(lambda: keep, apart=True)
        return totals.astype(scores.dtype), posterior, counts.astype(scores.dtype)


class DifferentiableHmmLayer(HmmLayer):
    def change(
        self, scores: Array, lengths: Array, probabilities: Array, d_scores: Array, d_logs: Array
    ) -> tuple[Array, Array]:
        """How the posterior and the counts change with the scores and with the logs of the probabilities.

        The change rides through the recursion as a tiny imaginary part, which is exact to rounding.
        """
        largest = max(np.abs(d_scores).max(initial=0), np.abs(d_logs).max(initial=0))
        nudge = 1e-20 / (float(largest) or 1.0)
        recursions = NumpyRecursions(self.recursions.topology, np.complex128)
        weights = HmmWeights(recursions, probabilities.astype(np.float64))
        weights.logs = weights.logs + d_logs.astype(np.float64) * (nudge * 1j)
        nudged = scores + d_scores.astype(np.float64) * (nudge * 1j)
        trellis = Trellis(weights, given_evidence(recursions, nudged), lengths)
        _, posterior, counts = self._smoothed(trellis, nudged)
        return (posterior.imag / nudge).astype(scores.dtype), (counts.imag / nudge).astype(scores.dtype)
