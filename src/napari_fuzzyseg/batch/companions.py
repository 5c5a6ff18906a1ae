"""Pairs each image with its mask or its truth, by name."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path

from napari_fuzzyseg.batch.listing import absolute, folded, images_in, is_collection, series_stem
from napari_fuzzyseg.errors import InputError
from napari_fuzzyseg.image.image import Image
from napari_fuzzyseg.io import files, zarr_folders
from napari_fuzzyseg.io.formats import Series

_ENDINGS = ("mask", "masks", "labels", "label", "truth", "gt", "seg")


def companions(
    images: Iterable[Series], place: Path, endings: Sequence[str] = _ENDINGS
) -> dict[Series, tuple[Path, ...]]:
    """Return the files that best match each image's name, such as a.png or a_mask.tif for a.jpg.

    If `place` is itself an image, it serves them all. Images that are companions are left out.
    """
    place = absolute(place)
    if not place.exists():
        raise InputError(f"{place} does not exist. Check the path.")
    listed = images_in(place) if is_collection(place) else [place]
    by_stem = defaultdict(list)
    for path in listed:
        by_stem[folded(files.image_stem(path))].append(path)

    def matches(image: Path, stem: str) -> tuple[Path, ...]:
        # Beside the image, a file of the same stem is another picture and not its mask.
        plain = [] if image.parent.samefile(place) else by_stem.get(stem, [])
        exact = [path for path in plain if folded(path.name) == folded(image.name)]
        marked = (f"{stem}{joint}{ending}" for ending in endings for joint in "_-")
        return tuple(exact or plain or next((by_stem[m] for m in marked if m in by_stem), []))

    paired = {
        image: (place,)
        if listed == [place]
        else matches(image.path, folded(series_stem(image)))
        or matches(image.path, folded(files.image_stem(image.path)))
        for image in images
    }
    taken = {path.resolve() for path in {path for paths in paired.values() for path in paths}}
    return {image: paths for image, paths in paired.items() if image.path.resolve() not in taken}


def read_companion(candidates: Sequence[Path], image: Series, role: str) -> Image:
    """Read an image's mask or truth. Of several in one file, it is the one named like the image."""
    if not candidates:
        raise InputError(f"It has no {role}. Add a file of the same name to the {role} folder.")
    if len(candidates) > 1:
        names = " and ".join(path.name for path in candidates)
        raise InputError(f"Its {role} could be {names}. Keep one of them.")
    try:
        found = files.list_series(candidates[0])
        series = found[0] if len(found) == 1 else files.choose_series(candidates[0], image.name)
        return zarr_folders.whole_if_small(files.read_image(series, as_labels=True))
    except InputError as error:
        raise InputError(f"Its {role}, {candidates[0].name}, cannot be read. {error}") from error
