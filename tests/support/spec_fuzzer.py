"""Fuzzes the reader of .net files. For a long run: `python tests/support/spec_fuzzer.py COUNT [SEED]`."""

import random
import re
import sys
import traceback
from functools import cache
from pathlib import Path

import numpy as np
from lark import Lark

import netc_spec
from netc_spec.ir import primitives as p
from netc_spec.ir.node import in_order
from netc_spec.models import Network

ROOT = Path(__file__).parents[2]
PACKAGE = Path(netc_spec.__file__).parent
WORD = re.compile(r'\w+(?:\.\d+)?|"[^"\n]*"|->|\s+|.')
NAMES = ["x", "c", "s", "h", "a", "b", "y", "n", "i", "f", "start", "end", "states", "bias", "shape", "sum"]
NUMBERS = ["0", "1", "2", "3", "4", "0.5", "1e-300", "1e308", "9223372036854775807"]
ODD = [
    *'(){}[],;:=~.@%-\n"\\#\0\ufeff\u00e9\ud800',
    "->",
    "fixed ",
    "if ",
    "for ",
    "shared ",
    "[]",
    "-1",
    "inf",
]
ARGUMENTS = [
    *NAMES[:6],
    *NUMBERS,
    "-1",
    "[]",
    "[2]",
    "[1, 2]",
    "[x, x]",
    "[[1], [2, 3]]",
    "true",
    '"same"',
    "relu",
    "T",
    "x > 0",
    "inf",
]
NETWORK = """block f(x, n=2) {{ return x * n }}
hmm T {{ state a, b; a, b -> a, b }}
network N {{
  input x: [4]; input c: {{u, v}}; input s: sequence [2]; input a: [4, 4, 1]; input b
  neuron h[3]: tanh; x, bias -> h
  {}
}}"""
HMM = """hmm H {{
  input x: [2]; input c: {{u, v}}
  shared n = 2
  state a, s[2]: x ~ gaussian, c ~ categorical
  states -> states
  {}
}}"""


@cache
def seeds():
    cases = re.findall(r"(?ms)^=== .*?\n(.*?)^---", (ROOT / "tests/spec/diagnostics.txt").read_text("utf-8"))
    examples = [path.read_text("utf-8") for path in sorted((ROOT / "examples").glob("*.net"))]
    return examples * 4 + cases


@cache
def functions():
    from netc_spec import builtins

    return [
        *re.findall(r"(?m)^block (\w+)", (PACKAGE / "prelude.net").read_text()),
        *builtins.scope(),
        "T",
        "f",
    ]


@cache
def grammar():
    parser = Lark((PACKAGE / "syntax/grammar.lark").read_text(), start="file", parser="lalr", lexer="basic")
    rules = {}
    for rule in parser.rules:
        rules.setdefault(rule.origin.name, []).append([symbol.name for symbol in rule.expansion])
    words = {terminal.name: [terminal.pattern.value] for terminal in parser.terminals}
    words |= {"NAME": NAMES * 6 + functions(), "NUMBER": NUMBERS, "STRING": ['"same"', '"a"', '""']}
    words |= {"_END": ["\n", ";"], "BROKEN": [""]}
    height = dict.fromkeys(words, 0)
    while not rules.keys() <= height.keys():
        for name, options in rules.items():
            if known := [max((height[s] for s in o), default=0) for o in options if set(o) <= height.keys()]:
                height[name] = min(known) + 1
    return rules, words, height


def derived(rng, symbol, budget):
    """Random text for one symbol of the grammar, by its shortest rules once the budget is spent."""
    rules, words, height = grammar()
    if symbol in words:
        return rng.choice(words[symbol])
    shortest = min(rules[symbol], key=lambda rule: (max(map(height.get, rule), default=0), len(rule)))
    # Most levels of precedence are passed straight through, or every expression would use every operator.
    passes_through = symbol not in ("statement", "trainable") and len(shortest) == 1 and rng.random() < 0.8
    parts = shortest if budget <= 0 or passes_through else rng.choice(rules[symbol])
    return " ".join(derived(rng, part, budget - (len(parts) > 1)) for part in parts)


