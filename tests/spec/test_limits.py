"""Runaway files are refused by name, and large honest ones need no recursion."""

from pathlib import Path

import pytest

from netc_spec import SpecError, limits, parse


def network(body, before=""):
    return f"{before}\nnetwork N {{ input x: [2]\n{body}\n}}"


def doubling(first, step, levels=60):
    return first + "".join(step.format(new=i + 1, old=i) for i in range(levels))


RUNAWAYS = {
    "range": (network("for i in range(10 ** 12) { h[i] = x }; output x"), limits.LIST_LENGTH),
    "loops": (network("for i in range(10 ** 6), j in range(2 * 10 ** 6) { }; output x"), limits.ITERATIONS),
    "power": (network("output y = x * 2 ** 100"), limits.WHOLE_NUMBER),
    "digits": (network("output y = x * " + "9" * 300), limits.WHOLE_NUMBER),
    "brackets": (network("output y = " + "(" * 10_000 + "x" + ")" * 10_000), limits.BRACKETS),
    "bodies": (network("if true {" * 10_000 + "}" * 10_000), limits.BRACKETS),
    "else if": (network("if false { }" + " else if false { }" * 2000), limits.BRACKETS),
    "signs": (network("output y = " + "-" * 10_000 + "x"), limits.DEPTH),
    "indices": (network("output y = x" + "[:]" * 5000), limits.DEPTH),
    "layer": (network("output y = x -> dense(10 ** 12)"), limits.TENSOR_SIZE),
    "parameters": (network("output y = x" + " -> dense(16000)" * 5), limits.PARAMETERS),
    "blocks": (
        network(
            "output y = x -> f15",
            doubling("block f0(x) { return x }\n", "block f{new}(x) {{ return f{old}(f{old}(x)) }}\n", 15),
        ),
        limits.CALLS,
    ),
    "deep blocks": (
        network(
            "output y = x -> f500",
            doubling("block f0(x) { return x }\n", "block f{new}(x) {{ return f{old}(x) }}\n", 500),
        ),
        limits.DEPTH,
    ),
    "self-application": (network("output y = f(f)", "block f(g) { return g(g) }"), limits.DEPTH),
    "nested lists": (
        network("output x", doubling("const a0 = [1]\n", "const a{new} = [a{old}, a{old}]\n")),
        limits.AXES,
    ),
    "repeated list": (network("output y = [0] * 10 ** 12"), limits.LIST_LENGTH),
    "doubling value": (
        network(doubling("h0 = x\n", "h{new} = concat(h{old}, h{old})\n") + "output h60"),
        limits.TENSOR_SIZE,
    ),
    "neurons": (network("neuron h[10 ** 9]: tanh; output h"), limits.MEMBERS),
    "edges": (network("neuron a[2000], b[2000]: tanh; a -> b; output b"), limits.EDGES),
    "transitions": ("hmm H { state s[5000]; s -> s }", limits.EDGES),
    "symbols": (network("input k: classes(10 ** 10); output k"), limits.SYMBOLS),
    "window": ("network N { input x: sequence; output y = x -> maxpool(10 ** 8) }", limits.OPERATIONS),
    "file": (" " * (limits.FILE_SIZE.most + 1), limits.FILE_SIZE),
}


@pytest.mark.parametrize("name", RUNAWAYS)
def test_runaway_is_refused_naming_the_limit(name):
    text, limit = RUNAWAYS[name]
    with pytest.raises(SpecError, match=f"limit of {limit.most:,} {limit.unit}"):
        parse(text)


@pytest.mark.parametrize("number", ["2 ** 10 ** 10", "1e999", "1e300 * 1e300", "exp(1000)", "9" * 10_000])
def test_huge_constants(number):
    with pytest.raises(SpecError, match="too large for float64"):
        parse(network(f"output y = x * ({number})"))


def test_a_chain_of_definitions_written_backwards():
    lines = [f"h{i} = h{i - 1} + 1" for i in range(3000, 0, -1)]
    model = parse(network("\n".join(["output y = h3000", *lines, "h0 = x"])))["N"]
    assert len(model.values) == 3003


def test_a_chain_written_backwards_inside_a_block_makes_each_parameter_once():
    block = """block f(x) {
        y = h[0] -> dense(1)
        for i in range(100) { h[i] = h[i + 1] -> dense(2) }
        h[100] = x
        return y
    }"""
    assert len(parse(network("output y = x -> f", block))["N"].params) == 2 * 101


def test_a_long_cycle_is_printed_briefly():
    with pytest.raises(SpecError, match=r"h\[0\] -> h\[1\] -> .* -> \.\.\. -> h\[1999\] -> h\[0\]") as caught:
        parse(network("for i in range(2000) { h[i] = h[(i + 1) % 2000] }; output y = h[0]"))
    assert len(caught.value.diagnostics) == 1


def test_long_sums_and_pipes():
    model = parse(network("output y = " + " + ".join(["x"] * 5000) + " -> tanh" * 5000))["N"]
    assert len(model.graph) == 10_000


@pytest.mark.parametrize(
    ("body", "edges"),
    [
        ("input w: [20000]; neuron y: tanh; w -> y; output y", 20_000),
        (
            "neuron h[5000]: tanh; x -> h[0]; for i in range(4999) { h[i] -> h[i + 1] }; output y = h[-1]",
            5001,
        ),
    ],
)
def test_large_neuron_graphs_have_few_nodes(body, edges):
    model = parse(network(body))["N"]
    assert len(model.edges) == edges
    assert len(model.graph) < 20


def test_ten_thousand_symbols():
    symbols = ", ".join(f"s{i}" for i in range(10_000))
    assert parse(f"network N {{ input c: {{{symbols}}}; output c }}")["N"].inputs["c"].categories == 10_000


def test_the_manual_states_every_limit():
    manual = (Path(__file__).parents[2] / "docs" / "language.md").read_text("utf-8")
    for limit in (each for each in vars(limits).values() if isinstance(each, limits.Limit)):
        assert f"| {limit.unit.removeprefix('for ')} | {limit.most:,} |" in manual
