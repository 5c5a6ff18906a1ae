"""What a segmentation returns, and how memberships become one."""

from __future__ import annotations  # so that help shows the arrays' short names

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

import numpy as np

from napari_fuzzyseg import progress
from napari_fuzzyseg.arrays import Array, Floats, label_dtype
from napari_fuzzyseg.brief_help import BriefHelp
from napari_fuzzyseg.image.frame import Frame
from napari_fuzzyseg.kernels.clustering import name_strongest, normalized_entropy
from napari_fuzzyseg.kernels.threads import CHUNK, map_chunks
from napari_fuzzyseg.methods.base import Method, Model


@dataclass(frozen=True, eq=False)
class Result(metaclass=BriefHelp):
    """A segmentation. Its arrays have the image's shape without the channel axis.

    Pixels that are masked out, not finite or transparent are 0 in all of them.

    Parameters
    ----------
    model : Model
        What was fitted. Give it to `segment` to label other images alike.
    labels : ndarray
        Unsigned integers: classes from dark to bright, the scribbles' numbers, or objects 1..n.
    memberships : ndarray or None
        float32 with a leading class axis in the order of `classes`; None for hard methods.
    uncertainty : ndarray or None
        The memberships' entropy as float32 in 0..1; None for hard methods.
    oversegmentation : ndarray or None
        The watershed basins before merging; None for other methods.
    maps : dict of str to ndarray
        Further images by name, such as "hesitation" or "bias field".
    recut : callable or None
        For objects: gives the labels for another split-or-merge value without recomputing.
    notes : tuple of str
        What the user should know, such as that fewer classes exist than were asked for.

    Examples
    --------
    >>> import numpy as np
    >>> import napari_fuzzyseg as fs
    >>> result = fs.segment(np.array([[10, 12], [90, 88]]), fs.FCM(n_classes=2))
    >>> result.labels.tolist()
    [[1, 1], [2, 2]]
    >>> result.classes, result.memberships.shape
    ((1, 2), (2, 2, 2))
    """

    _shown_in_help = ("method", "classes", "n_classes", "converged")

    model: Model
    labels: Array
    memberships: Floats | None = None
    uncertainty: Floats | None = None
    oversegmentation: Array | None = None
    maps: Mapping[str, Floats] = field(default_factory=dict)
    recut: Callable[[float], Array] | None = None
    notes: tuple[str, ...] = ()

    @property
    def method(self) -> Method:
        """The method that was fitted."""
        return self.model.method

    @property
    def classes(self) -> tuple[int, ...]:
        """The label of each membership, ascending."""
        return self.model.classes

    @property
    def n_classes(self) -> int:
        """How many classes were found."""
        return self.model.n_classes

    @property
    def converged(self) -> bool:
        """Whether the fit ended before its limit of iterations."""
        return self.model.converged


def classify(model: Model, frame: Frame, scores_of: Callable[[int, int], Floats]) -> Result:
    """Build a result chunk by chunk, on all threads.

    `scores_of(start, stop)` gives a fresh (class, pixel) array for a range of the frame's pixels:
    memberships for a fuzzy method, and otherwise anything that is highest for the right class.
    """
    numbers = np.array(model.classes, label_dtype(max(model.classes)))
    labels = np.empty(frame.size, numbers.dtype)
    fuzzy_size = frame.size if model.method.fuzzy else 0
    memberships = np.zeros((len(numbers), fuzzy_size), np.float32)
    uncertainty = np.empty(fuzzy_size, np.float32)

    def fill(start: int, stop: int) -> None:
        progress.report(start / frame.size)
        scores = np.ascontiguousarray(scores_of(start, stop))
        name_strongest(scores, numbers, labels[start:stop])
        if frame.valid is not None:
            valid = frame.valid.reshape(-1)[start:stop]
            labels[start:stop] *= valid
            np.copyto(scores, 0, where=~valid)
        if fuzzy_size:
            for row, own in zip(memberships, scores, strict=True):
                if own[0] or own.any():  # unwritten zeros take no memory
                    row[start:stop] = own
            normalized_entropy(scores, uncertainty[start:stop])

    map_chunks(fill, frame.size, 2 * CHUNK)
    if not fuzzy_size:
        return Result(model, labels.reshape(frame.shape))
    return Result(
        model,
        labels.reshape(frame.shape),
        memberships.reshape(-1, *frame.shape),
        uncertainty.reshape(frame.shape),
    )
