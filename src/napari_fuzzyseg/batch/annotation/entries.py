"""Lists the images of a results folder, each with its labels and its state. It writes nothing."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from napari_fuzzyseg.batch.annotation.plan import MovablePath, Plan, reading_from
from napari_fuzzyseg.batch.folder import names_in
from napari_fuzzyseg.batch.inputs import Input, Reading, find_inputs
from napari_fuzzyseg.batch.manifest import Manifest, checksum
from napari_fuzzyseg.batch.output_names import choose_stems, output_files
from napari_fuzzyseg.batch.provenance import (
    Provenance,
    contents_of,
    labels_file,
    provenances,
    series_of,
)
from napari_fuzzyseg.batch.review_record import State, recorded_state
from napari_fuzzyseg.batch.step_folders import step_folders, top_folder
from napari_fuzzyseg.batch.stored_labels import read_stored_labels
from napari_fuzzyseg.errors import InputError
from napari_fuzzyseg.image.image import Image
from napari_fuzzyseg.io.formats import Series
from napari_fuzzyseg.io.zarr_folders import whole_if_small

_NEARBY = 3  # folders up from the results, and down again, in which a moved image is looked for


@dataclass(frozen=True)
class Entry:
    """An image of the results folder `out`.

    Attributes
    ----------
    name, stem
        What the tables call it, and what its files' names start with.
    labels_path
        Where its labels are or will be.
    listed
        The image, if it is among those that the user chose. Others are known by their receipts.
    was_edited
        Whether its labels were found to differ from those that a run wrote.
    """

    out: Path
    name: str
    stem: str
    labels_path: Path
    listed: Input | None = None
    was_edited: bool = False

    @property
    def labels(self) -> Path | None:
        return self.labels_path if self.labels_path.exists() else None

    @property
    def state(self) -> State:
        """Its state now, which another window may have changed."""
        state = recorded_state(self.labels_path)
        if (state is State.NEW and not self.was_edited) or self.labels is None:
            return State.NEW
        return State.IN_PROGRESS if state is State.NEW else state

    @property
    def provenance(self) -> Provenance | None:
        return Provenance.of(Manifest(self.out).record(self.stem))

    def find(self) -> Input:
        """Return its image, also if that has moved together with the results."""
        if self.listed:
            return self.listed
        if (known := self.provenance) is None:
            raise InputError("Its results have been removed. Open the folder again.")
        recorded = self.out / known.source
        for path in _places_of(recorded, self.out):
            with suppress(InputError, OSError):
                series = series_of(replace(known, source=str(path)), self.out)
                if not all(file.exists() for file in series.files):
                    continue
                if path == recorded or known.contents in ("", contents_of(series)):
                    return Input(series, self.name)
        raise InputError(
            f"Its image is no longer at {recorded}. Choose its folder as Images in Annotate."
        )

    def read(self) -> tuple[Image, Image]:
        """Return the image as it was segmented, and its labels."""
        known, item = self.provenance, self.find()
        if known is None or self.labels is None:
            raise InputError("It has no labels yet. Open it in Annotate, or run on it.")
        if known.contents not in ("", contents_of(item.series)):
            raise InputError("The image has changed since it was segmented. Run on it again.")
        image = Input(item.series, item.name).open(reading_from(known.reading or {}))
        return image, whole_if_small(read_stored_labels(self.labels, image))


def list_entries(results: Path) -> list[Entry]:
    """Return the images that were chosen for a results folder or have results there, by name."""
    out = results.resolve()
    plan = Plan.read(out)
    reading = plan.reading_in(out)
    paths = whereabouts(out, plan.images, reading)
    return entries_of(out, inputs_at(paths, reading, top_folder(out)))


def entries_of(out: Path, inputs: Sequence[Input]) -> list[Entry]:
    manifest = Manifest(out)
    stems = stems_in(out, [item.series for item in inputs], inputs)
    entries = {stem: new_entry(out, item, stem) for stem, item in zip(stems, inputs, strict=True)}
    for stem, known in provenances(manifest):
        listed, file = (
            entries[stem].listed if stem in entries else None,
            labels_file(manifest, stem),
        )
        name = listed.name if listed else known.name or Path(known.source).name
        was_edited = bool(known.corrected) or _was_edited(manifest, stem, file)
        entries[stem] = Entry(out, name, stem, out / file, listed, was_edited)
    return sorted(entries.values(), key=lambda entry: (entry.name, entry.stem))


def new_entry(out: Path, item: Input, stem: str) -> Entry:
    return Entry(out, item.name, stem, out / output_files(stem, item.path)["labels"], item)


def stems_in(out: Path, images: Sequence[Series], inputs: Sequence[Input]) -> list[str]:
    """Return the stems of some of the inputs, which hold in the folders of all steps."""
    folders = list(step_folders(top_folder(out)).values()) or [out]
    return choose_stems(images, folders, names_in(folders, inputs))


def inputs_at(paths: Sequence[Path], reading: Reading, top: Path) -> list[Input]:
    """Return the images that are left at these paths. What has results is listed without them."""
    with suppress(InputError):
        return find_inputs(paths, reading, top) if paths else []
    return []


def whereabouts(out: Path, places: Sequence[MovablePath], reading: Reading) -> list[Path]:
    """Return where the folders and files of a plan are now, if anywhere."""
    return [path for place in places if (path := _whereabouts(place, out, reading))]


def _whereabouts(place: MovablePath, out: Path, reading: Reading) -> Path | None:
    """After a move, some other folder may be where the images were from the results."""
    candidates = place.candidates(out)
    if candidates in ([], [Path(place.full)]):
        return next(iter(candidates), None)
    names = {Path(known.source).name for _, known in provenances(Manifest(out))}
    found = inputs_at(candidates[:1], Reading(channels=reading.channels), out)
    if not names or any(item.path.name in names for item in found):
        return candidates[0]
    return next(iter(candidates[1:]), None)


def _places_of(recorded: Path, out: Path) -> list[Path]:
    """Return a path, and those near the results that end like it."""
    endings = [Path(*recorded.parts[1:][-depth:]) for depth in range(_NEARBY, 0, -1)]
    near = [folder / ending for ending in endings for folder in (out, *out.parents[:_NEARBY])]
    return list(dict.fromkeys([recorded, *near]))


def _was_edited(manifest: Manifest, stem: str, file: str) -> bool:
    """A run writes the labels before their receipt, so only younger ones need to be read."""
    path = manifest.folder / file
    with suppress(FileNotFoundError):  # a run may be replacing them
        if path.is_file() and path.stat().st_mtime > manifest.path_of(stem).stat().st_mtime:
            return checksum(path) != manifest.outputs(stem).get(file)
    return False
