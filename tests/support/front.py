"""Small models of each kind, and fresh processes to try them in."""

import os
import subprocess
import sys

import numpy as np

import netc

LAYERS = """
const width = 4
network Layers {
  input x: [3]
  output kind: {low, high} = x -> standardize -> dense(width) -> tanh -> dense(2) -> softmax
  loss cross_entropy(kind)
  train adam(rate=0.05, batch=8, epochs=3)
}
"""
NEURONS = """
network Neurons {
  input a, b
  neuron h[2]: tanh
  neuron y: identity
  a, b, bias -> h
  h, a -> y
  fixed bias -> y: 0.25
  output y
  loss squared_error(y)
  train sgd(rate=0.05, batch=8, epochs=3)
}
"""
COIN = """
hmm Coin {
  input side: {h, t}
  state fair: side ~ categorical([0.5, 0.5])
  state bent: side ~ categorical([0.875, 0.125])
  fair -> fair: 0.75, bent
  bent -> bent: 0.75, fair
  train baum_welch(iterations=3)
}
"""
HYBRID = """
hmm Tags {
  state O, B, I
  start -> O, B
  O -> O, B
  B, I -> O, B, I
}
network Hybrid {
  input word: sequence vocabulary(6)
  output tag = word -> embed(3) -> gru(3) -> dense(3) -> Tags
  loss path_loss(tag)
  train adam(rate=0.05, batch=2, epochs=3)
}
"""
SPECS = {"layers": LAYERS, "neurons": NEURONS, "hmm": COIN, "hybrid": HYBRID}

X = 5 + 4 * np.sin(np.arange(96.0) ** 2).reshape(32, 3)  # No generator: stored outputs depend on it.
KINDS = np.where(X[:, 0] > X[:, 1], "high", "low")
DATA = {
    "layers": (X, KINDS),
    "neurons": (X[:, :2] / 10, X[:, 2] / 10),
    "hmm": ("hhhhhhhthththtthhhhhh",),
    "hybrid": ([["in", "New", "York"], ["to", "Rome"], ["York"]], [["O", "B", "I"], ["O", "B"], ["B"]]),
}


def trained(kind, target="numpy"):
    model = netc.loads(SPECS[kind], target=target)
    model.fit(*DATA[kind], progress=False)
    return model


def outputs(model, kind):
    result = (model.posterior if kind == "hmm" else model.forward)(DATA[kind][0])
    return np.concatenate(result) if kind == "hybrid" else result


def start_python(program, *arguments, cwd=None, **variables):
    environment = {key: str(value) for key, value in {**os.environ, **variables}.items() if value is not None}
    command = [sys.executable, "-c", program, *map(str, arguments)]
    return subprocess.Popen(command, cwd=cwd, env=environment, stdout=subprocess.PIPE, text=True)


def finish(process):
    with process:
        try:
            output = process.communicate(timeout=120)[0]
        finally:
            process.kill()
    assert process.returncode == 0
    return output.strip()


def python(program, *arguments, **options):
    """What the program prints. A variable set to None is left out of its environment."""
    return finish(start_python(program, *arguments, **options))
