"""Training and evaluation of generated HMMs."""

from netc_runtime.hmm.training import HmmTraining

__all__ = ["HmmTraining"]
