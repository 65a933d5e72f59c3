"""The operations of the graph. Everything else is built from these, in the prelude.

A value has a `shape`, which describes one example or one step, and `rows`, its implicit leading axis.
Axes here count within the shape. A `Sum`, `Contract`, `Scatter` or `Sparse` whose node has no rows also
sums over the rows of its arguments: that is how a parameter's gradient collects the whole batch.
"""

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

Shape = tuple[int, ...]
Indices = NDArray[np.int64]


@dataclass(frozen=True)
class Batch:
    """One row per example."""


@dataclass(frozen=True)
class Window:
    """How a window slides along time. With "same" padding a length `n` becomes `ceil(n / stride)`."""

    size: int
    stride: int
    dilation: int
    padding: int | Literal["same"]


@dataclass(frozen=True)
class Time:
    """One row per step of each example: the steps of input `root`, after windows that change the length."""

    root: str
    windows: tuple[Window, ...] = ()


BATCH = Batch()
Rows = Batch | Time | None


@dataclass(frozen=True)
class Op:
    """Operations that hold arrays compare by identity; all others by value."""


class _HoldsArrays(Op):
    __eq__ = object.__eq__
    __hash__ = object.__hash__


# Leaves


@dataclass(frozen=True)
class Input(Op):
    """Data for an input. A category arrives as an index, -1 when missing."""

    name: str


@dataclass(frozen=True)
class Target(Op):
    """Data for the wanted value of an output, in the same form."""

    name: str


@dataclass(frozen=True)
class Param(Op):
    name: str


@dataclass(frozen=True)
class Stat(Op):
    name: str


@dataclass(frozen=True)
class Given(Op):
    """A value that the compiler's own programs take: example weights, a direction, an outside gradient."""

    name: str


@dataclass(frozen=True)
class Number(Op):
    """The same number in every element."""

    value: float


@dataclass(frozen=True, eq=False)
class Constant(_HoldsArrays):
    value: NDArray[Any]


@dataclass(frozen=True)
class Training(Op):
    """True in `backward`, `step` and `fit`."""


@dataclass(frozen=True)
class Noise(Op):
    """Uniform in [0, 1), fresh for each row and update. `stream` tells one use from another."""

    stream: int


# Recurrences. These leaves read `node.feedback`, a value that may itself depend on them.


@dataclass(frozen=True)
class Previous(Op):
    """The feedback one step earlier (later, if `reverse`), and `fill` where there is no such step."""

    reverse: bool
    fill: float = 0.0


@dataclass(frozen=True)
class Settled(Op):
    """The feedback vector itself, which settles level by level (last level first, if `reverse`).

    Level `i` is the elements `bounds[i]:bounds[i + 1]`. In its loop only a `Sparse` reads across
    levels, from those that are already settled; the rest is `Map`s over vectors of this length and scalars.
    """

    bounds: tuple[int, ...]
    reverse: bool = False


# Elementwise and reducing


@dataclass(frozen=True)
class Map(Op):
    """An elementwise function from `FUNCTIONS`. Shapes broadcast as in NumPy; so does a lack of rows."""

    function: str


PREDICATES = {"less": 2, "less_equal": 2, "equal": 2, "not_equal": 2, "and": 2, "or": 2, "not": 1, "isnan": 1}
FUNCTIONS = {
    **dict.fromkeys(["add", "subtract", "multiply", "divide", "power", "maximum", "minimum"], 2),
    **dict.fromkeys(["negative", "exp", "log", "sqrt", "abs", "sign", "floor", "sin", "cos"], 1),
    **dict.fromkeys(["tanh", "sigmoid", "softplus", "erf", "identity", "stop_gradient"], 1),
    "where": 3,
    **PREDICATES,
}
"""Each function's number of arguments. A predicate gives truths, which only `where` and predicates take."""


