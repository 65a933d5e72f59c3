"""What the expansion of a network collects beside its nodes."""

from collections.abc import Callable
from dataclasses import dataclass, field

from netc_spec.ir.node import Node
from netc_spec.models import Hmm, Parameter, Statistic


@dataclass
class Store:
    target: Callable[[str, Node], Node]
    """The wanted value of the output with this name, which is shaped like this node."""
    params: dict[str, Parameter] = field(default_factory=dict)
    stats: dict[str, Statistic] = field(default_factory=dict)
    topologies: dict[str, Hmm] = field(default_factory=dict)
    noise_streams: int = 0


@dataclass
class TimesMeet(Exception):
    """Sequence inputs are combined step by step. The network starts again with one time axis for them."""

    roots: set[str]
