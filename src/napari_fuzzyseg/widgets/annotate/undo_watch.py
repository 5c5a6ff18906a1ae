"""Lets what came with a change of the labels go with its undo, and return with its redo."""

from collections.abc import Callable
from dataclasses import dataclass

from napari_fuzzyseg.edit.change import Change
from napari_fuzzyseg.widgets.annotate.controller import Controller


@dataclass
class _Watched:
    change: Change
    on_undo: Callable[[], object]
    on_redo: Callable[[], object]


class UndoWatch:
    """Follows changes of one layer by their pixels, since napari's history names no step."""

    def __init__(self, controller: Controller) -> None:
        self._controller = controller
        self._layer_id: object = None
        self._made: list[_Watched] = []
        self._undone: list[_Watched] = []
        controller.edited.connect(self._check)

    def watch(
        self, change: Change, on_undo: Callable[[], object], on_redo: Callable[[], object]
    ) -> None:
        """Follow a change that has just been made to the target."""
        assert self._controller.target is not None
        if (layer_id := self._controller.target.layer.unique_id) != self._layer_id:
            self._layer_id, self._made = layer_id, []
        if len(change.positions):
            self._made.append(_Watched(change, on_undo, on_redo))
            self._undone = []

    def _check(self) -> None:
        target = self._controller.target
        if target is None or target.layer.unique_id != self._layer_id:
            return
        labels = target.editor.labels
        while self._made and self._made[-1].change.reversed().is_in(labels):
            self._undone.append(self._made.pop())
            self._undone[-1].on_undo()
        while self._undone and self._undone[-1].change.is_in(labels):
            self._made.append(self._undone.pop())
            self._made[-1].on_redo()
