"""Qt mouse events on a viewer's canvas, at places in a layer's own coordinates."""

import numpy as np
from qtpy.QtCore import QEvent, QPointF, Qt
from qtpy.QtGui import QMouseEvent
from qtpy.QtTest import QTest
from qtpy.QtWidgets import QApplication

LEFT, NONE = Qt.MouseButton.LeftButton, Qt.MouseButton.NoButton
_BETWEEN_MOVES_MS = 12  # napari drops moves that come faster


def drag(viewer, layer, points):
    """Press at the first (row, column), move through the others, and release."""
    _send(viewer, layer, points[0], QEvent.Type.MouseButtonPress, LEFT, LEFT)
    for point in points[1:]:
        _send(viewer, layer, point, QEvent.Type.MouseMove, NONE, LEFT)
        QTest.qWait(_BETWEEN_MOVES_MS)
    _send(viewer, layer, points[-1], QEvent.Type.MouseButtonRelease, LEFT, NONE)


def click(viewer, layer, point):
    drag(viewer, layer, [point])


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


def _send(viewer, layer, point, kind, button, held):
    canvas, camera = viewer.window._qt_viewer.canvas.native, viewer.scene.camera
    world = layer.data_to_world((*[0] * (layer.ndim - 2), *point))[-2:]
    y, x = np.subtract(world, camera.center[-2:]) * camera.zoom
    at = QPointF(x + canvas.width() / 2, y + canvas.height() / 2)
    event = QMouseEvent(kind, at, at, button, held, Qt.KeyboardModifier.NoModifier)
    QApplication.sendEvent(canvas, event)
