"""A results folder as a list of images to annotate."""

import errno
import math
import time
from collections.abc import Collection, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from dataclasses import replace
from pathlib import Path

from napari_fuzzyseg.batch import locks
from napari_fuzzyseg.batch.annotation import recipes
from napari_fuzzyseg.batch.annotation.entries import (
    Entry,
    entries_of,
    inputs_at,
    new_entry,
    stems_in,
    whereabouts,
)
from napari_fuzzyseg.batch.annotation.open_image import OpenImage
from napari_fuzzyseg.batch.annotation.plan import (
    PLAN,
    MovablePath,
    Plan,
    change_plan,
    latest_planned,
    reading_fields,
    reading_from,
)
from napari_fuzzyseg.batch.annotation.preannotation import Preannotation, Verdicts, in_memory
from napari_fuzzyseg.batch.corrections import measure_other_corrections
from napari_fuzzyseg.batch.folder import check_options
from napari_fuzzyseg.batch.inputs import Input, Reading, ReadOnce, find_inputs
from napari_fuzzyseg.batch.listing import absolute, folded, series_stem
from napari_fuzzyseg.batch.manifest import Manifest
from napari_fuzzyseg.batch.migration import migrate
from napari_fuzzyseg.batch.products import Extras
from napari_fuzzyseg.batch.provenance import provenances, source_of
from napari_fuzzyseg.batch.recovery import restore_receipts, workplace
from napari_fuzzyseg.batch.review_record import State
from napari_fuzzyseg.batch.shared_fit import Fit, fitted
from napari_fuzzyseg.batch.step_folders import check_layout, folders_for, step_folders, top_folder
from napari_fuzzyseg.batch.tables import publish_tables
from napari_fuzzyseg.engine.recipe import Recipe
from napari_fuzzyseg.errors import InputError
from napari_fuzzyseg.io.atomic import partials_in, remove, staged_in
from napari_fuzzyseg.io.recipes import read_chain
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
    step
        Which of several is annotated. By default the one whose folder is given, or that was
        annotated last, or else the last.

    Attributes
    ----------
    out, top
        The folder of that step, and the one for all steps. For a single step they are the same.
    """

    def __init__(
        self,
        results: Path,
        images: Sequence[Path] = (),
        recipe: Chain | Recipe | Path | None = None,
        *,
        fit: Fit | None = None,
        reading: Reading | None = None,
        step: str | None = None,
    ) -> None:
        if (results := results.resolve()).is_file():
            raise InputError(f"{results} is a file. Choose a folder for the results.")
        self.top = top = top_folder(results)
        self.notes: list[str] = []
        self._verdicts: Verdicts = {}
        given = absolute(recipe) if isinstance(recipe, Path) else None
        chain = read_chain(recipe) if isinstance(recipe, Path) else recipe and Chain.of(recipe)
        folders = folders_for(chain, top) if chain else step_folders(top) or {"": top}
        # The steps share their images, which the latest plan has.
        last = latest_planned(list(folders.values()))
        self.out = out = folders.get(step or (results.name if results != top else ""), last)
        self._manifest, plan = Manifest(out), Plan.read(last)
        self._reading = reading if reading and reading != Reading() else plan.reading_in(last)
        paths, inputs = self._find_images(last, plan, images)
        if not (inputs or self._manifest.names() or (out / PLAN).exists()):
            raise InputError(f"{out} holds no results. Choose the images too.")
        if chain:
            check_options(chain, self._reading, Extras())
            check_layout(chain, top)
            chain = fitted(chain, fit, inputs, self._reading)
        else:
            with _refusing_read_only(out):
                recipes.folder_recipes(out)  # refuses a folder that has none, before any writing
        with _refusing_read_only(out), self._writing():
            self._mend(inputs)
            self.notes += recipes.choose_recipe(top, chain, given) if chain else []
            places = [MovablePath.of(path, out) for path in paths] or plan.images
            change_plan(out, images=places, **reading_fields(self._reading, out))
        self.entries = entries_of(out, inputs)
        if not self.entries:
            raise InputError("The images are no longer where they were. Choose their folder.")

    def to_resume(self, stem: str = "") -> list[int]:
        """Return the entries in the order to try: first this one, or the one that was open last."""
        current = stem or Plan.read(self.out).current
        last = [index for index, entry in enumerate(self.entries) if entry.stem == current]
        rest = self.unfinished_after(last[0] if last else -1)
        return list(dict.fromkeys([*last, *rest, *range(len(self.entries))]))

    def unfinished_after(self, index: int) -> Iterator[int]:
        """Yield the other entries that are not done, going round the list."""
        for other in (*range(index + 1, len(self.entries)), *range(max(index, 0))):
            if self.entries[other].state is not State.DONE:
                yield other

    def take(self, index: int) -> OpenImage:
        """Open an image for this window alone, and segment it if need be."""
        with self._writing(), ExitStack() as on_failure:
            entry = self._settled(index)
            preannotation = self._checked_preannotation(entry)
            if (release := locks.claim(self.out, entry.stem)) is None:
                raise TakenError("It is open in another window.")
            on_failure.callback(release)
            notes = preannotation.bring_up_to_date(self._verdicts, has_claim=True)
            known = entry.provenance
            assert known is not None
            chain = recipes.chain_with_id(self.out, known.recipe)
            image = (
                preannotation.as_seen_by(chain)
                if chain
                else preannotation.source.image(preannotation.reading)
            )
            opened = OpenImage(
                entry, in_memory(image), chain.last.recipe if chain else None, release
            )
            opened.notes += dict.fromkeys([*notes, *known.notes])
            change_plan(self.out, current=entry.stem)
            on_failure.pop_all()
        return opened

    def prepare(self, index: int) -> None:
        """Segment an image ahead of time, if need be."""
        with self._writing():
            self._checked_preannotation(self._settled(index)).bring_up_to_date(self._verdicts)

    def keep_learned(self, recipe: Recipe) -> None:
        """Segment by this recipe from now on, also the untouched images that have labels."""
        with self._writing():
            recipes.keep_learned(self.out, recipe)

    def restore_learned(self, text: str) -> None:
        with self._writing():
            recipes.restore_learned(self.out, text)

    def update_tables(self, stems: Collection[str]) -> list[str]:
        """Measure these images, if their labels have changed, and write the tables anew."""
        with self._writing():
            job = recipes.folder_recipes(self.out)[-1].job(self._reading)
            notes = measure_other_corrections(job, set(self._manifest.names()) - set(stems))
            return notes + publish_tables(self._manifest)

    def follow_moves(self) -> None:
        """Note the new paths of moved images, so that they need not be recognised again."""
        for entry in self.entries:
            if entry.listed and self._has_moved(entry, entry.listed):
                with suppress(InputError, OSError), self._writing():
                    self._preannotation(entry).is_of_its_image()

    def _writing(self) -> AbstractContextManager[None]:
        return staged_in(workplace(self.out))

    def _find_images(
        self, folder: Path, plan: Plan, chosen: Sequence[Path]
    ) -> tuple[list[Path], list[Input]]:
        """Return the paths in a folder's plan and the chosen ones, and their images."""
        planned = whereabouts(folder, plan.images, self._reading)
        paths = list(dict.fromkeys([*planned, *map(absolute, chosen)]))
        if chosen:
            return paths, find_inputs(paths, self._reading, self.top)
        return paths, inputs_at(paths, self._reading, self.top)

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
            stem = stems_in(self.out, alike, inputs)[alike.index(item.series)]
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
        return self._reading if entry.listed else replace(self._reading, mask=None, seeds=None)

    def _preannotation(self, entry: Entry) -> Preannotation:
        item = entry.find()
        return Preannotation(self.out, entry.stem, item, ReadOnce(item), self._reading_of(entry))

    def _checked_preannotation(self, entry: Entry) -> Preannotation:
        """Refuse a large image before its files are summed up."""
        preannotation = self._preannotation(entry)
        if (
            n_pixels := math.prod(preannotation.source.image(preannotation.reading).label_shape)
        ) > MOST_PIXELS:
            raise InputError(
                f"It has {n_pixels / 1e6:,.0f} million pixels, and Annotate takes up to "
                f"{MOST_PIXELS / 1e6:,.0f} million. Crop it, or cut it into tiles."
            )
        return preannotation


@contextmanager
def _refusing_read_only(out: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        if not isinstance(error, PermissionError) and error.errno != errno.EROFS:
            raise
        raise InputError(
            f"{out} is read-only, so no edit could be saved. Choose another folder for the "
            "results, or a copy of this one."
        ) from error
