"""What the manifest holds about each image of a results folder."""

import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

from napari_fuzzyseg.batch.manifest import RECORDS, Manifest, Record, checksum, key_of
from napari_fuzzyseg.io.files import choose_series
from napari_fuzzyseg.io.formats import Series
from napari_fuzzyseg.steps.sources import Sources
from napari_fuzzyseg.steps.step import StepClassification

FIRST_VERSION = "0.1.0"


@dataclass(frozen=True, kw_only=True)
class Provenance:
    """Where an image's outputs came from. The first version stored only the first four fields.

    Attributes
    ----------
    source, series
        The image's path, by name alone if it lies in the results folder, and its name there.
    count
        The number of objects, or of classes.
    name
        What the tables call it.
    contents, masks, recipe
        Checksums of the image's files, of its mask, scribbles and seeds, and of the recipe's file.
    reading
        What the user said about the image's axes and size.
    corrected
        The checksum of labels that a person has changed, once those are what was measured.
    channels
        The file name of each channel, if they are separate files beside `source`.
    earlier
        The `labels_checksum` of each earlier step that it was made from.
    parents, classify
        The earlier step that holds its objects' parents, and how they were sorted into classes.
    """

    source: str
    count: int
    unit: str
    notes: Sequence[str]
    series: str = ""
    name: str = ""
    objects: bool | None = None
    contents: str = ""
    masks: Sequence[str] = ()
    recipe: str = ""
    reading: Mapping[str, Any] | None = None
    corrected: str = ""
    version: str = FIRST_VERSION
    channels: Mapping[str, str] = field(default_factory=dict)
    earlier: Mapping[str, str] = field(default_factory=dict)
    parents: str = ""
    classify: Mapping[str, Any] | None = None

    @classmethod
    def of(cls, record: Record | None) -> Self | None:
        """Return what a record says, unless it is missing, damaged or about no image."""
        try:
            return cls(**record.facts) if record else None
        except TypeError:
            return None

    @property
    def key(self) -> str:
        """Sums up all that decides the labels and their rows."""
        # A plain recipe has none of these, and so keeps the keys of earlier versions.
        of_steps = filter(None, (self.earlier, self.parents, self.classify))
        return key_of(
            self.contents, self.masks, self.recipe, self.reading, self.corrected, *of_steps
        )


def provenances(manifest: Manifest) -> Iterator[tuple[str, Provenance]]:
    """Yield the stem and the provenance of each image in a results folder."""
    return ((stem, each) for stem, record in manifest.records() if (each := Provenance.of(record)))


def labels_file(manifest: Manifest, stem: str) -> str:
    outputs = manifest.outputs(stem)
    return next((file for file in outputs if file.startswith(f"{stem}_labels")), "")


def labels_checksum(manifest: Manifest, stem: str) -> str:
    """Return the checksum of the labels that were last measured, if any were."""
    provenance = Provenance.of(manifest.record(stem))
    written = manifest.outputs(stem).get(labels_file(manifest, stem), "")
    return (provenance and provenance.corrected) or written


def series_of(provenance: Provenance, out: Path) -> Series:
    """Return the image that a record of the folder `out` is about."""
    path = out / provenance.source
    if not provenance.channels:
        return choose_series(path, provenance.series or None)
    parts = tuple(map(path.with_name, provenance.channels.values()))
    return Series(path, provenance.series, parts, tuple(provenance.channels))


def table_sources(provenance: Provenance) -> Sources:
    """Return what is needed to measure a record's labels again."""
    classify = StepClassification(**provenance.classify) if provenance.classify else None
    return Sources(parents=provenance.parents, classify=classify, may_take_in_order=True)


def source_of(series: Series, out: Path) -> str:
    return series.path.name if series.path.parent == out else str(series.path)


def may_have_moved(old: Path, new: Path, out: Path) -> bool:
    """Tell whether a recorded image is gone, or was copied with its folder or with its results.

    Equal files in two unrelated folders, such as blank wells of two plates, stay two images.
    """
    if not old.exists() or old.parent.name == new.parent.name:
        return True
    if new.drive != out.drive:
        return False
    original_out = (old.parent / os.path.relpath(out, new.parent)).resolve()
    return original_out != out and (original_out / RECORDS).is_dir()


def contents_of(series: Series) -> str:
    return key_of([checksum(path) for path in series.files], series.name, *series.channels)
