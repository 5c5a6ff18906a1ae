"""The usual windows for viewing CT, as presets of a layer's contrast limits."""

from collections.abc import Callable
from typing import Any

from napari.layers import Image as ImageLayer
from napari.layers import Layer
from napari.utils.notifications import show_info
from napari.viewer import Viewer

from napari_fuzzyseg.image.hounsfield import is_ct
from napari_fuzzyseg.image.image import Image
from napari_fuzzyseg.widgets.layers.file_grid import grid_of
from napari_fuzzyseg.widgets.parts.controls import Choice

_LEVELS_AND_WIDTHS = {
    "soft tissue": (40, 400),
    "lung": (-600, 1500),
    "bone": (400, 1800),
    "brain": (40, 80),
    "liver": (60, 160),
}
WINDOWS = {
    name: (level - width / 2, level + width / 2)
    for name, (level, width) in _LEVELS_AND_WIDTHS.items()
}
"""The contrast limits of each window, in Hounsfield units."""

_SLIDER_RANGE = (WINDOWS["lung"][0], 3071)


def opening_window(image: Image) -> dict[str, Any]:
    """Return the options that open a CT in the soft tissue window, and none for other images."""
    is_scan = image.coordinates == "patient"
    return {"contrast_limits": WINDOWS["soft tissue"]} if is_scan and is_ct(image.data) else {}


def allow_all_windows(layer: Layer) -> None:
    """Widen a CT's contrast slider, which napari ends at the limits that the layer opened with."""
    if _shows_ct(layer):
        layer.contrast_limits_range = _SLIDER_RANGE


class WindowChoice(Choice):
    """Sets the window of the layer that it follows, and shows only while that is a CT."""

    def __init__(self) -> None:
        super().__init__(
            choices=[("custom", None), *((name, name) for name in WINDOWS)],
            label="CT window",
            tooltip="The range of Hounsfield units on screen. It changes no result.",
        )
        self._layer: Layer | None = None
        self.changed.connect(self._apply)

    def follow(self, layer: Layer | None) -> None:
        if self._layer is not None:
            self._layer.events.contrast_limits.disconnect(self._show_present)
        self._layer = layer if layer is not None and _shows_ct(layer) else None
        self.visible = self._layer is not None
        if self._layer is not None:
            self._layer.events.contrast_limits.connect(self._show_present)
            self._show_present()

    def _show_present(self) -> None:
        assert self._layer is not None
        names = {limits: name for name, limits in WINDOWS.items()}
        with self.changed.blocked():
            self.value = names.get(tuple(self._layer.contrast_limits))

    def _apply(self) -> None:
        if self._layer is not None and self.value is not None:
            self._layer.contrast_limits = WINDOWS[self.value]


def _shows_ct(layer: Layer) -> bool:
    grid = grid_of(layer) if isinstance(layer, ImageLayer) else None
    return grid is not None and grid.image.coordinates == "patient" and is_ct(layer.data)


def _command(name: str) -> Callable[[Viewer], None]:
    def set_window(viewer: Viewer) -> None:
        """Set the selected images, or else every CT."""
        selected = [layer for layer in viewer.layers.selection if isinstance(layer, ImageLayer)]
        layers = selected or [layer for layer in viewer.layers if _shows_ct(layer)]
        for layer in layers:
            layer.contrast_limits = WINDOWS[name]
        if not layers:
            show_info("There is no CT. Select its layer first.")

    return set_window


soft_tissue, lung, bone, brain, liver = map(_command, WINDOWS)
