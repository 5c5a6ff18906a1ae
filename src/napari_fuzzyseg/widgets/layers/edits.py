"""Hears of every edit of a Labels layer, undo and redo included."""

from collections.abc import Callable

from napari.layers import Labels


class EditWatch:
    """Calls `on_edit` until it is closed. The call may come just before the pixels change."""

    def __init__(self, layer: Labels, on_edit: Callable[[], object]) -> None:
        self._layer, self._on_edit = layer, on_edit
        self._n_undone = _n_undone(layer)
        events = layer.events
        self._connections = [
            *((event, self._on_changed) for event in (events.paint, events.data)),
            *((event, self.check) for event in (events.set_data, events.reload)),
        ]
        for event, callback in self._connections:
            event.connect(callback)

    def close(self) -> None:
        for event, callback in self._connections:
            event.disconnect(callback)

    def _on_changed(self) -> None:
        self._n_undone = _n_undone(self._layer)
        self._on_edit()

    def check(self) -> None:
        """Notice an undo or a redo now. One on a hidden layer is not noticed until it shows."""
        if _n_undone(self._layer) != self._n_undone:
            self._on_changed()


def _n_undone(layer: Labels) -> int:
    """napari announces no undo or redo. It only redraws, as it does for another slice."""
    return len(layer._redo_history)
