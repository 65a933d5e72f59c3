"""Transposed copies, which make neighbours of the numbers that a product wants in one vector."""

from dataclasses import dataclass, replace

from netc.network.numba_target.nests import Access, Affine, Axis, Nest, Storage, load


@dataclass(frozen=True)
class Turned:
    """A load's row and cell, in its buffer seen as rows of `pitch` cells."""

    pitch: int
    row: Affine
    cell: Affine


def turned(access: Access, axis: Axis) -> Turned | None:
    """How to read the same numbers from a copy that is contiguous along `axis`, if there is a way."""
    storage, pitch = access.storage, access.cell.factor(axis)
    if access.looks_up(axis):
        return None
    if storage.has_rows:
        along_cells = storage.by_lanes and (access.row.factor(axis), pitch) == (0, 1)
        return Turned(storage.size, access.row, access.cell) if along_cells else None
    if pitch < 0 or storage.size % pitch:
        return None
    first_row, first_cell = divmod(access.cell.constant, pitch)
    row = tuple((term, factor // pitch) for term, factor in access.cell.terms if factor % pitch == 0)
    cell = Affine(tuple((term, factor) for term, factor in access.cell.terms if factor % pitch), first_cell)
    return Turned(pitch, Affine(row, first_row), cell) if _stays_below(cell, pitch) else None


def _stays_below(index: Affine, limit: int) -> bool:
    largest = index.constant
    for term, factor in index.terms:
        if not isinstance(term, Axis) or term.bounds or factor < 0:
            return False
        largest += factor * (term.extent - 1)
    return largest < limit


def turned_copy(reader: Nest, original: Storage, pitch: int) -> Nest:
    """The nest that stores a transposed copy for `reader`."""
    cells = Axis(pitch)
    if original.has_rows:
        rows = replace(next(axis for axis in reader.outer + reader.inner if axis.is_rows))
        copy = Storage(f"{original.hint}_by_rows", pitch, has_rows=True)
        source = Access(original, Affine.of(rows), Affine.of(cells))
    else:
        rows = Axis(original.size // pitch)
        copy = Storage(f"{original.hint}_turned", pitch, True, by_lanes=True, fixed_rows=rows.extent)
        source = Access(original, Affine(), Affine.of(rows) * pitch + Affine.of(cells))
    store = Access(copy, Affine.of(rows), Affine.of(cells))
    return Nest(reader.node, [rows, cells], store, value=load(source), turns=True)


def only_turns(nest: Nest) -> bool:
    """Whether the nest copies whole rows between the two layouts."""
    source = nest.value.access
    if not source or nest.adds or len(nest.outer) != 2 or not nest.outer[0].is_rows:
        return False
    rows, cells = nest.outer
    whole = nest.store.cell == source.cell == Affine.of(cells) and source.follows(rows)
    return whole and nest.store.storage.by_lanes != source.storage.by_lanes
