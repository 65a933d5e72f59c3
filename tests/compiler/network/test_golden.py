"""Whole generated modules, kept to be read. To renew them: python tests/compiler/network/test_golden.py"""

import runpy
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import netc

ROOT = Path(__file__).parents[3]
OPTIONS = {"textbook": {}, "digits": {}, "forecaster": {"inference": True}}


def compiled(name, **options):
    return netc.compile(ROOT / "examples" / f"{name}.net", **options)


def golden(name):
    return Path(__file__).parent / "golden" / f"{name}.py.txt"


def golden_model(name):
    return runpy.run_path(str(golden(name)))["MODELS"][name.title()]()


@pytest.mark.parametrize("name", OPTIONS)
def test_text_is_unchanged(name):
    assert compiled(name, **OPTIONS[name]) == golden(name).read_text(encoding="utf-8")


def test_golden_textbook_runs():
    assert golden_model("textbook").step([0.05, 0.1], [0.01, 0.99]) == pytest.approx(0.298371109, abs=1e-8)


def test_golden_digits_runs():
    model, x = golden_model("digits"), np.random.default_rng(0).normal(size=(4, 13, 13))
    for _ in range(50):
        model.step(x, [3, 1, 4, 1])
    assert model.predict(x).tolist() == [3, 1, 4, 1]


def test_golden_forecaster_runs_and_holds_no_training_code():
    model, peer = golden_model("forecaster"), netc.load(ROOT / "examples/forecaster.net", target="numpy")
    series = np.arange(9.0)
    peer.fit(series[:-1], series[1:], epochs=1)
    model.restore(peer.snapshot())
    assert np.array_equal(model.forward(series), peer.forward(series))
    assert not any(word in golden("forecaster").read_text() for word in ("def step(", "adam_rule", "d_next"))


def test_every_example_passes_ruff(tmp_path):
    for path in (ROOT / "examples").glob("*.net"):
        if "\nnetwork " in path.read_text():
            (tmp_path / f"{path.stem}.py").write_text(compiled(path.stem, derivatives=True), encoding="utf-8")
    assert len(list(tmp_path.iterdir())) >= 12
    subprocess.run(
        [sys.executable, "-m", "ruff", "check", "--config", ROOT / "pyproject.toml", tmp_path], check=True
    )


if __name__ == "__main__":
    for each, options in OPTIONS.items():
        golden(each).write_text(compiled(each, **options), encoding="utf-8")
