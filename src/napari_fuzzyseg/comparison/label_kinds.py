"""Tells what a label image is, which the array itself does not say."""

import math

import numpy as np
import scipy
from skimage import measure

from napari_fuzzyseg.arrays import Array, Mask
from napari_fuzzyseg.comparison.loaded_image import LoadedImage
from napari_fuzzyseg.comparison.overlap import Overlap, values_in, within
from napari_fuzzyseg.image.frame import Frame
from napari_fuzzyseg.image.hounsfield import is_ct
from napari_fuzzyseg.image.intensity import signal_range
from napari_fuzzyseg.measurement.label_totals import LabelTotals
from napari_fuzzyseg.methods.parameters import MAX_CLASSES

_FEW_VALUES = 8
_IN_ONE_PIECE = 0.7  # of the values: annotated objects are cut in two now and then
_FREE_OUTLINE = 1 / 3  # an object borders on the background, unlike a nucleus in its cell
# How many times the median size the largest object has. Nuclei, cells and particles reach 3 among
# a few and 5 among many.
_SIZE_SPREAD_OF_FEW = 3.5
_SIZE_SPREAD_OF_MANY = 10
_ROUNDED = 0.9  # of its ellipsoid of inertia, which a nucleus fills to 0.97
_ELLIPTIC = 0.96  # which a rectangle does not reach
_COMPACT = 0.65  # which even a spread cell reaches, but not a rib or a vessel
_RIM = 3  # pixels, which reaches past a blurred edge
_EDGE_CONTRAST = 0.15  # of the contrast among the labels and what is around them
_MOST_STROKE_CLASSES = 30
_MOST_PAINTED = 0.5  # of the image
_BEYOND_A_BRUSH = (3, 21, 21)  # a solid block that an organ holds, and no stroke
_BROAD = 0.2
_SPARSE = 0.02


def numbers_objects(labels: Array, loaded: LoadedImage) -> bool:
    """Tell whether labels number objects, which are separate pieces of one kind, or classes."""
    if not are_separate_pieces(labels, loaded):
        return False
    fullest = _fullest_frame(labels, loaded)[0]
    return len(values_in(labels)) > MAX_CLASSES or not _are_organs(fullest, _is_scan(loaded))


def are_separate_pieces(labels: Array, loaded: LoadedImage) -> bool:
    """Tell whether there are several values, each in one piece on a background."""
    if len(values_in(labels)) > MAX_CLASSES:
        return True
    labels, frame = _fullest_frame(labels, loaded)
    n_values = len(values_in(labels))
    if n_values < 2 or within(labels, frame.valid).all():
        return False
    pieces = Overlap.of(labels, measure.label(labels))
    if np.mean(np.bincount(pieces.rows)[1:] == 1) < _IN_ONE_PIECE:
        return False
    return n_values > _FEW_VALUES or bool(_free_outlines(labels).min() > _FREE_OUTLINE)


def is_strokes(labels: Array, loaded: LoadedImage) -> bool:
    """Tell whether labels are brush strokes, whose 0 is unpainted, or complete.

    Complete labels end at edges in the image, whereas a stroke looks like what is around it.
    """
    if not 2 <= len(values_in(labels)) <= _MOST_STROKE_CLASSES:
        return False  # strokes of one class could score nothing, and nobody paints so many
    share = np.mean(within(labels, loaded.valid) > 0)
    labels, frame = _fullest_frame(labels, loaded)
    if within(labels, frame.valid).all():
        return bool(share < 1)  # some frames are labelled in full, and others not at all
    if share > _MOST_PAINTED:
        return False
    may_be_organs = labels.ndim == 3 or _is_scan(loaded)
    block = _BEYOND_A_BRUSH[-labels.ndim :]
    if may_be_organs and scipy.ndimage.minimum_filter(labels, block, mode="constant").any():
        return False  # soft organs hardly differ from what is around them
    contrasts = _rim_contrasts(labels, frame)
    if share > _BROAD or len(contrasts) > _FEW_VALUES:
        return bool(np.median(contrasts) < _EDGE_CONTRAST)
    # A stroke in a thin class reaches its edges, but the one in the background does not.
    return bool(contrasts.min() < _EDGE_CONTRAST * (2 if share < _SPARSE else 1))


