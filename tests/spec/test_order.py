"""The order of statements never matters, not even for those that decide which names exist."""

from itertools import permutations

import pytest

from netc_spec import parse
from support.networks import network


def in_every_order(*statements):
    return ["\n".join(order) for order in permutations(statements)]


def shapes(model):
    return {name: value.shape for name, value in model.values.items()}


def test_headers_and_sizes_use_what_other_headers_define():
    for body in in_every_order(
        "if true { const n = 2; h[0] = x -> dense(n) }",
        "for i in range(h[0].shape[0]) { h[i + 1] = h[i] -> dense(i + 3) }",
        "for i in range(h[2].shape[0] - 3) { h[i + 3] = h[2][:1] }",
        "neuron a[len(h)], b[a.shape[0] + h[-1].shape[0]]: tanh",
        "for i in range(len(b)) { a[i % 4] -> b[i] }",
    ):
        found = shapes(parse(f"network N {{ input x; {body}; h[3] -> a; output b }}")["N"])
        assert [found[name] for name in ("h[2]", "h[3]", "a", "b")] == [(4,), (1,), (4,), (5,)]


def test_a_later_definition_hides_an_outer_one_from_a_header():
    for body in in_every_order("for i in range(n) { h[i] = x }", "for i in [3] { const n = i }"):
        model = parse(f"const n = 1; network N {{ input x; {body}; output y = concat(h) }}")["N"]
        assert model.outputs["y"].port.shape == (3,)


def test_a_loop_that_waits_midway_goes_on_where_it_stopped():
    body = """
        input x; n[0] = 1
        for i in range(2), j in range(n[i]) { h[i, j] = x * (10 * i + j) }
        for i in [1] { n[i] = 3 }
        output y = concat(h)
    """
    assert network(body).forward(1).tolist() == [0, 10, 11, 12]


def test_states_wait_too():
    for body in in_every_order("state b[n]: x ~ poisson", "if true { const n = 2 }", "state a: x ~ poisson"):
        states = parse(f"hmm H {{ input x; {body}; states -> states }}")["H"].states
        written = (
            ["a", "b[0]", "b[1]"] if body.index("state a") < body.index("state b") else ["b[0]", "b[1]", "a"]
        )
        assert [each.name for each in states] == written


def test_a_return_that_waits_keeps_its_condition():
    block = "block f(x) { if training { if on { return 2 * x } }; if true { const on = true }; return x }"
    model = network("input x; param w = 1; output y = f(w * x); loss y", before=block)
    assert (model.forward(3), model.backward(3)[0]) == (3, 6)


@pytest.mark.parametrize("condition", ["true", "on"])
def test_inputs_under_an_if_keep_their_column(condition):
    model = network(f"if {condition} {{ input a }}; input b; const on = true; output y = a - b")
    assert model.forward([5, 1]) == 4
