"""One generated file must be right for any vector unit, and must stay inside its buffers."""

import os
import platform
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from llvmlite import binding

from netc.embedded.vector.jit import compiled
from netc.embedded.vector.tiling import in_lanes

HAS_AVX2 = platform.machine() in ("x86_64", "AMD64") and binding.get_host_cpu_features().get("avx2")
AVX2 = {"NUMBA_CPU_NAME": "haswell", "NUMBA_CPU_FEATURES": "+avx,+avx2,+fma"}


@pytest.mark.parametrize(
    ("seeds", "environment"),
    [
        pytest.param((36, 40), {"NUMBA_BOUNDSCHECK": "1"}, id="bounds"),
        pytest.param((40, 44), {"NUMBA_CPU_NAME": "generic"}, id="generic"),
        pytest.param((44, 48), AVX2, id="avx2", marks=pytest.mark.skipif(not HAS_AVX2, reason="needs AVX2")),
    ],
)
def test_random_networks_agree_with_numpy(seeds, environment, tmp_path):
    command = [sys.executable, "-m", "support.random_networks", *map(str, seeds)]
    environment = os.environ | environment | {"NETC_CACHE": str(tmp_path)}
    done = subprocess.run(
        command, cwd=Path(__file__).parents[2], env=environment, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout + done.stderr


def test_the_bounds_check_catches_one_lane_too_many(monkeypatch):
    def fill_eleven(y):
        for i in in_lanes(11):
            y[i] = 1

    monkeypatch.setattr("numba.config.BOUNDSCHECK", 1)
    fill, memory = compiled(fill_eleven), np.zeros(12)
    fill(memory[:11])
    with pytest.raises(IndexError, match="fill_eleven"):
        fill(memory[:10])
    assert memory.sum() == 11
