"""The one way from a user's text to a Python name."""

import builtins
import keyword
import re
import unicodedata
from collections.abc import Iterable

_PYTHON_NAMES = frozenset([*keyword.kwlist, *dir(builtins), "self", "l", "O", "I"])


class Names:
    """Hands out identifiers that stay close to the wanted text and never collide."""

    def __init__(self, taken: Iterable[str] = ()) -> None:
        self._taken = {*_PYTHON_NAMES, *taken}
        self._uses: dict[str, int] = {}

    def fresh(self, wanted: str) -> str:
        # Python compares identifiers in NFKC form, so two spellings may be one name.
        letters = (c if f"_{c}".isidentifier() else " " for c in unicodedata.normalize("NFKC", wanted))
        stem = re.sub(" +", "_", "".join(letters).strip()).lstrip("_") or "value"
        name = stem = stem if stem.isidentifier() else f"v_{stem}"
        while name in self._taken:
            self._uses[stem] = self._uses.get(stem, 1) + 1
            name = f"{stem}_{self._uses[stem]}"
        self._taken.add(name)
        return name

    def scope(self) -> "Names":
        """An allocator for a function's locals, which must not hide any name handed out so far."""
        return Names(self._taken)
