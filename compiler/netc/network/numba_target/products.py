"""Picks the gradients to leave for last.

Those need no buffer: once nothing else will read the weights, each tile can move them as it is formed.
"""

from collections import Counter

from netc.network.numba_target.nests import Nest, Step, nests_of, points
from netc.network.numba_target.workspace import grows_with_batch


def _is_whole_gradient(nest: Nest, writers: Counter[object]) -> bool:
    store = nest.store
    if store.storage.parameter is None or writers[store.storage] > 1:
        return False
    others = [access.storage for access in nest.accesses() if access is not store]
    reads_only_workspace = all(storage.source is None for storage in others)
    return reads_only_workspace and nest.can_block(nest.outer) and points(nest.outer) == store.storage.size


def _is_matrix_product(nest: Nest) -> bool:
    """The gradient of a dense layer: large, and summed over the examples alone."""
    over_examples = [axis.is_rows for axis in nest.inner] == [True] and nest.lanes in nest.outer
    factors = [access.storage for access in nest.accesses() if access is not nest.store]
    return over_examples and nest.tile_rows is not None and all(map(grows_with_batch, factors))


def leave_for_last(steps: list[Step], is_one_example: bool) -> tuple[list[Step], list[Nest]]:
    """The steps that remain, and the nests that wait."""
    writers: Counter[object] = Counter(nest.store.storage for step in steps for nest in nests_of(step))
    wholes = [step for step in steps if isinstance(step, Nest) and _is_whole_gradient(step, writers)]
    last = [nest for nest in wholes if is_one_example or _is_matrix_product(nest)]
    for nest in last:
        nest.is_last = True
        for access in nest.accesses():
            access.storage.is_kept = grows_with_batch(access.storage)
    return [step for step in steps if step not in last], last
