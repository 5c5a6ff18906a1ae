"""The base of every dock widget."""

from collections.abc import Iterator

from magicgui.widgets import Container, Widget
from napari.viewer import Viewer
from psygnal import Signal
from qtpy.QtCore import QSize, QTimer
from qtpy.QtWidgets import QDockWidget, QFrame, QMainWindow, QScrollArea, QVBoxLayout, QWidget

from napari_fuzzyseg.widgets.parts.runner import Runner

PLUGIN = "napari-fuzzyseg"
_PREFERRED_SIZE = QSize(340, 720)
_LAYOUT_MS = 50


class Dock(Container[Widget]):
    """A column of controls that scrolls, and whose work stops when it is closed.

    Subclasses take `napari_viewer` too, and add their controls with `extend`.
    """

    closed = Signal()

    def __init__(self, napari_viewer: Viewer) -> None:
        super().__init__(labels=False)
        # napari hands plugins a proxy, which would wrap every layer and make `is` fail on them.
        self.viewer: Viewer = getattr(napari_viewer, "__wrapped__", napari_viewer)
        self.margins = (6, 4, 6, 4)
        self.native.layout().addStretch(1)
        _make_scrollable(self.native)
        self._once_docked = QTimer(self.native)
        self._once_docked.setSingleShot(True)
        self._once_docked.timeout.connect(self._join_the_others)
        self.native_parent_changed.connect(self._on_reparented)

    def scroll_to(self, part: Widget) -> None:
        """Bring a part into view, once it has been laid out."""
        area = self.native.findChild(_ScrollArea)
        later = QTimer(area)
        later.setSingleShot(True)
        later.timeout.connect(lambda: area.ensureWidgetVisible(part.native))
        later.timeout.connect(later.deleteLater)
        later.start(_LAYOUT_MS)

    def _on_reparented(self) -> None:
        if self.native.parent() is None:
            for part in parts_of(self):
                if isinstance(part, Runner):
                    part.cancel()
            self.closed.emit()
        else:
            self._once_docked.start()

    def _join_the_others(self) -> None:
        """Become a tab beside another of our docks. Stacked, three leave each a few lines."""
        frame = self.native.parent()
        if not isinstance(frame, QDockWidget) or not isinstance(
            window := frame.parent(), QMainWindow
        ):
            return
        others = [
            other
            for other in window.findChildren(QDockWidget)
            if other is not frame
            and other.findChild(_ScrollArea)
            and not (other.isHidden() or other.isFloating())
            and window.dockWidgetArea(other) == window.dockWidgetArea(frame)
        ]
        if others and not (frame.isFloating() or window.tabifiedDockWidgets(frame)):
            window.tabifyDockWidget(others[-1], frame)
            frame.raise_()


class _ScrollArea(QScrollArea):
    def sizeHint(self) -> QSize:
        return _PREFERRED_SIZE


def _make_scrollable(native: QWidget) -> None:
    """Move a widget's layout into a scroll area. napari docks ignore magicgui's `scrollable`."""
    content, area = QWidget(), _ScrollArea()
    content.setLayout(native.layout())
    area.setWidget(content)
    area.setWidgetResizable(True)
    area.setFrameShape(QFrame.Shape.NoFrame)
    layout = QVBoxLayout(native)
    layout.setContentsMargins(0, 0, 0, 0)
    layout.addWidget(area)


def parts_of(widget: Widget) -> Iterator[Widget]:
    """Yield a widget and all that it contains."""
    yield widget
    if isinstance(widget, Container):
        for child in widget:
            yield from parts_of(child)
