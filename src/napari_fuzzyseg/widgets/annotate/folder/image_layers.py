"""The layers of the open image."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from napari.layers import Layer
from psygnal import Signal

from napari_fuzzyseg.batch.annotation.open_image import OpenImage, Snapshot
from napari_fuzzyseg.errors import InputError
from napari_fuzzyseg.image.frame import is_inside
from napari_fuzzyseg.image.image import Image
from napari_fuzzyseg.io.files import image_stem
from napari_fuzzyseg.widgets.annotate.controller import Controller
from napari_fuzzyseg.widgets.batch.results import see_through
from napari_fuzzyseg.widgets.inputs.layer_image import LayerImage
from napari_fuzzyseg.widgets.layers.edits import EditWatch
from napari_fuzzyseg.widgets.layers.features import class_names_of
from napari_fuzzyseg.widgets.layers.file_layers import image_layer, labels_layer
from napari_fuzzyseg.widgets.layers.layer_transform import transposed
from napari_fuzzyseg.widgets.layers.origins import reviews
from napari_fuzzyseg.widgets.layers.results_metadata import METADATA_KEY

_CARRIED_OVER = ("opacity", "contour", "brush_size", "preserve_labels", "selected_label", "mode")


class ImageLayers:
    """Adds an image and its labels to the viewer, and hands them to the controller.

    The labels get the last image's `settings`. `edited` fires for their changes, also while
    the controller is on another layer.
    """

    edited = Signal()

    def __init__(
        self, controller: Controller, opened: OpenImage, settings: Mapping[str, Any]
    ) -> None:
        self._controller = controller
        self._viewer, self._review = controller.viewer, opened.saved.review
        saved, path = opened.saved, opened.entry.labels_path
        # In a byte, the brush could not paint object 256.
        data = saved.labels.astype(np.promote_types(saved.labels.dtype, np.uint16))
        labels = opened.image.with_data(data).replace(class_names=saved.class_names)
        self.image = Layer.create(*image_layer(opened.image, opened.entry.name))
        shown, options, kind = labels_layer(labels, image_stem(path))
        self.labels: Any = Layer.create(shown, options | see_through(data), kind)
        for name, value in settings.items():
            setattr(self.labels, name, value)
        self._viewer.add_layer(self.image)  # which may change its name
        self.labels.metadata[METADATA_KEY] = {"source": self.image.name, "file": str(path)}
        self._guides = {role: self._add_guide(opened.image, role) for role in ("mask", "seeds")}
        self._viewer.add_layer(self.labels)
        self._viewer.reset_view()
        self._shape = self.labels.data.shape
        self._moves = LayerImage.of(self.labels, labels.axes).moves
        controller.picker.inputs.reset_choices()
        for role, guide in self._guides.items():
            getattr(controller.picker.inputs, role).value = guide
        controller.open(self.image, self.labels, saved.review, opened.recipe)
        if controller.target and controller.target.has_objects:  # the brush starts a new object
            self.labels.selected_label = min(int(data.max()) + 1, np.iinfo(data.dtype).max)
        self._edits = EditWatch(self.labels, self._on_changed)
        self.labels.events.features.connect(self._on_changed)
        controller.edited.connect(self._on_changed)

    @property
    def settings(self) -> dict[str, Any]:
        """How the labels are shown and painted."""
        return {name: getattr(self.labels, name) for name in _CARRIED_OVER}

    @property
    def all(self) -> list[Layer]:
        guides = (guide for guide in self._guides.values() if guide is not None)
        return [self.labels, *guides, self.image]

    @property
    def is_target(self) -> bool:
        return self._controller.target is not None and self._controller.target.layer is self.labels

    def snapshot(self, *, done: bool = False) -> Snapshot:
        """Copy the labels as they are now, in the order of their file."""
        if self.labels.data.shape != self._shape:
            raise InputError("The layer no longer has the shape of its image.")
        layout = self._review.shape, self._review.frame_axis
        target = self._controller.target if self.is_target else None
        review = target.editor.review if target else reviews.get(self.labels, self._review)
        if (review.shape, review.frame_axis) == layout:  # unless the user has said other axes
            self._review = review
        labels = np.array(transposed(np.asarray(self.labels.data), self._moves))
        return Snapshot(labels, self._review, class_names_of(self.labels), done)

    def stop_watching(self) -> None:
        self._edits.close()
        self.labels.events.features.disconnect(self._on_changed)
        self._controller.edited.disconnect(self._on_changed)

    def remove(self) -> None:
        layers = self._viewer.layers
        with layers.batched_update():  # or napari collects all garbage after each
            for layer in self.all:
                if layer in layers:
                    layers.remove(layer)

    def _add_guide(self, image: Image, role: str) -> Layer | None:
        """Outline the mask or the seeds that the labels were made with, which learning needs."""
        if (guide := getattr(image, role)) is None:
            return None
        data = np.asarray(guide)
        data = is_inside(data).astype(np.uint8) if role == "mask" else data
        placed = image.with_data(data, image.overlay_axes(guide))
        layer: Any = Layer.create(*labels_layer(placed, f"{role} ({self.image.name})"))
        self._viewer.add_layer(layer)
        layer.contour, layer.editable = 1, False
        return layer

    def _on_changed(self) -> None:
        self.edited.emit()
