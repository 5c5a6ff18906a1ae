"""A results folder as a list of images to annotate."""

import math
import time
from collections.abc import Collection, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, suppress
from dataclasses import asdict, replace
from pathlib import Path

import numpy as np

from napari_fuzzyseg.arrays import is_lazy
from napari_fuzzyseg.batch import locks
from napari_fuzzyseg.batch.annotation import recipes
from napari_fuzzyseg.batch.annotation.entries import Entry, entries_of, find_planned, new_entry
from napari_fuzzyseg.batch.annotation.plan import (
    Place,
    Plan,
    change_plan,
    reading_fields,
    reading_from,
)
from napari_fuzzyseg.batch.annotation.work import Work
from napari_fuzzyseg.batch.corrections import measure_other_corrections
from napari_fuzzyseg.batch.file_job import FileJob
from napari_fuzzyseg.batch.folder import names_in
from napari_fuzzyseg.batch.inputs import Input, Reading, find_inputs
from napari_fuzzyseg.batch.listing import absolute, folded, series_stem
from napari_fuzzyseg.batch.manifest import Manifest
from napari_fuzzyseg.batch.migration import migrate
from napari_fuzzyseg.batch.output_names import choose_stems
from napari_fuzzyseg.batch.products import Extras
from napari_fuzzyseg.batch.provenance import contents_of, provenances, source_of
from napari_fuzzyseg.batch.recovery import restore_receipts, restore_stores, workplace
from napari_fuzzyseg.batch.review_record import State, work_checksum
from napari_fuzzyseg.batch.shared_fit import Fit, fitted
from napari_fuzzyseg.batch.tables import publish_tables
from napari_fuzzyseg.engine.recipe import Recipe
from napari_fuzzyseg.errors import InputError
from napari_fuzzyseg.image.image import Image
from napari_fuzzyseg.io.atomic import partials_in, remove, staged_in
from napari_fuzzyseg.io.recipes import read_recipe
from napari_fuzzyseg.steps.chain import Chain

MOST_PIXELS = 1 << 28
_ABANDONED_SECONDS = 24 * 3600  # younger unfinished files may be another window's


class TakenError(InputError):
    """Another window has the image open."""


