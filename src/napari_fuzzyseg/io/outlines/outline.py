"""`Outline`: what the formats have in common."""

import colorsys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from napari_fuzzyseg.arrays import Array
from napari_fuzzyseg.errors import InputError
from napari_fuzzyseg.io.labelled import Labelled
from napari_fuzzyseg.io.outlines.tracing import Polygon, trace

_GOLDEN_TURN = 0.382  # successive hues stay far apart


@dataclass(frozen=True, eq=False, kw_only=True)
class Outline:
    """An object or a class in one plane. It has no polygons if it is a line, a point or a text.

    Attributes
    ----------
    t, z
        Its frame and its slice. None stands for all.
    label
        Its number in the labels that it was traced from, or 0.
    is_object
        Whether it is an object or a class, or None if its file does not say.
    is_region
        Whether its file says that it only marks where to annotate.
    nucleus
        The polygons of a cell's nucleus.
    """

    polygons: Sequence[Polygon]
    t: int | None = 0
    z: int | None = 0
    label: int = 0
    is_object: bool | None = None
    is_region: bool = False
    class_name: str = ""
    color: tuple[int, ...] | None = None
    nucleus: Sequence[Polygon] = ()

    @property
    def rings(self) -> list[Array]:
        return [ring for polygon in self.polygons for ring in polygon]

    def coarsened(self, factors: tuple[float, float]) -> Self:
        """Return it in pixels that are so many times as wide and as high."""

        def divided(polygons: Sequence[Polygon]) -> list[Polygon]:
            return [[ring / factors for ring in polygon] for polygon in polygons]

        return replace(self, polygons=divided(self.polygons), nucleus=divided(self.nucleus))


def outlines_of(labelled: Labelled) -> Iterator[Outline]:
    """Yield the outline of each label in each plane."""
    names = sorted({*labelled.labels.class_names.values(), *labelled.classes.values()})
    for t, z, plane in labelled.planes():
        for label, polygons in trace(plane).items():
            name = labelled.class_of(t, label)
            number = names.index(name) + 1 if name and labelled.objects else label
            if labelled.coarseness != (1, 1):
                polygons = [
                    [np.rint(ring * labelled.coarseness).astype(int) for ring in polygon]
                    for polygon in polygons
                ]
            yield Outline(
                polygons=polygons,
                t=t,
                z=z,
                label=label,
                is_object=labelled.objects,
                class_name=name,
                color=_color(number) if name else None,
            )


def closed_ring(points: object) -> Array:
    """Return a file's points as a ring."""
    ring = np.array(points, float)[:, :2]
    if not np.isfinite(ring).all():
        raise InputError("An outline has a coordinate that is not a number. Export it again.")
    return np.concatenate([ring, ring[:1]])


def stated_label(value: object) -> int:
    """Return the label that a file states, or 0 if that is none."""
    text = str(value).removesuffix(".0")
    return int(text) if text.isdecimal() and int(text) < 2**53 else 0


def _color(number: int) -> tuple[int, ...]:
    shares = colorsys.hsv_to_rgb((number - 1) * _GOLDEN_TURN % 1, 0.8, 0.95)
    return tuple(round(255 * share) for share in shares)
