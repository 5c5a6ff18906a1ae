"""An array seen on another grid."""

import math
from dataclasses import dataclass
from itertools import product
from typing import Any

import numpy as np
import scipy

from napari_fuzzyseg.arrays import Array

_MOST_AT_ONCE = 1 << 28  # pixels
_CHUNK_BYTES = 1 << 22


def resample(source: Any, matrix: Array, shape: tuple[int, ...], *, labels: bool) -> Any:
    """Return an array of `shape` whose index i shows the source at `matrix @ (i, 1)`.

    Labels take the nearest pixel, and are 0 outside the source. Intensities are interpolated
    linearly, and are NaN there. The result is a dask array if either is too large to hold.
    """
    view = Resampled(source, matrix, shape, labels)
    if isinstance(source, np.ndarray) and math.prod(shape) <= _MOST_AT_ONCE:
        return view[(slice(None),) * len(shape)]
    import dask.array as da

    chunks = da.core.normalize_chunks("auto", shape, limit=_CHUNK_BYTES, dtype=view.dtype)
    meta = np.empty((0,) * len(shape), view.dtype)
    return da.from_array(view, chunks, name=False, fancy=False, meta=meta)


@dataclass(frozen=True, eq=False)
class Resampled:
    """Computes any box of what `resample` describes, and reads only the source that it needs."""

    source: Any
    matrix: Array
    shape: tuple[int, ...]
    labels: bool = True

    @property
    def dtype(self) -> np.dtype[Any]:
        return self.source.dtype if self.labels else np.result_type(self.source.dtype, np.float32)

    @property
    def ndim(self) -> int:
        return len(self.shape)

    def __getitem__(self, key: tuple[slice | int, ...]) -> Array:
        indices = [np.arange(n)[part] for n, part in zip(self.shape, key, strict=True)]
        along = [np.atleast_1d(each) for each in indices]
        is_separable = (np.count_nonzero(self.matrix[:-1, :-1], axis=1) == 1).all()
        box = np.full([len(each) for each in along], 0 if self.labels else np.nan, self.dtype)
        if box.size:
            (self._pick if self.labels and is_separable else self._interpolate)(along, box)
        return box.reshape([len(each) for each in indices if each.ndim])

    def _pick(self, along: list[Array], box: Array) -> None:
        """Index axis by axis, which can pass over the rows that a coarse grid does not meet."""
        targets = np.abs(self.matrix[:-1, :-1]).argmax(axis=1)
        reads, picks, inside = [], [], [slice(None)] * self.ndim
        for row, axis, length in zip(self.matrix, targets, self.source.shape, strict=False):
            nearest = np.floor(row[axis] * along[axis] + row[-1] + 0.5).astype(np.intp)
            within = np.flatnonzero((nearest >= 0) & (nearest < length))
            if not len(within):
                return
            inside[axis], nearest = slice(within[0], within[-1] + 1), nearest[within]
            first, step = int(nearest.min()), int(np.gcd.reduce(np.diff(nearest))) or 1
            reads.append(slice(first, int(nearest.max()) + 1, step))
            picks.append((nearest - first) // step)
        values = np.asarray(self.source[tuple(reads)])
        for axis, each in enumerate(picks):
            if not np.array_equal(each, np.arange(values.shape[axis])):
                values = values.take(each, axis)
        box[tuple(inside)] = values.transpose(np.argsort(targets))

    def _interpolate(self, along: list[Array], box: Array) -> None:
        steps = [each[1] - each[0] if len(each) > 1 else 1 for each in along]
        linear = self.matrix[:-1, :-1] * steps
        offset = self.matrix[:-1] @ [*(each[0] for each in along), 1]
        corners = np.array(list(product(*((0, n - 1) for n in box.shape)))) @ linear.T + offset
        starts = np.floor(corners.min(axis=0)).astype(int).clip(0)
        stops = np.minimum(np.ceil(corners.max(axis=0)).astype(int) + 1, self.source.shape)
        if (stops <= starts).any():
            return
        values = np.asarray(self.source[tuple(map(slice, starts.tolist(), stops.tolist()))])

        def sampled(array: Array, order: int, mode: str) -> Array:
            return scipy.ndimage.affine_transform(
                array, linear, offset - starts, box.shape, None, order, mode
            )

        if self.labels:  # scipy has no float16
            box[:] = sampled(
                np.asarray(values, "f4" if values.dtype == "f2" else None), 0, "grid-constant"
            )
        else:
            covered = sampled(np.ones(values.shape, bool), 0, "grid-constant")
            np.copyto(box, sampled(values.astype(self.dtype), 1, "nearest"), where=covered)
