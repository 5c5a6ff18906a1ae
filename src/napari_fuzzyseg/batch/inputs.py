"""Which files a run reads: the images among the inputs, and the mask or truth of each."""

import math
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import takewhile
from pathlib import Path
from typing import Any

from napari_fuzzyseg.batch.manifest import Manifest
from napari_fuzzyseg.errors import InputError
from napari_fuzzyseg.image.axes import spatial_letters
from napari_fuzzyseg.image.frame import is_inside
from napari_fuzzyseg.image.image import Image
from napari_fuzzyseg.io import dicom, files, zarr_folders
from napari_fuzzyseg.io.formats import Series

_FOREIGN_SUFFIXES = (
    *(".czi", ".nd2", ".lif", ".oib", ".oir", ".vsi", ".ims", ".ndpi", ".mrxs"),
    *(".mrc", ".gif", ".jp2", ".heic"),
)
_COMPANION_ENDINGS = ("mask", "masks", "labels", "label", "truth", "gt", "seg")


@dataclass(frozen=True)
class Reading:
    """What the user says about all the images, which overrides what their files say.

    `mask` is one file for all, or a folder with a file for each. `nonzero` masks out the pixels
    that are 0 in every channel.
    """

    axes: str | None = None
    spacing: tuple[float, ...] | None = None
    unit: str | None = None
    mask: Path | None = None
    nonzero: bool = False

    def __post_init__(self) -> None:
        if self.unit and not self.spacing:
            raise InputError("A unit names the unit of the spacing. Give both.")

    def as_data(self) -> dict[str, Any]:
        """Return it as JSON gives it back. A mask counts by its contents, and is left out."""
        return vars(self) | {"spacing": self.spacing and list(self.spacing), "mask": None}


@dataclass(frozen=True, slots=True)
class Input:
    """An image, its name in tables and messages, and the files that may be its mask."""

    series: Series
    name: str
    masks: tuple[Path, ...] = ()

    @property
    def path(self) -> Path:
        return self.series.path

    @property
    def files(self) -> tuple[Path, ...]:
        """All that is read for it."""
        return (*self.series.files, *self.masks)

    @property
    def is_zarr(self) -> bool:
        return files.format_of(self.path) is zarr_folders.FORMAT

    def open(self, reading: Reading) -> Image:
        """Read the image, and check it together with its mask."""
        image = files.read_image(self.series)
        image = zarr_folders.whole_if_small(image) if self.is_zarr else image
        image = image.with_axes(reading.axes or image.axes)
        if reading.spacing:
            image = image.replace(unit=reading.unit)
            image = Image.of(image, spacing=_spacing_for(image, reading.spacing))
        if reading.mask:
            image = Image.of(image, mask=read_companion(self.masks, "mask"))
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
    found = {path.resolve(): path for given in paths for path in _images_at(absolute(given))}
    for _, record in Manifest(out).records():
        for file in record.outputs:
            found.pop((out / file).resolve(), None)
    masks = companions(found.values(), reading.mask) if reading.mask else {}
    images = without_companions(found.values(), masks)
    if not images:
        raise InputError(
            f"There is no image in {', '.join(map(str, paths))}. The formats are "
            f"{files.FORMAT_NAMES}, and sub-folders are searched only for DICOM."
        )
    listed = _listed(images)
    names = shortest_names([series.path for each in listed.values() for series in each])
    inputs: dict[object, Input] = {}
    for path in images:
        for series in listed[path]:  # each file of one acquisition lists the same ones
            name = names[series.path] + f" [{series.name}]" * bool(series.name)
            inputs.setdefault((series.files, series.name), Input(series, name, masks.get(path, ())))
    return list(inputs.values())


def foreign_image_notes(paths: Sequence[Path]) -> list[str]:
    """Tell of images in formats that cannot be read, which would pass for non-images."""
    listed = (file for path in paths for file in (path.iterdir() if path.is_dir() else [path]))
    foreign = sorted(file.name for file in listed if file.suffix.lower() in _FOREIGN_SUFFIXES)
    if not foreign:
        return []
    return [f"{len(foreign):,} file(s) such as {foreign[0]} were skipped. Export them as TIFF."]


