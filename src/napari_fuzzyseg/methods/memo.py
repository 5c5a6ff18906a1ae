"""Where a method leaves the work that depends on the pixels alone."""

from collections.abc import Callable, Hashable
from typing import Any, TypeVar

T = TypeVar("T")


class Memo:
    """Holds one value for each purpose. It belongs to some frames, whatever their strokes."""

    def __init__(self) -> None:
        self._held: dict[Hashable, tuple[Hashable, Any]] = {}

    def get(self, purpose: Hashable, compute: Callable[[], T], settings: Hashable = ()) -> T:
        """Return what `compute` gives, which is called again only if the settings have changed."""
        held = self._held.get(purpose)
        if held is None or held[0] != settings:
            held = self._held[purpose] = settings, compute()
        return held[1]
