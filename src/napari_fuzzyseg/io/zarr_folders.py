"""OME-Zarr and plain Zarr folders, as dask arrays."""

from pathlib import Path

from napari_fuzzyseg.image.units import plain_unit
from napari_fuzzyseg.io.image_file import ImageFile


def read(path: Path, as_labels: bool) -> ImageFile:
    """Open the finest level. No pixel is read."""
    from napari_fuzzyseg.io.ome_zarr.reading import read_zarr  # brings dask

    image = read_zarr(path)
    shape, facts = image.data.shape, image.facts
    named = {facts.get("frame_axis"): "T", facts.get("channel_axis"): "CS"[bool(facts.get("rgb"))]}
    if not facts and len(shape) > 2 and shape[-1] in (3, 4):  # as `segment` takes a plain array
        named[len(shape) - 1] = "S"
    spatial = iter("XYZ")
    letters = [named.get(axis) or next(spatial, "Q") for axis in reversed(range(len(shape)))]
    spacing = facts.get("spacing")
    return ImageFile(
        image.data,
        "".join(reversed(letters)),
        spacing if isinstance(spacing, tuple) else None,
        plain_unit(image.unit or ""),
        image.placement,
    )
