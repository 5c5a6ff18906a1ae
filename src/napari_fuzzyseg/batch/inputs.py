"""What a run reads: each image with its mask, and what the user says about them."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from napari_fuzzyseg.batch.companions import companions, read_companion
from napari_fuzzyseg.batch.listing import list_images, shortest_names
from napari_fuzzyseg.errors import InputError
from napari_fuzzyseg.image.axes import spatial_letters
from napari_fuzzyseg.image.frame import is_inside
from napari_fuzzyseg.image.image import Image
from napari_fuzzyseg.io import files, zarr_folders
from napari_fuzzyseg.io.formats import Series

_SCRIBBLE_ENDINGS = ("scribbles", "strokes")


@dataclass(frozen=True)
class Reading:
    """What the user says about all the images, which overrides what their files say.

    `mask` is one file for all, or a folder with a file for each. `nonzero` masks out the pixels
    that are 0 in every channel. `scribbles` is given like `mask`, but an image may have none.
    """

    axes: str | None = None
    spacing: tuple[float, ...] | None = None
    unit: str | None = None
    mask: Path | None = None
    nonzero: bool = False
    scribbles: Path | None = None

    def __post_init__(self) -> None:
        if self.unit and not self.spacing:
            raise InputError("A unit names the unit of the spacing. Give both.")

    def as_data(self) -> dict[str, Any]:
        """Return it as JSON gives it back. Files count by their contents, and are left out."""
        data = vars(self) | {"spacing": self.spacing and list(self.spacing), "mask": None}
        del data["scribbles"]
        return data


@dataclass(frozen=True, slots=True)
class Input:
    """An image, its name in tables and messages, and the files that may guide its run."""

    series: Series
    name: str
    masks: tuple[Path, ...] = ()
    scribbles: tuple[Path, ...] = ()

    @property
    def path(self) -> Path:
        return self.series.path

    @property
    def files(self) -> tuple[Path, ...]:
        """All that is read for it."""
        return (*self.series.files, *self.masks, *self.scribbles)

    @property
    def is_zarr(self) -> bool:
        return files.format_of(self.path) is zarr_folders.FORMAT

    def open(self, reading: Reading) -> Image:
        """Read the image, and check it together with its mask."""
        image = files.read_image(self.series)
        image = zarr_folders.whole_if_small(image) if self.is_zarr else image
        image = image.with_axes(reading.axes) if reading.axes else Image.of(image)
        if reading.spacing:
            image = image.replace(unit=reading.unit)
            image = Image.of(image, spacing=_spacing_for(image, reading.spacing))
        if reading.mask:
            mask = read_companion(self.masks, self.series, "mask", image, "mask")
            image = Image.of(image.replace(notes=(*image.notes, *mask.notes)), mask=mask)
        if self.scribbles:
            painted = read_companion(self.scribbles, self.series, "file of scribbles")
            image = Image.of(image, scribbles=painted)
        return image.replace(mask=_nonzero_within_mask(image)) if reading.nonzero else image


def parse_spacing(text: str) -> tuple[float, ...]:
    """Read pixel sizes as a user types them."""
    try:
        sizes = tuple(map(float, text.split(",")))
    except ValueError:
        sizes = ()
    if not sizes or not all(0 < size < math.inf for size in sizes):
        raise InputError("Give the spacing as positive numbers, such as 0.5 or 2,0.5,0.5.")
    return sizes


def find_inputs(paths: Sequence[Path], reading: Reading, out: Path) -> list[Input]:
    """List the images among files and in folders. Masks and earlier outputs are left out."""
    listed = list_images(paths, out)
    masks = companions(listed, reading.mask) if reading.mask else dict.fromkeys(listed, ())
    painted = reading.scribbles
    images = (
        companions(masks, painted, _SCRIBBLE_ENDINGS, outlines=False)
        if painted
        else dict.fromkeys(masks, ())
    )
    if not images:
        raise InputError(
            f"There is no image in {', '.join(map(str, paths))}. The formats are "
            f"{files.FORMAT_NAMES}, and sub-folders are searched only for DICOM."
        )
    names = shortest_names([series.path for series in images])
    return [
        Input(
            series,
            names[series.path] + f" [{series.name}]" * bool(series.name),
            masks[series],
            scribbles,
        )
        for series, scribbles in images.items()
    ]


def _spacing_for(image: Image, spacing: tuple[float, ...]) -> tuple[float, ...]:
    axes = spatial_letters(image.axes)
    if len(spacing) not in (1, len(axes)):
        raise InputError(f"The spacing has {len(spacing)} numbers. Give one for each of {axes}.")
    return spacing * (len(axes) // len(spacing))


def _nonzero_within_mask(image: Image) -> Any:
    data = image.data
    filled = data != 0 if image.channel_axis is None else (data != 0).any(axis=image.channel_axis)
    if (mask := image.mask) is None:
        return filled
    if len(mask.shape) < filled.ndim:  # one frame's mask serves them all
        mask = mask[image.label_key(None, [slice(None)] * len(mask.shape))]
    return filled & is_inside(mask)
