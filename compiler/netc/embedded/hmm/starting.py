"""Starting values from a sample of the data, for the parameters that a file leaves open."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from netc.embedded.columns import Array
from netc.embedded.hmm.distributions.base import weighted_means
from netc.embedded.hmm.distributions.gaussian import overall_spread
from netc.embedded.hmm.distributions.ranges import ALL_CHANCES
from netc.embedded.hmm.parameters import HmmParameters
from netc.embedded.hmm.updates import HmmUpdater

CLUSTERING_ROUNDS = 10
# The share of every step that goes to every state, so that none starts without data.
STARTING_DOUBT = 0.01


class HmmSample(NamedTuple):
    inputs: tuple[Array, ...]
    labels: Array
    positions: Array | None
    """In a model that never goes back, each state's chance at these steps by their position alone."""
    edges: Array | None
    """And the expected uses of each edge on the same footing, in all of the data."""


def filled_in(
    updater: HmmUpdater, values: Array, sample: HmmSample, random: np.random.Generator, is_first: bool
) -> Array:
    """`values` with a guess for each NaN. The first start is the likeliest; later ones are more varied."""
    parameters, size = updater.parameters, updater.parameters.topology.size
    with np.errstate(all="ignore"):
        if sample.positions is not None:
            weights = sample.positions * random.gamma(20.0, size=sample.positions.shape) / 20
        else:
            rough = guessed_values(updater, values, sample, np.ones((len(sample.labels), size)), random)
            weights = cluster_weights(parameters, values, rough, sample, random, CLUSTERING_ROUNDS * is_first)
        # Symbols have no distances to cluster by, so each state gets a random liking for each.
        liking = 2.0 if sample.positions is None else 50.0 if is_first else 5.0
        for x in (each for each in sample.inputs if each.ndim == 1):
            weights *= random.gamma(liking, size=(x.max(initial=0) + 2, size))[x] / liking
        labelled = sample.labels >= 0
        weights[:, sample.labels[labelled]] *= STARTING_DOUBT
        weights[labelled] = sample.labels[labelled, None] == np.arange(size)
        return guessed_values(updater, values, sample, weights + STARTING_DOUBT / size, random)


def guessed_values(
    updater: HmmUpdater, values: Array, sample: HmmSample, weights: Array, random: np.random.Generator
) -> Array:
    """Tied parameters get the mean of their guesses."""
    totals, counts = np.zeros((2, len(values)))
    for emission in updater.parameters.emissions:
        x = emission.observations(sample.inputs, slice(None))
        guesses = emission.distribution.guess(x, weights[:, emission.states], emission.size, random)
        for argument, places in emission.places.items():
            guess = np.broadcast_to(guesses[argument], places.shape)
            if emission.distribution.arguments[argument] is ALL_CHANCES:
                guess = guess * updater.possible[places]
                guess = guess / guess.sum(axis=-1, keepdims=True)
            totals += np.bincount(places.ravel(), guess.ravel(), len(values))
            counts += np.bincount(places.ravel(), minlength=len(values))
    return np.where(np.isnan(values), totals / counts, values)


def cluster_weights(
    parameters: HmmParameters,
    values: Array,
    rough: Array,
    sample: HmmSample,
    random: np.random.Generator,
    rounds: int,
) -> Array:
    """Gives each step to one state, by k-means on the numeric inputs."""
    size, numeric = parameters.topology.size, [at for at, x in enumerate(sample.inputs) if x.ndim == 2]
    if not numeric or not len(sample.labels):
        return np.full((len(sample.labels), size), 1 / size)
    x = np.hstack([sample.inputs[at] for at in numeric])
    known = np.hstack([known_centres(parameters, values, rough, sample, at, random) for at in numeric])
    mean, spread = weighted_means(x, np.ones((len(x), 1))), overall_spread(x)
    points, known = np.nan_to_num((x - mean) / spread), (known - mean) / spread
    is_known = ~np.isnan(known).all(axis=1)
    centres = seeded_centres(points, np.nan_to_num(known), is_known, random)
    for _ in range(rounds + 1):
        nearest = ((centres**2).sum(axis=1) - 2 * points @ centres.T).argmin(axis=1)
        weights: Array = (nearest[:, None] == np.arange(size)).astype(float)
        moves = weights.any(axis=0) & ~is_known
        centres[moves] = weighted_means(points, weights[:, moves])
    return weights


def known_centres(
    parameters: HmmParameters,
    values: Array,
    rough: Array,
    sample: HmmSample,
    at: int,
    random: np.random.Generator,
) -> Array:
    """Where labels or given numbers put each state on one input; NaN where they say nothing."""
    labelled = (sample.labels[:, None] == np.arange(parameters.topology.size)).astype(float)
    centres = weighted_means(sample.inputs[at], labelled, np.nan)
    for emission in (each for each in parameters.emissions if each.reads == at):
        location = emission.places.get("mean", next(iter(emission.places.values())))
        for state in np.flatnonzero(~np.isnan(values[location].reshape(len(location), -1)).any(axis=1)):
            draws = emission.distribution.sample(random, np.full(32, state), **emission.arguments(rough))
            centres[emission.states[state]] = draws.mean(axis=0)
    return centres


def seeded_centres(points: Array, centres: Array, is_known: Array, random: np.random.Generator) -> Array:
    """Greedy k-means++: of a few points drawn by their distance from the centres, the one that helps most."""

    def distances(centre: Array) -> Array:
        return np.asarray(np.square(points - centre).sum(axis=1))

    gaps = np.min([np.full(len(points), 1e100), *map(distances, centres[is_known])], axis=0)
    for state in np.flatnonzero(~is_known):
        picks = points[random.choice(len(points), 4, p=gaps / gaps.sum() if gaps.any() else None)]
        left = np.minimum(gaps, list(map(distances, picks)))
        best = left.sum(axis=1).argmin()
        centres[state], gaps = picks[best], left[best]
    return centres
