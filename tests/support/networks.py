"""Loads networks for tests, and checks their derivatives."""

from functools import cache
from pathlib import Path

import numpy as np
import pytest

import netc
from support import TARGETS

EXAMPLES = Path(__file__).parents[2] / "examples"
on_both_targets = pytest.mark.parametrize("target", TARGETS)


@cache
def _class_of(text, target):
    return type(netc.loads(text, target=target))


def load(text, target="numpy", seed=0):
    """A fresh model. Its class is compiled once for all tests."""
    return _class_of(text, target)(seed=seed)


def network(body, target="numpy", precision="float64", before=""):
    return load(f"{before}\nnetwork Net {{\n{body}\nprecision {precision}\n}}", target)


def randomise(model, seed=0):
    """Moves every parameter off its special starting values, such as zero."""
    random = np.random.default_rng(seed)
    model.assign({name: each + random.normal(0, 0.3, each.shape) for name, each in model.params.items()})
    return model


def flat(value):
    """All the numbers in nested dicts, lists and arrays."""
    if isinstance(value, dict):
        value = list(value.values())
    if isinstance(value, list | tuple):
        return np.concatenate([np.zeros(0), *map(flat, value)])
    return np.ravel(value)


def like(value, draw):
    """The same nesting and shapes, with `draw(shape)` in place of each array."""
    if isinstance(value, dict):
        return {name: like(each, draw) for name, each in value.items()}
    return [like(each, draw) for each in value] if isinstance(value, list) else draw(np.shape(value))


def assert_close(actual, expected, tolerance=1e-10):
    if isinstance(expected, dict):
        assert actual.keys() == expected.keys()
        actual = {name: actual[name] for name in expected}
    np.testing.assert_allclose(flat(actual), flat(expected), rtol=tolerance, atol=tolerance)


def assert_same_state(a, b):
    a, b = a.snapshot(), b.snapshot()
    assert a.keys() == b.keys()
    for key in a:
        np.testing.assert_equal(a[key], b[key], err_msg=key)


def assert_gradients_match_differences(model, x, y=None, step=1e-6):
    """Central differences of the loss, for up to 12 free numbers of each parameter."""
    gradients, random = model.backward(x, y)[1], np.random.default_rng(0)
    assert np.abs(flat(gradients)).max() > 1e-4
    for name, value in model.params.items():
        fixed = np.broadcast_to(model._fixed.get(name, False), value.shape)
        assert not gradients[name][fixed].any()
        for at in random.permutation(np.flatnonzero(~fixed))[:12]:
            losses = []
            for sign in 1, -1:
                moved = value.copy()
                moved.flat[at] += sign * step
                model.assign({name: moved})
                losses.append(model.backward(x, y)[0])
            slope = (losses[0] - losses[1]) / (2 * step)
            assert gradients[name].flat[at] == pytest.approx(slope, rel=1e-5, abs=1e-7), (name, slope)
        model.assign({name: value})


def assert_modes_agree(model, x):
    """For any directions, u . (J v) from forward mode equals (u J) . v from reverse mode."""
    random = np.random.default_rng(1)
    u = like(model.trace(x)[0], random.standard_normal)
    pulled = model.vjp(x, u)
    v = like(pulled, random.standard_normal)
    pushed = model.jvp(x, v)
    assert abs(flat(pulled) @ flat(v)) > 1e-6
    assert flat({name: pushed[name] for name in u}) @ flat(u) == pytest.approx(
        flat(pulled) @ flat(v), rel=1e-9
    )
