"""What each distribution takes. Its mathematics is the compiler's."""

from collections.abc import Callable
from typing import Literal, NamedTuple

import numpy as np

from netc_spec.models import Numbers, Port


class Domain(NamedTuple):
    wanted: str
    holds: Callable[[Numbers], object]


def _is_covariance(matrix: Numbers) -> bool:
    if not np.allclose(matrix, matrix.T, rtol=1e-9, atol=0):
        return False
    try:
        return bool(np.isfinite(np.linalg.cholesky(matrix)).all())
    except np.linalg.LinAlgError:
        return False


REAL = Domain("finite", lambda x: True)
POSITIVE = Domain("above 0", lambda x: (x > 0).all())
NOT_NEGATIVE = Domain("at least 0", lambda x: (x >= 0).all())
CHANCE = Domain("from 0 to 1", lambda x: ((x >= 0) & (x <= 1)).all())
SHARES = Domain("probabilities, from 0 to 1", CHANCE.holds)
"""These must also sum to 1."""
COVARIANCE = Domain("symmetric and positive definite", _is_covariance)

Axis = Literal["symbols", "components", "input"]
"""`input` stands for the input's whole shape, which is no axis at all for a number."""


class Accepts(NamedTuple):
    wanted: str
    holds: Callable[[Port], bool]


CATEGORY = Accepts("a category", lambda port: port.categories > 0)
NUMBERS = Accepts("a number or a vector", lambda port: not port.categories and len(port.shape) <= 1)
VECTOR = Accepts("a vector", lambda port: len(port.shape) == 1)
BINARY = Accepts(
    "a number, a vector or a category of two symbols",
    lambda port: NUMBERS.holds(port) or (port.categories == 2 and not port.vocabulary),
)


class Signature(NamedTuple):
    accepts: Accepts
    arguments: dict[str, tuple[Domain, tuple[Axis, ...]]]

    @property
    def has_components(self) -> bool:
        """If so, `components` is its first argument: a size, and no parameter."""
        return any("components" in axes for _, axes in self.arguments.values())


SIGNATURES = {
    "categorical": Signature(CATEGORY, {"probs": (SHARES, ("symbols",))}),
    "bernoulli": Signature(BINARY, {"p": (CHANCE, ("input",))}),
    "poisson": Signature(NUMBERS, {"rate": (NOT_NEGATIVE, ("input",))}),
    "exponential": Signature(NUMBERS, {"rate": (POSITIVE, ("input",))}),
    "gaussian": Signature(NUMBERS, {"mean": (REAL, ("input",)), "std": (POSITIVE, ("input",))}),
    "multivariate_gaussian": Signature(
        VECTOR, {"mean": (REAL, ("input",)), "cov": (COVARIANCE, ("input", "input"))}
    ),
    "gaussian_mixture": Signature(
        NUMBERS,
        {
            "weights": (SHARES, ("components",)),
            "mean": (REAL, ("components", "input")),
            "std": (POSITIVE, ("components", "input")),
        },
    ),
}
