"""The NumPy expression for each primitive. A value with rows has them on its first axis."""

import re
from abc import ABC, abstractmethod
from collections.abc import Sequence

import numpy as np

from netc.emit import expressions
from netc.emit.expressions import Binding, Expression
from netc.emit.literals import Call, literal
from netc.network.module import Module
from netc.network.numpy_target.products import arguments, contraction, is_matrix_product
from netc_spec.ir import build
from netc_spec.ir import primitives as p
from netc_spec.ir.node import Node

# Up to this many cells, a pass over the array for each beats NumPy's reductions along short axes.
_FEW_CELLS = 16
_INLINE_INDICES = 6


def tuple_of(items: Sequence[object]) -> str:
    return f"({', '.join(map(str, items))}{',' * (len(items) == 1)})"


def _axes(node: Node, axes: Sequence[int]) -> tuple[int, ...]:
    return tuple(axis + bool(node.rows) for axis in axes)


def _axis_argument(axes: Sequence[int]) -> str:
    return f"axis={axes[0] if len(axes) == 1 else tuple_of(axes)}"


def _subscript(whole: Node, part: Node, starts: p.Shape, steps: p.Shape) -> str:
    ranges = [":"] * bool(whole.rows)
    for extent, size, start, step in zip(whole.shape, part.shape, starts, steps, strict=True):
        stop = start + step * (size - 1) + (1 if step > 0 else -1)
        ranges.append(_range(start, stop, step, extent))
    while len(ranges) > 1 and ranges[-1] == ":":
        ranges.pop()
    return ", ".join(ranges) or "..."


def _range(start: int, stop: int, step: int, extent: int) -> str:
    first = "" if start == 0 and step > 0 else start
    return f"{first}:{stop if 0 <= stop < extent else ''}" + (f":{step}" if step != 1 else "")


def _has_few_cells(node: Node, axes: p.Shape) -> bool:
    return node.args[0].size // node.size <= _FEW_CELLS and len(node.shape) > 1 and bool(axes)


def _sums_columns(node: Node) -> bool:
    return node.op == p.Sum(()) and not node.rows and bool(node.args[0].rows) and len(node.shape) == 1


def _reduces_rows(node: Node) -> bool:
    return bool(node.rows) and node.shape == (1,) and node.op in (p.Sum((0,)), p.Max((0,)))