class AnnotationFolder:
    """Opens or begins the annotation in a results folder. Its methods block, on any thread.

    Parameters
    ----------
    images, reading
        Files and folders that join the list, and what the user says about them.
    recipe, fit
        As for a run. By default, the folder's own recipe serves.
    """

    def __init__(
        self,
        out: Path,
        images: Sequence[Path] = (),
        recipe: Recipe | Path | None = None,
        *,
        fit: Fit | None = None,
        reading: Reading | None = None,
    ) -> None:
        self.out = out = out.resolve()
        self.notes: list[str] = []
        self._manifest = Manifest(out)
        if out.is_file():
            raise InputError(f"{out} is a file. Choose a folder for the results.")
        plan = Plan.read(out)
        self._reading = plan.reading_in(out) if reading in (None, Reading()) else reading
        paths, inputs = self._find_images(plan, images)
        if not (inputs or self._manifest.names()):
            raise InputError(f"{out} holds no results. Choose the images too.")
        given = absolute(recipe) if isinstance(recipe, Path) else None
        recipe = read_recipe(recipe) if isinstance(recipe, Path) else recipe
        if recipe is None:
            recipes.folder_recipes(out)  # refuses a folder that has none, before any writing
        else:
            recipe = fitted(Chain.of(recipe), fit, inputs, self._reading).last.recipe
        with self._writing():
            self._mend(inputs)
            self.notes += recipes.choose_recipe(out, recipe, given) if recipe else []
            places = [Place.of(path, out) for path in paths] or plan.images
            change_plan(out, images=places, **reading_fields(self._reading, out))
        self.entries = entries_of(out, inputs)

    def to_resume(self) -> list[int]:
        """Return the entries in the order to try on opening: first the one that was open last."""
        current = Plan.read(self.out).current
        last = [index for index, entry in enumerate(self.entries) if entry.stem == current]
        rest = self.unfinished_after(last[0] if last else -1)
        return list(dict.fromkeys([*last, *rest, *range(len(self.entries))]))

    def unfinished_after(self, index: int) -> Iterator[int]:
        """Yield the other entries that are not done, going round the list."""
        for other in (*range(index + 1, len(self.entries)), *range(max(index, 0))):
            if self.entries[other].state is not State.DONE:
                yield other

    def take(self, index: int) -> Work:
        """Open an image for this window alone, and segment it if need be."""
        with self._writing(), ExitStack() as on_failure:
            entry = self._settled(index)
            item = entry.find()
            image = self._read(entry, item)
            if (release := locks.claim(self.out, entry.stem)) is None:
                raise TakenError("It is open in another window.")
            on_failure.callback(release)
            notes = self._bring_up_to_date(entry, item, has_claim=True)
            known = entry.provenance
            recipe = recipes.recipe_with_id(self.out, known.recipe) if known else None
            work = Work(entry, _in_memory(image), recipe, release)
            work.notes += dict.fromkeys([*notes, *(known.notes if known else ())])
            change_plan(self.out, current=entry.stem)
            on_failure.pop_all()
        return work

    def prepare(self, index: int) -> None:
        """Segment an image ahead of time, if need be."""
        with self._writing():
            entry = self._settled(index)
            item = entry.find()
            self._read(entry, item)
            self._bring_up_to_date(entry, item, has_claim=False)

    def keep_learned(self, recipe: Recipe) -> None:
        """Segment by this recipe from now on, also the untouched images that have labels."""
        with self._writing():
            recipes.keep_learned(self.out, recipe)

    def update_tables(self, stems: Collection[str]) -> list[str]:
        """Measure these images, if their labels have changed, and write the tables anew."""
        with self._writing():
            job = self._job(recipes.folder_recipes(self.out)[-1], self._reading)
            notes = measure_other_corrections(job, set(self._manifest.names()) - set(stems))
            return notes + publish_tables(self._manifest)

    def follow_moves(self) -> None:
        """Note the new paths of moved images, so that they need not be recognised again."""
        for entry in self.entries:
            if entry.listed and self._has_moved(entry, entry.listed):
                with suppress(InputError, OSError), self._writing():
                    self._identify(entry, entry.listed)

    def _writing(self) -> AbstractContextManager[None]:
        return staged_in(workplace(self.out))

    def _find_images(self, plan: Plan, chosen: Sequence[Path]) -> tuple[list[Path], list[Input]]:
        places = [*plan.images, *(Place.of(path, self.out) for path in chosen)]
        paths, inputs = find_planned(self.out, list(dict.fromkeys(places)), self._reading)
        if not (inputs and all(path.exists() for path in chosen)) and chosen:
            find_inputs(chosen, self._reading, self.out)  # says what is wrong
        return list(dict.fromkeys(paths)), inputs

    def _mend(self, inputs: Sequence[Input]) -> None:
        for path in partials_in(workplace(self.out)):
            with suppress(FileNotFoundError):
                if time.time() - path.stat().st_mtime > _ABANDONED_SECONDS:
                    remove(path)
        restore_receipts(self._manifest)
        # Receipts of the first version that still have the right path can wait for their turn.
        recorded = {self.out / known.source for _, known in provenances(self._manifest)}
        moved = [item for item in inputs if item.path not in recorded]
        self.notes += migrate(self._manifest, moved, self._reading)

    def _settled(self, index: int) -> Entry:
        """Return an entry under the stem that is its own now. A run may have given it away."""
        entry = self.entries[index]
        if (item := entry.listed) and (not entry.provenance or self._has_moved(entry, item)):
            inputs = [each.listed for each in self.entries if each.listed]
            plain = folded(series_stem(item.series))
            alike = [each.series for each in inputs if folded(series_stem(each.series)) == plain]
            stem = choose_stems(alike, [self.out], names_in([self.out], inputs))[
                alike.index(item.series)
            ]
            if stem != entry.stem:
                entry = self.entries[index] = new_entry(self.out, item, stem)
        return entry

    def _has_moved(self, entry: Entry, item: Input) -> bool:
        known = entry.provenance
        return known is not None and known.source != source_of(item.series, self.out)

    def _reading_of(self, entry: Entry) -> Reading:
        """An image is read as it was segmented, unless it is untouched and the user said more."""
        known = entry.provenance
        is_free = entry.listed and entry.state is State.NEW and self._reading != Reading()
        if known and known.reading is not None and not is_free:
            return reading_from(known.reading)
        return self._reading if entry.listed else replace(self._reading, mask=None)

    def _read(self, entry: Entry, item: Input) -> Image:
        image = item.open(self._reading_of(entry))
        if (n_pixels := math.prod(image.label_shape)) > MOST_PIXELS:
            raise InputError(
                f"It has {n_pixels / 1e6:,.0f} million pixels, and Annotate takes up to "
                f"{MOST_PIXELS / 1e6:,.0f} million. Crop it, or cut it into tiles."
            )
        return image

    def _identify(self, entry: Entry, item: Input) -> bool:
        """Tell whether an entry's results are of this image. If so, note where that is now."""
        manifest, stem = self._manifest, entry.stem
        with locks.writing_image(self.out, stem):  # waits for a run that is at this image
            restore_stores(manifest, stem)
            if (known := entry.provenance) and not known.contents:
                migrate(manifest, [item], self._reading_of(entry))
            if (known := entry.provenance) is None or known.contents != contents_of(item.series):
                if known and self._has_moved(entry, item):
                    raise InputError(
                        f"{item.path} is not the image that was segmented. Choose the folder of "
                        "the right one as Images."
                    )
                return False
            if self._has_moved(entry, item):
                key = known.key if manifest.has_key(stem, known.key) else ""
                moved = asdict(replace(known, source=source_of(item.series, self.out)))
                manifest.publish(
                    stem, key, {}, moved, manifest.text(stem), staying=manifest.outputs(stem)
                )
        return True

    def _bring_up_to_date(self, entry: Entry, item: Input, *, has_claim: bool) -> list[str]:
        """Give an image labels, or better ones if nobody has touched it. Return notes."""
        has_labels = self._identify(entry, item) and entry.labels is not None
        reading, errors = self._reading_of(entry), list[str]()
        for each in recipes.folder_recipes(self.out):
            if has_labels and not self._is_outdated(entry, item, each, reading):
                break
            job = replace(self._job(each, reading), has_claim=has_claim)
            report = job.run(item, entry.stem, chunked=True)
            assert report is not None
            if not report.error:
                each.note_use(self.out)
                return [*(f"What was learned does not fit it. {e}" for e in errors), *report.notes]
            errors.append(report.error)
        if not has_labels:
            raise InputError(errors[-1])
        return [f"It keeps its earlier labels. {error}" for error in errors[:1]]

    def _is_outdated(
        self, entry: Entry, item: Input, by: recipes.FolderRecipe, reading: Reading
    ) -> bool:
        known, file = entry.provenance, entry.labels_path.name
        assert known is not None
        is_read_alike = reading_from(known.reading or {}).as_data() == reading.as_data()
        is_other = (by.redoes and by.id != known.recipe) or not is_read_alike
        has_its_mask = not known.masks or bool(reading.mask or item.scribbles)
        written = self._manifest.outputs(entry.stem).get(file)
        return is_other and has_its_mask and work_checksum(self._manifest, file) == written

    def _job(self, recipe: recipes.FolderRecipe, reading: Reading) -> FileJob:
        return FileJob(recipe.recipe, recipe.id, reading, self.out, Extras())


def _in_memory(image: Image) -> Image:
    return image.replace(data=np.asarray(image.data), pyramid=()) if is_lazy(image.data) else image
