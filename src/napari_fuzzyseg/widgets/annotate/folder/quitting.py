"""Lets work be saved before its window goes, however napari is ended."""

import atexit
from collections.abc import Callable
from typing import Any

from qtpy.QtCore import QEvent, QObject
from qtpy.QtWidgets import QWidget


class QuitWatch(QObject):
    """`may_close` can keep the window open. `on_end` cannot, and must not touch a widget."""

    def __init__(
        self, widget: QWidget, may_close: Callable[[], bool], on_end: Callable[[], object]
    ) -> None:
        super().__init__(widget)
        self._may_close, self._on_end = may_close, on_end
        self._widget = window = widget
        while (parent := window.parentWidget()) is not None:  # past a floating dock
            window = parent
        window.installEventFilter(self)  # until this is deleted
        widget.destroyed.connect(on_end)
        atexit.register(on_end)

    def stop(self) -> None:
        atexit.unregister(self._on_end)
        self._widget.destroyed.disconnect(self._on_end)
        self.deleteLater()

    def eventFilter(self, watched: Any, event: Any) -> bool:
        if event.type() == QEvent.Type.Close and not self._may_close():
            event.ignore()
            return True
        return False
