"""The work on one image of a folder run, in whichever thread or process it lands."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from importlib.metadata import version
from pathlib import Path
from typing import Any

import pandas as pd

from napari_fuzzyseg import progress
from napari_fuzzyseg.arrays import is_lazy
from napari_fuzzyseg.batch import locks, products
from napari_fuzzyseg.batch.inputs import Input, Reading, ReadOnce
from napari_fuzzyseg.batch.manifest import KEPT, Manifest, checksum
from napari_fuzzyseg.batch.output_names import output_files
from napari_fuzzyseg.batch.provenance import Provenance, labels_checksum, labels_file, source_of
from napari_fuzzyseg.batch.recovery import restore_stores
from napari_fuzzyseg.batch.review_record import retire_record, with_review, work_checksum
from napari_fuzzyseg.batch.stored_labels import read_stored_labels
from napari_fuzzyseg.batch.tables import as_rows
from napari_fuzzyseg.engine.recipe import Recipe
from napari_fuzzyseg.engine.workers import NoWorkersError
from napari_fuzzyseg.errors import InputError, explain
from napari_fuzzyseg.image.image import Image
from napari_fuzzyseg.io import zarr_folders
from napari_fuzzyseg.io.files import read_image
from napari_fuzzyseg.steps.sources import Sources

VERSION = version("napari-fuzzyseg")
STATUSES = ("segmented", "already done", "measured as corrected", "failed")


@dataclass(frozen=True, slots=True)
class FileReport:
    """What became of one image. `count` is its number of classes or objects.

    `replaced` says that earlier rows of it no longer hold. Of several `steps`, it sums up those
    that were tried, and has the last one's labels and count.
    """

    input: Input
    labels: Path | None = None
    count: int = 0
    was_done: bool = False
    corrected: bool = False
    replaced: bool = False
    notes: tuple[str, ...] = ()
    error: str = ""
    steps: Mapping[str, "FileReport"] = field(default_factory=dict)

    @property
    def each_step(self) -> list["FileReport"]:
        return list(self.steps.values()) or [self]

    @property
    def status(self) -> str:
        return STATUSES[3 if self.error else 2 if self.corrected else self.was_done]

    @property
    def messages(self) -> list[str]:
        """Its notes and then its error, each with the image's name."""
        failed = [f"{self.input.name} failed. {self.error}"] * bool(self.error)
        return [*(f"{self.input.name}: {note}" for note in self.notes), *failed]


@dataclass(frozen=True)
class FileJob:
    """What is done to every image. `out` is a full path.

    `has_claim` is for the Annotate window that has the image open. Other jobs leave its labels be.
    """

    recipe: Recipe
    recipe_id: str
    reading: Reading
    out: Path
    extras: products.Extras
    only_measures: bool = False
    has_claim: bool = False
    sources: Sources = field(default_factory=Sources)

    def run(
        self, item: Input, stem: str, *, chunked: bool = False, source: ReadOnce | None = None
    ) -> FileReport | None:
        """Make an image's outputs, unless they are there. A failure becomes its report.

        An image that is read chunk by chunk brings tasks of its own, so it cannot be part of one.
        Unless `chunked` allows it, such an image is left undone and None is returned.
        """
        try:
            with locks.writing_image(self.out, stem):
                restore_stores(Manifest(self.out), stem)
                return self._run(item, stem, chunked, source or ReadOnce(item))
        except NoWorkersError:
            raise
        except Exception as error:
            progress.report()  # raises again if the error was a Cancel
            return FileReport(item, error=explain_failure(error))

    def _run(self, item: Input, stem: str, chunked: bool, source: ReadOnce) -> FileReport | None:
        if not (chunked or source.is_read) and _is_large_zarr(item):
            return None  # before its many chunks are summed
        outputs = _Outputs(self, item, stem, source.contents)
        if report := outputs.report_if_done():
            return report
        image = source.image(self.reading)
        if is_lazy(image.data) and not chunked:
            return None
        if report := outputs.measure_corrected(image):
            return report
        if self.only_measures:
            raise InputError("Run on its image again to renew it.")
        return outputs.report_if_open() or outputs.segment(image)


