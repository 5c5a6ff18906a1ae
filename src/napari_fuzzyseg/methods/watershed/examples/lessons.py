"""A window to learn on, with what was painted in it, at the points of the grid."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from napari_fuzzyseg.arrays import Floats, Mask
from napari_fuzzyseg.image.encoder import Encoder
from napari_fuzzyseg.image.examples import (
    Example,
)
from napari_fuzzyseg.image.frame import Frame
from napari_fuzzyseg.image.texture import Texture
from napari_fuzzyseg.methods.watershed.examples.appearance import Form
from napari_fuzzyseg.methods.watershed.examples.detection import Sampled
from napari_fuzzyseg.methods.watershed.objects.grid import Grid


@dataclass(frozen=True, eq=False)
class Lesson:
    """A window with its examples and strokes, all at the points of a grid."""

    sampled: Sampled
    features: Floats
    examples: list[Example]
    strokes: Mask

    @classmethod
    def of(
        cls,
        window: Frame,
        examples: Sequence[Example],
        encoder: Encoder,
        form: Form,
        texture: Texture,
    ) -> Self:
        sampled = Sampled.of(window, encoder, form, texture)
        grid, strokes = sampled.grid, np.zeros(sampled.picture.shape, bool)
        if window.background is not None:
            painted = enumerate(window.background.nonzero())
            strokes[tuple(grid.nearest_points(axis, at) for axis, at in painted)] = True
        on_grid = [_on_grid(example, grid) for example in examples]
        return cls(sampled, sampled.space.features(), on_grid, strokes)


def _on_grid(example: Example, grid: Grid) -> Example:
    """Read an example at the pixels nearest to the points. It keeps at least one of them."""
    box, picks = [], []
    for axis, part in enumerate(example.box):
        pixels = grid.nearest_pixels(axis)
        points = np.flatnonzero((pixels >= part.start) & (pixels < part.stop))
        if not len(points):
            points = grid.nearest_points(axis, np.array([(part.start + part.stop - 1) / 2]))
        box.append(slice(points[0], points[-1] + 1))
        picks.append(pixels[points].clip(part.start, part.stop - 1) - part.start)
    inside = example.inside[np.ix_(*picks)]
    return replace(example, box=tuple(box), inside=inside if inside.any() else ~inside)
