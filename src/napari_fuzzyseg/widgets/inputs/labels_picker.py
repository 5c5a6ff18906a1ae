"""Picks a Labels layer, and with it the image, the axes and the channels that it was made from."""

from collections.abc import Callable
from typing import Any

from napari.layers import Labels
from napari.viewer import Viewer
from qtpy.QtCore import QTimer

from napari_fuzzyseg.widgets.axes import guess_axes
from napari_fuzzyseg.widgets.inputs.picker import InputPicker
from napari_fuzzyseg.widgets.layers.origins import is_corrected, origins
from napari_fuzzyseg.widgets.layers.results_metadata import METADATA_KEY
from napari_fuzzyseg.widgets.parts.controls import Column, Form, LayerChoice


class LabelsPicker(Column):
    """Goes to the likeliest labels as layers come and go, until some are picked or `is_in_use`."""

    def __init__(self, viewer: Viewer, tooltip: str, is_in_use: Callable[[], bool]) -> None:
        self.layer = LayerChoice(
            viewer, lambda layer: isinstance(layer, Labels), label="Labels", tooltip=tooltip
        )
        self.inputs = InputPicker(viewer, scribbles=False, labels_as_image=True)
        self.inputs.image.tooltip = "Gives the intensities, the axes and the pixel size."
        self.inputs.mask.visible = False
        super().__init__([Form([self.layer]), self.inputs])
        self._is_in_use, self._is_picked = is_in_use, False
        self._settling = QTimer(self.native)
        self._settling.setSingleShot(True)
        self._settling.timeout.connect(self._on_settled)
        self._choose_likeliest_labels()
        self._on_labels_chosen()
        self.layer.changed.connect(self._on_labels_chosen)
        self.layer.native.activated.connect(self._on_picked_by_hand)
        events = viewer.layers.events
        for event in (events.inserted, events.removed, events.renamed):
            event.connect(self._on_layers_changed)

    def pick(self, layer: Labels) -> None:
        """Choose labels as the user would, so that they stay chosen."""
        self.layer.value, self._is_picked = layer, True

    def _choose_likeliest_labels(self) -> None:
        """Choose the newest result, or a version of it that was corrected by hand."""
        listed = [layer for layer in self.layer.choices if layer is not None]
        whole = [layer for layer in listed if not _about(layer).get("preview")]
        shown = [layer for layer in whole if layer.visible] or whole
        if likely := [layer for layer in shown if _is_result(layer)] or shown:
            source = _about(likely[-1]).get("source")
            versions = [layer for layer in whole if _about(layer).get("source") == source]
            self.layer.value = [likely[-1], *filter(is_corrected, versions)][-1]

    def _on_labels_chosen(self) -> None:
        if (layer := self.layer.value) is None:
            return
        inputs, about = self.inputs, _about(layer)
        inputs.reset_choices()
        named = {each.name: each for each in inputs.image.choices if each is not None}
        if "source" in about:  # without its image, another one's intensities would mislead
            inputs.image.value = named.get(about["source"], layer)
        axes, image = about.get("axes", ""), inputs.image.value
        if image is layer or not axes:
            own = axes.replace("C", "").replace("S", "")
            time = own.index("T") if "T" in own and len(own) == layer.ndim else guess_axes(layer)[1]
            if time is not None and inputs.frame_axis.value is None and image.ndim == layer.ndim:
                inputs.frame_axis.value = time
            return
        has_channels = "C" in axes and not about["channels"]
        inputs.channel_axis.value = axes.index("C") if has_channels else None
        inputs.frame_axis.value = axes.index("T") if "T" in axes else None
        inputs.channels.value = [
            named[name] for name in about["channels"] if named.get(name) in inputs.channels.choices
        ]

    def _on_picked_by_hand(self) -> None:
        self._is_picked = True

    def _on_layers_changed(self, _: Any) -> None:
        before = self.layer.value
        self.layer.reset_choices()
        self._is_picked &= self.layer.value is before
        self._settling.start()  # a new layer is described only after it is inserted

    def _on_settled(self) -> None:
        if not self._is_picked and not self._is_in_use():
            self._choose_likeliest_labels()


def _about(layer: Labels) -> dict[str, Any]:
    return layer.metadata.get(METADATA_KEY, {})


def _is_result(layer: Labels) -> bool:
    return layer in origins or "file" in _about(layer)
