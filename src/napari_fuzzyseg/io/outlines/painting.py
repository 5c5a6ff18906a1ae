"""From a file's outlines to labels on an image's grid."""

import itertools
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal, get_args

import numpy as np

from napari_fuzzyseg import progress
from napari_fuzzyseg.arrays import Array, Mask, Window, label_dtype
from napari_fuzzyseg.errors import InputError
from napari_fuzzyseg.image.image import Image
from napari_fuzzyseg.io.formats import check_size
from napari_fuzzyseg.io.labelled import unnamed_class, with_all_axes
from napari_fuzzyseg.io.outlines.outline import Outline
from napari_fuzzyseg.io.outlines.tracing import fill

OutlineKind = Literal["auto", "objects", "classes", "nuclei", "mask"]

_LEAST_ENCLOSED = 3  # objects, in an outline that marks a region; a cell may hold two nuclei
_REGION_SIZE = 4  # times that of an object
_SAME_OBJECT = 0.25  # the intersection over union of its outlines in successive slices
_REGIONS = "that mark regions and not objects were left out"


@dataclass(frozen=True, eq=False)
class _Patch:
    """An outline's pixels in a plane."""

    outline: Outline
    window: Window
    inside: Mask

    @cached_property
    def area(self) -> int:
        return int(np.count_nonzero(self.inside))

    @property
    def corner(self) -> Array:
        return np.array([part.start for part in self.window])

    @property
    def middle_pixel(self) -> Array:
        return self.corner + np.argwhere(self.inside)[self.area // 2]

    def count_inside(self, pixels: Array) -> int:
        own = pixels - self.corner
        own = own[((own >= 0) & (own < self.inside.shape)).all(axis=1)]
        return int(self.inside[tuple(own.T)].sum())


def paint(outlines: Sequence[Outline], like: Image, kind: OutlineKind = "auto") -> Image:
    """Return outlines as labels. Where they overlap, the smaller one gets the pixels."""
    if kind not in get_args(OutlineKind):
        raise InputError(f"kind={kind!r} is unknown. Choose from {get_args(OutlineKind)}.")
    areas = [outline for outline in outlines if outline.polygons]
    if outlines and not areas:
        raise InputError("It holds only lines, points or text. Draw closed outlines.")
    painter = _Painter(areas, like, _kind_of(areas) if kind == "auto" else kind)
    painter.count("that are lines, points or text were left out", len(outlines) - len(areas))
    return painter.paint()


def _kind_of(outlines: Sequence[Outline]) -> OutlineKind:
    stated = {outline.is_object for outline in outlines} - {None}
    names = [outline.class_name for outline in outlines if outline.class_name]
    are_classes = len(set(names)) > 1 and 2 * len(names) > len(outlines)
    return "classes" if stated == {False} or (not stated and are_classes) else "objects"


class _Painter:
    def __init__(self, outlines: Sequence[Outline], like: Image, kind: OutlineKind) -> None:
        self._kind = kind
        self._affected: Counter[str] = Counter()
        self._names: dict[int, str] = {}
        self._outlines = self._chosen(outlines)
        self._classes = _class_numbers(self._outlines) if kind == "classes" else {}
        largest = max((outline.label for outline in self._outlines), default=0)
        self._new_labels = itertools.count(largest + 1)
        dtype = label_dtype(largest + len(self._outlines))
        check_size(like.label_shape, dtype.itemsize)
        self._labels = like.with_data(np.zeros(like.label_shape, dtype))
        self._volumes = with_all_axes(self._labels, "TZYX")
        self._given: dict[Outline, int] = {}
        self._areas_by_plane: dict[tuple[int, int], dict[int, int]] = defaultdict(dict)

    def count(self, what: str, number: int) -> None:
        self._affected[what] += number

    def paint(self) -> Image:
        by_plane = defaultdict(list)
        for outline in self._outlines:
            for plane in self._planes_of(outline):
                by_plane[plane].append(outline)
        for plane in sorted(by_plane):
            progress.report()
            self._paint_plane(plane, self._patches(by_plane[plane]))
        if self._outlines and not self._volumes.any():
            raise InputError(
                "None of its outlines covers a pixel of the image. They must have been drawn on "
                "this image, and be in pixels."
            )
        notes = [f"{n:,} outline(s) {what}." for what, n in self._affected.items() if n]
        return self._labels.replace(is_labels=True, class_names=self._names, notes=notes)

    def _chosen(self, outlines: Sequence[Outline]) -> Sequence[Outline]:
        if self._kind == "nuclei":
            chosen = [replace(each, polygons=each.nucleus) for each in outlines if each.nucleus]
            if not chosen:
                raise InputError("It holds no cell with a nucleus. Read it as objects.")
            self.count("without a nucleus were left out", len(outlines) - len(chosen))
            return chosen
        if self._kind == "classes" and (named := [each for each in outlines if each.class_name]):
            self.count("without a class were left out", len(outlines) - len(named))
            return named
        if self._kind != "mask":
            self.count(_REGIONS, sum(each.is_region for each in outlines))
            return [each for each in outlines if not each.is_region]
        return outlines

    def _planes_of(self, outline: Outline) -> Iterator[tuple[int, int]]:
        lengths, (t, z) = self._volumes.shape[:2], (outline.t, outline.z)
        # Programs disagree on whether a stack's only further axis is depth or time.
        if (lengths[0] == 1 and t and not z) or (lengths[1] == 1 and z and not t):
            t, z = z, t
        if not (0 <= (t or 0) < lengths[0] and 0 <= (z or 0) < lengths[1]):
            raise InputError(
                f"It has outlines in planes that the image lacks, which has {lengths[0]} frame(s) "
                f"of {lengths[1]} slice(s). Check that they were drawn on this image."
            )
        return itertools.product(
            range(lengths[0]) if t is None else [t], range(lengths[1]) if z is None else [z]
        )

    def _patches(self, outlines: Sequence[Outline]) -> list[_Patch]:
        shape = self._volumes.shape[2:]
        patches = [_Patch(outline, *fill(outline.rings, shape)) for outline in outlines]
        patches = [patch for patch in patches if patch.area]
        self.count("that cover no pixel of the image were left out", len(outlines) - len(patches))
        self.count(
            "were cut at the edge of the image",
            sum(_reaches_beyond(patch.outline, shape) for patch in patches),
        )
        if self._kind != "objects":
            return patches
        regions = _regions_among(patches)
        self.count(_REGIONS, len(regions))
        return [patch for patch in patches if patch not in regions]

    def _paint_plane(self, plane: tuple[int, int], patches: Sequence[_Patch]) -> None:
        numbered = [(patch, self._label_for(patch, plane)) for patch in patches]
        for patch, label in sorted(numbered, key=lambda pair: -pair[0].area):
            view = self._volumes[plane][patch.window]
            beneath = view[patch.inside]
            self.count(
                "overlap a larger one, and were given the shared pixels",
                bool(((beneath != 0) & (beneath != label)).any()),
            )
            view[patch.inside] = label
            name = patch.outline.class_name
            is_mere_number = self._kind == "classes" and name == unnamed_class(label)
            if name and not is_mere_number and self._kind != "mask":
                self._names[label] = name

    def _label_for(self, patch: _Patch, plane: tuple[int, int]) -> int:
        outline = patch.outline
        if self._kind in ("mask", "classes"):
            return self._classes.get(outline.class_name, 1)
        label = self._given.get(outline) or outline.label or self._label_above(patch, plane)
        # An outline that was copied or split in another program repeats its number.
        if not label or label in self._areas_by_plane[plane]:
            label = self._given[outline] = next(self._new_labels)
        self._areas_by_plane[plane][label] = patch.area
        return label

    def _label_above(self, patch: _Patch, plane: tuple[int, int]) -> int:
        """Return the object that an outline continues from the slice before, or 0."""
        t, z = plane
        if z == 0:
            return 0
        above = self._volumes[t, z - 1][patch.window][patch.inside]
        for label, shared in Counter(above[above > 0].tolist()).most_common(1):
            union = patch.area + self._areas_by_plane[t, z - 1][label] - shared
            is_alike = self._names.get(label, "") == patch.outline.class_name
            if is_alike and shared >= _SAME_OBJECT * union:
                return int(label)
        return 0


def _class_numbers(outlines: Sequence[Outline]) -> dict[str, int]:
    """Keep the numbers that classes were exported with. Others follow in alphabetical order."""
    numbers: dict[str, int] = {}
    stated = Counter((o.class_name, o.label) for o in outlines if o.label and not o.is_object)
    for (name, label), _ in stated.most_common():
        if label not in numbers.values():
            numbers.setdefault(name, label)
    others = sorted({outline.class_name for outline in outlines} - set(numbers))
    return numbers | dict(zip(others, itertools.count(max(numbers.values(), default=0) + 1)))


def _reaches_beyond(outline: Outline, shape: tuple[int, ...]) -> bool:
    """A rounding error does not count."""
    points = np.concatenate(outline.rings)
    return bool(points.min() < -1 or (points.max(axis=0) - shape[::-1]).max() > 1)


def _regions_among(patches: Sequence[_Patch]) -> set[_Patch]:
    """Return the outlines that only say where objects were sought."""
    drawn = [patch for patch in patches if not patch.outline.is_object]
    if detected := [patch.area for patch in patches if patch.outline.is_object]:
        least = _REGION_SIZE * max(detected)
        return {patch for patch in drawn if patch.area > least}
    usual = np.median([patch.area for patch in drawn] or [0])
    if not (large := [patch for patch in drawn if patch.area > _REGION_SIZE * usual]):
        return set()
    pixels = np.array([patch.middle_pixel for patch in drawn])
    return {patch for patch in large if patch.count_inside(pixels) > _LEAST_ENCLOSED}
