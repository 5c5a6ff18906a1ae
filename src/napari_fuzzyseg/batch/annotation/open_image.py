"""One image that a window has open, and how it is saved."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from napari_fuzzyseg.arrays import Array, label_dtype
from napari_fuzzyseg.batch import locks
from napari_fuzzyseg.batch.annotation.entries import Entry
from napari_fuzzyseg.batch.manifest import Manifest, checksum
from napari_fuzzyseg.batch.recovery import swap_store, workplace
from napari_fuzzyseg.batch.review_record import (
    NewerFormatError,
    ReviewRecord,
    State,
    record_path,
    retire_record,
)
from napari_fuzzyseg.batch.stored_labels import read_stored_labels
from napari_fuzzyseg.edit.review import Review
from napari_fuzzyseg.engine import run
from napari_fuzzyseg.engine.recipe import Recipe
from napari_fuzzyseg.errors import InputError
from napari_fuzzyseg.image import checks
from napari_fuzzyseg.image.image import Image
from napari_fuzzyseg.io.atomic import flush_to_disk, scratch_folder, staged_in, write_text
from napari_fuzzyseg.io.files import write_image


@dataclass(frozen=True, eq=False)
class Snapshot:
    """An image's annotation at one moment. Nothing writes into its labels afterwards."""

    labels: Array
    review: Review
    class_names: Mapping[int, str] = field(default_factory=dict)
    done: bool = False

    def has_labels_of(self, other: "Snapshot") -> bool:
        return self.class_names == other.class_names and np.array_equal(self.labels, other.labels)

    def adds_to(self, saved: "Snapshot") -> bool:
        """Tell whether it is worth saving. An image stays done for as long as nothing changes."""
        is_alike = self.review == saved.review and self.has_labels_of(saved)
        return not is_alike or (self.done and not saved.done)


class OpenImage:
    """An image with its labels, which no other window or run changes until `close`.

    Attributes
    ----------
    saved
        What the folder holds.
    recipe
        What made the labels, if the folder still has it.
    notes
        What the user should know about what was opened.
    """

    def __init__(
        self, entry: Entry, image: Image, recipe: Recipe | None, release: Callable[[], None]
    ) -> None:
        self.entry, self.image, self.recipe = entry, image, recipe
        self.notes: list[str] = []
        self._release: Callable[[], None] | None = release
        self._manifest, self._path = Manifest(entry.out), entry.labels_path
        receipt = self._manifest.record(entry.stem)
        self._receipt: Mapping[str, Any] = (
            {**vars(receipt), "key": "", "facts": {**receipt.facts, "corrected": ""}}
            if receipt
            else {}
        )
        # Summed before reading, so that a file that changes meanwhile counts as another's.
        self._labels_sum = checksum(self._path)
        stored = read_stored_labels(self._path, image)
        labels = checks.labels(np.asarray(stored.data), "label file")
        record = self._stored_record()
        review = record.review if record else self._first_review(labels)
        done = record is not None and record.state is State.DONE
        self.saved = Snapshot(labels, review, stored.class_names, done)
        self._record_sum = self._manifest.checksum(record_path(self._path).name)

    def save(self, now: Snapshot) -> list[str]:
        """Write the labels and their record, each atomically. Return notes.

        A review fits the labels from before an edit too. So it goes first, which also keeps runs
        off the labels, but it says "done" only once they are in place.
        """
        if self._release is None:
            raise InputError(f"{self.entry.name} is closed. Open it again.")
        with staged_in(workplace(self.entry.out)):
            is_ours = self._manifest.checksum(self._path.name) == self._labels_sum
            notes = self._keep_if_anothers(record_path(self._path), self._record_sum)
            if has_new_labels := not (is_ours and now.has_labels_of(self.saved)):
                notes += self._write_labels(now)
            if now.done or not has_new_labels:
                self._write_record(now, self._labels_sum)
        self.saved = now
        return notes

    def close(self) -> None:
        """Leave the image to other windows and runs."""
        if release := self._release:
            self._release = None
            release()

    def _write_labels(self, now: Snapshot) -> list[str]:
        data = now.labels.astype(label_dtype(now.labels.max()), order="C")
        labels = self.image.with_data(data).replace(is_labels=True, class_names=now.class_names)
        with scratch_folder(self.entry.out) as scratch:
            write_image(new := scratch / self._path.name, labels)
            flush_to_disk(new)
            new_sum = checksum(new)
            self._write_record(replace(now, done=False), new_sum)
            notes = self._keep_if_anothers(self._path, self._labels_sum)
            if new.is_dir():  # a run must not look while the name is free
                with locks.writing_image(self.entry.out, self.entry.stem):
                    swap_store(new, self._path)
            else:
                new.replace(self._path)
            # Should the rest fail, the next save still knows what the file holds.
            self._labels_sum, self.saved = new_sum, replace(now, done=False)
        return notes

    def _write_record(self, now: Snapshot, labels_sum: str) -> None:
        state = State.DONE if now.done else State.IN_PROGRESS
        record = ReviewRecord(state, now.review, self.entry.stem, self._receipt)
        write_text(path := record_path(self._path), record.text(now.labels, labels_sum))
        self._record_sum = checksum(path)

    def _keep_if_anothers(self, path: Path, ours: str | None) -> list[str]:
        """Locks do not bind other programs, nor other computers on some shared drives."""
        if self._manifest.checksum(path.name) in (None, ours):
            return []
        kept = self._manifest.keep(path.name)
        return [f"{path.name} was changed elsewhere meanwhile. That version is now {kept}."]

    def _stored_record(self) -> ReviewRecord | None:
        if not record_path(self._path).exists():
            return None
        try:
            record = ReviewRecord.read(self._path)
            layout = self.image.label_shape, self.image.label_frame_axis
            if (record.review.shape, record.review.frame_axis) == layout:
                return record
        except NewerFormatError:
            raise
        except InputError:
            pass
        self.notes += [
            "Its review could not be used.",
            *retire_record(self._manifest, self._path.name),
        ]
        return None

    def _first_review(self, labels: Array) -> Review:
        """Of labels that were corrected without a record, segment again to know the machine's."""
        axis = self.image.label_frame_axis
        if self._labels_sum == self._manifest.outputs(self.entry.stem).get(self._path.name):
            return Review.of(labels, axis)
        if (as_made := self._segmented_again()) is None:
            self.notes.append("These labels were corrected before, and all count as yours.")
            return Review.of(np.zeros_like(labels), axis)
        review = Review.of(as_made, axis)
        for index, frame in enumerate(review.frames):
            review = review.with_frame(index, frame.numbered_like(review.labels_in(labels, index)))
        return review

    def _segmented_again(self) -> Array | None:
        try:
            return np.asarray(run.segment(self.image, self.recipe).labels) if self.recipe else None
        except InputError:
            return None
