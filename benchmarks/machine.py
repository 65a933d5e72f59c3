"""The machine that the figures are from."""

import os
import platform
from functools import cache
from importlib import metadata

import numpy as np

from benchmarks.case import Side
from benchmarks.timing import seconds_per_unit

_PACKAGES = ("numpy", "numba", "jax", "torch", "onnxruntime", "hmmlearn", "dynamax")


@cache
def arithmetic_limit(precision: str) -> float:
    """Operations a second in a large matrix product by NumPy's BLAS, on all cores."""
    size = 1536
    a, b, out = np.random.default_rng(0).random((3, size, size)).astype(precision)
    product = Side("BLAS", check=list, run=lambda: np.matmul(a, b, out=out), units=2 * size**3)
    return 1 / min(seconds_per_unit(product) for _ in range(2))


def description() -> dict[str, object]:
    from llvmlite.binding import get_host_cpu_name
    from threadpoolctl import threadpool_info

    installed = {each.name: each.version for each in metadata.distributions()}
    return {
        "processor": f"{platform.machine()} {get_host_cpu_name()}",
        "cores": os.cpu_count(),
        "blas": sorted(
            {str(each.get("architecture")) for each in threadpool_info() if each["user_api"] == "blas"}
        ),
        "python": platform.python_version(),
        **{name: installed[name] for name in _PACKAGES if name in installed},
    }
