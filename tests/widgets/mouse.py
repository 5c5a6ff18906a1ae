"""Qt mouse and key events on a viewer's canvas, at places in a layer's own coordinates."""

import numpy as np
from qtpy.QtCore import QEvent, QPointF, Qt
from qtpy.QtGui import QKeySequence, QMouseEvent
from qtpy.QtTest import QTest
from qtpy.QtWidgets import QApplication

LEFT, NONE = Qt.MouseButton.LeftButton, Qt.MouseButton.NoButton
RIGHT = Qt.MouseButton.RightButton
PLAIN, SHIFT = Qt.KeyboardModifier.NoModifier, Qt.KeyboardModifier.ShiftModifier
_BETWEEN_MOVES_MS = 12  # napari drops moves that come faster


def drag(viewer, layer, points, button=LEFT, modifier=PLAIN):
    """Press at the first (row, column) or full index, move through the others, and release."""
    _send(viewer, layer, points[0], QEvent.Type.MouseButtonPress, button, button, modifier)
    for point in points[1:]:
        _send(viewer, layer, point, QEvent.Type.MouseMove, NONE, button, modifier)
        QTest.qWait(_BETWEEN_MOVES_MS)
    _send(viewer, layer, points[-1], QEvent.Type.MouseButtonRelease, button, NONE, modifier)


def click(viewer, layer, point, button=LEFT, modifier=PLAIN):
    drag(viewer, layer, [point], button, modifier)


def canvas_of(viewer):
    return viewer.window._qt_viewer.canvas.native


def press(viewer, keys):
    """Type a key such as "A" or "Ctrl+Z" on the canvas."""
    QTest.keySequence(canvas_of(viewer), QKeySequence(keys))


def polygon(viewer, layer, corners):
    """Click each corner, and the last one twice."""
    for corner in corners:
        _send(viewer, layer, corner, QEvent.Type.MouseMove, NONE, NONE)
        QTest.qWait(_BETWEEN_MOVES_MS)
        click(viewer, layer, corner)
    _send(viewer, layer, corners[-1], QEvent.Type.MouseButtonDblClick, LEFT, LEFT)
    _send(viewer, layer, corners[-1], QEvent.Type.MouseButtonRelease, LEFT, NONE)


def arc(centre, radius, degrees=(0, 360), n_points=17):
    angles = np.radians(np.linspace(*degrees, n_points))
    return centre + radius * np.column_stack([np.sin(angles), np.cos(angles)])


def _send(viewer, layer, point, kind, button, held, modifier=PLAIN):
    canvas, camera = canvas_of(viewer), viewer.scene.camera
    world = layer.data_to_world((*[0] * (layer.ndim - len(point)), *point))
    shown = [world[axis - viewer.dims.ndim] for axis in viewer.dims.displayed]
    y, x = np.subtract(shown, camera.center[-2:]) * camera.zoom
    y *= -1 if camera.orientation2d[0] == "up" else 1
    at = QPointF(x + canvas.width() / 2, y + canvas.height() / 2)
    event = QMouseEvent(kind, at, at, button, held, modifier)
    QApplication.sendEvent(canvas, event)
