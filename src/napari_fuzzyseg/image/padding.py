"""Constant padding, such as stitching leaves along the sides and a round field in the corners."""

from collections.abc import Sequence
from functools import reduce

import numpy as np
import scipy

from napari_fuzzyseg.arrays import Array, Mask
from napari_fuzzyseg.image.frame import Frame
from napari_fuzzyseg.kernels import filters

Padding = tuple[float, ...]
"""The value of each channel."""

_SOLID = 2  # pixels to each side that must be padding too; noise may hit the value by chance
_SEAM = 2  # pixels beside the padding, with which interpolation has mixed it
PADDING_REACH = 2 * _SOLID + _SEAM

_GLIMPSE = 256  # pixels along each side
_LEAST_RIM = 0.1  # the share of the image's outermost pixels
_LEAST_PIECE = 0.1  # the share of the image that the largest piece of the rest takes
_STRAIGHT = 0.6  # the mean of cos 4θ along an edge, which is 1 for any rectangle and 0 for a disc
_WIDE_FIELD = 0.9  # a round field's least diameter, over the image's shorter side
_ROUND = 0.01  # its edge's greatest mean distance from a circle, over the radius


def find_padding(frames: Sequence[Frame]) -> Padding | None:
    """Return the value with which the frames are padded, if one is.

    Padding lies along the border, and meets a picture that varies in straight lines at right
    angles, or in a circle as wide as the image. That tells it from a blank background, which
    follows the outlines of the objects.
    """
    return next(filter(None, map(_padding_of, frames)), None)


def without_padding(frame: Frame, padding: Padding | None) -> Mask | None:
    """Return the valid pixels of a frame, less the patches of padding and their seams."""
    if padding is None:
        return frame.valid
    equal = _equals(frame.pixels, np.array(padding)).astype(np.float32)
    outside = filters.dilate(filters.erode(equal, [_SOLID] * 2), [_SOLID + _SEAM] * 2) > 0
    return ~outside if frame.valid is None else frame.valid & ~outside


def beside_padding(frame: Frame, unpadded: Mask | None) -> Mask:
    """Return the pixels along the edge of the padding, given what `without_padding` left."""
    removed = np.ones(frame.shape, bool) if frame.valid is None else frame.valid
    removed = removed & (False if unpadded is None else ~unpadded)
    return filters.dilate(removed.astype(np.float32), (1, 1)) > 0


def _padding_of(frame: Frame) -> Padding | None:
    plane = frame.pixels[tuple(length // 2 for length in frame.shape[:-2])]
    step = max(plane.shape[:2]) // _GLIMPSE + 1
    if min(plane.shape[:2]) < 8 * step:
        return None
    rim = np.concatenate([plane[0], plane[-1], plane[:, 0], plane[:, -1]])[::step]
    values, counts = np.unique(rim[:, 0], return_counts=True)
    value = rim[np.argmax(rim[:, 0] == values[counts.argmax()])]
    if np.mean((rim == value).all(axis=1)) < _LEAST_RIM:
        return None
    rows, columns = (np.linspace(0, n - 1, n // step).astype(int) for n in plane.shape[:2])
    glimpse = plane[rows].take(columns, axis=1)
    equal = _equals(glimpse, value).astype(np.float32)
    pieces, _ = scipy.ndimage.label(filters.opening(equal, [1, 1]) == 0)
    sizes = np.bincount(pieces.ravel(), minlength=2)[1:]
    picture = pieces == sizes.argmax() + 1
    if sizes.max() < max(_LEAST_PIECE * pieces.size, 0.9 * sizes.sum()) or picture.all():
        return None
    if not (_is_rectangular(picture) or _is_round_field(picture, rows, columns)):
        return None
    inside = glimpse[scipy.ndimage.binary_erosion(picture, iterations=2)]
    if len(inside) < 2 or (inside[1:] == inside[:-1]).all(axis=1).mean() > 0.9:
        return None
    return tuple(map(float, value))


def _is_rectangular(picture: Mask) -> bool:
    slopes = np.array(np.gradient(filters.gaussian(picture.astype(np.float32), 2, (1, 1))))
    down, along = slopes[:, slopes.any(axis=0)]
    normals = down + 1j * along
    lengths = np.abs(normals)
    return bool(abs((normals**4 / lengths.clip(1e-6) ** 3).sum()) > _STRAIGHT * lengths.sum())


def _is_round_field(picture: Mask, rows: Array, columns: Array) -> bool:
    """Fit a circle to the outer edge. The image's border may cut it."""
    field = scipy.ndimage.binary_fill_holes(picture)
    down, along = np.nonzero(field & ~scipy.ndimage.binary_erosion(field, border_value=1))
    if len(down) < min(field.shape):
        return False
    edge = np.column_stack([rows[down], columns[along]]).astype(float)
    centre, radius = fit_circle(edge)
    distances = np.linalg.norm(edge - centre, axis=1)
    is_centred = field[len(field) // 2, field.shape[1] // 2] and not field[0, 0]
    is_wide = 2 * radius >= _WIDE_FIELD * min(rows[-1], columns[-1])
    return bool(is_centred and is_wide and np.abs(distances - radius).mean() < _ROUND * radius)


def fit_circle(points: Array) -> tuple[Array, float]:
    """Return the centre and the radius, by linear least squares."""
    terms = np.column_stack([2 * points, np.ones(len(points))])
    centre = np.linalg.lstsq(terms, (points**2).sum(axis=1), rcond=None)[0][:2]
    return centre, float(np.linalg.norm(points - centre, axis=1).mean())


def _equals(pixels: Array, value: Array) -> Mask:
    """Compare channel by channel, which is several times faster than along the last axis."""
    return reduce(np.logical_and, map(np.equal, np.moveaxis(pixels, -1, 0), value))
