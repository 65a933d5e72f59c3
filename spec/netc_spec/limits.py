"""How large a file may grow. Each limit is far above real use, and stops a runaway within seconds."""

from typing import NamedTuple

from netc_spec.diagnostics import Mistake


class Limit(NamedTuple):
    most: int
    unit: str

    def exceeded(self, fatal: bool = False) -> Mistake:
        message = f"this passes the limit of {self.most:,} {self.unit}"
        return Mistake(
            "limit", message, "look for a slip in a size or a bound, or make it smaller", fatal=fatal
        )

    def check(self, amount: float) -> None:
        if amount > self.most:
            raise self.exceeded()


FILE_SIZE = Limit(20_000_000, "characters in a file")
BRACKETS = Limit(50, "nested brackets")
DEPTH = Limit(130, "nested expressions and calls")
WHOLE_NUMBER = Limit(2**63 - 1, "for a whole number")
LIST_LENGTH = Limit(2_000_000, "elements in a list")
SYMBOLS = Limit(1_000_000, "symbols in a category")
AXES = Limit(12, "axes in a value")
TENSOR_SIZE = Limit(2**28, "elements in a value")

# These count over a whole file.
ITERATIONS = Limit(2_000_000, "loop iterations")
STEPS = Limit(10_000_000, "steps of compile-time work")
CALLS = Limit(20_000, "block calls")
DEFINITIONS = Limit(100_000, "definitions")
OPERATIONS = Limit(200_000, "operations")
MEMBERS = Limit(200_000, "neurons and states")
EDGES = Limit(1_000_000, "edges")
PARAMETERS = Limit(2**29, "parameters")
