"""A second viewer that takes the place of the canvas, so that tiles stay out of the layer list."""

from typing import Any

from napari.components import ViewerModel
from napari.qt import QtViewer
from napari.viewer import Viewer
from qtpy.QtWidgets import QMainWindow, QWidget

from napari_fuzzyseg.widgets.layers.orientation import Orientation


class Stage:
    """Holds the tiles' layers in `model`. While it is shown, the viewer's buttons act on it too.

    Beside a viewer that has no window, there is the model alone.
    """

    def __init__(self, viewer: Viewer, owner: QWidget) -> None:
        self._viewer = viewer
        self.model: Any = ViewerModel()
        self.model.canvas.size = viewer.canvas.size
        self.orientation = Orientation(self.model)
        self._usual_view = _view_beside(owner)
        self.view = None if self._usual_view is None else _StageView(self.model, self._usual_view)
        self.model.cursor.events.position.connect(self._show_status)

    def show(self) -> None:
        """Take the place of the canvas, at its slice."""
        self._follow_viewer()
        dims = self.model.dims
        dims.point = self._viewer.dims.point[-dims.ndim :]
        for event in self._followed_events():
            event.connect(self._follow_viewer, position="last")
        self._swap(self._usual_view, self.view)

    def hide(self) -> None:
        for event in self._followed_events():
            event.disconnect(self._follow_viewer)
        self._swap(self.view, self._usual_view)

    def close(self) -> None:
        self.remove(list(self.model.layers))
        if self.view is not None:
            self.view.close()

    def remove(self, layers: list[Any]) -> None:
        if layers:
            with self.model.layers.batched_update():  # or napari collects garbage after each
                for layer in layers:
                    self.model.layers.remove(layer)

    def _followed_events(self) -> list[Any]:
        viewer, dims = self._viewer, self._viewer.dims.events
        return [
            dims.ndisplay,
            dims.order,
            viewer.scene.camera.events.orientation,
            viewer.events.theme,
        ]

    def _follow_viewer(self) -> None:
        viewer, dims = self._viewer, self.model.dims
        skipped = viewer.dims.ndim - dims.ndim  # other layers may have more axes
        dims.order = tuple(axis - skipped for axis in viewer.dims.order if axis >= skipped)
        dims.ndisplay = viewer.dims.ndisplay
        self.model.scene.camera.orientation = viewer.scene.camera.orientation
        self.model.theme = viewer.theme

    def _show_status(self) -> None:
        self.model.update_status_from_cursor()
        status = self.model.status  # it quotes the caption, which has two lines
        self._viewer.status = status.replace("\n", ", ") if isinstance(status, str) else status

    @staticmethod
    def _swap(leaving: QWidget | None, coming: QWidget | None) -> None:
        if leaving is not None and coming is not None:
            leaving.hide()
            coming.show()


class _StageView(QtViewer):
    """Stands beside the usual view, and hands it the files that are dropped."""

    def __init__(self, model: ViewerModel, usual: Any) -> None:
        super().__init__(model)
        self._usual = usual
        self.hide()
        usual.parentWidget().layout().addWidget(self)

    def dropEvent(self, event: Any) -> None:
        self._usual.dropEvent(event)


def _view_beside(widget: Any) -> QtViewer | None:
    """Return the canvas and sliders of the window that a widget is docked to."""
    while widget is not None and not isinstance(widget, QMainWindow):
        widget = widget.parentWidget()
    centre = None if widget is None else widget.centralWidget()
    return None if centre is None else centre.findChild(QtViewer)