class _Outputs:
    """One image's files in the results folder, as they are and as the job wants them."""

    def __init__(self, job: FileJob, item: Input, stem: str, contents: str) -> None:
        self._job, self._item, self._stem = job, item, stem
        self._manifest, self._files = Manifest(job.out), output_files(stem, item.path)
        record = self._manifest.record(stem)
        self._old = Provenance.of(record)
        self._listed: Mapping[str, str] = record.outputs if record else {}
        self._earlier = {name: Manifest(job.out.parent / name) for name in job.sources.steps}
        series, classify = item.series, job.sources.classify
        # Summed before reading, so that a file that changes meanwhile is redone next time.
        self._wanted = self._fresh = Provenance(
            source=source_of(item.series, job.out),
            series=item.series.name,
            name=item.name,
            count=0,
            unit="",
            notes=(),
            objects=job.recipe.method.finds_objects,
            contents=contents,
            masks=[checksum(path) for path in item.guides],
            recipe=job.recipe_id,
            reading=job.reading.as_data(),
            version=VERSION,
            channels={name: series.parts[n].name for n, name in enumerate(series.channels)},
            earlier={name: labels_checksum(each, stem) for name, each in self._earlier.items()},
            parents=job.sources.parents,
            classify=classify.model_dump(mode="json") if classify else None,
        )
        # Asked first, since a window may save and leave just after the labels are summed.
        self._is_open = not job.has_claim and locks.is_claimed(job.out, stem)
        self._labels_sum = work_checksum(self._manifest, self._files["labels"])
        if self._old and self._is_corrected():
            made = {name: getattr(self._old, name) for name in ("objects", "recipe", "version")}
            made["earlier"] = {  # only their table still depends on another step
                name: known
                for name, known in self._fresh.earlier.items()
                if name == job.sources.parents
            }
            self._wanted = replace(self._wanted, corrected=self._labels_sum or "", **made)

    def report_if_done(self) -> FileReport | None:
        old, wanted, manifest = self._old, self._wanted, self._manifest
        if old is None or self._labels_sum is None or not manifest.has_key(self._stem, wanted.key):
            return None
        for kind in self._job.extras.kinds:
            file = self._files[kind]
            can_be_made = kind == "overlay" or not wanted.corrected
            if can_be_made and manifest.checksum(file) != self._listed.get(file, ""):
                return None
        if old.source != wanted.source:
            moved = replace(old, source=wanted.source, name=wanted.name)
            text = manifest.text(self._stem)
            manifest.publish(self._stem, moved.key, {}, asdict(moved), text, staying=self._listed)
        return replace(self._report(old), was_done=True)

    def report_if_open(self) -> FileReport | None:
        """A person may be at work on labels that a window shows, though nothing is saved yet."""
        if not (self._old and self._is_open):
            return None
        note = "It is open in Annotate, so its labels stay as they are."
        return replace(self._report(self._old, note), was_done=True)

    def measure_corrected(self, image: Image) -> FileReport | None:
        """Measure labels that a person has changed, and leave them be. None if there are none."""
        path = self._job.out / self._files["labels"]
        if not self._wanted.corrected or not _is_readable(path):
            return None
        subject = self._subject(image)
        try:
            labels = read_stored_labels(path, image)
            names = labels.class_names or self._names_of_its_recipe()
            made = products.of_labels(subject, labels.data, names, self._extras())
        except InputError as error:
            raise InputError(
                f"{path.name} was corrected, but does not fit the image. {error} "
                "Save it again, or remove it to have the image segmented anew."
            ) from error
        made = replace(made, table=with_review(made.table, path, labels.data))
        remade = {self._files[kind] for kind in made.writers}
        staying = {file: known for file, known in self._listed.items() if file not in remade}
        return self._publish(self._wanted, image, made, [*labels.notes], staying)

    def segment(self, image: Image) -> FileReport:
        job = self._job
        with products.make(self._subject(image), job.recipe, self._extras(), job.out) as made:
            notes = self._keep_what_is_not_remade(made)
            notes += retire_record(self._manifest, self._files["labels"])
            return self._publish(self._fresh, image, made, notes)

    def _subject(self, image: Image) -> products.Subject:
        earlier = {name: labels_in(each, self._stem, image) for name, each in self._earlier.items()}
        return products.Subject(image, self._job.sources, earlier)

    def _names_of_its_recipe(self) -> Mapping[int, str]:
        """The program in which labels were corrected may have dropped their names."""
        job = self._job
        return job.recipe.class_names if self._wanted.recipe == job.recipe_id else {}

    def _is_corrected(self) -> bool:
        written = self._listed.get(self._files["labels"])
        is_same_image = self._old is not None and self._old.contents == self._wanted.contents
        return (
            is_same_image
            and None not in (written, self._labels_sum)
            and written != self._labels_sum
        )

    def _extras(self) -> products.Extras:
        """An output that an earlier run made stays, so it has to follow the labels."""
        had = {kind for kind, file in self._files.items() if file in self._listed}
        return products.Extras.of({*had, *self._job.extras.kinds})

    def _keep_what_is_not_remade(self, made: products.Products) -> list[str]:
        """Only results that this version made of this image are replaced. Others are set aside."""
        old, manifest = self._old, self._manifest
        if old is None:
            return []
        if (old.contents, old.version) == (self._wanted.contents, VERSION) and old.recipe:
            leaving = set(self._listed) - {self._files[kind] for kind in made.writers}
            kept = [manifest.keep(file) for file in leaving if (manifest.folder / file).exists()]
        else:
            kept = manifest.set_aside(self._stem)
        return [f"Its earlier results were moved to {KEPT}/, such as {kept[0]}."] if kept else []

    def _publish(
        self,
        provenance: Provenance,
        image: Image,
        made: products.Products,
        notes: Sequence[str],
        staying: Mapping[str, str] | None = None,
    ) -> FileReport:
        provenance = replace(
            provenance,
            count=_count(made.table, bool(provenance.objects)),
            unit=image.unit or "pixel",
            notes=[*image.notes, *made.notes],
        )
        writers = {self._files[kind]: write for kind, write in made.writers.items()}
        moved = self._manifest.publish(
            self._stem,
            provenance.key,
            writers,
            asdict(provenance),
            as_rows(made.table),
            staying=staying,
        )
        return replace(self._report(provenance, *notes, *moved), replaced=self._old is not None)

    def _report(self, provenance: Provenance, *notes: str) -> FileReport:
        return FileReport(
            self._item,
            self._job.out / self._files["labels"],
            provenance.count,
            corrected=bool(provenance.corrected),
            notes=(*provenance.notes, *notes),
        )


