"""Images with their masks, cut up and ordered as training programs expect."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import tifffile

from napari_fuzzyseg.arrays import Array, label_dtype
from napari_fuzzyseg.errors import InputError
from napari_fuzzyseg.image.image import Image
from napari_fuzzyseg.io.labelled import Labelled, with_all_axes


@dataclass(frozen=True, eq=False)
class Pair:
    """A plane or a volume of an image with its labels. `name` says which one it is."""

    name: str
    frame: int
    image: Image
    labels: Array

    def write_image(self, path: Path, *, channels_first: bool = False) -> None:
        """Write the pixels' own values, but 0 for those that are not finite. Alpha is left out."""
        pixels, axes = np.asarray(self.image), self.image.axes
        pixels = np.nan_to_num(pixels[..., : self.image.n_channels], posinf=0, neginf=0)
        if self.image.n_channels == 1:
            pixels, axes = pixels[..., 0], axes[:-1]
        elif channels_first:
            pixels, axes = np.moveaxis(pixels, -1, 0), "C" + axes[:-1]
        _write_tiff(path, pixels.view(np.uint8) if pixels.dtype == bool else pixels, axes)

    def write_mask(self, path: Path) -> None:
        dtype = np.promote_types(np.uint16, label_dtype(self.labels.max()))
        _write_tiff(path, self.labels.astype(dtype), self.image.label_axes)


def pairs_of(stem: str, labelled: Labelled, *, volumes: bool = False) -> Iterator[Pair]:
    """Yield each plane, or with `volumes` each frame. Channels are the last axis."""
    if labelled.image is None:
        raise InputError("Training data needs the image too. Choose the image of these labels.")
    pixels, labels = with_all_axes(labelled.image, "TZYXC"), labelled.volumes
    parts = "t" if volumes and labels.shape[1] > 1 else "tz"
    axes = "TZYX"[len(parts) :] + ("S" if labelled.image.rgb else "C")
    for index in np.ndindex(labels.shape[: len(parts)]):
        places = zip(parts, index, labels.shape, strict=False)
        ending = "".join(f"_{axis}{at + 1:03}" for axis, at, length in places if length > 1)
        yield Pair(stem + ending, index[0], Image(pixels[index], axes), labels[index])


def _write_tiff(path: Path, data: Array, axes: str) -> None:
    """Write a TIFF whose shape tifffile gives back as it is, since that is what trainers use."""
    tifffile.imwrite(
        path,
        data,
        photometric="rgb" if axes.endswith("S") else "minisblack",
        planarconfig="contig" if axes[-1] in "CS" else None,
        metadata={"axes": axes},
        compression="zlib",
        compressionargs={"level": 1},
    )
