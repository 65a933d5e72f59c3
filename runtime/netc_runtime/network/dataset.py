"""A data set as blocks of encoded examples. Memory-mapped and Dask arrays are read one block at a time."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

Order = NDArray[np.int64]

# Large enough that a block mixes many of a Dask array's chunks, small enough for any machine.
BLOCK_BYTES = 64 << 20


def _is_streamed(values: Any) -> bool:
    return isinstance(values, np.memmap) or hasattr(values, "chunks")


class Dataset:
    def __init__(self, model: Any, x: Any, y: Any) -> None:
        self._model = model
        self.given = model._read(x, y, with_targets=True)
        self.count: int = self.given.count
        if not self.count:
            raise ValueError("the data has no examples")
        self._streamed = any(map(_is_streamed, self.given.values))
        self._encoded: Any = None

    def arranged(self, examples: Order, batch: int, random: np.random.Generator | None = None) -> list[Order]:
        """Sorted `examples` in blocks that each fit in memory, shuffled if there is a `random`."""
        size = len(examples)
        if self._streamed:
            numbers = sum(values.size for values in self.given.values) / self.count
            size = (
                max(int(BLOCK_BYTES / (numbers * np.dtype(self._model._dtype).itemsize)) // batch, 1) * batch
            )
        if size < len(examples) and (chunks := self._by_chunk(examples)):
            return _pooled(chunks, size, random)
        order = random.permutation(examples) if random else examples
        return np.split(order, range(size, len(order), size))

    def _by_chunk(self, examples: Order) -> list[Order]:
        """The examples in each chunk of the largest Dask array, if there is one."""
        pairs = zip(self.given.values, self.given.lengths, strict=True)
        chunked = [pair for pair in pairs if hasattr(pair[0], "chunks")]
        if not chunked:
            return []
        values, lengths = max(chunked, key=lambda pair: pair[0].size)
        ends = np.cumsum(values.chunks[0])
        ends = ends if lengths is None else np.searchsorted(lengths.cumsum(), ends, side="right")
        return np.split(examples, np.searchsorted(examples, ends[:-1]))

    def load(self, block: Order) -> tuple[Any, Order]:
        """Encoded data, and where the examples of `block` are in it."""
        columns, dtype = self._model._columns(True), self._model._dtype
        if not self._streamed:
            self._encoded = self._encoded or self.given.encoded(columns, dtype)
            return self._encoded, block
        origins = np.sort(block)
        try:
            data = self.given.taken(origins).encoded(columns, dtype)
        except ValueError as error:
            if hasattr(error, "row"):
                name, row, *details = error.args
                raise type(error)(name, int(origins[row]), *details) from None
            raise
        data.origins = origins
        return data, np.searchsorted(origins, block)

    def blocks(self, examples: Order) -> Iterator[tuple[Any, Order]]:
        return map(self.load, self.arranged(examples, 1))


def _pooled(chunks: list[Order], size: int, random: np.random.Generator | None) -> list[Order]:
    """Blocks of whole chunks, so that an epoch computes each chunk once."""
    pools: list[list[Order]] = [[]]
    held = 0
    for at in random.permutation(len(chunks)) if random else range(len(chunks)):
        if held and held + len(chunks[at]) > size:
            pools.append([])
            held = 0
        pools[-1].append(chunks[at])
        held += len(chunks[at])
    blocks = [block for block in map(np.concatenate, pools) if len(block)]
    return [random.permutation(block) for block in blocks] if random else blocks
