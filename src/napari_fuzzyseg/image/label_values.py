"""Tells labels from intensities by their values, and gives them an integer type."""

import math

import numpy as np

from napari_fuzzyseg.arrays import Array, label_dtype

_NEARLY_WHOLE = 0.01  # what a slope in an earlier file may have left
_LARGEST_LABEL = 2**53
_FEW_VALUES, _MANY_VALUES = 8, 200
_SAMPLE_PIXELS = 1 << 22


def whole_numbers(values: Array) -> Array | None:
    """Return labels as integers with NaN as 0, or None if they are not whole numbers from 0 up."""
    values = np.ma.filled(values, 0)
    if values.dtype.kind in "bu":
        return values
    if values.dtype.kind == "i":
        return values if values.min(initial=0) >= 0 else None
    if values.dtype.kind != "f":
        return None
    values = np.where(np.isnan(values), 0, values)
    whole = np.rint(values)
    largest = float(whole.max(initial=0))
    if whole.min(initial=0) < 0 or largest > _LARGEST_LABEL:
        return None
    error = np.abs(values - whole).max(initial=0)
    return (
        whole.astype(label_dtype(int(largest))) if error <= _NEARLY_WHOLE * (largest > 0) else None
    )


def look_like_labels(values: Array) -> bool:
    """Tell whether whole numbers start at 0 or 1, and are few or else fill flat regions."""
    planes = values.reshape(-1, *values.shape[-2:])
    sample = whole_numbers(planes[:: math.ceil(values.size / _SAMPLE_PIXELS)])
    if sample is None:
        return False
    found, counts = np.unique(sample, return_counts=True)
    if len(found) > _FEW_VALUES and not _fill_flat_regions(sample, found, found[counts.argmax()]):
        return False
    whole = whole_numbers(values)
    return whole is not None and bool(whole.min() <= 1 <= whole.max())


def _fill_flat_regions(planes: Array, found: Array, commonest: int) -> bool:
    """Compare neighbours: noise makes them differ, and smooth pictures change level by level."""
    one = np.concatenate([planes[:, 1:].ravel(), planes[:, :, 1:].ravel()])
    other = np.concatenate([planes[:, :-1].ravel(), planes[:, :, :-1].ravel()])
    differ = one != other
    # Padding and saturation are flat in pictures too.
    inner = ~(np.isin(one, (0, commonest)) | np.isin(other, (0, commonest)))
    most_edges = 0.4 if len(found) <= _MANY_VALUES else 0.1
    if np.count_nonzero(differ & inner) > most_edges * np.count_nonzero(inner):
        return False
    steps = np.searchsorted(found, one[differ]) - np.searchsorted(found, other[differ])
    return bool(np.count_nonzero(np.abs(steps) == 1) <= 0.7 * len(steps))
