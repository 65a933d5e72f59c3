from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner

from netc.cli import checkpoints, main

FILES = {
    "casino.net": """
        const stay = 0.95
        hmm Casino {
          input roll: {1, 2, 3, 4, 5, 6}
          state fair: roll ~ categorical([1/6, 1/6, 1/6, 1/6, 1/6, 1/6])
          state loaded: roll ~ categorical([0.1, 0.1, 0.1, 0.1, 0.1, 0.5])
          fair -> fair: stay, loaded
          loaded -> loaded: 0.9, fair
        }""",
    "sides.net": """
        network Sides {
          input x: [2]
          output side: {left, right} = x -> standardize -> dense(2) -> softmax
          loss cross_entropy(side)
          train adam(rate=0.1, batch=8, epochs=10)
        }""",
    "sum.net": """
        network Sum {
          input a, b from "B (kg)"
          neuron y: identity
          a -> y: 1
          b -> y: 2
          output y
        }""",
}


@pytest.fixture
def netc(tmp_path, monkeypatch):
    """Runs a command line in a folder of small files, and checks its exit status."""
    monkeypatch.chdir(tmp_path)
    for name, text in FILES.items():
        Path(name).write_text(text)
    points = np.random.default_rng(0).normal(size=(60, 2)).round(2) + np.tile([[3, 0], [-3, 0]], (30, 1))
    rows = [f"p{i},{u:.2f},{v:.2f},{'left' if u < 0 else 'right'}\n" for i, (u, v) in enumerate(points)]
    Path("points.csv").write_text("id,u,v,side\n" + "".join(rows))

    def run(line, status=0, input=None):
        result = CliRunner().invoke(main, line, input=input, catch_exceptions=False)
        assert result.exit_code == status, result.output
        assert "a fault in netc" not in result.stderr
        return result

    return run


@pytest.fixture
def stopped_after(monkeypatch):
    """Training writes a checkpoint after each of so many epochs or iterations, and fails after the next."""

    @contextmanager
    def stopped_after(count, error=KeyboardInterrupt):
        left, now_and_then = list(range(count)), checkpoints.Checkpoints.now_and_then

        def failing(self, entry):
            if not left:
                raise error
            left.pop()
            now_and_then(self, entry)

        with monkeypatch.context() as patch:
            patch.setattr(checkpoints, "CHECKPOINT_SECONDS", -1)
            patch.setattr(checkpoints.Checkpoints, "now_and_then", failing)
            yield

    return stopped_after
