"""The labels that results are scored against, and how they are read."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal, Self, get_args

import numpy as np

from napari_fuzzyseg.arrays import Array, Mask
from napari_fuzzyseg.comparison.label_kinds import is_strokes, numbers_objects
from napari_fuzzyseg.comparison.loaded_image import LoadedImage
from napari_fuzzyseg.comparison.overlap import values_in, within
from napari_fuzzyseg.errors import InputError
from napari_fuzzyseg.methods.parameters import MAX_CLASSES

TruthZero = Literal["auto", "background", "unpainted"]
TruthKind = Literal["auto", "classes", "objects"]


@dataclass(frozen=True, eq=False)
class Truth:
    """Known labels. `known` marks the pixels that count, and is None if all do."""

    labels: Array
    known: Mask | None
    strokes: bool
    has_background: bool
    objects: bool
    surface_tolerance: float
    notes: tuple[str, ...]

    @classmethod
    def of(
        cls,
        labels: Any,
        loaded: LoadedImage,
        zero: TruthZero = "auto",
        kind: TruthKind = "auto",
        surface_tolerance: float | None = None,
    ) -> Self:
        """Check a label image, and tell from it and the image whatever is left on "auto"."""
        _check_options(zero, kind)
        if surface_tolerance is None:
            surface_tolerance = max(loaded.image.spacing)
        elif not 0 <= surface_tolerance < math.inf:
            raise InputError(f"surface_tolerance={surface_tolerance} must be a length from 0 up.")
        labels, notes = loaded.checked_labels(labels, "truth")
        if not labels.any():
            raise InputError(
                "The truth is empty, or lies outside the mask. Paint a few strokes in each "
                "class, or compare without truth."
            )
        has_zero = not within(labels, loaded.valid).all()
        if zero == "auto" and kind != "objects":
            zero = "unpainted" if has_zero and is_strokes(labels, loaded) else "background"
        strokes = has_zero and zero == "unpainted"
        objects = kind == "objects" or (
            kind == "auto" and not strokes and numbers_objects(labels, loaded)
        )
        known = labels > 0 if strokes else loaded.valid
        truth = cls(
            labels, known, strokes, has_zero and not strokes, objects, surface_tolerance, notes
        )
        truth._check_classes()
        return truth

    @cached_property
    def classes(self) -> Array:
        """The true class of each pixel. All objects are class 1."""
        return (self.labels > 0).view(np.uint8) if self.objects else self.labels

    @cached_property
    def values(self) -> Array:
        """The classes that are scored, which never include the background."""
        return values_in(self.classes)

    @property
    def n_classes(self) -> int:
        """How many classes a method must find to match it."""
        return len(self.values) + self.has_background

    @cached_property
    def description(self) -> str:
        """One sentence that shows the user how the truth was read."""
        count = len(values_in(self.labels))
        if self.strokes:
            painted = np.count_nonzero(self.labels)
            return f"Strokes in {count} classes. 0 is unpainted: only {painted:,} pixels count."
        noun = ("object", "objects") if self.objects else ("class", "classes")
        background = " 0 is background." if self.has_background else ""
        return f"Complete truth of {count:,} {noun[count > 1]}.{background}"

    def _check_classes(self) -> None:
        if len(self.values) > MAX_CLASSES:
            raise InputError(
                f"The truth has {len(self.values):,} classes, and {MAX_CLASSES} is the most. "
                "If it numbers objects, say so, with 0 as background."
            )
        if self.n_classes < 2 and not self.objects:
            raise InputError(
                "The truth has only one class, which any method would match. Paint a second "
                "class, such as the background, or let 0 mean background."
            )


def _check_options(zero: TruthZero, kind: TruthKind) -> None:
    for name, value, choices in (("truth_zero", zero, TruthZero), ("truth_kind", kind, TruthKind)):
        if value not in get_args(choices):
            raise InputError(f"{name}={value!r} is unknown. Choose from {get_args(choices)}.")
    if (zero, kind) == ("unpainted", "objects"):
        raise InputError("Objects are scored against their background. Let 0 mean background.")
