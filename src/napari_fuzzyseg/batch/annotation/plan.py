"""annotation.json: which images a results folder is for, and where the work stopped."""

import os
from collections.abc import Sequence
from dataclasses import fields
from pathlib import Path
from typing import Any, Literal, Self

from napari_fuzzyseg.batch import locks
from napari_fuzzyseg.batch.inputs import Reading
from napari_fuzzyseg.batch.listing import absolute
from napari_fuzzyseg.batch.review_record import damaged, read_versioned
from napari_fuzzyseg.declared import Declared
from napari_fuzzyseg.errors import InputError
from napari_fuzzyseg.io.atomic import write_text

PLAN = "annotation.json"
_VERSION = 1


class MovablePath(Declared):
    """A path in full and from the results folder, so that either or both may move."""

    full: str
    relative: str

    @classmethod
    def of(cls, path: Path, out: Path) -> Self:
        path = absolute(path)
        relative = Path(os.path.relpath(path, out)) if path.drive == out.drive else path
        return cls(full=str(path), relative=relative.as_posix())

    def candidates(self, out: Path) -> list[Path]:
        """Return those of its two paths that exist, first the one that moves with the results."""
        paths = dict.fromkeys([Path(os.path.normpath(out / self.relative)), Path(self.full)])
        return [path for path in paths if path.exists()]


class Plan(Declared):
    """What the windows on a results folder share.

    Attributes
    ----------
    images
        The folders and files that the user chose.
    reading, guides
        What the user said about them. The latter holds its paths, such as that of the masks.
    recipe
        The id of the recipe that the user chose, if any.
    current
        The stem of the image that was opened last.
    """

    version: Literal[1] = 1
    images: tuple[MovablePath, ...] = ()
    reading: dict[str, Any] = {}  # noqa: RUF012 (pydantic copies it)
    guides: dict[str, MovablePath] = {}  # noqa: RUF012
    recipe: str = ""
    current: str = ""

    @classmethod
    def read(cls, out: Path) -> Self:
        if not (path := out / PLAN).exists():
            return cls()
        data = read_versioned(path, _VERSION)
        try:
            return cls(**data)
        except InputError as error:
            raise damaged(path) from error

    def reading_in(self, out: Path) -> Reading:
        paths = {
            name: next(iter(place.candidates(out)), Path(place.full))
            for name, place in self.guides.items()
        }
        return reading_from(self.reading | paths)


def latest_planned(folders: Sequence[Path]) -> Path:
    """Return the step's folder in which an image was opened last, or else the last one."""
    begun = [folder for folder in folders if Plan.read(folder).images or Plan.read(folder).current]
    return max(begun, key=lambda folder: (folder / PLAN).stat().st_mtime_ns, default=folders[-1])


def reading_from(data: Any) -> Reading:
    """Return the `Reading` that JSON holds."""
    said: dict[str, Any] = {
        name: tuple(v) if isinstance(v, list) else v for name, v in data.items()
    }
    return Reading(**said)


def reading_fields(reading: Reading, out: Path) -> dict[str, Any]:
    """Return the fields of a plan that hold a `Reading`."""
    given = {
        field.name: value for field in fields(reading) if (value := getattr(reading, field.name))
    }
    guides = {
        name: MovablePath.of(path, out) for name, path in given.items() if isinstance(path, Path)
    }
    return {
        "reading": {name: given[name] for name in given if name not in guides},
        "guides": guides,
    }


def change_plan(out: Path, **changes: Any) -> None:
    """Change some fields, and keep what other windows have written into the rest."""
    with locks.writing_plan(out):
        write_text(out / PLAN, Plan.read(out).replace(**changes).model_dump_json(indent=2) + "\n")