def companions(images: Iterable[Path], place: Path) -> dict[Path, tuple[Path, ...]]:
    """Return the files that best match each image's name, such as a.png or a_mask.tif for a.jpg.

    If `place` is itself an image, it serves them all.
    """
    place = absolute(place)
    if not place.exists():
        raise InputError(f"{place} does not exist. Check the path.")
    if not _is_collection(place) or _images_in(place) == [place]:
        return dict.fromkeys(images, (place,))
    by_stem = defaultdict(list)
    for path in _images_in(place):
        by_stem[folded(files.image_stem(path))].append(path)

    def matches(image: Path) -> tuple[Path, ...]:
        stem = folded(files.image_stem(image))
        # Beside the image, a file of the same stem is another picture and not its mask.
        plain = [] if image.parent.samefile(place) else by_stem.get(stem, [])
        exact = [path for path in plain if folded(path.name) == folded(image.name)]
        marked = (f"{stem}{joint}{ending}" for ending in _COMPANION_ENDINGS for joint in "_-")
        return tuple(exact or plain or next((by_stem[m] for m in marked if m in by_stem), []))

    return {image: matches(image) for image in images}


def without_companions(images: Iterable[Path], paired: dict[Path, tuple[Path, ...]]) -> list[Path]:
    taken = {path.resolve() for path in {path for paths in paired.values() for path in paths}}
    return [image for image in images if not taken or image.resolve() not in taken]


def read_companion(candidates: Sequence[Path], role: str) -> Image:
    """Read an image's mask or truth."""
    if not candidates:
        raise InputError(f"It has no {role}. Add a file of the same name to the {role} folder.")
    if len(candidates) > 1:
        names = " and ".join(path.name for path in candidates)
        raise InputError(f"Its {role} could be {names}. Keep one of them.")
    try:
        return zarr_folders.whole_if_small(files.read_image(candidates[0], as_labels=True))
    except InputError as error:
        raise InputError(f"Its {role}, {candidates[0].name}, cannot be read. {error}") from error


def absolute(path: Path) -> Path:
    """Return a full path that keeps the name of a link, which is the name that the user sees."""
    return path.resolve() if path.name in ("", "..") else path.parent.resolve() / path.name


def folded(name: str) -> str:
    """Return a name as the least strict file system compares it."""
    return unicodedata.normalize("NFC", name).casefold()


def _images_at(path: Path) -> list[Path]:
    if not path.exists():
        raise InputError(f"{path} does not exist. Check the path.")
    if not _is_collection(path):
        return [path] if _is_image(path) else []
    images = _images_in(path)
    outputs = {file for _, record in Manifest(path).records() for file in record.outputs}
    # A folder of nothing but results was chosen for them, perhaps to split their objects.
    return [image for image in images if image.name not in outputs] or images


def _images_in(folder: Path) -> list[Path]:
    """Return a folder's images. DICOM files count by their series, in sub-folders too."""
    shown = (path for path in folder.iterdir() if not path.name.startswith("."))
    others = (path for path in shown if files.format_of(path) not in (None, dicom.FORMAT))
    scans = _series_at(folder) if dicom.FORMAT.recognises(folder) else ()
    return sorted({*others, *(series.path for series in scans)})


def _is_collection(path: Path) -> bool:
    """Tell whether a path is a folder that may hold several images, of any format."""
    return path.is_dir() and files.format_of(path) in (None, dicom.FORMAT)


def _is_image(path: Path) -> bool:
    return not path.name.startswith(".") and files.format_of(path) is not None


def shortest_names(paths: Sequence[Path]) -> dict[Path, str]:
    """Name each file by its path from the folder that holds them all."""
    levels = zip(*{path.parent.parts for path in paths}, strict=False)
    shared = len(list(takewhile(lambda names: len(set(names)) == 1, levels)))
    return {
        path: Path(*path.parts[shared:]).as_posix().encode(errors="replace").decode()
        for path in paths
    }


def _listed(images: Iterable[Path]) -> dict[Path, Sequence[Series]]:
    """Return the series at each path. A DICOM series is listed once, however many files name it."""
    listed: dict[Path, Sequence[Series]] = {}
    slices: set[Path] = set()
    for path in images:
        listed[path] = found = () if path in slices else _series_at(path)
        if found and files.format_of(path) is dicom.FORMAT:
            slices.update(*(series.parts for series in found))
            if path.is_dir():  # what lies within it has paths of its own
                listed[path] = [series for series in found if series.path == path]
    return listed


def _series_at(path: Path) -> Sequence[Series]:
    try:
        return files.list_series(path)
    except InputError:  # reading it fails likewise, and is reported as that file's failure
        return [Series(path)]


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
