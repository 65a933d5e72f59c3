import runpy

import numpy as np
import pytest

import netc
from support.networks import EXAMPLES, load, on_both_targets

# Each bound is well short of what the example reaches, and far beyond what an untrained network does.
BOUNDS = {
    "digits": ("validation_accuracy", 0.85, 1),
    "penguins": ("validation_accuracy", 0.95, 1),
    "residual": ("validation_rmse", 0, 1.5),
    "autoencoder": ("validation_loss", 0, 0.025),
    "own_layer": ("validation_accuracy", 0.97, 1),
    "xor": ("accuracy", 1, 1),
    "textbook": ("loss", 0.298, 0.299),
    "aspirin": ("pain", -2, -1),
    "tagger": ("validation_accuracy", 0.95, 1),
    "sequence_classifier": ("validation_accuracy", 0.95, 1),
    "forecaster": ("validation_rmse", 0, 2),
}

DEEP = """
block swish(x) { return x * sigmoid(x) }
block residual(x) { return x + (x -> dense(x.shape[-1]) -> swish) }
network Deep {
  input x: [20]
  h[0] = x -> dense(32)
  for i in range(4) { h[i + 1] = h[i] -> residual }
  output y = h[4] -> dense(1)
  loss squared_error(y)
}
"""
SIAMESE = """
network Siamese {
  input a, b: [8]
  shared encode = dense(4)
  output distance = sum(((a -> encode) - (b -> encode)) ** 2)
  loss squared_error(distance)
}
"""
BAND = """
network Band {
  input x: [16]
  neuron h[16]: tanh
  neuron y: identity
  for i in range(16), j in range(16) if abs(i - j) <= 2 { x[i] -> h[j] }
  bias, h, x[0] -> y
  output y
  loss squared_error(y)
}
"""


@pytest.mark.parametrize("name", BOUNDS)
def test_example_learns(name):
    script = runpy.run_path(str(EXAMPLES / "networks.py"))
    assert set(script["RUNS"]) == {*BOUNDS, "lenet"}
    measure, least, most = BOUNDS[name]
    assert least <= script["run"](name, "numpy")[measure] <= most


def test_lenet_is_lenet_5():
    model = netc.load(EXAMPLES / "lenet.net", target="numpy")
    assert sum(each.size for each in model.params.values()) == 61_706
    x, y = np.random.default_rng(0).integers(0, 256, (8, 28, 28)), np.arange(8)
    model.fit(x, y, epochs=40)
    assert model.predict(x).tolist() == y.tolist()


@on_both_targets
@pytest.mark.parametrize("text", [DEEP, SIAMESE, BAND, (EXAMPLES / "digits.net").read_text()], ids=range(4))
def test_a_student_learns_from_a_teacher(text, target):
    student, teacher, random = load(text, target), load(text, seed=1), np.random.default_rng(0)
    x = {each.name: random.normal(size=(200, *each.shape)) for each in student.inputs}
    y = teacher.predict(x)
    history = student.fit(x, y, epochs=30, rate=0.01).history
    assert history[-1]["loss"] < history[0]["loss"] / 5
