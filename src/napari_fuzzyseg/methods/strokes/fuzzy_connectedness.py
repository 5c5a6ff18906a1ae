"""Outlines the structures that the strokes touch."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Annotated, Any

import numpy as np

from napari_fuzzyseg import progress
from napari_fuzzyseg.arrays import Array, Floats, Window
from napari_fuzzyseg.errors import InputError
from napari_fuzzyseg.image.encoder import Encoder
from napari_fuzzyseg.image.frame import Frame, window_radii
from napari_fuzzyseg.image.sample import Sample, spread_values
from napari_fuzzyseg.image.scribbles import painted_pixels
from napari_fuzzyseg.kernels import filters
from napari_fuzzyseg.kernels.clustering import normalized
from napari_fuzzyseg.methods import parameters
from napari_fuzzyseg.methods.base import Apply, ClassMethod, Model
from napari_fuzzyseg.methods.memo import Memo
from napari_fuzzyseg.methods.result import Result, classify
from napari_fuzzyseg.methods.scribbles import check_known_classes
from napari_fuzzyseg.methods.strokes.affinity import RegionGraph
from napari_fuzzyseg.methods.strokes.features import SAMPLE_SIZE
from napari_fuzzyseg.methods.strokes.grid import bounding_box
from napari_fuzzyseg.methods.strokes.growth import grow
from napari_fuzzyseg.methods.strokes.paint import painted_classes
from napari_fuzzyseg.methods.strokes.seeds import Seeds


class FuzzyConnectedness(ClassMethod):
    """Fuzzy connectedness: each pixel joins the strokes to which it has the strongest path.

    References
    ----------
    .. [1] Udupa and Samarasekera (1996). Fuzzy connectedness and object definition. Graphical
       Models and Image Processing 58(3).

    Examples
    --------
    >>> import numpy as np
    >>> import napari_fuzzyseg as fs
    >>> image, strokes = np.zeros((40, 80)), np.zeros((40, 80), int)
    >>> image[10:30, 10:30] = image[10:30, 50:70] = 1
    >>> strokes[20, 14:26] = 2
    >>> labels = fs.segment(image, fs.FuzzyConnectedness(), scribbles=strokes).labels
    >>> print(labels[12, 20], labels[12, 60])
    2 1
    """

    name = "fuzzy-connectedness"
    title = "Grow from strokes"
    good_for = "Outline the structures that your strokes touch: an organ, a lesion, one plant."
    guided = True
    needs_scribbles = True
    grows_from_scribbles = True
    needs_whole_frame = "A structure can reach across the whole image from its strokes."
    working_bytes = 4

    likeness: Annotated[
        float,
        parameters.basic(
            "Likeness",
            "How much it holds a class back that a place looks unlike its strokes. "
            "Lower it to go by edges, and raise it where edges are faint.",
            ge=0,
            le=10,
            examples=[0, 0.3, 1, 3],
        ),
    ] = 1.0
    seed: parameters.Seed = 0

    def fit(self, frames: Sequence[Frame]) -> "FuzzyConnectednessModel":
        return self.learn(frames, Memo())[0]

    def learn(self, frames: Sequence[Frame], memo: Memo) -> tuple["FuzzyConnectednessModel", Apply]:
        """The strokes say what there is to learn, so the frames are not screened."""
        encoder = memo.get("range", lambda: _plain_encoder(frames))
        model = FuzzyConnectednessModel(
            method=self, encoder=encoder, classes=painted_classes(frames)
        )
        return model, lambda frame: model.label(frame, memo if [frame] == list(frames) else Memo())


def _plain_encoder(frames: Sequence[Frame]) -> Encoder:
    """Only its channels and its range are used, to tell an image of another kind."""
    boxes = [frame.crop(bounding_box(frame)) for frame in frames]
    return Encoder.fit(boxes, Sample.of(spread_values(boxes, SAMPLE_SIZE, seed=0)))


class FuzzyConnectednessModel(Model):
    """Only the class numbers carry over. All else is learned from each frame's own strokes."""

    method: FuzzyConnectedness

    def apply(self, frame: Frame) -> Result:
        return self.label(frame, Memo())

    def label(self, frame: Frame, memo: Memo) -> Result:
        """Grow a frame's strokes. `memo` may hold its graph."""
        if not frame.n_valid:
            return classify(self, frame, lambda a, b: np.zeros((self.n_classes, b - a), np.float32))
        positions, numbers = painted_pixels(frame)
        if not len(positions):
            raise InputError(
                f"{self.method.title} needs strokes in every image and time point. Paint each, "
                "or choose Texture from strokes, whose model carries over to others."
            )
        check_known_classes(numbers, self.classes)
        with progress.stage(0, 0.5):
            graph = memo.get("graph", lambda: RegionGraph.of(frame))
        present = np.searchsorted(self.classes, np.unique(numbers))
        if len(present) == 1 and self.n_classes > 1:  # the rest goes to the first other class
            present = np.union1d(present, [int(present[0] == 0)])
        cells = graph.grid.cells_at(positions, frame.shape)
        indices = present.searchsorted(np.searchsorted(self.classes, numbers))
        memberships = np.zeros((self.n_classes, graph.n_regions), np.float32)
        with progress.stage(0.5, 0.8):
            seeds = Seeds.of(graph, graph.labels[cells], indices, len(present))
            memberships[present] = grow(graph, seeds, self.method.likeness, self.method.seed)
        with progress.stage(0.8, 1):
            return self._drawn(frame, graph, memberships, cells)

    def _drawn(
        self, frame: Frame, graph: RegionGraph, memberships: Floats, painted: tuple[Any, ...]
    ) -> Result:
        """Bring the regions' memberships to the pixels, without the regions' ragged borders."""
        grid, is_region = graph.grid, graph.labels >= 0
        cells = np.insert(memberships, graph.n_regions, np.nan, axis=1).take(graph.labels, axis=1)
        if graph.n_regions < np.count_nonzero(is_region):
            spacing = tuple(np.multiply(frame.spacing, grid.steps))
            cells = filters.triangle_blur(cells, window_radii(spacing, 1))
            cells[:, *painted] = memberships[:, graph.labels[painted]]
        if not is_region.all():
            cells[:, ~is_region] = 0
        box = replace(frame, scribbles=None).crop(grid.box)
        result = classify(
            self, box, lambda start, stop: normalized(grid.enlarge(cells, start, stop))
        )
        if box.shape == frame.shape:
            return result
        placed = partial(_placed, box=grid.box, shape=frame.shape)
        return Result(
            self, placed(result.labels), placed(result.memberships), placed(result.uncertainty)
        )


def _placed(array: Array | None, box: Window, shape: tuple[int, ...]) -> Array:
    """Return zeros of a frame's shape, with the array in the box."""
    array = np.asarray(array)
    whole = np.zeros((*array.shape[: -len(shape)], *shape), array.dtype)
    whole[(slice(None),) * (array.ndim - len(box)) + box] = array
    return whole
