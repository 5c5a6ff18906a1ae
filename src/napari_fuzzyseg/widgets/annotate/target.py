"""`Target`: the Labels layer that is corrected, with its image and an `Editor`."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from napari.layers import Labels
from napari.viewer import Viewer

from napari_fuzzyseg.arrays import Array
from napari_fuzzyseg.comparison.label_kinds import are_separate_pieces, numbers_objects
from napari_fuzzyseg.comparison.loaded_image import LoadedImage
from napari_fuzzyseg.edit.canvas import Point
from napari_fuzzyseg.edit.change import Change
from napari_fuzzyseg.edit.editor import Editor
from napari_fuzzyseg.edit.review import Review
from napari_fuzzyseg.engine.recipe import Recipe
from napari_fuzzyseg.errors import InputError
from napari_fuzzyseg.image import checks
from napari_fuzzyseg.image.alignment import align
from napari_fuzzyseg.image.image import Image
from napari_fuzzyseg.widgets.inputs.overlay import Overlay
from napari_fuzzyseg.widgets.inputs.selection import Selection
from napari_fuzzyseg.widgets.layers.features import retire_features
from napari_fuzzyseg.widgets.layers.layer_transform import transposed
from napari_fuzzyseg.widgets.layers.lineage import is_result
from napari_fuzzyseg.widgets.layers.origins import origins, reviews


class Target:
    """The editor sees the layer's own array, in the axis order of the image's file.

    `recipe` is what made the labels, if that is known. `has_objects` tells objects from classes,
    and is found from the recipe or the labels unless it is given.
    """

    def __init__(
        self, layer: Labels, source: Selection, recipe: Recipe | None, has_objects: bool | None
    ) -> None:
        overlay = Overlay.of(layer, source.finest, source.layout, "label image")
        self.layer, self.source, self.recipe = layer, source, recipe
        self.is_corrected = False
        self.transform = overlay.layer.transform
        self._data, self._moves = layer.data, overlay.layer.moves
        self._channel_axis = overlay.layer.layout.channel_axis
        self._channel = _painted_channel(layer.data, self._channel_axis)
        labels = checks.labels(self._read(), "Labels layer")
        image = _on_grid_of(overlay, source.image(copy=False))
        if has_objects is None:
            has_objects = recipe.method.finds_objects if recipe else _are_objects(labels, image)
        self.has_objects = has_objects
        result = origins[layer].result if layer in origins else None
        result = result if result and result.labels.shape == labels.shape else None
        self.basins = result.oversegmentation if result else None
        as_made = result.labels if result else labels
        # A class result is 0 only outside its mask. Stored labels may be 0 for being erased.
        has_classes = recipe and not (recipe.method.finds_objects or has_objects)
        if has_classes and is_result(layer) and not as_made.all():
            image = image.replace(mask=as_made != 0)
        review, layout = reviews.get(layer), (labels.shape, image.label_frame_axis)
        if review is None or (review.shape, review.frame_axis) != layout:
            review = Review.of(as_made, image.label_frame_axis)
        self.editor = Editor.in_place(image, self._read, self._write, review)

    @property
    def is_stale(self) -> bool:
        """Whether someone else has given the layer another array."""
        return self.layer.data is not self._data

    @property
    def has_image(self) -> bool:
        return not isinstance(self.source.layer, Labels)

    def pixels(self, world: Sequence[Point]) -> list[Point]:
        """Return the editor's points for rows of world coordinates."""
        if (axis := self._channel_axis) is not None and self._data.shape[axis] > 1:
            shown = round(self.layer.world_to_data(world[0])[axis])
            if shown != self._channel:
                raise InputError(
                    f"These labels have a plane for each channel, and plane {self._channel} is "
                    "the one that is corrected. Move the channel slider there."
                )
        return [tuple(row) for row in self.transform.to_pixels(np.array(world, float)).tolist()]

    def steps_in_view(self, viewer: Viewer) -> Array:
        """Return the pixels in a unit of length on screen for each axis, 0 if it is not shown."""
        steps, to_pixels = (
            np.eye(viewer.dims.ndim)[list(viewer.dims.displayed)],
            self.transform.to_pixels,
        )
        return np.asarray(np.abs(to_pixels(steps) - to_pixels(0 * steps)).sum(axis=0).round(9))

    def number_at(self, point: Point) -> int:
        """Return the label at a point, or 0 outside the image."""
        labels, pixel = self._read(), np.rint(point).astype(int)
        return int(labels[tuple(pixel)]) if ((pixel >= 0) & (pixel < labels.shape)).all() else 0

    def _read(self) -> Array:
        labels: Array = transposed(self.layer.data, self._moves)
        if self._channel_axis is None:
            return labels
        return np.asarray(np.moveaxis(labels, self._channel_axis, 0)[self._channel])

    def _write(self, change: Change) -> None:
        """Make a change as one step of napari's history. The brush's settings play no part."""
        layer, indices = self.layer, list(change.indices)
        if self._channel_axis is not None:
            indices.insert(self._channel_axis, np.full_like(indices[0], self._channel))
        self.is_corrected = True
        if not layer.visible:  # napari keeps no slice of a hidden layer to write to
            layer.visible = True
        if (widened := change.widened(layer.data)) is not layer.data:
            layer.data = self._data = widened
        if self.has_objects:
            retire_features(layer, change.new_numbers)
        with layer.block_history():  # which announces it once it is written
            layer.data_setitem(tuple(indices[at] for at in np.argsort(self._moves)), change.after)


def _painted_channel(data: Any, axis: int | None) -> int:
    """Return the fullest plane of labels that napari has made with the channels of an image."""
    if axis is None:
        return 0
    return int(np.argmax([np.count_nonzero(plane) for plane in np.moveaxis(data, axis, 0)]))


def _on_grid_of(labels: Overlay, image: Image) -> Image:
    """Return the image on the grid of the labels, which are never resampled."""
    if len(labels.layout.label_shape) != len(image.label_shape):
        raise InputError(
            f"The labels have the shape {labels.layout.label_shape}, and the image has "
            f"{image.label_shape}. Choose the image that they were made on, and check its axes."
        )
    labels.aligned()  # for its refusal, which speaks of the labels
    aligned = align(image, labels.layout, "image", labels=False)
    return image if aligned.data is image.data else aligned


def _are_objects(labels: Array, image: Image) -> bool:
    """Odd sizes and shapes speak for organs only in a scan. Elsewhere they are the errors."""
    is_scan = image.coordinates == "patient"
    if not labels.any():
        return not is_scan
    tell = numbers_objects if is_scan else are_separate_pieces
    return tell(labels, LoadedImage.of(image.with_data(labels)))
