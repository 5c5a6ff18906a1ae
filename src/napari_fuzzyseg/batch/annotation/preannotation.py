"""Gives an image the machine's labels, for a person to start from."""

from dataclasses import asdict, dataclass, replace
from pathlib import Path

import numpy as np

from napari_fuzzyseg.arrays import is_lazy
from napari_fuzzyseg.batch import locks
from napari_fuzzyseg.batch.annotation.plan import reading_from
from napari_fuzzyseg.batch.annotation.recipes import FolderRecipe, folder_recipes
from napari_fuzzyseg.batch.file_job import labels_in
from napari_fuzzyseg.batch.inputs import Input, Reading, ReadOnce
from napari_fuzzyseg.batch.manifest import Manifest
from napari_fuzzyseg.batch.migration import migrate
from napari_fuzzyseg.batch.provenance import Provenance, labels_checksum, labels_file, source_of
from napari_fuzzyseg.batch.recovery import restore_stores
from napari_fuzzyseg.batch.review_record import work_checksum
from napari_fuzzyseg.edit.learning.lesson import suits
from napari_fuzzyseg.errors import InputError
from napari_fuzzyseg.image.image import Image
from napari_fuzzyseg.steps.chain import Chain

_UNSUITED = "What was learned does not suit this image, so it is segmented without."

Verdicts = dict[tuple[str, str], bool]
"""Whether a learned recipe suits an image, by the recipe's id and the image's contents."""


@dataclass(frozen=True)
class Preannotation:
    """An image in the results folder of one step. `source` reads the image."""

    out: Path
    stem: str
    item: Input
    source: ReadOnce
    reading: Reading

    def is_of_its_image(self) -> bool:
        """Tell whether it has results of this very image. If so, note where that is now."""
        manifest, stem = Manifest(self.out), self.stem
        with locks.writing_image(self.out, stem):  # waits for a run that is at this image
            restore_stores(manifest, stem)
            if (known := self._provenance) and not known.contents:
                migrate(manifest, [self.item], self.reading)
            if (known := self._provenance) is None:
                return False
            here, is_same = (
                source_of(self.item.series, self.out),
                known.contents == self.source.contents,
            )
            if known.source != here and not is_same:
                raise InputError(
                    f"{self.item.path} is not the image that was segmented. Choose the folder of "
                    "the right one as Images."
                )
            if known.source != here:
                key = known.key if manifest.has_key(stem, known.key) else ""
                moved, outputs = asdict(replace(known, source=here)), manifest.outputs(stem)
                manifest.publish(stem, key, {}, moved, manifest.text(stem), staying=outputs)
        return is_same

    def bring_up_to_date(self, verdicts: Verdicts, *, has_claim: bool = False) -> list[str]:
        """Give it labels, or better ones if nobody has touched it. Return notes.

        The steps that it depends on come first, each by the recipes of its own folder.
        """
        with locks.writing_image(self.out, self.stem):
            return self._bring_up_to_date(verdicts, has_claim)

    def as_seen_by(self, chain: Chain) -> Image:
        """Return the image with the channels, the mask and the seeds of a recipe's last step."""
        image, sources = (
            self.source.image(self.reading),
            replace(chain.sources(chain.last), input=None),
        )
        earlier = {
            link.step: labels_in(Manifest(self.out.parent / link.step), self.stem, image)
            for link in sources.links
        }
        return sources.image_for(chain.last.recipe.method, image, earlier) or image

    @property
    def _provenance(self) -> Provenance | None:
        return Provenance.of(Manifest(self.out).record(self.stem))

    def _bring_up_to_date(self, verdicts: Verdicts, has_claim: bool) -> list[str]:
        manifest, recipes = Manifest(self.out), folder_recipes(self.out)
        file = labels_file(manifest, self.stem) if self.is_of_its_image() else ""
        found = work_checksum(manifest, file) if file else None
        if found and found != manifest.outputs(self.stem)[file]:
            return []
        for name in recipes[-1].sources.steps:
            replace(self, out=self.out.parent / name).bring_up_to_date(verdicts)
        notes, error = [], ""
        for each in recipes:
            if found and not self._is_outdated(each):
                break
            if each.is_learned and each is not recipes[-1] and not self._suits(each, verdicts):
                notes.append(_UNSUITED)
                continue
            job = replace(each.job(self.reading), has_claim=has_claim)
            report = job.run(self.item, self.stem, chunked=True, source=self.source)
            assert report is not None
            if not (error := report.error):
                each.note_use()
                return [*notes, *report.notes]
        if not found:
            raise InputError(error)
        return notes + [f"It keeps its earlier labels. {error}"] * bool(error)

    def _is_outdated(self, by: FolderRecipe) -> bool:
        known = self._provenance
        assert known is not None
        if known.masks and not self.item.guides:  # it could not be made with them again
            return False
        made_from = {name: Manifest(self.out.parent / name) for name in known.earlier}
        return (
            (by.redoes and by.id != known.recipe)
            or reading_from(known.reading or {}).as_data() != self.reading.as_data()
            or known.earlier
            != {n: labels_checksum(each, self.stem) for n, each in made_from.items()}
        )

    def _suits(self, learned: FolderRecipe, verdicts: Verdicts) -> bool:
        key, model = (learned.id, self.source.contents), learned.chain.last.recipe.model
        if key not in verdicts:
            try:
                verdicts[key] = model is None or suits(
                    model, in_memory(self.as_seen_by(learned.chain))
                )
            except InputError:  # such as for other channels
                verdicts[key] = False
        return verdicts[key]


def in_memory(image: Image) -> Image:
    return image.replace(data=np.asarray(image.data), pyramid=()) if is_lazy(image.data) else image
