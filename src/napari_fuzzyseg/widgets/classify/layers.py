"""The two layers of the dock: the objects' classes, and the points that mark examples."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
from napari.layers import Labels, Points
from napari.utils.colormaps import CyclicLabelColormap
from napari.viewer import Viewer

from napari_fuzzyseg.measurement.classes.classification import CLASS, Classified
from napari_fuzzyseg.measurement.classes.painting import class_image
from napari_fuzzyseg.measurement.labelled_image import LabelledImage
from napari_fuzzyseg.widgets.classify.colors import class_colors
from napari_fuzzyseg.widgets.layers.features import name_classes
from napari_fuzzyseg.widgets.layers.lineage import note_objects
from napari_fuzzyseg.widgets.layers.results_metadata import METADATA_KEY
from napari_fuzzyseg.widgets.measuring import Subject

_OPACITY = 0.45
_OUTLINE_OPACITY = 0.2  # any more, and the objects' own colours pass for classes
_MARK_SHARE = 0.5  # of the typical object's diameter


class ClassLayer:
    """Lies under the objects' own layer, which shows only faint outlines meanwhile."""

    def __init__(self, viewer: Viewer) -> None:
        self._viewer = viewer
        self.layer: Labels | None = None
        self._outlined: tuple[Labels, float] | None = None

    def show(self, subject: Subject, labelled: LabelledImage, classified: Classified) -> None:
        layers, transform = self._viewer.layers, subject.source.transform
        data = transform.place(class_image(labelled, classified.objects))
        if self.layer not in layers or self.layer is None or self.layer.data.shape != data.shape:
            self._add(subject, data)
        else:
            self.layer.data = data
        assert self.layer is not None
        colors = class_colors(classified.fixed.n_classes)
        if not np.array_equal(self.layer.colormap.colors[1:], colors):
            self.layer.colormap = CyclicLabelColormap(colors=[[0, 0, 0, 0], *colors])
        name_classes(self.layer, dict(enumerate(classified.fixed.class_names, 1)))
        note_objects(self.layer, subject.layer)
        self.layer.editable = False  # the next cut would paint over it

    def let_go(self) -> None:
        """Leave the layer to the user, and fill the objects again."""
        if self._outlined is not None and self._outlined[0].contour == 1:
            objects, opacity = self._outlined
            objects.contour, objects.opacity = 0, opacity
        self.layer = self._outlined = None

    def _add(self, subject: Subject, data: Any) -> None:
        layers, active = self._viewer.layers, self._viewer.layers.selection.active
        if self.layer in layers:
            layers.remove(self.layer)
        self.layer = Labels(
            data,
            name=f"classes of {subject.layer.name}",
            opacity=_OPACITY,
            metadata={METADATA_KEY: {"source": subject.source.name}},
            **subject.source.transform.layer_kwargs(),
        )
        layers.insert(layers.index(subject.layer), self.layer)
        layers.selection.active = active
        if not subject.layer.contour:
            self._outlined = subject.layer, subject.layer.opacity
            subject.layer.contour, subject.layer.opacity = 1, _OUTLINE_OPACITY


class ExamplePoints:
    """Points with a class each. They still mark their objects when those are renumbered."""

    def __init__(self, viewer: Viewer, on_change: Callable[[], object]) -> None:
        self._viewer, self._on_change = viewer, on_change
        self.layer: Points | None = None
        viewer.layers.events.removed.connect(self._on_removed)

    def mark(self, subject: Subject, table: pd.DataFrame, number: int, n_classes: int) -> None:
        """Make the next clicks in the viewer mark examples of a class."""
        if self.layer is None:
            self.layer = self._add(subject)
        layer, spacing = self.layer, subject.source.layout.spacing[-1]
        layer.selected_data = set()  # or they would take the new class
        layer.feature_defaults = {CLASS: number}
        layer.current_face_color = class_colors(n_classes)[number - 1]
        layer.current_size = max(_MARK_SHARE * table["equivalent_diameter"].median() / spacing, 1)
        self._viewer.layers.selection.active = layer
        layer.mode = "add"

    def read(self, subject: Subject, labelled: LabelledImage, n_classes: int) -> dict[Any, int]:
        """Return the classes of the marked objects. Of two marks on one, the later counts."""
        if self.layer is None or not len(self.layer.data):
            return {}
        world = np.array([self.layer.data_to_world(point) for point in self.layer.data])
        pixels = np.rint(subject.source.transform.to_pixels(world)).astype(int)
        image, examples = labelled.image, {}
        for pixel, number in zip(pixels.tolist(), self.layer.features[CLASS], strict=False):
            if not all(0 <= at < n for at, n in zip(pixel, image.label_shape, strict=True)):
                continue
            axis = image.label_frame_axis
            frame = 0 if axis is None else pixel.pop(axis)
            label = labelled.read_labels(frame, tuple(slice(at, at + 1) for at in pixel)).item()
            if label and number <= n_classes:
                examples[label if axis is None else (frame, label)] = int(number)
        return examples

    def remove(self) -> None:
        if self.layer is not None:
            self._viewer.layers.remove(self.layer)

    def let_go(self) -> None:
        if self.layer is not None:
            self.layer.events.data.disconnect(self._on_data)
            self.layer.mode = "pan_zoom"
        self.layer = None

    def _add(self, subject: Subject) -> Points:
        transform = subject.source.transform
        layer = Points(
            ndim=len(transform.scale),
            name=f"class examples of {subject.layer.name}",
            features={CLASS: np.empty(0, int)},
            metadata={METADATA_KEY: {"source": subject.source.name}},
            **transform.layer_kwargs(),
        )
        layer.current_border_color = "white"
        layer.events.data.connect(self._on_data)
        self._viewer.layers.append(layer)
        return layer

    def _on_data(self, event: Any) -> None:
        if event.action in ("added", "changed", "removed"):
            self._on_change()

    def _on_removed(self, event: Any) -> None:
        if event.value is self.layer:
            self.let_go()
            self._on_change()
