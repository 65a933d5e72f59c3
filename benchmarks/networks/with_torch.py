"""PyTorch's sides."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

import torch
from torch.nn import functional
from torch.nn.utils.rnn import pack_sequence

from benchmarks.case import Side
from benchmarks.networks import tagger
from benchmarks.networks.layers import Stack
from benchmarks.networks.task import EAGER_STEPS, RATE, Params, Task

THREAD_COUNTS = sorted({1, torch.get_num_threads()})


def training(
    task: Task, loss: Callable[..., Any], parameters: list[Any], batches: list[Any], threads: int
) -> Callable[[int], None]:
    kind = {"sgd": torch.optim.SGD, "adam": torch.optim.Adam}[task.optimiser]
    optimiser = kind(parameters, lr=RATE, fused=True)

    def train(count: int) -> None:
        torch.set_num_threads(threads)
        torch.set_flush_denormal(True)
        for batch in batches[:count]:
            optimiser.zero_grad()
            loss(*batch).backward()
            optimiser.step()
        torch.set_flush_denormal(False)

    return train


def _stack_side(stack: Stack, task: Task, threads: int, layout: Any, compiled: bool = False) -> Side:
    activation = getattr(torch, stack.activation)
    params = {name: torch.tensor(array) for name, array in task.start().items()}
    for name in stack.conv_names:
        params[f"{name}.weight"] = params[f"{name}.weight"].permute(3, 2, 0, 1).clone(memory_format=layout)
    parameters = [each.requires_grad_() for each in params.values()]

    def loss(x: Any, y: Any) -> Any:
        for name, conv in zip(stack.conv_names, stack.convs, strict=True):
            x = activation(
                functional.conv2d(x, params[f"{name}.weight"], params[f"{name}.bias"], 1, conv.padding)
            )
            x = functional.max_pool2d(x, 2) if conv.pool else x
        x = x.permute(0, 2, 3, 1).flatten(1) if stack.convs else x
        for name in stack.dense_names:
            x = torch.addmm(params[f"{name}.bias"], x, params[f"{name}.weight"])
            x = x if name == stack.dense_names[-1] else activation(x)
        return functional.cross_entropy(x, y)

    def as_ours() -> Params:
        return {
            name: (p.permute(2, 3, 1, 0) if p.ndim == 4 else p).detach().numpy() for name, p in params.items()
        }

    x, y = (torch.tensor(each[: EAGER_STEPS * task.batch]) for each in (task.x, task.y))
    x = x.permute(0, 3, 1, 2).clone(memory_format=layout) if stack.convs else x
    batches = list(zip(x.split(task.batch), y.split(task.batch), strict=True))
    label = "torch.compile" if compiled else "PyTorch"
    label += f" ({_counted(threads)}{', channels last' * (layout == torch.channels_last)})"
    train = training(
        task, torch.compile(loss, dynamic=False) if compiled else loss, parameters, batches, threads
    )
    return replace(task.side(label, train, as_ours, len(batches)), slow_to_compile=compiled)


def stack_sides(stack: Stack, compiled: bool = True) -> Iterator[Side]:
    task = stack.task()
    layouts = [torch.contiguous_format, *[torch.channels_last] * bool(stack.convs)]
    for layout in layouts:
        for threads in THREAD_COUNTS:
            yield _stack_side(stack, task, threads, layout)
    if compiled:
        torch.compiler.reset()  # After eight variants of one function it would quietly stop compiling.
        yield _stack_side(stack, task, THREAD_COUNTS[-1], layouts[-1], compiled=True)


def _tagger_side(task: Task, threads: int) -> Side:
    gru = torch.nn.GRU(tagger.WIDTH, tagger.WIDTH, bidirectional=True)
    params = {name: torch.tensor(array, requires_grad=True) for name, array in task.start().items()}
    recurrent = {
        f"{direction}.{kind}": getattr(gru, f"{kind}_l0{suffix}")
        for direction, suffix in zip(tagger.DIRECTIONS, ["", "_reverse"], strict=True)
        for kind in ("weight_ih", "weight_hh", "bias_ih", "bias_hh")
    }
    for name, parameter in recurrent.items():
        parameter.data.copy_(params[name].detach().t())
    params |= recurrent

    def loss(words: Any, tags: Any) -> Any:
        states, _ = gru(words._replace(data=functional.embedding(words.data, params[tagger.EMBEDDING])))
        scores = torch.addmm(params[f"{tagger.HEAD}.bias"], states.data, params[f"{tagger.HEAD}.weight"])
        return functional.cross_entropy(scores, tags.data, reduction="sum") / task.batch

    def packed(sequences: list[Any]) -> Any:
        return pack_sequence([torch.tensor(each) for each in sorted(sequences, key=len, reverse=True)])

    def as_ours() -> Params:
        return {name: (p.t() if name in recurrent else p).detach().numpy() for name, p in params.items()}

    batches = [(packed(words), packed(tags)) for words, tags in tagger.batches(task)]
    train = training(task, loss, list(params.values()), batches, threads)
    return task.side(f"PyTorch, packed ({_counted(threads)})", train, as_ours, len(batches))


def tagger_sides(task: Task) -> Iterator[Side]:
    return (_tagger_side(task, threads) for threads in THREAD_COUNTS)


def _counted(threads: int) -> str:
    return f"{threads} thread{'s' * (threads > 1)}"
