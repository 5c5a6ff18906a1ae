"""What a run reads: each image with its mask, and what the user says about them."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from napari_fuzzyseg.batch.channel_pattern import ChannelPattern
from napari_fuzzyseg.batch.companions import MASK_ENDINGS, companions, read_companion
from napari_fuzzyseg.batch.listing import list_images, shortest_names
from napari_fuzzyseg.batch.provenance import contents_of
from napari_fuzzyseg.errors import InputError
from napari_fuzzyseg.image.axes import spatial_letters
from napari_fuzzyseg.image.image import Image
from napari_fuzzyseg.io import files, zarr_folders
from napari_fuzzyseg.io.channel_files import check_channels_exist
from napari_fuzzyseg.io.formats import Series
from napari_fuzzyseg.steps.sources import within_mask

_SCRIBBLE_ENDINGS = ("scribbles", "strokes")
_SEED_ENDINGS = ("seeds", "nuclei", "labels")


@dataclass(frozen=True)
class Reading:
    """What the user says about all the images, which overrides what their files say.

    `mask` is one file for all, or a folder with a file for each. `nonzero` masks out the pixels
    that are 0 in every channel. `scribbles` is given like `mask`, but an image may have none.
    So are `seeds`. `channels` is a `ChannelPattern`.
    """

    axes: str | None = None
    spacing: tuple[float, ...] | None = None
    unit: str | None = None
    mask: Path | None = None
    nonzero: bool = False
    scribbles: Path | None = None
    seeds: Path | None = None
    channels: str | None = None

    def __post_init__(self) -> None:
        if self.unit and not self.spacing:
            raise InputError("A unit names the unit of the spacing. Give both.")

    def as_data(self) -> dict[str, Any]:
        """Return it as JSON gives it back. Files count by their contents, and are left out."""
        data = vars(self) | {"spacing": self.spacing and list(self.spacing), "mask": None}
        del data["scribbles"], data["seeds"], data["channels"]
        return data


@dataclass(frozen=True, slots=True)
class Input:
    """An image, its name in tables and messages, and the files that may guide its run."""

    series: Series
    name: str
    masks: tuple[Path, ...] = ()
    scribbles: tuple[Path, ...] = ()
    seeds: tuple[Path, ...] = ()

    @property
    def path(self) -> Path:
        return self.series.path

    @property
    def guides(self) -> tuple[Path, ...]:
        return (*self.masks, *self.scribbles, *self.seeds)

    @property
    def files(self) -> tuple[Path, ...]:
        """All that is read for it."""
        return (*self.series.files, *self.guides)

    @property
    def is_zarr(self) -> bool:
        return files.format_of(self.path) is zarr_folders.FORMAT

    def open(self, reading: Reading) -> Image:
        """Read the image, and check it together with its mask."""
        image = files.read_image(self.series)
        image = zarr_folders.whole_if_small(image) if self.is_zarr else image
        axes = reading.axes
        if axes and self.series.channels:  # they are those of each file
            axes = axes.upper().replace("C", "") + "C"
        image = image.with_axes(axes) if axes else Image.of(image)
        if reading.spacing:
            image = image.replace(unit=reading.unit)
            image = Image.of(image, spacing=_spacing_for(image, reading.spacing))
        if reading.mask:
            mask = read_companion(self.masks, self.series, "mask", image, "mask")
            image = Image.of(image.replace(notes=(*image.notes, *mask.notes)), mask=mask)
        if self.scribbles:
            painted = read_companion(self.scribbles, self.series, "file of scribbles")
            image = Image.of(image, scribbles=painted)
        if reading.seeds:
            seeds = read_companion(self.seeds, self.series, "file of seeds", image, "objects")
            image = Image.of(image.replace(notes=(*image.notes, *seeds.notes)), seeds=seeds)
        return image.replace(mask=_nonzero_within_mask(image)) if reading.nonzero else image


class ReadOnce:
    """Sums up and reads an image for the first of its steps that asks."""

    def __init__(self, item: Input) -> None:
        self._item, self._contents = item, ""
        self._image: Image | None = None

    @property
    def contents(self) -> str:
        if not self._contents:  # Python 3.11's cached_property would make other threads wait
            check_channels_exist(self._item.series)
            self._contents = contents_of(self._item.series)
        return self._contents

    @property
    def is_read(self) -> bool:
        return self._image is not None

    def image(self, reading: Reading) -> Image:
        if self._image is None:
            self._image = self._item.open(reading)
        return self._image


def find_inputs(paths: Sequence[Path], reading: Reading, out: Path) -> list[Input]:
    """List the images among files and in folders. Masks and earlier outputs are left out."""
    listed = list_images(paths, out)
    if reading.channels and listed:
        listed = _grouped(listed, reading.channels, reading)
    if not (guides := _with_guides(listed, reading)):
        raise InputError(
            f"There is no image in {', '.join(map(str, paths))}. The formats are "
            f"{files.FORMAT_NAMES}, and sub-folders are searched only for DICOM."
        )
    names = shortest_names([series.path for series in guides])
    return [
        Input(series, names[series.path] + f" [{series.name}]" * bool(series.name), *own)
        for series, own in guides.items()
    ]


def _with_guides(images: list[Series], reading: Reading) -> dict[Series, list[tuple[Path, ...]]]:
    """Return the masks, the scribbles and the seeds of each image that is not itself one."""
    found: dict[Series, list[tuple[Path, ...]]] = {series: [] for series in images}
    for place, endings in (
        (reading.mask, MASK_ENDINGS),
        (reading.scribbles, _SCRIBBLE_ENDINGS),
        (reading.seeds, _SEED_ENDINGS),
    ):
        as_outlines = endings is not _SCRIBBLE_ENDINGS
        paired = (
            companions(found, place, endings, as_outlines) if place else dict.fromkeys(found, ())
        )
        found = {series: [*found[series], own] for series, own in paired.items()}
    return found


def _grouped(listed: list[Series], text: str, reading: Reading) -> list[Series]:
    """Group twice, because a mask such as A01_mask.tif first passes for a channel."""
    pattern = ChannelPattern.of(text)
    guides = _with_guides(pattern.group(listed), reading).values()
    taken = {path for own in guides for paths in own for path in paths}
    if images := pattern.group(series for series in listed if series.path not in taken):
        return images
    raise InputError(f"No file's name fits {text}. One is {listed[0].path.name}.")


def _spacing_for(image: Image, spacing: tuple[float, ...]) -> tuple[float, ...]:
    axes = spatial_letters(image.axes)
    if len(spacing) not in (1, len(axes)):
        raise InputError(f"The spacing has {len(spacing)} numbers. Give one for each of {axes}.")
    return spacing * (len(axes) // len(spacing))


def _nonzero_within_mask(image: Image) -> Any:
    data = image.data
    filled = data != 0 if image.channel_axis is None else (data != 0).any(axis=image.channel_axis)
    return within_mask(filled, image)