def _is_scan(loaded: LoadedImage) -> bool:
    image = loaded.image
    return (image.coordinates, image.unit) == ("patient", "mm") or is_ct(loaded.frames[0].pixels)


def _fullest_frame(labels: Array, loaded: LoadedImage) -> tuple[Array, Frame]:
    frames = loaded.by_frame(labels)
    index = int(np.argmax([np.count_nonzero(frame) for frame in frames]))
    return frames[index], loaded.frames[index]


def _are_organs(labels: Array, is_scan: bool) -> bool:
    """Tell whether separate pieces differ too much in size or shape to be objects of one kind."""
    totals, ndim = LabelTotals.of(labels, {}), labels.ndim
    sizes = totals.moments[:, 0, 0]
    edges = np.r_[labels[..., [0, -1]].ravel(), labels[..., [0, -1], :].ravel()]
    whole_sizes = np.where(np.isin(totals.labels, edges), sizes.max(), sizes)  # a cut one may be
    spread = sizes.max() / np.quantile(whole_sizes, 0.5, method="lower")
    means = totals.moments[:, 0, -ndim:] / sizes[:, None]
    products = totals.moments[:, -ndim:, -ndim:] / sizes[:, None, None]
    covariances = products - means[:, :, None] * means[:, None] + np.eye(ndim) / 12
    unit_ball = math.pi if ndim == 2 else 4 * math.pi / 3
    ellipsoids = unit_ball * np.sqrt(np.linalg.det((ndim + 2) * covariances))
    fill = np.average(sizes / ellipsoids, weights=sizes)
    if len(sizes) <= _FEW_VALUES:
        are_sections = ndim == 2 and fill > _ELLIPTIC  # those of like nuclei come in any size
        differ = spread > _SIZE_SPREAD_OF_FEW and not are_sections
        return bool(is_scan or differ or fill < _COMPACT)
    return bool(fill < _ROUNDED and (is_scan or spread > _SIZE_SPREAD_OF_MANY))


def _free_outlines(labels: Array) -> Array:
    """Return the share of each value's outline that borders on 0."""
    sides = []
    for axis in range(labels.ndim):
        along = np.moveaxis(labels, axis, 0)
        differ = along[1:] != along[:-1]
        sides.append([along[1:][differ], along[:-1][differ]])
    values = np.concatenate(sides, axis=1)
    one, other = np.union1d(values, np.zeros(1, values.dtype)).searchsorted(values)
    borders = Overlap.of(np.r_[one, other], np.r_[other, one]).table()[1:]
    return borders[:, 0] / borders.sum(axis=1)


def _rim_contrasts(labels: Array, frame: Frame) -> Array:
    """Return how much each value differs from the 0 around it, against the image's own spread."""
    nearest = scipy.ndimage.maximum_filter(labels, 2 * _RIM + 1)
    rim = (labels == 0) & (nearest > 0)
    if frame.valid is not None:
        rim &= frame.valid
    if not rim.any():
        return np.ones(1)
    low, high = signal_range([frame])
    values = np.unique(nearest[rim])

    def means(owners: Array, where: Mask) -> Array:
        channels = frame.pixels[where].astype(float).clip(low, high).T
        return np.array(
            [scipy.ndimage.mean(channel, owners[where], values) for channel in channels]
        )

    inside, around = means(labels, labels > 0), means(nearest, rim)
    spread = np.linalg.norm(np.ptp(np.hstack([inside, around]), axis=1))
    return np.linalg.norm(inside - around, axis=0) / max(float(spread), 1e-300)
