"""The file beside a labels file that says what a person has decided about its objects.

Labels that have one are a person's work, even if no pixel has changed, and no run replaces them.
"""

import json
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from enum import StrEnum
from functools import lru_cache
from pathlib import Path
from typing import Any, Self

import pandas as pd

from napari_fuzzyseg.arrays import Array, Sliceable
from napari_fuzzyseg.batch.manifest import Manifest
from napari_fuzzyseg.edit.review import Review, Status
from napari_fuzzyseg.errors import InputError
from napari_fuzzyseg.io.files import image_stem

VERSION = 1
SUFFIX = ".review.json"
REVIEW = "review"
"""The column of the measurements that says who answers for an object."""
_MOST_REMEMBERED = 50_000


class State(StrEnum):
    """How far a person has come with an image."""

    NEW = "new"
    IN_PROGRESS = "in progress"
    DONE = "done"


class NewerFormatError(InputError):
    """A later version of the package wrote the file, so it is neither read nor written."""


@dataclass(frozen=True)
class ReviewRecord:
    """What is read of a record. `receipt` is a copy of the manifest's, for when that is lost."""

    state: State
    review: Review
    stem: str
    receipt: Mapping[str, Any]

    @classmethod
    def read(cls, labels: Path) -> Self:
        """Read the record of a labels file."""
        path = record_path(labels)
        data = read_versioned(path, VERSION)
        try:
            review = Review.from_data(data["review"])
            return cls(State(data["state"]), review, str(data["stem"]), dict(data["receipt"]))
        except (KeyError, TypeError, ValueError) as error:
            raise damaged(path) from error

    def text(self, labels: Array, labels_checksum: str) -> str:
        """Return it as JSON with a line for each field, and what it means for these labels."""
        fields = {
            "version": VERSION,
            "state": self.state,
            "objects": [
                _numbers_by_status(self.review, labels, frame)
                for frame in range(len(self.review.frames))
            ],
            "labels_checksum": labels_checksum,
            "stem": self.stem,
            "receipt": self.receipt,
            "review": self.review.to_data(),
        }
        lines = (f'  "{name}": {json.dumps(value)}' for name, value in fields.items())
        return "{\n" + ",\n".join(lines) + "\n}\n"


def record_path(labels: Path) -> Path:
    return labels.with_name(image_stem(labels) + SUFFIX)


def recorded_state(labels: Path) -> State:
    """Return the state in a labels file's record. One that cannot be read is still a person's."""
    try:
        found = (path := record_path(labels)).stat()
    except FileNotFoundError:
        return State.NEW
    return _state_in(path, found.st_ino, found.st_mtime_ns, found.st_size)


@lru_cache(_MOST_REMEMBERED)
def _state_in(path: Path, *_version_of_file: int) -> State:
    with suppress(InputError):
        if read_versioned(path, VERSION).get("state") == State.DONE:
            return State.DONE
    return State.IN_PROGRESS


def work_checksum(manifest: Manifest, file: str) -> str | None:
    """Return the checksum of a labels file, followed by that of its record if it has one."""
    labels_sum = manifest.checksum(file)
    record_sum = manifest.checksum(record_path(manifest.folder / file).name)
    return f"{labels_sum}+{record_sum}" if labels_sum and record_sum else labels_sum


def with_review(table: pd.DataFrame, path: Path, labels: Sliceable) -> pd.DataFrame:
    """Return measurements with each object's status, if the labels have a record that fits."""
    try:
        review = ReviewRecord.read(path).review
        statuses = [review.statuses(labels, frame) for frame in range(len(review.frames))]
    except InputError:
        return table
    frames = table["frame"] if "frame" in table else [0] * len(table)
    places = zip(frames, table["label"], strict=True)
    return table.assign(**{REVIEW: [statuses[frame][label].value for frame, label in places]})


def retire_record(manifest: Manifest, file: str) -> list[str]:
    """Set aside the record of labels that are made anew, as after a person deleted them."""
    path = record_path(manifest.folder / file)
    return [f"{path.name} was moved to {manifest.keep(path.name)}."] if path.exists() else []


def read_versioned(path: Path, known: int) -> dict[str, Any]:
    """Read a JSON object whose "version" is at most `known`."""
    try:
        data: dict[str, Any] = json.loads(path.read_bytes())
        is_newer = data["version"] > known
    except OSError as error:
        raise InputError(f"{path.name} cannot be read: {error.strerror}.") from error
    except (ValueError, KeyError, TypeError) as error:
        raise damaged(path) from error
    if is_newer:
        raise NewerFormatError(f"{path.name} is from a later napari-fuzzyseg. Update this one.")
    return data


def damaged(path: Path) -> InputError:
    return InputError(f"{path.name} is damaged. Restore it from a copy, or delete it.")


def _numbers_by_status(review: Review, labels: Array, frame: int) -> dict[str, list[int]]:
    numbers: dict[str, list[int]] = {status.value: [] for status in Status}
    for number, status in review.statuses(labels, frame).items():
        numbers[status].append(number)
    return numbers | {"removed": [each.number for each in review.removed(labels, frame)]}
