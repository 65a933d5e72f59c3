"""The names that the prelude is built from."""

import math

from netc_spec.builtins import arithmetic, constants, layout, origins, sequences, training, windows
from netc_spec.expand.evaluator import TIME
from netc_spec.expand.functions import Builtin
from netc_spec.expand.scope import Scope

_FUNCTIONS = {
    **constants.FUNCTIONS,
    **arithmetic.FUNCTIONS,
    **layout.FUNCTIONS,
    **origins.FUNCTIONS,
    **sequences.FUNCTIONS,
    **training.FUNCTIONS,
    "windows": windows.windows,
}
_BUILTINS = {name: Builtin(name, function) for name, function in _FUNCTIONS.items()}


def scope() -> Scope:
    values = {"pi": math.pi, "inf": math.inf, "time": TIME, "training": training.flag()}
    return Scope(None, {**_BUILTINS, **constants.INITIALISERS, **values})
