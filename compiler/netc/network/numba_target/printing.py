"""Prints loop nests in the notation of `netc.embedded.vector`."""

from collections import Counter
from itertools import chain, count

from netc.emit import expressions
from netc.emit.expressions import Expression
from netc.emit.names import Names
from netc.emit.wrapping import wrapped
from netc.network.numba_target.nests import (
    ACTIVE,
    FIRST,
    NEURON,
    Access,
    Affine,
    Axis,
    Formula,
    FromBatch,
    Indirect,
    Nest,
    Repeat,
    Storage,
    Term,
    points,
)

# A reduction this short is written out in full: its loop would cost as much as its terms.
_UNROLLED_TERMS = 4

Named = dict[Storage | FromBatch, str]


def indented(lines: list[str]) -> list[str]:
    return [f"    {line}" for line in lines]


def print_step(step: Nest | Repeat, named: Named, names: Names, precision: str) -> list[str]:
    if isinstance(step, Nest):
        return _NestPrinter(step, named, names.scope(), precision).lines()
    if isinstance(step.over, Storage):
        head = f"for {FIRST}, {ACTIVE} in time_steps({named[step.over]}, reverse={step.reverse}):"
    else:
        head = f"for {NEURON} in loop({f'{step.over - 1}, -1, -1' if step.reverse else step.over}):"
    return [
        head,
        *indented([line for nest in step.nests for line in print_step(nest, named, names, precision)]),
    ]


