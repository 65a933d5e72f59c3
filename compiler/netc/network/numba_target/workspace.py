"""Gives each temporary buffer a place. Buffers that are never live together share one, and so share cache."""

from collections import Counter, defaultdict
from collections.abc import Sequence

from netc.network.numba_target.nests import Step, Storage, storages_of

# Sixteen float32s fill a cache line and the widest vector register.
_LINE = 16


def pitch_of(length: int) -> int:
    """The distance between rows: whole cache lines, but no multiple of 1 KB, which crowds the cache."""
    if length < _LINE:
        return length
    lines = -(-length // _LINE)
    return (lines + (lines % 16 == 0)) * _LINE


def grows_with_batch(storage: Storage) -> bool:
    return storage.has_rows and storage.fixed_rows is None


def footprint(storage: Storage) -> int:
    """Its numbers, or those for each row if it grows with the batch."""
    if storage.fixed_rows:
        return storage.size * pitch_of(storage.fixed_rows)
    return pitch_of(storage.size) if storage.has_rows and not storage.by_lanes else storage.size


def area_of(storage: Storage) -> str:
    """`fixed` numbers come first, then `per_row` more for each row. `kept` ones are in another array."""
    return "kept" if storage.is_kept else "per_row" if grows_with_batch(storage) else "fixed"


def allocate(steps: Sequence[Step]) -> tuple[dict[Storage, int], Counter[str]]:
    """Each buffer's offset within its area, and the size of each area."""
    used = [[storage for storage in storages_of(step) if storage.source is None] for step in steps]
    last_use = {storage: at for at, storages in enumerate(used) for storage in storages}
    offsets: dict[Storage, int] = {}
    live: dict[str, dict[Storage, range]] = defaultdict(dict)
    sizes: Counter[str] = Counter()
    for at, storages in enumerate(used):
        for storage in storages:
            if storage not in offsets:
                area, size = area_of(storage), footprint(storage)
                size = -(-size // _LINE) * _LINE if area == "fixed" else size
                offsets[storage] = start = _first_gap(list(live[area].values()), size)
                live[area][storage] = range(start, start + size)
                sizes[area] = max(sizes[area], start + size)
        for storage in storages:
            if last_use[storage] == at:
                del live[area_of(storage)][storage]
    return offsets, sizes


def _first_gap(taken: list[range], size: int) -> int:
    start = 0
    for each in sorted(taken, key=lambda each: each.start):
        if each.start - start >= size:
            break
        start = each.stop
    return start
