"""Primitives that take more than one NumPy call."""

from __future__ import annotations

import math
from functools import cache, lru_cache
from typing import Any

import numpy as np

from netc.embedded.columns import Array


def only_where(condition: Array, x: Array) -> Array:
    """`np.where(condition, x, 0)`, several times faster: whole numbers multiply without a branch or a NaN."""
    kept: Array = (x.view(np.int32 if x.itemsize == 4 else np.int64) * condition).view(x.dtype)
    return kept


def except_where(condition: Array, x: Array) -> Array:
    return only_where(~condition, x)


@lru_cache(32)
def all_ones(shape: tuple[int, ...], dtype: Any) -> Array:
    """A product with ones is several times faster than `sum`, which is slow along short axes."""
    return np.ones(shape, dtype)


def row_sums(x: Array) -> Array:
    sums: Array = x.dot(all_ones((x.shape[1], 1), x.dtype))
    return sums


def column_sums(x: Array, out: Array | None = None) -> Array:
    """Many rows are added in float64, since a float32 total stops noticing small terms."""
    sums: Array
    if len(x) <= 4096:
        sums = all_ones((len(x),), x.dtype).dot(x, out)
    else:
        sums = np.empty(x.shape[1], x.dtype) if out is None else out
        sums[...] = x.sum(axis=0, dtype=np.float64)
    return sums


def sum_leading(x: Array, axes: int) -> Array:
    """The sum over the first `axes` axes."""
    rest = x.shape[axes:]
    if not x.flags.fnc:
        return column_sums(x.reshape(-1, math.prod(rest))).reshape(rest)
    total: Array = x.T.reshape(math.prod(rest), -1).sum(axis=1)
    return total.reshape(rest, order="F")


def row_maxima(x: Array) -> Array:
    """`x.max(1, keepdims=True)`, which is slow to start, and slow on short rows."""
    if len(x) == 1:
        only: Array = x.take(x.argmax(1, keepdims=True))
        return only
    largest: Array = np.maximum.reduce(x.T.copy() if x.shape[1] < min(len(x), 64) else x.T)
    return largest[:, None]


def cells_along(x: Array, axes: tuple[int, ...]) -> list[Array]:
    """A view of `x` for each position along `axes`, in row-major order."""
    views = [x]
    for axis in axes:
        before = (slice(None),) * axis
        views = [view[(*before, slice(at, at + 1))] for view in views for at in range(x.shape[axis])]
    return views


def largest_cell(x: Array, axes: tuple[int, ...]) -> Array:
    """`x.max(axes, keepdims=True)`, faster for the few cells of a window."""
    first, *others = cells_along(x, axes)
    largest = first.copy("K")
    for cell in others:
        np.maximum(largest, cell, out=largest)
    return largest


def first_largest_cell(x: Array, largest: Array, axes: tuple[int, ...]) -> Array:
    """Where the first cell that equals `largest` is."""
    position, looking = np.zeros_like(largest), np.ones_like(largest, bool)
    for cell in cells_along(x, axes)[:-1]:
        looking &= cell != largest
        position += looking
    return position


def first_largest(x: Array, axes: tuple[int, ...]) -> Array:
    moved = np.moveaxis(x, axes, range(-len(axes), 0))
    cells = moved.reshape(*moved.shape[: -len(axes)], math.prod(moved.shape[-len(axes) :]))
    return np.expand_dims(cells.argmax(axis=-1).astype(x.dtype), axes)


def placed_in(shape: tuple[int, ...], where: Any, x: Array, fill: float = 0.0) -> Array:
    result = np.full_like(x, fill, shape=shape)
    result[where] = x
    return result


def sliding_windows(x: Array, size: tuple[int, ...], stride: Any, dilation: Any, axis: int = 1) -> Array:
    """A view of `[*space, *rest]`, from `axis` on, as `[*positions, *size, *rest]`."""
    end = axis + len(size)
    shape, steps = x.shape[axis:end], x.strides[axis:end]
    positions = [
        (n - d * (k - 1) - 1) // s + 1 for n, k, s, d in zip(shape, size, stride, dilation, strict=True)
    ]
    apart = [
        step * factor for factors in (stride, dilation) for step, factor in zip(steps, factors, strict=True)
    ]
    return np.lib.stride_tricks.as_strided(
        x, (*x.shape[:axis], *positions, *size, *x.shape[end:]), (*x.strides[:axis], *apart, *x.strides[end:])
    )


def image_patches(x: Array, size: tuple[int, ...], stride: Any, dilation: Any, axis: int = 1) -> Array:
    """A copy of the windows in Fortran order: the batch is innermost, so few channels are no drawback."""
    return np.asfortranarray(sliding_windows(np.asfortranarray(x), size, stride, dilation, axis))


def image_product(a: Array, b: Array, a_axes: list[int], b_axes: list[int]) -> Array:
    """`np.tensordot` that takes and gives arrays in Fortran order without copying them."""
    mirrored = [~axis for axis in reversed(b_axes)], [~axis for axis in reversed(a_axes)]
    return np.tensordot(b.T, a.T, mirrored).T


def overlap_add(x: Array, shape: tuple[int, ...], stride: Any, dilation: Any, axis: int = 1) -> Array:
    """Adds each window back where `sliding_windows` took it from."""
    result = np.zeros(shape, x.dtype, "F" if x.strides[0] < x.strides[-1] else "C")
    first = axis + len(stride)
    size = x.shape[first : first + len(stride)]
    places = sliding_windows(result, size, stride, dilation, axis)
    if all(s >= d * (k - 1) + 1 for k, s, d in zip(size, stride, dilation, strict=True)):
        places[...] = x
        return result
    for cell in np.ndindex(size):
        at = (*[slice(None)] * first, *cell)
        places[at] += x[at]
    return result


@cache
def one_hot_table(count: int, dtype: Any) -> Array:
    """A row for each index. The last, which -1 finds, is all zeros."""
    return np.eye(count + 1, count, dtype=dtype)


def one_hot_rows(index: Array, count: int, dtype: Any) -> Array:
    if count <= 256:
        return one_hot_table(count, dtype).take(index, axis=0)
    hot: Array = index[..., None] == np.arange(count)
    return hot.astype(dtype)


def take_rows(x: Array, index: Array, fill: float = 0.0) -> Array:
    """`x[index]`, with `fill` for -1."""
    if not len(x):
        return np.full((len(index), *x.shape[1:]), fill, x.dtype)
    rows = x.take(index, axis=0)
    rows[index < 0] = fill
    return rows


def add_rows(x: Array, index: Array, count: int) -> Array:
    """`result[index] += x`, summed in float64. An index of -1 lands in a spare first row."""
    width = math.prod(x.shape[1:])
    places = index.astype(np.intp)[:, None] * width + np.arange(width, 2 * width)
    sums = np.bincount(places.ravel(), x.ravel(), (count + 1) * width)
    return sums[width:].astype(x.dtype).reshape(count, *x.shape[1:])


def add_elements(x: Array, indices: Any, size: int) -> Array:
    """`result[..., indices] += x`."""
    result = np.zeros((*x.shape[: x.ndim - np.ndim(indices)], size), x.dtype)
    where: Any = (..., indices)
    np.add.at(result, where, x)
    return result
