"""From an HMM to a class. The recursions are in `netc.embedded.hmm`; here they get their tables."""

from netc.hmm.definition import generate
from netc.hmm.text import show
from netc.hmm.topology import layer

__all__ = ["generate", "layer", "show"]