def _is_large_zarr(item: Input) -> bool:
    return item.is_zarr and not zarr_folders.is_small(read_image(item.series))


def labels_in(manifest: Manifest, stem: str, image: Image) -> Any:
    """Read an earlier step's labels, corrected or not. They are lazy only if the image is."""
    with locks.writing_image(manifest.folder, stem):
        path = manifest.folder / (labels_file(manifest, stem) or f"{stem}_labels")
        try:
            labels = read_stored_labels(path, image)
        except InputError as error:
            raise InputError(f"{path.parent.name}/{path.name} cannot be used. {error}") from error
        if is_lazy(labels.data) and not is_lazy(image.data):
            return labels.data.compute(scheduler="synchronous")  # this may be part of a task
    return labels.data


def _is_readable(path: Path) -> bool:
    """Tell a correction from what a power cut has left."""
    try:
        read_image(path)
    except InputError:
        return False
    return True


def _count(table: pd.DataFrame, objects: bool) -> int:
    return len(table) if objects or "frame" not in table else table["label"].nunique()


def explain_failure(error: Exception) -> str:
    """Return the failure of one file as a line for the user."""
    if isinstance(error, OSError) and error.strerror:
        return f"{error.strerror}. Put that right and run again, which does only what is left."
    return explain(error, "Run fewer jobs at once, or convert it to OME-Zarr.")
