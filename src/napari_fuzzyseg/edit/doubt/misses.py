"""Probable misses: blobs on the background that are like the labelled objects."""

import numpy as np
from scipy import ndimage as ndi
from scipy.special import expit

from napari_fuzzyseg.arrays import Array, Floats
from napari_fuzzyseg.edit.doubt.scene import Scene
from napari_fuzzyseg.kernels.derivatives import derivatives
from napari_fuzzyseg.kernels.filters import dilate, gaussian
from napari_fuzzyseg.methods.watershed.objects.graph import greatest

# Lengths, in typical radii.
_GRID = 0.15
_SIGMA = 0.45
_APART = 0.7

_LEAST_RADIUS = 2.0  # pixels
_LEAST_RESPONSE = 0.2  # of a typical object's
_OFFSET, _CLUTTER_WEIGHT = 0.3, 1.4


def find_misses(scene: Scene) -> tuple[Array, Array]:
    """Return their pixels as (miss, axis), and how likely each is to be an object.

    They are the peaks of the Hessian's weakest downward curvature, which edges and lines lack.
    Where such peaks outnumber the objects, they are more likely the background's texture.
    """
    picture, radius = scene.picture, max(scene.radius, _LEAST_RADIUS)
    strides = np.maximum(picture.radii(_GRID * radius), 1)
    grid = tuple(slice(None, None, stride) for stride in strides)
    steps, labels = strides * picture.spacing, scene.labels[grid]
    grey = np.ascontiguousarray(picture.grey[grid])

    response = _curvature(gaussian(grey, _SIGMA * radius, steps.tolist()), steps)
    usual = scene.typical(greatest(labels.ravel(), response.ravel(), len(scene.regions)))
    is_peak = response == dilate(response, np.ceil(_APART * radius / steps).astype(int).tolist())
    is_peak &= (labels == 0) & (response > _LEAST_RESPONSE * usual) & (usual > 0)
    if picture.valid is not None:
        is_peak &= picture.valid[grid]
    plateaus, _ = ndi.label(is_peak, np.ones((3,) * is_peak.ndim))
    peaks = np.flatnonzero(is_peak)[np.unique(plateaus[is_peak], return_index=True)[1]]

    strength = (response.take(peaks) / usual).clip(max=1)
    clutter = np.log1p(strength.sum() / (len(scene.regions) - 1))
    odds = _OFFSET + np.log(strength) - _CLUTTER_WEIGHT * clutter
    return np.column_stack(np.unravel_index(peaks, grey.shape)) * strides, expit(odds)


def _curvature(smooth: Floats, steps: Array) -> Floats:
    """Return minus the Hessian's highest eigenvalue, along the axes that have an extent."""
    out, squeezed = np.zeros((3, smooth.size), np.float32), smooth.squeeze()
    if squeezed.ndim > 1:
        derivatives(
            np.pad(squeezed, 1, "edge"), steps[np.greater(smooth.shape, 1)].tolist(), 0, out
        )
    return -out[1].reshape(smooth.shape)