class Primitives(ABC):
    module: Module
    convolves: bool

    @abstractmethod
    def use(self, node: Node) -> Expression:
        """How the code being written refers to a value."""

    @abstractmethod
    def once(self, key: object, wanted: str, text: str) -> str:
        """A name for `text`, which is computed on first use."""

    @abstractmethod
    def users(self, node: Node) -> list[Node]: ...

    @abstractmethod
    def count(self, rows: p.Batch | p.Time) -> str: ...

    @abstractmethod
    def timeline(self, time: p.Time) -> str: ...

    @abstractmethod
    def route(self, route: p.Route) -> str: ...

    @abstractmethod
    def largest(self, x: Node, axes: p.Shape) -> Node | None:
        """The `Max` of `x` over these axes, if it is at hand."""

    def is_image(self, node: Node) -> bool:
        """Convolutions keep their arrays in Fortran order, so that inner loops run along the batch."""
        return self.convolves and bool(node.rows) and len(node.shape) > 1

    def is_one_product(self, node: Node) -> bool:
        """Whether `node` is printed as one call of BLAS, which can fill a C-ordered array."""
        if node.rows or not node.shape:
            return False
        return is_matrix_product(node) if isinstance(node.op, p.Contract) else _sums_columns(node)

    def shape(self, node: Node) -> str:
        return tuple_of([*([self.count(node.rows)] if node.rows else []), *node.shape])

    def dtype(self, node: Node) -> str:
        return {"real": self.module.dtype, "truth": "bool", "index": "np.int32"}[node.kind]

    def array(self, node: Node) -> Expression:
        """A value for a place where a plain number will not do."""
        value = self.use(node)
        return Expression(f"np.array({value.text}, {self.dtype(node)})") if value.is_number else value

    def aligned(self, arg: Node, node: Node) -> Expression:
        """`arg`, with new axes after its rows so that it broadcasts against `node`."""
        value, lacking = self.use(arg), len(node.shape) - len(arg.shape)
        if not arg.rows or lacking <= 0:
            return value
        return Expression(f"{value.within(Binding.ATOM)}[:{', None' * lacking}]")

    def edges(self, node: Node) -> str:
        op = node.op
        assert isinstance(op, p.Sparse)
        tables = tuple(each.astype(np.int32) for each in (op.left_at, op.right_at, op.result_at))
        key = (*(each.tobytes() for each in tables), node.size)
        return self.module.table(key, "edges", lambda: Call("EdgeTable", (*tables, node.size)))

    def expression(self, node: Node) -> Expression:
        match node.op:
            case p.Number(value) if not node.shape and not node.rows:
                return expressions.number(value, node.kind == "truth")
            case p.Map(function):
                return self._map(node, function)
            case p.Contract():
                a, b = map(self.array, node.args)
                return contraction(node, a, b, batch_last=any(map(self.is_image, (node, *node.args))))
            case p.Chain():
                return Expression(self._chain(node, node.op))
        return Expression(self._reduction(node) or self._rearrangement(node) or self._indexing(node))

    def _map(self, node: Node, function: str) -> Expression:
        args = [self.aligned(arg, node) for arg in node.args]
        if (
            function == "where"
            and args[1].is_number != args[2].is_number
            and node.args[0].kind == "truth" != node.kind
        ):
            if node.args[2].op == p.Number(0):
                return Expression(f"only_where({args[0].text}, {args[1].text})")
            if node.args[1].op == p.Number(0):
                return Expression(f"except_where({args[0].text}, {args[2].text})")
        return expressions.apply(function, args, self.module.precision)

    def _atom(self, node: Node) -> str:
        return self.array(node).within(Binding.ATOM)

    def _reduction(self, node: Node) -> str | None:
        if not isinstance(node.op, p.Sum | p.Max | p.ArgMax):
            return None
        (x,), axes = node.args, _axes(node.args[0], node.op.axes)
        match node.op:
            case p.Sum() if _sums_columns(node):
                return f"column_sums({self.array(x).text})"
            case p.Sum() | p.Max() if _reduces_rows(node):
                return f"row_{'sums' if isinstance(node.op, p.Sum) else 'maxima'}({self.array(x).text})"
            case p.Sum() if x.rows and not node.rows:
                axes = (0, *axes)
                if len(axes) > 1 and axes == tuple(range(len(axes))):
                    return f"sum_leading({self.array(x).text}, {len(axes)}).reshape({arguments(node.shape)})"
                total = f"{self._atom(x)}.sum({_axis_argument(axes)})"
                return total if len(axes) == 1 else f"{total}.reshape({arguments(node.shape)})"
            case p.Sum():
                return f"{self._atom(x)}.sum({_axis_argument(axes)}, keepdims=True)"
            case p.Max() if _has_few_cells(node, axes):
                return f"largest_cell({self.array(x).text}, {tuple_of(axes)})"
            case p.Max():
                return f"{self._atom(x)}.max({_axis_argument(axes)}, keepdims=True)"
            case p.ArgMax() if _has_few_cells(node, axes) and (largest := self.largest(x, node.op.axes)):
                return f"first_largest_cell({self.array(x).text}, {self.use(largest).text}, {tuple_of(axes)})"
        return f"first_largest({self.array(x).text}, {tuple_of(axes)})"

    def _rearrangement(self, node: Node) -> str | None:
        axis = "" if node.rows else ", axis=0"
        x = node.args[0] if node.args else node
        match node.op:
            case p.Number(value):
                return f"np.full({self.shape(node)}, {literal(value)}, {self.dtype(node)})"
            case p.Broadcast():
                order = ', order="F"' * self.is_image(node)
                return f"np.full({self.shape(node)}, {self.aligned(x, node).text}, {self.dtype(node)}{order})"
            case p.Reshape() if self.is_image(node) and not self.is_image(x):
                return f"np.asfortranarray({self._reshaped(node, x)})"
            case p.Reshape():
                return self._reshaped(node, x)
            case p.Transpose(order):
                return (
                    f"{self._atom(x)}.transpose({arguments([0] * bool(node.rows) + list(_axes(x, order)))})"
                )
            case p.Slice(starts, steps):
                return f"{self._atom(x)}[{_subscript(x, node, starts, steps)}]"
            case p.Pad(starts, steps, fill):
                where, rest = _subscript(node, x, starts, steps), f", {literal(fill)}" * bool(fill)
                return f"placed_in({self.shape(node)}, np.s_[{where}], {self.array(x).text}{rest})"
            case p.Concat(along):
                return self._joined(node, along)
            case p.Windows(size, stride, dilation):
                is_copied = any(isinstance(user.op, p.Contract) for user in self.users(node))
                function = "image_patches" if is_copied else "sliding_windows"
                return f"{function}({self.array(x).text}, {size}, {stride}, {dilation}{axis})"
            case p.OverlapAdd(p.Windows(_, stride, dilation)):
                return f"overlap_add({self.array(x).text}, {self.shape(node)}, {stride}, {dilation}{axis})"
        return None

    def _joined(self, node: Node, axis: int) -> str:
        texts = [self.array(part).text for part in node.args]
        are_numbers = all(isinstance(part.op, p.Reshape) and not part.args[0].shape for part in node.args)
        if are_numbers and not node.rows and all(text.endswith(".reshape(1)") for text in texts):
            return f"np.array({tuple_of([text.removesuffix('.reshape(1)') for text in texts])})"
        return f"np.concatenate({tuple_of(texts)}, axis={axis + bool(node.rows)})"

    def _reshaped(self, node: Node, x: Node) -> str:
        text = self._atom(x)
        if isinstance(x.op, p.Slice) and text.endswith("]") and (x.shape, node.shape) == ((1,), ()):
            return f"{text[: text.rindex('[')]}[{':, ' * bool(x.rows)}{x.op.starts[0]}]"
        if isinstance(x.op, p.Sum | p.Max) and text.endswith(")"):  # The reduction is written inline.
            plain = re.sub(r", keepdims=True(?=\)$)|\.reshape\([^()]*\)$", "", text)
            kept = tuple(size for axis, size in enumerate(x.shape) if axis not in x.op.axes)
            if plain != text and kept == node.shape:
                return plain
        return f"{text}.reshape({arguments([-1] * bool(node.rows) + list(node.shape))})"

    def _chain(self, node: Node, op: p.Chain) -> str:
        assert isinstance(node.args[0].rows, p.Time)
        time, is_change = self.timeline(node.args[0].rows), len(node.args) > 2
        layer = self.module.layer(op.hmm, is_change)
        args = [
            f"{time}.unpacked({self.use(arg).text})" if arg.rows else self.use(arg).text for arg in node.args
        ]
        listed = ", ".join([args[0], f"{time}.lengths", *args[1:]])
        siblings = (each for each in self.users(node.args[0]) if each.args == node.args)
        wanted = {each.op.result for each in siblings if isinstance(each.op, p.Chain)}
        if op.result == "path" or wanted <= {"path", "log_partition"}:
            text = f"{layer}.{op.result}({listed})"
        else:
            method, results = "change" if is_change else "smooth", ["log_partition", "posterior", "counts"]
            together = self.once(
                (op.hmm, node.args), f"{op.hmm.lower()}_{method}", f"{layer}.{method}({listed})"
            )
            text = f"{together}[{results.index(op.result) - is_change}]"
        return f"{text}[{time}.rows()]" if isinstance(node.rows, p.Time) else text

    def _indices(self, indices: p.Indices) -> str:
        if indices.size <= _INLINE_INDICES:
            return str(indices.tolist())
        return self.module.table(
            (indices.shape, indices.tobytes()), "indices", lambda: indices.astype(np.int64)
        )

    def _indexing(self, node: Node) -> str:
        args = [self.array(arg).text for arg in node.args]
        match node.op:
            case p.Constant(value):
                stored = value.astype(self.module.precision if node.kind == "real" else value.dtype)
                return self.module.table(
                    (stored.shape, stored.tobytes(), node.kind), "constant", lambda: stored
                )
            case p.OneHot():
                return f"one_hot_rows({args[0]}, {node.size}, {self.module.dtype})"
            case p.Lookup():
                return f"take_rows({args[0]}, {args[1]})"
            case p.Scatter():
                return f"add_rows({args[0]}, {args[1]}, {node.shape[0]})"
            case p.Gather(indices):
                return f"{self._atom(node.args[0])}[{':, ' * bool(node.rows)}{self._indices(indices)}]"
            case p.ScatterAdd(indices):
                return f"add_elements({args[0]}, {self._indices(indices)}, {node.size})"
            case p.Sparse():
                sums = ", sum_rows=True" * (not node.rows and any(arg.rows for arg in node.args))
                return f"{self.edges(node)}.products({args[0]}, {args[1]}{sums})"
            case p.TakeRows(route, fill):
                return f"take_rows({args[0]}, {self.route(route)}{f', {literal(fill)}' * bool(fill)})"
            case p.AddRows(route):
                far = build.ends(route)[1]
                assert far
                return f"add_rows({args[0]}, {self.route(route)}, {self.count(far)})"
        raise TypeError(f"{node.op} has no NumPy form")
