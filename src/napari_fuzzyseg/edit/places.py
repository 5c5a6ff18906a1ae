"""The places that a review leads to, most doubtful first."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from napari_fuzzyseg.arrays import Array, Window
from napari_fuzzyseg.edit.doubt.cues import Kind, doubt_of, kinds_of, measure_cues
from napari_fuzzyseg.edit.doubt.misses import find_misses
from napari_fuzzyseg.edit.doubt.scene import Scene
from napari_fuzzyseg.edit.fingerprints import Runs
from napari_fuzzyseg.edit.review import FrameReview, Pixel
from napari_fuzzyseg.image.examples import box_at, grown
from napari_fuzzyseg.image.image import Image


@dataclass(frozen=True)
class Place:
    """An object that may be wrong, or a spot where one may be missing.

    `point` and `box` index the labels, along their frame axis too. `number` is 0 for a miss.
    """

    kind: Kind
    doubt: float
    number: int
    frame: int
    point: tuple[int, ...]
    box: Window


@dataclass(frozen=True, eq=False)
class Ranking:
    """The places of one frame, each with its pixel and its box in that frame.

    Corrections only strike places off, so it lasts until the machine's objects are other ones.
    """

    fingerprints: dict[int, int]
    entries: list[tuple[Place, Pixel, Window]]

    @classmethod
    def of(cls, image: Image, index: int, labels: Array) -> Self:
        """Measure the doubt in a frame. Without any object, nothing says what a miss looks like."""
        runs = Runs.of(labels)
        if not len(runs.numbers):
            return cls({}, [])
        scene = Scene.of(image.frame(index), runs)
        entries = []

        def enter(kind: Kind, doubt: float, number: int, pixel: Pixel, box: Window) -> None:
            point = image.label_key(index, pixel)
            whole_box = image.label_key(slice(index, index + 1), box)
            entries.append((Place(kind, doubt, number, index, point, whole_box), pixel, box))

        cues = measure_cues(scene)
        columns = doubt_of(cues)[1:], runs.numbers, runs.inner_points(), *runs.boxes()
        for kind, doubt, number, pixel, start, stop in zip(
            kinds_of(cues)[1:], *(column.tolist() for column in columns), strict=True
        ):
            enter(kind, doubt, number, tuple(pixel), tuple(map(slice, start, stop)))
        reach = scene.picture.radii(scene.radius)
        for pixel, doubt in zip(*(each.tolist() for each in find_misses(scene)), strict=True):
            enter(Kind.MISSED, doubt, 0, tuple(pixel), grown(box_at(pixel), reach, labels.shape))
        return cls(runs.fingerprints(), entries)

    def open_places(self, labels: Array, review: FrameReview) -> list[Place] | None:
        """Return those that still need a look, or None if an object does that it does not know."""
        tally = review.tally(labels)
        waiting = set(tally.waiting)
        if any(self.fingerprints.get(n) != tally.fingerprints[n] for n in waiting):
            return None
        ruled_out = [*review.dismissed, *(each.pixel for each in tally.removed)]
        settled = np.array(ruled_out, int).reshape(-1, labels.ndim)

        def is_open(place: Place, pixel: Pixel, box: Window) -> bool:
            if place.number:
                return place.number in waiting
            return not (labels[pixel] or _holds_any(box, settled))

        return [entry[0] for entry in self.entries if is_open(*entry)]


def _holds_any(box: Window, pixels: Array) -> bool:
    starts, stops = [part.start for part in box], [part.stop for part in box]
    return bool(((pixels >= starts) & (pixels < stops)).all(axis=1).any())
