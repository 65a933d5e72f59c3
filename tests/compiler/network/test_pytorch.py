"""Values, gradients and updates beside PyTorch's, in float64."""

import numpy as np
import pytest

from support.networks import assert_close, network, on_both_targets, randomise

pytestmark = [pytest.mark.peers, on_both_targets]


@pytest.fixture(scope="module")
def torch():
    import torch

    return torch


def tensors(torch, model):
    return {name: torch.tensor(value, requires_grad=True) for name, value in model.params.items()}


def assert_same_gradients(model, x, y, loss, params):
    loss.backward()
    ours, gradients = model.backward(x, y)
    assert_close(ours, loss.item())
    assert_close(gradients, {name: each.grad.numpy() for name, each in params.items()})


def test_convolutions_odd_sizes_and_a_value_used_three_times(torch, target):
    body = """
        input x: [13, 11, 3]
        a = x -> conv(5, 3, padding=1) -> relu -> maxpool(2)
        b = a -> conv(7, [3, 2], stride=2) -> tanh -> flatten
        c = b -> dense(9) -> gelu
        output k: classes(3) = c * sigmoid(c) + c -> layernorm -> dense(3) -> softmax
        loss cross_entropy(k)
    """
    model, random, f = randomise(network(body, target)), np.random.default_rng(0), torch.nn.functional
    x, y, p = random.normal(size=(7, 13, 11, 3)), random.integers(0, 3, 7), tensors(torch, model)
    a = torch.tensor(x).permute(0, 3, 1, 2)
    a = f.max_pool2d(
        f.conv2d(a, p["a.conv.weight"].permute(3, 2, 0, 1), p["a.conv.bias"], padding=1).relu(), 2
    )
    b = f.conv2d(a, p["b.conv.weight"].permute(3, 2, 0, 1), p["b.conv.bias"], stride=2).tanh()
    c = f.gelu(b.permute(0, 2, 3, 1).flatten(1) @ p["c.dense.weight"] + p["c.dense.bias"])
    normed = f.layer_norm(c * c.sigmoid() + c, [9], p["k.layernorm.weight"], p["k.layernorm.bias"])
    loss = f.cross_entropy(normed @ p["k.dense.weight"] + p["k.dense.bias"], torch.tensor(y))
    assert_same_gradients(model, x, y, loss, p)


@pytest.mark.parametrize("cell", ["RNN", "GRU", "LSTM"])
def test_recurrent_layers(torch, target, cell):
    name = cell.lower()
    body = f"a = x -> {name}(5); b = x -> {name}(5, reverse=true); output y = concat(a, b)"
    model, random = (
        network(f"input x: sequence [3]; {body}; loss squared_error(y)", target),
        np.random.default_rng(0),
    )
    x, y = ([random.normal(size=(n, width)) for n in (4, 1, 7, 4)] for width in (3, 10))
    p, peer = tensors(torch, model), getattr(torch.nn, cell)(3, 5, bidirectional=True).double()
    theirs = {f"{key.split('.')[2]}_l0{'_reverse' * (key[0] == 'b')}": value.t() for key, value in p.items()}
    outputs = [torch.func.functional_call(peer, theirs, torch.tensor(each))[0] for each in x]
    assert_close(model.forward(x), [each.detach().numpy() for each in outputs])
    loss = sum(((output - torch.tensor(each)) ** 2).sum() for output, each in zip(outputs, y, strict=True))
    assert_same_gradients(model, x, y, loss / len(x), p)


@pytest.mark.parametrize(
    ("name", "settings"),
    [
        ("SGD", {}),
        ("SGD", {"momentum": 0.9, "weight_decay": 0.1}),
        ("Adam", {}),
        ("Adam", {"weight_decay": 0.1, "clip": 0.5, "schedule": "cosine"}),
        ("AdamW", {}),
        ("RMSprop", {}),
        ("RMSprop", {"momentum": 0.5, "weight_decay": 0.1}),
    ],
)
def test_ten_steps_of_each_optimiser(torch, target, name, settings):
    body = f"input x: [3]; output y = tanh(dense(x, 2)); loss squared_error(y); train {name.lower()}(0.05)"
    model, random = network(body, target), np.random.default_rng(0)
    x, y, p = random.normal(size=(40, 3)), random.normal(size=(40, 2)), tensors(torch, model)
    shared = {key: settings[key] for key in settings.keys() & {"momentum", "weight_decay"}}
    optimiser = getattr(torch.optim, name)(p.values(), lr=0.05, **shared)
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimiser, 10)
    for inputs, wanted in zip(torch.tensor(x).split(4), torch.tensor(y).split(4), strict=True):
        optimiser.zero_grad()
        (((inputs @ p["y.dense.weight"] + p["y.dense.bias"]).tanh() - wanted) ** 2).sum(1).mean().backward()
        torch.nn.utils.clip_grad_norm_(p.values(), settings.get("clip", np.inf))
        optimiser.step()
        if "schedule" in settings:
            schedule.step()
    model.fit(x, y, batch=4, epochs=1, shuffle=False, **settings)
    assert_close(model.params, {key: each.detach().numpy() for key, each in p.items()})
