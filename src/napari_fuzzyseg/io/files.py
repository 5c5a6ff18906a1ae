"""Reading and writing an image file of any format."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from napari_fuzzyseg.arrays import Array
from napari_fuzzyseg.errors import InputError
from napari_fuzzyseg.image.image import Image
from napari_fuzzyseg.image.label_values import look_like_labels, whole_numbers
from napari_fuzzyseg.io import (
    bioio_readers,
    channel_files,
    dicom,
    itk_volumes,
    nifti,
    pictures,
    tiff,
    zarr_folders,
)
from napari_fuzzyseg.io.formats import Format, Series

FORMATS = (
    tiff.FORMAT,
    pictures.FORMAT,
    nifti.FORMAT,
    itk_volumes.NRRD,
    itk_volumes.MHA,
    zarr_folders.FORMAT,
    dicom.FORMAT,
    bioio_readers.FORMAT,  # last, since its readers claim the others' files too
)
FORMAT_NAMES = ", ".join(each.name for each in FORMATS)

_BY_SUFFIX = {suffix: each for each in FORMATS for suffix in each.suffixes}


def image_suffix(path: Path) -> str:
    """Return the suffix that marks an image, in lower case, such as ".nii.gz"; or nothing."""
    name = path.name.lower()
    return next((suffix for suffix in _BY_SUFFIX if name.endswith(suffix)), "")


def image_stem(path: Path) -> str:
    """Return an image's name without that suffix."""
    return path.name[: len(path.name) - len(image_suffix(path))]


def format_of(path: Path) -> Format | None:
    """Return the format of a file or a folder, by its suffix or else by what it holds."""
    by_suffix = _BY_SUFFIX.get(image_suffix(path))
    return by_suffix or next((each for each in FORMATS if each.recognises(path)), None)


def results_suffix(source: Path) -> str:
    """Return the suffix for the labels and memberships of an image."""
    return _known_format(source).results_suffix(image_suffix(source))


def list_series(path: Path) -> Sequence[Series]:
    """Return the images at a path."""
    with explaining_failures():
        return _known_format(path).list_series(path)


def choose_series(path: Path, choice: int | str | None = None) -> Series:
    """Return the only image at a path, or the one with this index or name."""
    found = list_series(path)
    if choice is None and len(found) == 1:
        return found[0]
    for index, series in enumerate(found):
        if choice in (index, series.name or series.path.name):
            return series
    names = ", ".join(repr(each.name or each.path.name) for each in found[:10]) + ", …" * (
        len(found) > 10
    )
    raise InputError(f"It holds {len(found):,} image(s): {names}. Choose one, by index or name.")


def read_image(source: Series | Path, *, as_labels: bool = False) -> Image:
    """Read a series, or the only one at a path.

    As labels, a palette's indices are class numbers, and so are the greys or colours of RGB.
    """
    series = source if isinstance(source, Series) else choose_series(source)
    if series.channels:
        channel_files.check_channels_exist(series)
        planes = [_read_channel(path, series.name) for path in series.parts]
        return channel_files.stacked(series, planes)
    with explaining_failures():
        image = _known_format(series.path).read(series, as_labels).noting_unknown_steps()
    return to_labels(image) if as_labels else image


def holds_labels(image: Image) -> bool:
    """Tell labels from intensities, by what the file says or by the values unless they are lazy."""
    if not isinstance(image.data, np.ndarray):
        return image.is_labels
    if image.is_labels:
        return whole_numbers(image.data) is not None
    return image.channel_axis is None and look_like_labels(image.data)


def to_labels(image: Image) -> Image:
    """Return an image as integer labels. NaN and clear pixels are 0, and colours are numbered.

    Other values than whole numbers stay as they are, since they still serve as a mask.
    """
    if image.rgb:
        samples = np.moveaxis(np.asarray(image), image.axes.index("S"), 0)
        image = image.with_data(_one_value(samples))
    data = image.data
    if isinstance(data, np.ndarray):
        whole = whole_numbers(data)
        data = np.ma.filled(data, 0) if whole is None else whole
    return image.replace(data=data, is_labels=True)


def read_layout(path: Path) -> Image | None:
    """Return the axes, geometry and channel names of a file's first image.

    Its data is a `Placeholder`. None stands for a file that does not tell, or cannot be read.
    """
    try:
        with explaining_failures():
            return _known_format(path).read_layout(path)
    except InputError:
        return None


def write_image(path: Path, image: Image) -> None:
    """Write labels or memberships. Wrap it in `atomic.replacing` to make that atomic."""
    writers = {suffix: each.write for each in FORMATS for suffix in each.written_suffixes}
    if (write := writers.get(image_suffix(path))) is None:
        raise InputError(f"This format cannot be written. Use one of {', '.join(writers)}.")
    write(path, image)


def _read_channel(path: Path, name: str) -> Image:
    try:
        return read_image(choose_series(path, name or None))
    except InputError as error:
        raise InputError(f"Its channel {path.name} cannot be read. {error}") from error


def _known_format(path: Path) -> Format:
    if (found := format_of(path)) is not None:
        return found
    if not path.exists():
        raise InputError("It does not exist. Check the path.")
    raise InputError(f"Its format is unknown. The formats are {FORMAT_NAMES}.")


@contextmanager
def explaining_failures() -> Iterator[None]:
    """Turn what a decoder raises into an `InputError`."""
    try:
        yield
    except (InputError, MemoryError):
        raise
    except (FileNotFoundError, PermissionError) as error:
        raise InputError(f"It cannot be opened: {error.strerror or error}.") from error
    except Exception as error:  # decoders raise all kinds for damaged data
        reason = " ".join(str(error).split()) or type(error).__name__
        raise InputError(
            f"It is truncated, damaged or not what its suffix says ({reason}). Copy it again."
        ) from error


def _one_value(samples: Array) -> Array:
    """Return the grey of RGB(A) planes, or number their colours, with black and clear as 0."""
    colours = np.asarray(samples[:3] * (samples[3] > 0) if len(samples) == 4 else samples)
    if (colours == colours[0]).all():
        return colours[0]
    # The codes ascend with the colours, so a class keeps its order in every file of a set.
    codes = np.ravel_multi_index(tuple(colours), [int(colours.max()) + 1] * 3)
    found, numbers = np.unique(codes, return_inverse=True)
    return (numbers + (found[0] != 0)).astype(np.min_scalar_type(len(found)))
