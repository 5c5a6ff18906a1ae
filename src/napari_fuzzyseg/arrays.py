"""Names for the kinds of array that the package passes around."""

from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Floats = NDArray[np.float32]
Mask = NDArray[np.bool_]
Window = tuple[slice, ...]
Matrix = tuple[tuple[float, ...], ...]


class Sliceable(Protocol):
    """A NumPy, dask or zarr array: anything that can be read a piece at a time."""

    @property
    def shape(self) -> tuple[int, ...]: ...

    @property
    def dtype(self) -> Any: ...

    def __getitem__(self, key: Any, /) -> Any: ...


@dataclass(frozen=True)
class Placeholder:
    """Stands for an array where only its shape and type matter."""

    shape: tuple[int, ...]
    dtype: np.dtype[Any]


def as_matrix(array: Array) -> Matrix:
    """Return a 2D array as nested tuples, which are immutable and go into JSON exactly."""
    return tuple(map(tuple, array.tolist()))


def label_dtype(largest: int) -> np.dtype[Any]:
    """Return the narrowest unsigned type that holds labels up to `largest`."""
    return np.min_scalar_type(int(largest))


def is_lazy(data: object) -> bool:
    """Tell whether an array is kept in chunks, as dask's and zarr's are."""
    return getattr(data, "chunks", None) is not None
