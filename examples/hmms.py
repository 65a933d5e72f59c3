"""Runs one of the example HMMs, on sampled data where it needs any: python examples/hmms.py NAME"""

import argparse
import math
from functools import partial
from pathlib import Path

import numpy as np

import netc


def casino(load):
    model = load()
    rolls, truth = model.sample(300, seed=1)
    path = model.viterbi(rolls)
    for name, start, stop in path.segments():
        print(f"{start:3} to {stop:3}: {name}")
    return np.mean(path.indices == truth.indices)


def fever(load):
    path = load().viterbi(["normal", "cold", "dizzy"])
    print(*path.names, f"with probability {math.exp(path.log_prob):.5f}")
    return math.exp(path.log_prob)


def market(load):
    truth, model = load(), load()
    moves = 0.02 + 0.94 * np.eye(3)
    truth.assign({"transitions": [1 / 3] * 3 + [*moves.flat]})
    for at, (mean, std, rate) in enumerate([(0.1, 0.5, 20), (0.0, 1.0, 30), (-0.5, 3.0, 45)]):
        own = {"change.mean": mean, "change.std": std, "trades.rate": rate}
        truth.assign({f"regime[{at}].{name}": value for name, value in own.items()})
    model.fit(truth.sample(5000, seed=0)[0])
    names = ["trades.rate", "change.mean", "change.std"]
    found = sorted([float(model.params[f"{state}.{name}"]) for name in names] for state in model.states)
    for rate, mean, std in found:
        print(f"{rate:.1f} trades a day, and a change of {mean:+.2f} +- {std:.2f}")
    return found


def earthquakes(load):
    truth, model = load(), load()
    truth.assign({"quiet.count.rate": 15.4, "active.count.rate": 26.0})
    counts, _ = truth.sample(1000, seed=0)
    model.fit(counts)
    rates = [float(model.params[f"{state}.count.rate"]) for state in model.states]
    print(f"{rates[0]:.1f} in a quiet year, {rates[1]:.1f} in an active one; {model.evaluate(counts)}")
    return rates


def dna(load):
    model = load()
    bases, truth = model.sample(50_000, seed=0)
    genome = "".join(bases)
    model.fit(genome)
    path = model.viterbi(genome)
    for name, start, stop in path.segments():
        print(f"{start:6} {stop:6} {name}")
    return np.mean(path.indices == truth.indices)


def profile(load):
    truth, model, motif = load(), load(), "TTGACAGCTAGCTCAGTCCT"
    for at, base in enumerate(motif):
        truth.assign({f"match[{at}].base.probs": [0.85 if each == base else 0.05 for each in "ACGT"]})
    model.fit(["".join(truth.sample(100, seed)[0]) for seed in range(500)])
    found = "".join("ACGT"[model.params[f"match[{at}].base.probs"].argmax()] for at in range(20))
    print(f"planted {motif}\nlearned {found}")
    return found == motif


def hmm_tagger(load):
    """`run` and `walks` are nouns or verbs, and only their neighbours tell which."""
    random, model = np.random.default_rng(0), load()
    words = {"DET": "the a", "ADJ": "long fast", "NOUN": "dog run walks", "VERB": "run walks ends"}
    forms = ["DET NOUN VERB", "DET ADJ NOUN VERB", "DET NOUN VERB DET NOUN"]
    tags = [form.split() for form in random.choice(forms, 300)]
    sentences = [[random.choice(words[tag].split()) for tag in each] for each in tags]
    model.fit(sentences[:200], labels=tags[:200])
    print(*model.viterbi(["the", "run", "walks", "a", "poodle"]).names)
    return model.evaluate(sentences[200:], labels=tags[200:])["accuracy"]


RUNS = {run.__name__: run for run in (casino, fever, market, earthquakes, dna, profile, hmm_tagger)}


def run(name, target="numba"):
    return RUNS[name](partial(netc.load, Path(__file__).with_name(f"{name}.net"), target=target))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("name", choices=RUNS)
    parser.add_argument("--target", choices=["numba", "numpy"], default="numba")
    run(**vars(parser.parse_args()))
