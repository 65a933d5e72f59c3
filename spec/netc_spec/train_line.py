"""The `train` line: each method's settings, their defaults, and what they may be."""

from collections.abc import Callable, Mapping
from typing import Any

from netc_spec.diagnostics import Mistake, did_you_mean, listing
from netc_spec.expand.context import Context
from netc_spec.expand.evaluator import constant
from netc_spec.expand.functions import unknown_argument
from netc_spec.expand.values import Value, as_choice, as_number, as_truth, as_whole, wrong
from netc_spec.models import Train
from netc_spec.syntax import tree as t

Methods = Mapping[str, Mapping[str, Any]]
"""The first method is the default. Arguments without names follow the order of its settings."""

_DESCENT = {
    "batch": 32,
    "epochs": 10,
    "shuffle": True,
    "weight_decay": 0.0,
    "clip": None,
    "schedule": "constant",
    "steps": 1,
    "tolerance": 0.0,
}
_ADAM = {"rate": 0.001, "beta1": 0.9, "beta2": 0.999, "epsilon": 1e-8, **_DESCENT}
NETWORK_METHODS: Methods = {
    "adam": _ADAM,
    "adamw": {**_ADAM, "weight_decay": 0.01},
    "sgd": {"rate": 0.01, "momentum": 0.0, **_DESCENT},
    "rmsprop": {"rate": 0.01, "alpha": 0.99, "epsilon": 1e-8, "momentum": 0.0, **_DESCENT},
}
HMM_METHODS: Methods = {
    "baum_welch": {"iterations": 100, "tolerance": 1e-4, "restarts": 1, "smoothing": 1e-3}
}


def _number(wanted: str, holds: Callable[[float], bool]) -> Callable[[Value, str], float]:
    def convert(value: Value, what: str) -> float:
        if not holds(number := as_number(value, what)):
            raise wrong(what, wanted, value)
        return number

    return convert


_CONVERSIONS: dict[str, Callable[[Value, str], Any]] = {
    **dict.fromkeys(["rate", "epsilon", "clip"], _number("above 0", lambda x: x > 0)),
    **dict.fromkeys(["weight_decay", "tolerance", "smoothing"], _number("at least 0", lambda x: x >= 0)),
    **dict.fromkeys(
        ["momentum", "beta1", "beta2", "alpha"], _number("from 0 to under 1", lambda x: 0 <= x < 1)
    ),
    **dict.fromkeys(["batch", "steps", "restarts"], lambda value, what: as_whole(value, what, least=1)),
    **dict.fromkeys(["epochs", "iterations"], lambda value, what: as_whole(value, what, least=0)),
    "shuffle": as_truth,
    "schedule": lambda value, what: as_choice(value, what, ["constant", "cosine"]),
}


def default_train(methods: Methods) -> Train:
    method = next(iter(methods))
    return Train(method, dict(methods[method]))


def read_train(written: t.Expression, context: Context, methods: Methods) -> Train:
    callee, arguments = (
        (written.function, written.arguments) if isinstance(written, t.Call) else (written, [])
    )
    if not isinstance(callee, t.Name) or callee.name not in methods:
        text = callee.span.text[:40]
        note = did_you_mean(text, methods, f"this kind of model has {listing(methods)}")
        raise Mistake("unknown-name", f"unknown training method `{text}`", note, span=callee.span)
    defaults = methods[callee.name]
    given: dict[str, Any] = {}
    for at, (span, keyword, value, fixed) in enumerate(arguments):
        with context.run.reporter.at(span):
            if fixed or (not keyword and (at >= len(defaults) or any(a.keyword for a in arguments[:at]))):
                raise Mistake("bad-call", "write this setting as `name=value`")
            name = keyword.name if keyword else list(defaults)[at]
            if name not in defaults:
                raise unknown_argument(callee.name, name, defaults, keyword.span if keyword else span)
            if name in given:
                raise Mistake("bad-call", f"`{name}` is given twice")
            given[name] = constant(value, context, _CONVERSIONS[name], f"`{name}`")
    return Train(callee.name, {**defaults, **given})
