"""napari's File > Open for every format, and File > Save for labels with their geometry."""

from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import napari
from napari.utils.notifications import show_warning
from napari.viewer import Viewer
from qtpy.QtWidgets import QFileDialog

from napari_fuzzyseg.errors import InputError
from napari_fuzzyseg.io import files
from napari_fuzzyseg.io.atomic import replacing
from napari_fuzzyseg.io.formats import Series
from napari_fuzzyseg.widgets.layers.file_layers import LayerData, image_layer, labels_layer
from napari_fuzzyseg.widgets.layers.viewer_hooks import watch_viewer
from napari_fuzzyseg.widgets.parts.runner import as_notification
from napari_fuzzyseg.widgets.saved_labels import labels_to_save

Paths = str | list[str]
_MOST_SERIES = 12
_SERIES_KEY = "fuzzyseg_series"


def get_reader(path: Paths) -> Callable[[Paths], list[LayerData]] | None:
    """Return the reader if all the paths are of a known format."""
    return _read if all(files.format_of(each) for each in _listed(path)) else None


def open_files(viewer: Viewer) -> None:
    """Ask for files, and open them. This serves those that no suffix leads here, as DICOM's."""
    names, _ = QFileDialog.getOpenFileNames(None, "Open with axes and pixel size")
    watch_viewer(viewer)
    for data, options, kind in _layers_at(_listed(names), viewer):
        getattr(viewer, f"add_{kind}")(data, **options)


def write_labels(path: str, data: Any, attributes: dict[str, Any]) -> list[str]:
    """Save a Labels layer with its place, or on the grid of the file that it belongs to."""
    try:
        image = labels_to_save(data[0] if attributes.get("multiscale") else data, attributes)
        with replacing(Path(path)) as partial:
            files.write_image(partial, image)
    except InputError as error:  # napari would take any ValueError for "no writer found"
        raise OSError(f"Cannot save {Path(path).name}. {error}") from error
    return [path]


def _listed(path: Paths) -> list[Path]:
    return [Path(each) for each in (path if isinstance(path, list) else [path])]


def _read(paths: Paths) -> list[Any]:
    if (viewer := napari.current_viewer()) is not None:
        watch_viewer(viewer)
    return _layers_at(_listed(paths), viewer) or [(None,)]  # napari's word for "nothing to add"


def _layers_at(paths: list[Path], viewer: Viewer | None) -> list[LayerData]:
    """Return the layers of all the images. Slices that were dropped together open only once."""
    opened = {layer.metadata.get(_SERIES_KEY) for layer in (viewer.layers if viewer else ())}
    layers: list[LayerData] = []
    for path in paths:
        try:
            for index, series in enumerate(_first_series(path)):
                if series not in opened or path == series.path:
                    opened.add(series)
                    layers += _layers_of(series, visible=index == 0)
        except InputError as error:
            raise InputError(f"Cannot open {path.name}. {error}") from error
    return layers


def _first_series(path: Path) -> list[Series]:
    found = list(files.list_series(path))
    if len(found) > _MOST_SERIES:
        _tell(path.name, f"It holds {len(found):,} images. The first {_MOST_SERIES} were opened.")
    return found[:_MOST_SERIES]


def _layers_of(series: Series, *, visible: bool) -> Iterator[LayerData]:
    """Yield an image, and the labels that its folder holds."""
    image = files.read_image(series)
    name = f"{files.image_stem(series.path)} {series.name}".strip()
    for note in image.notes:
        _tell(name, note)
    is_labels = files.holds_labels(image)
    data, options, kind = (
        labels_layer(files.to_labels(image), name) if is_labels else image_layer(image, name)
    )
    if len(series.files) > 1:
        options["metadata"][_SERIES_KEY] = series
    yield data, options | {"visible": visible}, kind
    inner = series.files[0] / "labels"
    if inner.is_dir() and files.format_of(inner) is files.format_of(series.path):
        for each in _first_series(inner):
            yield from _layers_of(each, visible=visible)


def _tell(name: str, note: str) -> None:
    show_warning(as_notification(f"{name}: {note}"))
