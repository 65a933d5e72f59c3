"""Gives each temporary buffer a place. Buffers that are never live together share one, and so share cache."""

from dataclasses import dataclass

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


@dataclass(frozen=True)
class Workspace:
    """`fixed` numbers, and then `per_row` more for each row of the batch."""

    offsets: dict[Storage, int]
    fixed: int
    per_row: int


def allocate(steps: list[Step]) -> Workspace:
    used = [[storage for storage in storages_of(step) if storage.source is None] for step in steps]
    last_use = {storage: at for at, storages in enumerate(used) for storage in storages}
    offsets: dict[Storage, int] = {}
    live: dict[bool, dict[Storage, range]] = {False: {}, True: {}}
    ends = {False: 0, True: 0}
    for at, storages in enumerate(used):
        for storage in storages:
            if storage not in offsets:
                area = grows_with_batch(storage)
                size = footprint(storage) if area else -(-footprint(storage) // _LINE) * _LINE
                offsets[storage] = start = _first_gap(list(live[area].values()), size)
                live[area][storage] = range(start, start + size)
                ends[area] = max(ends[area], start + size)
        for storage in storages:
            if last_use[storage] == at:
                del live[grows_with_batch(storage)][storage]
    return Workspace(offsets, ends[False], ends[True])


def _first_gap(taken: list[range], size: int) -> int:
    start = 0
    for each in sorted(taken, key=lambda each: each.start):
        if each.start - start >= size:
            break
        start = each.stop
    return start
