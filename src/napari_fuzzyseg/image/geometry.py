"""Affines as `Image` holds them: 4×4, from a pixel's (z, y, x, 1) to its place (z, y, x, 1)."""

from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import Any

import numpy as np

from napari_fuzzyseg.arrays import Array, Matrix, as_matrix
from napari_fuzzyseg.errors import InputError
from napari_fuzzyseg.image.axes import SPATIAL_AXES

_REMEMBERED = 16  # affines: each copy of an image asks again, and a folder has few
_DIGITS = 12  # of a rotated step's length, which hides the rounding of its components


def checked_affine(affine: Any) -> Array:
    """Return a read-only 4×4 copy of a 4×4 affine, or of a plane's 3×3."""
    matrix = np.array(affine, float)
    if matrix.shape == (3, 3):
        matrix = np.pad(matrix, (1, 0))
        matrix[0, 0] = np.linalg.norm(matrix[:, 2])
    if matrix.shape != (4, 4) or not _is_invertible(as_matrix(matrix)):
        raise InputError("The affine must be an invertible 4×4 matrix, or 3×3 for a plane.")
    matrix.flags.writeable = False
    return matrix


@lru_cache(_REMEMBERED)
def _is_invertible(matrix: Matrix) -> bool:
    return bool(np.isfinite(matrix).all() and np.linalg.det(matrix))


def step_lengths(affine: Array) -> tuple[float, ...]:
    """Return the distance from a pixel to the next along z, y and x."""
    return _column_lengths(as_matrix(affine[:3, :3]))


@lru_cache(_REMEMBERED)
def _column_lengths(steps: Matrix) -> tuple[float, ...]:
    lengths, is_rotated = np.linalg.norm(steps, axis=0), np.count_nonzero(steps, axis=0) > 1
    return tuple(
        float(f"{length:.{_DIGITS}g}" if rotated else length)
        for length, rotated in zip(lengths, is_rotated, strict=True)
    )


def with_spacing(affine: Array, spacing: Sequence[float]) -> Array:
    """Return an affine with the same origin and directions. A plane is as thick as its x step."""
    sizes = (spacing[-1], *spacing)[-3:]
    changed = affine.copy()
    changed[:3, :3] = affine[:3, :3] / np.linalg.norm(affine[:3, :3], axis=0) * sizes
    return changed


def scaling(sizes: Mapping[str, float]) -> Array | None:
    """Return the affine of pixel sizes by axis letter. One that is missing equals that of X."""
    known = {letter: size for letter, size in sizes.items() if 0 < size < np.inf}
    if "X" not in known:
        return None
    return np.diag([*(known.get(letter, known["X"]) for letter in SPATIAL_AXES), 1.0])
