"""Pairs each image with its mask or its truth, by name."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path

from napari_fuzzyseg.batch.listing import absolute, folded, images_in, is_collection, series_stem
from napari_fuzzyseg.errors import InputError
from napari_fuzzyseg.image.image import Image
from napari_fuzzyseg.io import files, zarr_folders
from napari_fuzzyseg.io.formats import Series
from napari_fuzzyseg.io.outlines.files import outline_suffix, read_outlines
from napari_fuzzyseg.io.outlines.painting import OutlineKind

MASK_ENDINGS = ("mask", "masks", "labels", "label", "truth", "gt", "seg")
_OUTLINE_ENDINGS = ("roiset", "rois", "roi")


def companions(
    images: Iterable[Series],
    place: Path,
    endings: Sequence[str] = MASK_ENDINGS,
    outlines: bool = True,
) -> dict[Series, tuple[Path, ...]]:
    """Return the files that best match each image's name, such as a.png or a_mask.tif for a.jpg.

    If `place` is itself an image, it serves them all. Images that are companions are left out.
    With `outlines`, a GeoJSON or ROI file serves where no image matches.
    """
    place = absolute(place)
    if not place.exists():
        raise InputError(f"{place} does not exist. Check the path.")
    listed = images_in(place) if is_collection(place) else [place]
    by_stem = defaultdict(list)
    for path in listed:
        by_stem[folded(files.image_stem(path))].append(path)

    drawn = defaultdict(list)
    for path in sorted(place.iterdir()) if outlines and is_collection(place) else ():
        if suffix := outline_suffix(path):
            drawn[folded(path.name[: -len(suffix)])].append(path)

    def drawn_on(image: Series) -> tuple[Path, ...]:
        stems = image.path.name, series_stem(image), files.image_stem(image.path)
        tails = ("", *(joint + end for end in (*endings, *_OUTLINE_ENDINGS) for joint in "_-"))
        names = (folded(stem) + tail for stem in stems for tail in tails)
        found = [path for name in dict.fromkeys(names) for path in drawn.get(name, ())]
        # A plain .json is more often a scan's sidecar.
        return tuple([path for path in found if outline_suffix(path) != ".json"] or found)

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
        or drawn_on(image)
        for image in images
    }
    taken = {path.resolve() for path in {path for paths in paired.values() for path in paths}}
    return {image: paths for image, paths in paired.items() if image.path.resolve() not in taken}


def read_companion(
    candidates: Sequence[Path],
    image: Series,
    role: str,
    like: Image | None = None,
    kind: OutlineKind = "auto",
) -> Image:
    """Read an image's mask or truth. Of several in one file, it is the one named like the image.

    Outlines are painted on the grid of `like`, and only they come with notes.
    """
    if not candidates:
        raise InputError(f"It has no {role}. Add a file of the same name to the {role} folder.")
    if len(candidates) > 1:
        names = " and ".join(path.name for path in candidates)
        raise InputError(f"Its {role} could be {names}. Keep one of them.")
    try:
        if like is not None and outline_suffix(candidates[0]):
            labels = read_outlines(candidates[0], like, kind)
            return labels.replace(notes=[f"In the {role}, {note}" for note in labels.notes])
        found = files.list_series(candidates[0])
        series = found[0] if len(found) == 1 else files.choose_series(candidates[0], image.name)
        labels = zarr_folders.whole_if_small(files.read_image(series, as_labels=True))
        return labels.replace(notes=())
    except InputError as error:
        raise InputError(f"Its {role}, {candidates[0].name}, cannot be read. {error}") from error
