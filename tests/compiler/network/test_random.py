"""Seeded random networks of every kind, with odd sizes, branches and reused values."""

import pytest

from support.networks import (
    assert_close,
    assert_gradients_match_differences,
    assert_modes_agree,
    load,
    on_both_targets,
    randomise,
)
from support.random_networks import KINDS, assert_targets_agree, random_network


@pytest.mark.parametrize("seed", range(3 * len(KINDS)))
def test_both_modes_and_differences_agree(seed):
    case = random_network(seed)
    model = randomise(load(case.text))
    assert_gradients_match_differences(model, case.x, case.y)
    assert_modes_agree(model, case.x)


@pytest.mark.parametrize("seed", range(len(KINDS)))
def test_targets_agree(seed):
    assert_targets_agree(seed)


@on_both_targets
@pytest.mark.parametrize("seed", range(len(KINDS), 2 * len(KINDS)))
def test_float32_agrees_with_float64(target, seed):
    case = random_network(seed)
    exact, model = randomise(load(case.text)), load(case.text.replace("float64", "float32"), target)
    model.assign(exact.params)
    assert_close(model.forward(case.x), exact.forward(case.x), 1e-4)
    assert_close(model.backward(case.x, case.y), exact.backward(case.x, case.y), 1e-4)
