"""What a benchmark is made of."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

from numpy.typing import ArrayLike


@dataclass(frozen=True)
class Side:
    """One way to do a case's work. Making one is cheap: compiling waits for the first call."""

    label: str
    check: Callable[[], ArrayLike]
    """Called once, before any `run`. Every side must give the same numbers."""
    run: Callable[[], object]
    """The timed call, best between 10 and 100 ms. It returns only when the work is done."""
    units: int
    """How many of the case's units one `run` does."""
    slow_to_compile: bool = False
    """`--quick` leaves such a side out."""


@dataclass(frozen=True)
class Case:
    """A race. Its ratio is the fastest peer's time over ours. Nothing is built or imported until it runs."""

    name: str
    title: str
    unit: str
    target: float
    ours: Callable[[], Side]
    peers: Callable[[], Iterable[Side]]
    tolerance: float
    """The most that `norm(ours - peer) / norm(peer)` may be, over the results of `check`."""
    operations: float | None = None
    """Floating-point operations that one unit cannot do without."""
    precision: str = "float32"
    group: str = "main"
    """Each group has its own geometric mean."""


@dataclass(frozen=True)
class Limit:
    """A figure that must stay at or under `most`."""

    name: str
    title: str
    unit: str
    most: float
    measure: Callable[[], float]