@dataclass(frozen=True)
class Contract(Op):
    """A product of two values, as `einsum(f"{left},{right}->{result}")`. Every letter is in two or three."""

    left: str
    right: str
    result: str


@dataclass(frozen=True)
class Sum(Op):
    """Reductions keep each reduced axis, with size 1."""

    axes: Shape


@dataclass(frozen=True)
class Max(Op):
    axes: Shape


@dataclass(frozen=True)
class ArgMax(Op):
    """Where the first largest element is, counted row-major over `axes`, as a real number."""

    axes: Shape


# Rearranging. The node's own shape and rows complete each description.


@dataclass(frozen=True)
class Broadcast(Op):
    pass


@dataclass(frozen=True)
class Reshape(Op):
    pass


@dataclass(frozen=True)
class Transpose(Op):
    order: Shape


@dataclass(frozen=True)
class Slice(Op):
    """`result[i] = x[starts + steps * i]` on every axis. A step may be negative."""

    starts: Shape
    steps: Shape


@dataclass(frozen=True)
class Pad(Op):
    """`result[starts + steps * i] = x[i]`, and `fill` elsewhere."""

    starts: Shape
    steps: Shape
    fill: float = 0.0


@dataclass(frozen=True)
class Concat(Op):
    axis: int


@dataclass(frozen=True)
class Windows(Op):
    """`[*space, *rest]` to `[*positions, *size, *rest]`, without padding."""

    size: Shape
    stride: Shape
    dilation: Shape


@dataclass(frozen=True)
class OverlapAdd(Op):
    """Adds each window back where `windows` took it from."""

    windows: Windows


# Indexing by data


@dataclass(frozen=True)
class OneHot(Op):
    """An index as a vector. All zeros for -1."""


@dataclass(frozen=True)
class Lookup(Op):
    """`(table, index)` to `table[index]`, where the table has no rows. All zeros for -1."""


@dataclass(frozen=True)
class Scatter(Op):
    """`(x, index)` to a table of zeros with `table[index] += x`. Skips -1."""


# Indexing vectors by tables known at compile time


@dataclass(frozen=True, eq=False)
class Gather(_HoldsArrays):
    """`result[i] = x[indices[i]]`."""

    indices: Indices


@dataclass(frozen=True, eq=False)
class ScatterAdd(_HoldsArrays):
    """`result[indices[i]] += x[i]`."""

    indices: Indices


@dataclass(frozen=True, eq=False)
class Sparse(_HoldsArrays):
    """`result[result_at[e]] += a[left_at[e]] * b[right_at[e]]` for every edge `e`."""

    left_at: Indices
    right_at: Indices
    result_at: Indices


# Moving between rows. A route says, for each row on its near side, which row on its far side to read.


@dataclass(frozen=True)
class Owner:
    """From each step to its example."""

    time: Time


@dataclass(frozen=True)
class Last:
    """From each example to its last step."""

    time: Time


@dataclass(frozen=True)
class Tap:
    """From each position of a window over `time` to the step under cell number `cell` of that window."""

    time: Time
    window: Window
    cell: int


Route = Owner | Last | Tap


@dataclass(frozen=True)
class TakeRows(Op):
    """Reads rows along a route, and `fill` where it leads into padding."""

    route: Route
    fill: float = 0.0


@dataclass(frozen=True)
class AddRows(Op):
    """Adds each row to the row that the route leads to."""

    route: Route


@dataclass(frozen=True)
class Chain(Op):
    """One result of an HMM's recursions on `(scores, transitions)`: per-state log-scores over time, and
    the probability of each edge of the topology `hmm`, in its order.

    `log_partition` is a number per example, and `counts` the expected uses of each edge per example.
    `posterior` has a vector per step, and `path` the Viterbi state's position per step, as a real number.
    With two more arguments, a change in the scores and in the logs of the transitions, `posterior` and
    `counts` give their derivative in that direction.
    """

    hmm: str
    result: Literal["log_partition", "counts", "posterior", "path"]
