"""What the results agree on, and where they do not."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import ndimage as ndi

from napari_fuzzyseg import progress
from napari_fuzzyseg.arrays import Array, Floats, Window
from napari_fuzzyseg.comparison.loaded_image import LoadedImage
from napari_fuzzyseg.comparison.overlap import values_in
from napari_fuzzyseg.comparison.partition import Partition

_MOST_REGIONS = 20


@dataclass(frozen=True, eq=False)
class Vote:
    """The label that most results give each pixel, and the share of them that give another."""

    consensus: Array
    disagreement: Floats
    of_objects: bool


@dataclass(frozen=True)
class Region:
    """A place where results disagree. `point` lies deep inside it, and `size` is in pixels."""

    point: tuple[int, ...]
    window: Window
    size: int


def vote(results: Sequence[Partition]) -> Vote:
    """Take the majority of matched results. A tie goes to the one that is listed first.

    Objects say only what is foreground, so they abstain beside results of more than two classes.
    """
    objects = [result.objects for result in results if result.objects is not None]
    if len(objects) == len(results):
        return Vote(*majority(objects), of_objects=True)
    ballots = [result.classes for result in results if result.objects is None]
    if all(len(values_in(classes)) <= 2 for classes in ballots):
        ballots = [result.classes for result in results]
    return Vote(*majority(ballots), of_objects=False)


def majority(ballots: Sequence[Array]) -> tuple[Array, Floats]:
    """Return each pixel's most frequent label, and the share of the ballots that differ."""
    winner = ballots[0].astype(np.result_type(*(ballot.dtype for ballot in ballots)))
    most = np.zeros(winner.shape, np.min_scalar_type(len(ballots)))
    for index, ballot in enumerate(ballots):
        progress.report()
        votes = np.ones_like(most)
        for later in ballots[index + 1 :]:  # a label's first ballot sees all its votes
            votes += ballot == later
        np.copyto(winner, ballot, where=votes > most)
        np.maximum(most, votes, out=most)
    return winner, np.divide(len(ballots) - most, len(ballots), dtype=np.float32)


def largest_regions(disagreement: Floats, loaded: LoadedImage) -> list[Region]:
    """Return the largest regions of at least median disagreement, the largest first.

    Results always differ along their outlines. Those thin lines would join all regions into one,
    so they are left out unless there is nothing else.
    """
    if not disagreement.any():
        return []
    strong = disagreement >= np.median(disagreement[disagreement > 0])
    broad = ndi.binary_opening(strong, loaded.neighbors)
    pieces = ndi.label(broad if broad.any() else strong, loaded.neighbors)[0]
    sizes, windows = np.bincount(pieces.ravel())[1:], ndi.find_objects(pieces)
    return [
        Region(_deepest(pieces, index + 1, windows[index]), windows[index], int(sizes[index]))
        for index in np.argsort(-sizes, kind="stable")[:_MOST_REGIONS].tolist()
    ]


def _deepest(pieces: Array, number: int, window: Window) -> tuple[int, ...]:
    inside = pieces[window] == number
    # An axis of length 1, such as that of frames, must not make every pixel an edge.
    margins = [(int(length > 1),) * 2 for length in inside.shape]
    depth = ndi.distance_transform_cdt(np.pad(inside, margins), "taxicab")
    point = np.unravel_index(np.abs(depth).argmax(), depth.shape)
    return tuple(
        int(at - margin + part.start)
        for at, (margin, _), part in zip(point, margins, window, strict=True)
    )