class _NestPrinter:
    def __init__(self, nest: Nest, named: Named, names: Names, precision: str) -> None:
        self._nest, self._named, self._names, self._precision = nest, named, names, precision
        letters = chain("ijkmpqrs", (f"i{at}" for at in count()))
        self._axes = {axis: names.fresh("n" if axis.is_rows else next(letters)) for axis in nest.axes}
        self._uses = Counter(arg for part in nest.value.parts(through_reductions=False) for arg in part.args)
        self._locals: dict[Formula, Expression] = {}
        self._body: list[str] = []

    def lines(self) -> list[str]:
        nest = self._nest
        if nest.turns:
            rows, cells = nest.outer
            element = f"lambda {self._axes[rows]}, {self._axes[cells]}: {self._value(nest.value).text}"
            result = self._named[nest.store.storage]
            arguments = f"{result}, {self._extent(rows)}, {cells.extent}, {element}"
            return self._wrapped("", f"copy_turned({arguments})")
        value, lines = self._value(nest.value).text, self._body
        if nest.is_last:
            gradient, cell = self._named[nest.store.storage], self._affine(nest.store.cell)
            lines[:0] = [f"{gradient}.prefetch({cell})"] if nest.inner else []
            lines += self._wrapped("", f"{gradient}.add({cell}, {value})")
        else:
            lines += self._wrapped(f"{self._access(nest.store)} {'+=' if nest.adds else '='} ", value)
        for head in reversed(self._outer_loops()):
            lines = [head, *indented(lines)]
        return lines

    def _wrapped(self, prefix: str, text: str) -> list[str]:
        """Lines that will fit once the function and the loops have indented them."""
        indent = 4 * (1 + self._nest.repeats + len(self._outer_loops()))
        return [line[indent:] for line in wrapped(prefix, text, indent)]

    def _outer_loops(self) -> list[str]:
        nest = self._nest
        roles = {"columns": nest.tile_columns, "rows": nest.tile_rows, "lanes": nest.lanes}
        tiled = {role: axis for role, axis in roles.items() if axis and axis in nest.outer}
        plain = [axis for axis in nest.outer if axis not in tiled.values()]
        heads = [f"for {self._axes[axis]} in loop({self._extent(axis)}):" for axis in plain]
        if tiled:
            extents = ", ".join(f"{role}={self._extent(axis)}" for role, axis in tiled.items())
            cover = f"tiles({extents})" if nest.inner else f"in_lanes({self._extent(tiled['lanes'])})"
            heads.append(f"for {', '.join(self._axes[axis] for axis in tiled.values())} in {cover}:")
        return heads

    def _inner_loops(self) -> str:
        nest = self._nest
        is_short = points(nest.inner) <= _UNROLLED_TERMS and not any(axis.bounds for axis in nest.inner)
        if nest.is_last and any(axis.is_rows for axis in nest.inner):
            return f"for {self._axes[nest.inner[0]]} in batch.every_row()"
        loops = []
        for axis in sorted(nest.inner, key=lambda axis: axis is nest.lanes):
            cover = "across_lanes" if axis is nest.lanes else "range" if is_short else "loop"
            if cover == "loop" and axis is nest.inner[-1] and nest.interleaves:
                cover = "interleaved"
            loops.append(f"for {self._axes[axis]} in {cover}({self._extent(axis)})")
        return " ".join(loops) or "for _ in range(1)"

    def _extent(self, axis: Axis) -> str:
        if self._nest.is_last and axis is self._nest.tile_rows:
            return f"batch.portion({axis.extent})"
        return ", ".join(map(self._bound, axis.bounds)) or str(axis.extent)

    def _bound(self, bound: str | FromBatch | Access) -> str:
        if isinstance(bound, Access):
            return self._access(bound)
        return bound if isinstance(bound, str) else self._named[bound]

    def _term(self, term: Term) -> str:
        if isinstance(term, Indirect):
            place = self._access(term.access)
            return f"np.maximum({place}, 0)" if term.may_miss else place
        return term if isinstance(term, str) else self._axes[term]

    def _affine(self, index: Affine) -> str:
        texts = [
            self._term(term) if factor == 1 else f"{factor} * {self._term(term)}"
            for term, factor in sorted(index.terms, key=lambda each: -each[1])
        ]
        if index.constant or not texts:
            texts.append(str(index.constant))
        return " + ".join(texts).replace("+ -", "- ")

    def _access(self, access: Access) -> str:
        row = f"{self._affine(access.row)}, " if access.storage.has_rows else ""
        return f"{self._named[access.storage]}[{row}{self._affine(access.cell)}]"

    def _value(self, formula: Formula) -> Expression:
        if formula not in self._locals:
            value = self._fresh_value(formula)
            is_plain = value.is_number or value.text.isidentifier()
            if self._uses[formula] > 1 and formula.args and not is_plain:
                name = self._names.fresh(formula.name or "value")
                self._body += self._wrapped(f"{name} = ", value.text)
                value = Expression(name)
            self._locals[formula] = value
        return self._locals[formula]

    def _fresh_value(self, formula: Formula) -> Expression:
        if formula.access:
            return Expression(self._access(formula.access))
        args = [self._value(arg) for arg in formula.args]
        match formula.function:
            case "number":
                return expressions.number(formula.number, formula.is_truth)
            case "identity":
                return args[0]
            case "widen":
                return Expression(f"as_tile({args[0].text}, np.float64)")
            case "position" if formula.position:
                return Expression(f"positions_of({self._affine(formula.position)}, np.{self._precision})")
            case "noise" if formula.position:
                element = f"positions_of({self._affine(formula.position)}, np.uint32)"
                return Expression(
                    f"uniform_noise({args[0].text}, {formula.number}, {element}, np.{self._precision})"
                )
            case "sum" | "max" | "argmax":
                return self._reduced(formula.function, args[0])
        if all(arg.is_number for arg in args) and not formula.args[0].is_truth:
            # Python's own arithmetic is not NumPy's: `~(1.0 > 0.0)` is -2, and `1.0 / 0.0` raises.
            args[0] = Expression(f"as_tile({args[0].text}, np.{self._precision})")
        return expressions.apply(formula.function, args, self._precision)

    def _reduced(self, function: str, term: Expression) -> Expression:
        nest = self._nest
        if not nest.inner and function != "argmax" and not nest.position_store:
            return term
        result = self._names.fresh({"sum": "total", "max": "largest", "argmax": "position"}[function])
        targets, call = result, f"{function}_of"
        if nest.position_store:
            targets, call = f"{result}, {self._access(nest.position_store)}", "max_and_position_of"
        elif function == "argmax":
            targets, call = f"_, {result}", "max_and_position_of"
        self._body += self._wrapped(f"{targets} = ", f"{call}({term.text} {self._inner_loops()})")
        is_wide = nest.reduction and nest.reduction.args[0].function == "widen"
        return Expression(f"{result}.astype(np.{self._precision})" if is_wide else result)
