"""Keys that are bound for a while."""

from collections.abc import Callable
from typing import Any

from napari.utils.key_bindings import KeymapProvider, coerce_keybinding


class Keys:
    """Binds keys of a viewer or a layer, and gives them back to whoever had them."""

    def __init__(self, owner: KeymapProvider) -> None:
        self._keymap = owner.keymap
        self._bound: list[tuple[Any, Any, Any]] = []

    def bind(self, key: str, action: Callable[[Any], object]) -> None:
        """`action` gets the owner. A generator function is resumed when the key is let go."""
        binding = coerce_keybinding(key)
        self._bound.append((binding, action, self._keymap.get(binding)))
        self._keymap[binding] = action

    def release(self) -> None:
        while self._bound:
            binding, action, earlier = self._bound.pop()
            if self._keymap.get(binding) is action:
                del self._keymap[binding]
                if earlier is not None:
                    self._keymap[binding] = earlier
