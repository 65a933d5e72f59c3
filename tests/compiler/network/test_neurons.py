import numpy as np
import pytest

from support.networks import (
    EXAMPLES,
    assert_close,
    assert_gradients_match_differences,
    assert_modes_agree,
    load,
    network,
    on_both_targets,
)

TEXTBOOK = (EXAMPLES / "textbook.net").read_text()
X, Y = [0.05, 0.1], [0.01, 0.99]


@on_both_targets
def test_textbook_reproduces_mazur(target):
    """Matt Mazur, A Step by Step Backpropagation Example."""
    model = load(TEXTBOOK, target)
    assert_close(model.forward(X), [0.75136507, 0.772928465], 1e-8)
    assert model.step(X, Y) == pytest.approx(0.298371109, abs=1e-8)
    first, second = (
        [0.149780716, 0.24975114, 0.19956143, 0.29950229],
        [0.35891648, 0.51130127, 0.408666186, 0.561370121],
    )
    assert_close(model.params["weights"], [*first, *second, 0.35, 0.35, 0.6, 0.6], 1e-8)
    assert model.edges[:3] == (("i1", "h1"), ("i1", "h2"), ("i2", "h1"))


def test_trace_gives_each_value_and_its_gradient():
    values, gradients = load(TEXTBOOK).trace(X, Y)
    assert_close([values["h1.sum"], values["h1"], values["h2"]], [0.3775, 0.593269992, 0.596884378], 1e-8)
    assert_close(gradients["o1"], values["o1"] - 0.01)
    assert_close(gradients["o1.sum"], gradients["o1"] * values["o1"] * (1 - values["o1"]))
    assert_close(gradients["h1"], 0.4 * gradients["o1.sum"] + 0.5 * gradients["o2.sum"])


@on_both_targets
def test_fixed_weights_have_no_gradient_and_escape_decay(target):
    model = load(TEXTBOOK, target)
    assert not model.backward(X, Y)[1]["weights"][8:].any()
    model.fit([X], [Y], weight_decay=0.5, momentum=0.9, epochs=3)
    assert model.params["weights"][8:].tolist() == [0.35, 0.35, 0.6, 0.6]


def test_aspirin_lowers_pain():
    model, step = load((EXAMPLES / "aspirin.net").read_text()), 1e-6
    slope = (model.forward(0.5 + step) - model.forward(0.5 - step)) / (2 * step)
    assert slope < -0.1
    assert_close(model.jacobian(0.5, "pain")["aspirin"], slope, 1e-8)
    assert_close(model.jvp(0.5, {"aspirin": 1})["pain"], slope, 1e-8)


def random_graph(seed, size):
    """Its text, and each neuron's activation by name."""
    random = np.random.default_rng(seed)
    activations = {f"n{i}": random.choice(["tanh", "sigmoid", "identity", "sin"]) for i in range(size)}
    lines, sources = ["input x: [3]"], ["bias", "x[0]", "x[1]", "x[2]"]
    for name, activation in activations.items():
        chosen = {sources[-1 - int(random.integers(3))], *random.choice(sources, 3)}
        lines += [f"neuron {name}: {activation}", f"{', '.join(sorted(chosen))} -> {name}"]
        sources.append(name)
    lines += [f"output y = concat({', '.join(activations)}) -> dense(2)", "loss squared_error(y)"]
    return "\n".join(lines), activations


@on_both_targets
@pytest.mark.parametrize(("seed", "size"), [(0, 5), (1, 70)])
def test_random_graphs_follow_their_definition(target, seed, size):
    body, activations = random_graph(seed, size)
    model, random = network(body, target), np.random.default_rng(seed)
    x, y = random.normal(size=(7, 3)), random.normal(size=(7, 2))
    functions = {
        "tanh": np.tanh,
        "sigmoid": lambda s: 1 / (1 + np.exp(-s)),
        "identity": np.positive,
        "sin": np.sin,
    }
    z, params = {"bias": np.ones(7)} | {f"x[{i}]": x[:, i] for i in range(3)}, model.params
    for name, activation in activations.items():
        edges = zip(model.edges, params["weights"], strict=True)
        z[name] = functions[activation](sum(w * z[source] for (source, to), w in edges if to == name))
    hidden = np.stack([z[name] for name in activations], axis=1)
    assert_close(model.forward(x), hidden @ params["y.dense.weight"] + params["y.dense.bias"])
    assert_gradients_match_differences(model, x, y)
    assert_modes_agree(model, x)
    values, gradients = model.trace(x, y)
    assert_close({name: values[name] for name in activations}, {name: z[name] for name in activations})
    by_edge = [z[source] @ gradients[f"{to}.sum"] for source, to in model.edges]
    assert_close(model.backward(x, y)[1]["weights"], by_edge)
