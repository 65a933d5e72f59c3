"""The progress bar of long jobs."""

from typing import Any


def progress_bar(total: int | None, unit: str, *, shown: bool = True) -> Any:
    """A tqdm bar on standard error. It draws only where that is a terminal."""
    from tqdm import tqdm

    return tqdm(total=total, unit=unit, disable=None if shown else True, dynamic_ncols=True)
