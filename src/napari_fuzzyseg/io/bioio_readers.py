"""Any format for which a bioio reader is installed. Some readers are GPL, so users bring them."""

import threading
from collections.abc import Sequence
from functools import cache, cached_property
from importlib.metadata import entry_points
from pathlib import Path
from typing import Any

import numpy as np

from napari_fuzzyseg.errors import InputError
from napari_fuzzyseg.image.geometry import scaling
from napari_fuzzyseg.image.image import Image
from napari_fuzzyseg.image.units import MICROMETRE
from napari_fuzzyseg.io import formats
from napari_fuzzyseg.io.formats import Format, Series

_READERS = {
    ".czi": "bioio-czi",
    ".nd2": "bioio-nd2",
    ".lif": "bioio-lif",
    **dict.fromkeys((".dv", ".r3d"), "bioio-dv"),
    **dict.fromkeys((".oib", ".oif", ".oir", ".vsi", ".ims", ".zvi", ".ndpi"), "bioio-bioformats"),
}
# Bio-Formats claims these too, but in a folder of images they are notes and tables.
_NOT_IMAGES = ("", ".txt", ".csv", ".xml", ".json", ".log", ".html", ".htm", ".db", ".zip", ".ome")
_MADE_UP_NAME = "Channel:"  # how bioio starts the name of a channel that has none


_one_read_at_a_time = threading.Lock()


class _Pieces:
    """A scene that computes each piece by itself.

    Some readers open their file only while their own array is computed, and for one thread.
    """

    def __init__(self, series: Series, shape: tuple[int, ...], dtype: Any) -> None:
        self.series, self.shape, self.dtype, self.ndim = series, shape, dtype, len(shape)

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.series, self.shape, self.dtype)

    def __getitem__(self, key: Any) -> Any:
        with _one_read_at_a_time:
            return np.array(self._data[key].compute(scheduler="synchronous"))

    @cached_property
    def _data(self) -> Any:
        return _open_scene(self.series).dask_data


def list_series(path: Path) -> Sequence[Series]:
    """Return a file's scenes."""
    scenes = _open(path).scenes
    names = formats.distinct_names(scenes) if len(scenes) > 1 else [""]
    return [Series(path, name) for name in names]


def read(series: Series, as_labels: bool) -> Image:
    """Read a scene, with any mosaic stitched. A large one is lazy."""
    source = _open_scene(series)
    lengths = dict(zip(source.dims.order, source.dims.shape, strict=True))
    axes = "".join(letter for letter, n in lengths.items() if n > 1 or letter in "YX")
    if formats.is_large(source.dims.shape, source.dims.order):
        data = _as_dask(series, source.dask_data)
    else:
        formats.check_size(source.dims.shape, source.dtype.itemsize)
        data = np.asarray(source.data)
    data = data.reshape([lengths[letter] for letter in axes])
    if "S" in axes and series.path.suffix.lower() == ".czi":  # which stores blue first
        data = data[..., [2, 1, 0, 3][: lengths["S"]]]
    data, axes = formats.with_one_channel_axis(data, axes, "CS")
    if "S" in axes and lengths["S"] not in (3, 4):
        axes = axes.replace("S", "C")
    interval = source.time_interval
    image = Image(
        data,
        axes,
        frame_interval=interval.total_seconds() if interval else None,
        notes=_notes_on_further_axes(source),
        **_geometry(source, series.path),
    )
    names = [str(name) for name in source.channel_names]
    are_named = len(names) == image.n_channels and not names[0].startswith(_MADE_UP_NAME)
    return image.replace(channel_names=names) if are_named else image


def _as_dask(series: Series, like: Any) -> Any:
    import dask.array as da

    pieces, meta = _Pieces(series, like.shape, like.dtype), np.empty((0,) * like.ndim, like.dtype)
    return da.from_array(pieces, like.chunks, name=False, fancy=False, meta=meta)


def _open_scene(series: Series) -> Any:
    source = _open(series.path)
    if series.name:
        source.set_scene(formats.distinct_names(source.scenes).index(series.name))
    return source


def _open(path: Path) -> Any:
    path.stat()  # a missing file is reported as such, and not as a missing reader
    suffix = path.suffix.lower()
    reader = _READERS.get(suffix, "bioio-bioformats")
    missing = InputError(f"Its format needs a reader: pip install bioio {reader}")
    try:
        import bioio
        from bioio_base.exceptions import UnsupportedFileFormatError
    except ImportError as error:
        raise missing from error
    readers = bioio.plugins.get_plugins(use_cache=True)
    if not any(path.name.lower().endswith(known) for known in readers):
        raise missing
    try:
        return bioio.BioImage(path, use_plugin_cache=True)
    except UnsupportedFileFormatError as error:
        raise ValueError(f"no installed reader of {suffix} files takes it") from error


def _geometry(source: Any, path: Path) -> dict[str, Any]:
    """Return the keywords of `Image` for the pixel sizes, which bioio gives in micrometres."""
    stated = source.physical_pixel_sizes._asdict()
    sizes = {letter: abs(float(size)) for letter, size in stated.items() if size}
    is_default = path.suffix.lower() == ".nd2" and set(sizes.values()) == {1}
    if is_default or (affine := scaling(sizes)) is None:
        return {}
    unknown = "" if "Z" in sizes else "Z"
    return {"affine": affine, "coordinates": "image", "unit": MICROMETRE, "unknown_steps": unknown}


def _notes_on_further_axes(source: Any) -> list[str]:
    """Tell of axes such as views or phases, of which bioio gives only the first index."""
    own = source.reader.dims
    return [
        f"The file has {length} images along its axis {letter}, and only the first was read."
        for letter, length in zip(own.order, own.shape, strict=True)
        if length > 1 and letter not in source.dims.order + "M"
    ]


@cache
def _further_suffixes() -> tuple[str, ...]:
    """Return the suffixes that installed readers claim. Loading a reader takes a second."""
    listed = set(_READERS.values()) - {"bioio-bioformats"}
    if all(entry.name in listed for entry in entry_points(group="bioio.readers")):
        return ()
    try:
        import bioio
    except ImportError:
        return ()
    return tuple(bioio.plugins.get_plugins(use_cache=True))


def _is_claimed(path: Path) -> bool:
    is_candidate = path.suffix.lower() not in _NOT_IMAGES
    return is_candidate and path.name.lower().endswith(_further_suffixes()) and path.exists()


FORMAT = Format(
    "CZI, ND2, LIF and others through bioio",
    tuple(_READERS),
    read,
    list_series=list_series,
    recognises=_is_claimed,
)
