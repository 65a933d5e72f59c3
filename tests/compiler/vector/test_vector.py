"""The SIMD library against NumPy, on sizes that leave part of a vector and of a tile over."""

import time

import numpy as np
import pytest

from netc.embedded.functions import erf, noise_key, sigmoid, softplus, uniform_noise
from netc.embedded.vector.control import loop, when
from netc.embedded.vector.jit import compiled
from netc.embedded.vector.matrix import by_lanes, copy_turned
from netc.embedded.vector.reductions import max_and_position_of, max_of, sum_of
from netc.embedded.vector.team import SIGNAL_SPACING, Team, in_lockstep, meet, subnormals_flushed
from netc.embedded.vector.tile import Variable
from netc.embedded.vector.tiling import across_lanes, in_lanes, tiles

FUNCTIONS = [np.exp, np.tanh, np.log, np.log1p, sigmoid, softplus, np.sign, np.sqrt, np.sin]


@compiled
def every_function(y, x):
    for i in in_lanes(x.size, 1):
        for row, function in enumerate([*FUNCTIONS, erf]):
            y[row * x.size + i] = function(x[i])


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_functions_are_right_to_a_few_last_places(dtype):
    info = np.finfo(dtype)
    sizes = np.concatenate([np.logspace(-30, 3, 4001), [0, 1, np.inf, np.nan, info.max, info.tiny / 8]])
    x = np.concatenate([sizes, -sizes]).astype(dtype)
    y = np.empty((len(FUNCTIONS) + 1, len(x)), dtype)
    every_function(y, x)
    with np.errstate(all="ignore"):
        for found, function in zip(y, FUNCTIONS, strict=False):
            exact = function(x.astype(np.float64)).astype(dtype)
            np.testing.assert_allclose(found, exact, rtol=4 * info.eps, atol=info.tiny, err_msg=str(function))
        np.testing.assert_allclose(y[-1], erf(x), rtol=0, atol=4 * info.eps)


@compiled
def products(by_tiles, by_dots, x, weight, turned, count):
    for n, j in tiles(rows=count, lanes=37):
        by_tiles[37 * n + j] = sum_of(x[21 * n + i] * weight[37 * i + j] for i in loop(21))
    copy_turned(by_lanes(turned, 21), 21, 37, lambda i, j: weight[37 * i + j])
    for j, n in tiles(columns=37, rows=count):
        by_dots[37 * n + j] = sum_of(x[21 * n + i] * turned[21 * j + i] for i in across_lanes(21))


@pytest.mark.parametrize("count", [0, 1, 13, 30])
def test_products_write_their_rows_and_no_others(count):
    x, weight = np.split(np.random.default_rng(0).normal(size=(21, 68)).astype(np.float32), [31], axis=1)
    x, weight, turned = x.T.copy(), weight.copy(), np.empty((37, 21), np.float32)
    by_tiles, by_dots = np.full((2, 31, 37), 7, np.float32)
    products(by_tiles, by_dots, x, weight, turned, count)
    assert np.array_equal(turned, weight.T)
    for found in by_tiles, by_dots:
        np.testing.assert_allclose(found[:count], x[:count] @ weight, atol=1e-5)
        assert (found[count:] == 7).all()


@compiled
def extremes(y, x, picks):
    for j in in_lanes(11):
        y[j], y[11 + j] = max_and_position_of(x[11 * i + j] for i in loop(5))
        y[22 + 2 * j] = x[picks[j]]
    for i in loop(5):
        y[44 + i] = max_of(x[11 * i + j] for j in across_lanes(11))


def test_maxima_take_the_first_of_a_tie_and_lanes_may_be_scattered():
    x = -np.random.default_rng(1).integers(1, 4, (5, 11)).astype(float)
    picks, y = np.arange(50, 6, -4, dtype=np.int32), np.zeros(49)
    extremes(y, x, picks)
    assert np.array_equal(y[:22], [*x.max(0), *x.argmax(0)])
    assert np.array_equal(y[22:44:2], x.flat[picks])
    assert np.array_equal(y[44:], x.max(1))


@compiled
def noise_rows(y, seed):
    for row in loop(4):
        for i in in_lanes(19):
            key = noise_key(seed.astype(np.uint32), row.astype(np.uint32))
            y[19 * row + i] = uniform_noise(key, 3, i.value.astype(np.uint32), y.dtype)


def test_kernels_draw_the_noise_that_numpy_does():
    y = np.empty((4, 19), np.float32)
    noise_rows(y, 2**31 + 5)
    key = noise_key(np.array([2**31 + 5], np.uint32), np.arange(4, dtype=np.uint32))
    assert np.array_equal(y, uniform_noise(key[:, None], 3, np.arange(19, dtype=np.uint32), np.float32))


@compiled
def take_turns(log, signals, member):
    count = Variable(0)
    with subnormals_flushed():
        for turn in loop(1, log.size):
            with when(turn % 2 == member):
                count += 1
                log[turn] = log[turn - 1] + count
            meet(signals, member, 2)


def test_members_see_each_others_writes_and_subnormals_come_back():
    log, signals = np.zeros(201), np.zeros(2 * SIGNAL_SPACING, np.int64)
    take_turns(log[:1], signals, 0)
    assert np.float64(1e-300) * 1e-10 > 0
    in_lockstep(lambda member: take_turns(log, signals, member), 2)
    assert log[-1] == 100 * 101


def test_a_team_that_waits_for_cores_works_alone_and_then_tries_again():
    def starved(member, members):
        time.sleep(0.05 if members > 1 else 0)
        return members

    team = Team(2)
    assert [team.run(starved) for _ in range(7)] == [2, 1, 1, 1, 1, 2, 1]
