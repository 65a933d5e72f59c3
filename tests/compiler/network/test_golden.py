"""Each model's own part of its generated module, kept to be read. Run this file to renew them."""

import ast
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import netc
from netc.emit import linker

ROOT = Path(__file__).parents[3]
OPTIONS = {"textbook": {}, "digits": {}, "forecaster": {"inference": True}}


def compiled(name, **options):
    return netc.compile(ROOT / "examples" / f"{name}.net", **options)


def golden(name):
    return Path(__file__).parent / "golden" / f"{name}.py.txt"


def own_part(name):
    """What lies between the helpers and the record of the source."""
    text = compiled(name, **OPTIONS[name]).partition("\n# What this module was compiled from")[0]
    helpers = linker.library_names()
    last = [each for each in ast.parse(text).body if getattr(each, "name", None) in helpers][-1]
    return "".join(text.splitlines(keepends=True)[last.end_lineno :]).lstrip("\n")


def golden_module(name):
    text = golden(name).read_text(encoding="utf-8")
    return linker.preamble(text) + text


def golden_model(name):
    module = {"__name__": name}
    exec(golden_module(name), module)
    return module["MODELS"][name.title()]()


@pytest.mark.parametrize("name", OPTIONS)
def test_text_is_unchanged(name):
    assert own_part(name) == golden(name).read_text(encoding="utf-8")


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
    assert not any(word in golden_module("forecaster") for word in ("def step(", "adam_rule", "d_next"))


def test_every_example_passes_ruff(tmp_path):
    for path in (ROOT / "examples").glob("*.net"):
        if "\nnetwork " in path.read_text():
            (tmp_path / f"{path.stem}.py").write_text(compiled(path.stem, derivatives=True), encoding="utf-8")
    assert len(list(tmp_path.iterdir())) >= 12
    subprocess.run(
        [sys.executable, "-m", "ruff", "check", "--config", ROOT / "pyproject.toml", tmp_path], check=True
    )


if __name__ == "__main__":
    for each in OPTIONS:
        golden(each).write_text(own_part(each), encoding="utf-8")
