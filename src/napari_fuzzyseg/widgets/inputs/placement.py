"""Where one layer lies on another: by their files' affines, by the world, or pixel for pixel."""

import numpy as np

from napari_fuzzyseg.arrays import Array
from napari_fuzzyseg.errors import InputError
from napari_fuzzyseg.image.alignment import index_map, stretching
from napari_fuzzyseg.image.image import Image
from napari_fuzzyseg.image.units import convert, is_length
from napari_fuzzyseg.widgets.inputs.layer_image import LayerImage

_SAME_PLACE = 0.05  # pixels


def placed_on(own: LayerImage, image: LayerImage, role: str) -> Image:
    """Return the layout of a layer with the affine that says where it lies in an image's world.

    Its notes say so if that is not where napari shows it. `role` is what messages call it.
    """
    layout, ground = own.layout, image.layout
    if _states_position(own) and _states_position(image):
        return layout
    in_view = shown_map(own, image)
    matrix, notes = in_view, tuple[str, ...]()
    if _is_unplaced_pair(layout, ground) and _has_same_extent(in_view, layout, ground):
        matrix = stretching((1, *ground.spatial_shape)[-3:], (1, *layout.spatial_shape)[-3:])
    elif _goes_by_pixels(own, image):
        unplaced = layout.replace(coordinates="image")
        same_axes = len(layout.spatial_shape) == len(ground.spatial_shape)
        try:
            matrix, notes = index_map(layout if same_axes else unplaced, ground, role)
        except InputError:  # `align` will say so, where it fails this layer alone
            return unplaced
        matrix = np.linalg.inv(matrix)
        if not notes and not is_same_map(matrix, in_view, layout):
            notes = (f"The {role} was matched pixel for pixel, for want of a position.",)
    return layout.replace(
        affine=ground.affine @ matrix, unit=ground.unit, coordinates="stage", notes=notes
    )


def shown_map(own: LayerImage, image: LayerImage) -> Array:
    """Return the affine from a layer's indices to those of the image's pixels that it hides."""
    units = f"{own.transform.unit:~}", f"{image.transform.unit:~}"
    factor = convert(1, *units) if all(map(is_length, units)) else 1
    shown = np.diag([factor, factor, factor, 1]) @ own.transform.shown
    matrix = np.linalg.solve(image.transform.shown, shown)
    if "Z" not in own.axes:
        matrix[0, 0] = 1
    return matrix


def is_same_map(one: Array, other: Array, layout: Image) -> bool:
    """Tell whether two affines take all the pixels of an image to the same indices."""
    furthest = np.abs(one - other) @ [*(0, *layout.spatial_shape)[-3:], 1]
    return bool(furthest.max() < _SAME_PLACE)


def _states_position(layer: LayerImage) -> bool:
    return layer.transform.grid is not None and layer.transform.grid.has_position


def _is_unplaced_pair(layout: Image, ground: Image) -> bool:
    same_axes = len(layout.spatial_shape) == len(ground.spatial_shape)
    return same_axes and layout.coordinates == ground.coordinates == "image"


def _has_same_extent(in_view: Array, layout: Image, ground: Image) -> bool:
    """Tell whether two resolutions span the same, give or take a pixel."""
    steps = in_view.diagonal()[3 - len(layout.spatial_shape) : 3]
    gaps = np.abs(steps * layout.spatial_shape - ground.spatial_shape)
    return layout.spatial_shape != ground.spatial_shape and bool((gaps < steps.clip(1)).all())


def _goes_by_pixels(own: LayerImage, image: LayerImage) -> bool:
    """Tell whether a layer's place in the world is no one's choice, but only for want of one."""
    layout, ground = own.layout, image.layout
    if len(layout.spatial_shape) != len(ground.spatial_shape):
        return True  # which refuses it
    if layout.coordinates != "image":
        return _states_position(own) and ground.coordinates == "image"
    is_bare = own.is_from_file or not layout.is_calibrated
    if ground.coordinates == "image":
        return is_bare
    same_shape = layout.spatial_shape == ground.spatial_shape
    if _states_position(image):
        fits = same_shape and np.allclose(layout.spacing, ground.spacing, 0.01)
        return is_bare or fits
    return is_bare and same_shape and ground.is_calibrated
