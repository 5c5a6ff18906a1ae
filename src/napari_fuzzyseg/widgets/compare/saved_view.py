"""How the viewer looked before a comparison, so that leaving it changes nothing."""

from dataclasses import dataclass
from typing import Any, Self
from weakref import WeakSet

from napari.layers import Layer
from napari.viewer import Viewer


@dataclass(frozen=True, eq=False)
class SavedView:
    visible: WeakSet[Layer]
    selected: WeakSet[Layer]
    grid: dict[str, Any]
    dims: dict[str, Any]
    camera: dict[str, Any]

    @classmethod
    def of(cls, viewer: Viewer) -> Self:
        return cls(
            WeakSet(layer for layer in viewer.layers if layer.visible),
            WeakSet(viewer.layers.selection),
            _fields(viewer.canvas.grid, "stride", "shape", "spacing", "enabled"),
            _fields(viewer.dims, "ndisplay", "order", "point"),
            _fields(viewer.scene.camera, "center", "zoom", "angles", "perspective"),
        )

    def restore(self, viewer: Viewer) -> None:
        """Put everything back, as far as the layers and their dimensions are still there."""
        for layer in viewer.layers:
            if layer in self.visible:
                layer.visible = True
        viewer.layers.selection = [layer for layer in viewer.layers if layer in self.selected]
        _assign(viewer.canvas.grid, self.grid)
        if len(self.dims["point"]) == viewer.dims.ndim:
            _assign(viewer.dims, self.dims)  # before the camera, which it resets
        _assign(viewer.scene.camera, self.camera)


def _fields(model: object, *names: str) -> dict[str, Any]:
    return {name: getattr(model, name) for name in names}


def _assign(model: object, fields: dict[str, Any]) -> None:
    for name, value in fields.items():
        setattr(model, name, value)
