"""The geometry with which a Labels layer is saved."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import napari
import numpy as np
from napari.layers import Image as ImageLayer
from napari.layers import Labels, Layer

from napari_fuzzyseg.arrays import Placeholder, label_dtype
from napari_fuzzyseg.errors import InputError
from napari_fuzzyseg.image.alignment import align, covers_exactly, index_map
from napari_fuzzyseg.image.axes import name_axes
from napari_fuzzyseg.image.image import Image
from napari_fuzzyseg.widgets.axes import guess_axes, guess_from, stated_axes
from napari_fuzzyseg.widgets.inputs.layer_image import LayerImage
from napari_fuzzyseg.widgets.inputs.overlay import axes_over
from napari_fuzzyseg.widgets.inputs.placement import is_same_map, placed_on, shown_map
from napari_fuzzyseg.widgets.layers.features import class_names_in
from napari_fuzzyseg.widgets.layers.file_grid import FILE_KEY, grid_of
from napari_fuzzyseg.widgets.layers.layer_transform import LayerTransform
from napari_fuzzyseg.widgets.layers.results_metadata import METADATA_KEY

_GROUNDS_KEY = "fuzzyseg_grounds"
"""In a Labels layer's metadata: the images that it may have been painted on."""
_ROLE = "layer"


@dataclass(frozen=True, eq=False)
class _Ground:
    """An image layer without its pixels, and whether it was shown when it was last seen."""

    image: LayerImage
    visible: bool


def note_ground(layer: Layer, layers: Iterable[Layer]) -> None:
    """Have new labels remember the file under them, which may be closed before they are saved."""
    if not isinstance(layer, Labels) or METADATA_KEY in layer.metadata or grid_of(layer):
        return
    state = layer.as_layer_data_tuple()[1]
    grounds = _likeliest(layer.data, state, _grounds_among(layers))
    if len(grounds) == 1 and _lies_on(_over(layer.data, state, grounds[0]), grounds[0].image):
        if (grid := grounds[0].image.transform.grid) is not None:
            layer.metadata[FILE_KEY] = grid
    elif any(ground.image.transform.grid for ground in grounds):
        layer.metadata[_GROUNDS_KEY] = grounds


def labels_to_save(data: Any, state: Mapping[str, Any]) -> Image:
    """Return a layer's labels as their file is to hold them. `state` has its attributes."""
    data = np.asarray(data)
    if data.min() >= 0:  # a type that ImageJ and NIfTI readers know
        data = data.astype(label_dtype(data.max()), copy=False)
    own = _layer_image(data, state, _own_axes(data.shape, state))
    grounds = (
        [] if own.transform.grid or METADATA_KEY in state["metadata"] else _grounds(data, state)
    )
    versions = [_on_ground(_over(data, state, ground), ground.image) for ground in grounds]
    if not all(_has_same_geometry(versions[0], other) for other in versions):
        raise InputError(
            f"These labels fit {' and '.join(ground.image.name for ground in grounds)}, whose "
            "affines differ. Show only the image that they belong to, and save again."
        )
    image = versions[0] if versions else _on_ground(own, own)
    if image.channel_axis is not None and image.n_channels == 1:
        image = image.with_data(image.data.squeeze(image.channel_axis))
    names = class_names_in(state["features"], state["metadata"])
    return image.replace(is_labels=True, class_names=names)


def _own_axes(shape: tuple[int, ...], state: Mapping[str, Any]) -> str:
    """Name the axes as the widgets would, or as they were when the labels were computed."""
    computed = state["metadata"].get(METADATA_KEY, {}).get("axes", "").replace("S", "C")
    for axes in (computed.replace("C", ""), computed):
        if len(axes) == len(shape):
            return axes
    stated = stated_axes(state["metadata"].get(FILE_KEY), shape)
    channels, frames = guess_from(shape, state["axis_labels"], state["units"], stated, rgb=False)
    return name_axes(shape, channels, frames, rgb=False)


