"""Files of format 1 must keep opening, with the same outputs. Never write these anew to pass a test."""

import json
from pathlib import Path

import numpy as np
import pytest

import netc
from support.front import DATA, outputs

STORED = Path(__file__).parent / "stored"
EXPECTED = json.loads((STORED / "expected.json").read_text())


@pytest.mark.parametrize("target", ["numpy", "numba"])
@pytest.mark.parametrize("kind", ["layers", "neurons", "hmm", "hybrid"])
def test_a_stored_model_gives_its_outputs(kind, target):
    model = netc.load(STORED / f"{kind}.safetensors", target=target)
    np.testing.assert_allclose(outputs(model, kind), EXPECTED[kind]["outputs"], atol=1e-5)


@pytest.mark.parametrize("kind", EXPECTED)
def test_a_stored_model_goes_on_training_with_its_optimiser_state(kind):
    model = netc.load(STORED / f"{kind}.safetensors", target="numpy")
    model.step(*DATA[kind])
    np.testing.assert_allclose(outputs(model, kind), EXPECTED[kind]["after_a_step"], atol=1e-5)
