"""Judges all the lines, or in 3D planes, that pass between two clicks in a clump."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from napari_fuzzyseg.arrays import Array
from napari_fuzzyseg.edit.boundary.clump import Clump
from napari_fuzzyseg.edit.outline.stars import spread_rays

# The weights in a plane's merit. docs/methods/editing.md says what each term is.
ELLIPSES, SHORTNESS, BALANCE, CLEARANCE = 63, 2.0, 4.5, 3.0
SEAM, RIDGE_HANDICAP, SLOPE = 4.0, 0.6, 1.0

_DIRECTIONS = {2: 64, 3: 200}


@dataclass(frozen=True, eq=False)
class Plane:
    """Where `point @ normal` is `level`. Its `seam` runs from -1, a ridge, to 1, a valley."""

    normal: Array
    level: float
    seam: float


def best_plane(clump: Clump, clicks: Array) -> Plane:
    """Return the best plane between two points, with its normal towards the second."""
    points, ndim = clump.points[clump.inside], clump.inside.ndim
    normals = spread_rays(ndim, _DIRECTIONS[ndim]).directions
    normals = normals[normals @ (clicks[1] - clicks[0]) > 0]
    lifted = np.column_stack([np.ones(len(points)), points - points.mean(axis=0)])
    products = np.einsum("pi,pj->pij", lifted, lifted).reshape(len(points), -1)
    columns = np.column_stack([clump.valleys[clump.inside], clump.slopes[clump.inside], products])
    width = clump.steps.min()
    levels, sums = _slab_sums(points @ normals.T, width, columns)

    first, second = (clicks @ normals.T)[..., np.newaxis]
    clearances = np.array([levels - first, second - levels])
    between = (clearances > 1e-9).all(axis=0)
    if not between.any():
        normal = (clicks[1] - clicks[0]) / np.linalg.norm(clicks[1] - clicks[0])
        return Plane(normal, float(clicks.mean(axis=0) @ normal), 0)

    below = sums[:, :-1, 2:].cumsum(axis=1)[between]
    moments = np.reshape([below, products.sum(axis=0) - below], (2, -1, ndim + 1, ndim + 1))
    shares = moments[..., 0, 0] / len(points)
    room = np.minimum(clearances[:, between] / shares ** (1 / ndim), 0.5)
    valleys, slopes, n_near = (sums[:, :-1, :3] + sums[:, 1:, :3])[between].T
    valleys, slopes = valleys / (n_near + 1), slopes / (n_near + 1)
    merits = (
        -ELLIPSES * np.log(_ellipse_volumes(moments, clump.steps).sum(axis=0))
        - SHORTNESS * np.log(n_near / len(points) / width + 0.03)
        + BALANCE * np.log(shares).sum(axis=0)
        + CLEARANCE * np.log(room + 0.05).sum(axis=0)
        + SEAM * np.maximum(valleys, -valleys - RIDGE_HANDICAP).clip(0)
        + SLOPE * slopes
    )
    best = merits.argmax()
    direction, level = np.argwhere(between)[best]
    return Plane(normals[direction], float(levels[level]), float(np.clip(valleys[best], -1, 1)))


def _slab_sums(heights: Array, width: float, columns: Array) -> tuple[Array, Array]:
    """Slice the points along each normal, and add up their columns in each slab.

    Return the levels between the slabs, and the sums as (normal, slab, column).
    """
    slabs = np.floor(heights / width + 0.5).astype(np.intp)
    (n_points, n_normals), lowest, n_slabs = slabs.shape, slabs.min(), np.ptp(slabs) + 1
    rows = (slabs - lowest + n_slabs * np.arange(n_normals)).ravel()
    members = sparse.csc_array(
        (np.ones(rows.size), rows, n_normals * np.arange(n_points + 1)),
        shape=(n_normals * n_slabs, n_points),
    )
    levels = (np.arange(n_slabs - 1) + lowest + 0.5) * width
    return levels, (members @ columns).reshape(n_normals, n_slabs, -1)


def _ellipse_volumes(moments: Array, steps: Array) -> Array:
    """Return the volumes, up to a factor, of the ellipses with the same moments as some parts.

    It equals a part's own volume if that is an ellipse, and is larger otherwise.
    """
    within_a_pixel = np.diag([0, *(steps**2 / 12)])
    return np.asarray(np.sqrt(np.linalg.det(moments / moments[..., :1, :1] + within_a_pixel)))