def from_grammar(rng):
    statements = "\n".join(derived(rng, "statement", rng.randint(1, 4)) for _ in range(rng.randint(1, 2)))
    output = f"\noutput z = {derived(rng, 'expression', rng.randint(0, 3))}"
    return rng.choice([NETWORK.format(statements + output), NETWORK.format(output), HMM.format(statements)])


def from_calls(rng):
    """Well-formed calls with arguments of any kind, which get past the parser."""

    def call(names):
        return f"{rng.choice(names)}({', '.join(rng.choices(ARGUMENTS, k=rng.choice([0, 0, 1, 1, 2, 3])))})"

    if rng.random() < 0.2:
        from netc_spec.distributions import SIGNATURES

        kinds = list(SIGNATURES)
        return HMM.format(f"state b[{rng.randint(1, 2)}]: x ~ {call(kinds)}, c ~ {call(kinds[:2])}")
    stages = " -> ".join(call(functions()) for _ in range(rng.randint(1, 2)))
    return NETWORK.format(
        rng.choice(
            [
                f"output y = {rng.choice(ARGUMENTS[:6] * 4 + ARGUMENTS)} -> {stages}",
                f"output y = {rng.choice(NAMES[:4])} -> dense(2) -> softmax\nloss y -> {stages}",
                f"neuron y[2]: {stages}; {rng.choice(['h', 's', 'c', 'a[1]', 'b'])} -> y; output y",
            ]
        )
    )


def mutated(rng):
    words = WORD.findall(rng.choice(seeds()))
    for _ in range(rng.choice([1, 1, 2, 3])):
        at = rng.choice([at for at, word in enumerate(words) if not word.isspace()] or [0])
        alike = [w for w in words + NUMBERS if w[0].isalpha() == words[at][0].isalpha() and w[0].isalnum()]
        words[at : at + 1] = rng.choice(
            [
                [rng.choice(alike)],
                [rng.choice(alike)],
                [rng.choice(ARGUMENTS + functions())],
                [rng.choice(ODD), words[at]],
                [" "],
                [words[at], *words[at : at + rng.randint(1, 12)]],
            ]
        )
    return "".join(words)


def verify(model):
    """What the compiler takes for granted."""
    if not isinstance(model, Network):
        totals = {}
        for edge in model.transitions:
            totals[edge.source] = totals.get(edge.source, 0) + edge.probability
        assert np.allclose(list(totals.values()), 1)
        assert all(each.start is None or each.start.shape == each.shape for each in model.params.values())
        return
    roots = [output.value for output in model.outputs.values()] + [model.loss] * bool(model.loss)
    roots += [node for value in model.values.values() for node, _ in value.parts]
    for node in in_order(roots + [stat.of for stat in model.stats.values()]):
        assert node.origin and node.size > 0 and type(node.op) not in (p.Op, p.Given)
        assert not isinstance(node.op, p.Param) or model.params[node.op.name].node is node
        assert not isinstance(node.op, p.Previous | p.Settled) or node.feedback.shape == node.shape
        assert not isinstance(node.op, p.Reshape) or node.size == node.args[0].size
        assert isinstance(node.op, p.Map) or all(arg.kind != "truth" for arg in node.args)


def fuzz(count, seed):
    """How many inputs were accepted, and one input for each place where something else went wrong."""
    rng, accepted, faults = random.Random(seed), 0, {}
    for _ in range(count):
        text = rng.choice([mutated, mutated, from_grammar, from_calls])(rng)
        try:
            try:
                program = netc_spec.parse(text)
            except netc_spec.SpecError as error:
                assert all(each.span.source.name == "<text>" for each in error.diagnostics)
                assert str(error).encode()
                continue
            for model in program.values():
                verify(model)
            accepted += 1
        except Exception as error:
            place = traceback.extract_tb(error.__traceback__)[-1]
            faults.setdefault(
                f"{Path(place.filename).name}:{place.lineno} {type(error).__name__}", (error, text)
            )
    return accepted, faults


if __name__ == "__main__":
    accepted, faults = fuzz(int(sys.argv[1]), int(sys.argv[2]) if sys.argv[2:] else 0)
    for place, (error, text) in faults.items():
        print(f"{place}: {error}\n{text!a}\n")
    print(f"{accepted} accepted, {len(faults)} faults")
    sys.exit(bool(faults))
