"""Makes cells agree with the outlines and strokes that the user painted."""

import numpy as np

from napari_fuzzyseg.arrays import Array
from napari_fuzzyseg.image.examples import Example, split_examples
from napari_fuzzyseg.image.frame import Frame
from napari_fuzzyseg.kernels.growth import geodesic_voronoi
from napari_fuzzyseg.methods.watershed.cells.seeds import Seeds
from napari_fuzzyseg.methods.watershed.examples.outlines import mostly_within


def as_painted(labels: Array, frame: Frame, seeds: Seeds) -> Array:
    """Clear the strokes, and give each outline to the seeds in it, in place.

    An outline without a seed belongs to no cell.
    """
    if frame.background is not None:
        labels[frame.background > 0] = 0
    examples = split_examples(frame.examples, frame.spacing)
    owners = [mostly_within(example, seeds.labels) for example in examples]
    for example, own in zip(examples, owners, strict=True):
        part = labels[_told_of(example)]
        part[np.isin(part, own)] = 0
    for example, own in zip(examples, owners, strict=True):
        inside = seeds.labels[example.box]
        costs = np.where(example.inside, np.float32(1), np.float32(np.inf))
        shares, _ = geodesic_voronoi(inside * np.isin(inside, own), costs, frame.spacing, np.inf)
        np.copyto(labels[example.box], shares, where=example.inside)
    return labels


def _told_of(example: Example) -> tuple[slice, ...]:
    """Return where an outline says all about its cell: everywhere, or on its own few slices."""
    return tuple(
        part if axis == example.flat_axis else slice(None) for axis, part in enumerate(example.box)
    )