def _layer_image(data: Any, state: Mapping[str, Any], axes: str) -> LayerImage:
    transform = LayerTransform.from_state(state).named(axes, data.shape)
    return LayerImage(state["name"], data, axes, transform)


def _over(data: Any, state: Mapping[str, Any], ground: _Ground) -> LayerImage:
    axes = axes_over(len(data.shape), ground.image, _ROLE)
    return _layer_image(data, state, axes).in_order_of(ground.image)


def _grounds(data: Any, state: Mapping[str, Any]) -> list[_Ground]:
    """Return the files that labels may belong to: those noted, or else those that are open."""
    viewer = napari.current_viewer()
    present = _grounds_among(viewer.layers if viewer else [])
    shown = {ground.image.transform.grid for ground in present if ground.visible}
    noted = [
        replace(ground, visible=ground.image.transform.grid in shown)
        for ground in state["metadata"].get(_GROUNDS_KEY, ())
    ]
    grounds = _likeliest(data, state, noted or present)
    grounds = [ground for ground in grounds if ground.visible] or grounds
    return grounds if any(ground.image.transform.grid for ground in grounds) else []


def _grounds_among(layers: Iterable[Layer]) -> list[_Ground]:
    grounds = []
    for layer in layers:
        if isinstance(layer, ImageLayer) and METADATA_KEY not in layer.metadata:
            channels, frames = guess_axes(layer)
            try:
                image = LayerImage.of(
                    layer, name_axes(layer.data.shape, channels, frames, layer.rgb)
                )
            except InputError:  # it has too many axes to be an image
                continue
            pixels = Placeholder(image.array.shape, image.array.dtype)
            grounds.append(_Ground(replace(image, array=pixels), layer.visible))
    return grounds


def _likeliest(data: Any, state: Mapping[str, Any], grounds: Sequence[_Ground]) -> list[_Ground]:
    """Return the images that labels fit best, if they fit any."""
    fits = [_fit(data, state, ground) for ground in grounds]
    return [ground for ground, fit in zip(grounds, fits, strict=True) if fit == max(fits) > 0]


def _fit(data: Any, state: Mapping[str, Any], ground: _Ground) -> int:
    """Rate how surely labels were painted on an image. 0 says that they were not."""
    image = ground.image
    try:
        own = _over(data, state, ground)
        placed = placed_on(own, image, _ROLE)
        index_map(placed, image.layout.replace(coordinates="stage"), _ROLE)
    except InputError:
        return 0
    if _lies_on(own, image):
        return 4 if state["name"].startswith(f"{image.name} - Labels") else 3  # napari's name
    if covers_exactly(placed, image.layout):
        return 2
    return int(image.layout.coordinates == "patient" and own.layout.unit == image.layout.unit)


def _lies_on(own: LayerImage, image: LayerImage) -> bool:
    layout = own.layout
    return layout.spatial_shape == image.layout.spatial_shape and is_same_map(
        shown_map(own, image), np.eye(4), layout
    )


def _on_ground(own: LayerImage, ground: LayerImage) -> Image:
    """Return labels in an image's world, and on its file's own grid if they have its voxels."""
    layout = own.layout if own is ground else placed_on(own, ground, _ROLE)
    image = layout.replace(
        data=own.data(), coordinates=ground.layout.coordinates, header=None, notes=()
    )
    if "T" in own.axes:
        image = image.replace(frame_interval=own.transform.frame_interval or image.frame_interval)
    if (grid := ground.transform.grid) is None:
        return image
    file = grid.image.replace(coordinates="stage")
    placed = image.replace(coordinates="stage")
    same_frames = (image.label_axes, image.n_frames) == (file.label_axes, file.n_frames)
    if not (same_frames and covers_exactly(placed, file)):
        return image
    return align(placed, file, _ROLE).replace(coordinates=grid.image.coordinates)


def _has_same_geometry(one: Image, other: Image) -> bool:
    same_grid = (one.data.shape, one.unit) == (other.data.shape, other.unit)
    return same_grid and np.allclose(one.affine, other.affine, atol=1e-3)
