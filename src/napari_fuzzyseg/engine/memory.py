"""How much memory a job needs, and how much there is."""

import math

import numpy as np
import psutil

from napari_fuzzyseg.engine import cgroups
from napari_fuzzyseg.engine.recipe import Recipe
from napari_fuzzyseg.errors import InputError
from napari_fuzzyseg.image.image import Image

ALWAYS_FITS = 1 << 24  # bytes; asking the system takes longer than so small a job


def free_bytes() -> int:
    """Return how much more memory this process can take, within any container's limit."""
    return min([psutil.virtual_memory().available, *cgroups.headrooms()])


def bytes_needed(image: Image, recipe: Recipe, shape: tuple[int, ...] | None = None) -> int:
    """Estimate the memory that it takes to segment an image, or to read and segment one window."""
    method = recipe.method
    n_floats = len(method.maps) + ((recipe.class_count or 2) + 1) * method.fuzzy
    frame_size, n_frames = (
        (math.prod(shape), 1) if shape else (math.prod(image.spatial_shape), image.n_frames)
    )
    outputs = (2 + 4 * n_floats) * frame_size * n_frames * (1 if n_frames == 1 else 2)
    is_at_hand = not shape and isinstance(image.data, np.ndarray) and image.data.flags.forc
    pixels = 0 if is_at_hand else frame_size * n_frames * image.n_channels
    working = (recipe.model or method).working_bytes
    return outputs + working * frame_size + pixels * image.data.dtype.itemsize


def check_memory(image: Image, recipe: Recipe) -> None:
    """Refuse, before any pixel is read, a job whose arrays cannot fit in memory."""
    needed = bytes_needed(image, recipe)
    if needed > ALWAYS_FITS and needed > (available := free_bytes()):
        raise InputError(
            f"Segmenting this image at once needs about {needed / 1e9:,.1f} GB of memory, and "
            f"{available / 1e9:,.1f} GB is free. Pass it as a dask array, such as "
            "dask.array.from_array(image), to segment it chunk by chunk."
        )
