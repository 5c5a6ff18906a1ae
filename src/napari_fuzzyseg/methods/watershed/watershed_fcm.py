"""Touching objects: over-segment by watershed, then merge by fuzzy c-means on the boundaries."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from napari_fuzzyseg import progress
from napari_fuzzyseg.arrays import Array, Window
from napari_fuzzyseg.errors import InputError
from napari_fuzzyseg.image.frame import Frame, window_radii
from napari_fuzzyseg.methods.base import Method, Model, Spacing
from napari_fuzzyseg.methods.chart import Chart, Curve, VerticalLines
from napari_fuzzyseg.methods.parameters import advanced, basic
from napari_fuzzyseg.methods.result import Result
from napari_fuzzyseg.methods.watershed.objects.calibration import calibrate
from napari_fuzzyseg.methods.watershed.objects.channel import fit_channel
from napari_fuzzyseg.methods.watershed.objects.foreground import (
    MAX_RADIUS,
    Appearance,
    find_foreground,
)
from napari_fuzzyseg.methods.watershed.objects.hierarchy import (
    NEUTRAL_SPLIT,
    REACH,
    Hierarchy,
    analyse,
    relabel,
)
from napari_fuzzyseg.methods.watershed.objects.markers import Markers
from napari_fuzzyseg.methods.watershed.objects.merging import Centres, fit_centres
from napari_fuzzyseg.methods.watershed.objects.picture import Picture

BOUNDARY_STRENGTH = "boundary strength"

_MOST_FRAMES = 8  # that a fit looks at
_GLIMPSE = 1 << 14  # pixels, by which a frame is told to be nearly blank
_ROUNDING_MARGIN = 8  # pixels, for the filters' reaches
_CHART_BINS = 30
_SMALLEST_RADIUS = 1.0  # pixels; objects too small to see at a coarse level still show as specks


class WatershedFCM(Method):
    """Find objects, over-segment them by watershed, and merge across the spurious boundaries.

    References
    ----------
    .. [1] Zhang, Yang, Miao and Han (2013). Image segmentation about the touched object based
       on improved method of watershed algorithm. :doi:`10.12677/jisp.2013.23005`

    Examples
    --------
    >>> import napari_fuzzyseg as fs
    >>> from napari_fuzzyseg import scenes
    >>> image, truth = scenes.touching_nuclei()
    >>> result = fs.segment(image, fs.WatershedFCM())
    >>> print(result.labels.max(), truth.max())
    60 60
    """

    name = "watershed-fcm"
    title = "Touching objects (watershed + FCM)"
    good_for = "Counting and separating touching nuclei, cells, seeds or coins."
    guided = True
    finds_objects = True
    oversegments = True
    maps = (BOUNDARY_STRENGTH,)
    recut_parameter = "split"
    working_bytes = 44

    split: Annotated[
        float,
        basic(
            "Merge or split",
            "0 merges all pieces that touch, and 1 keeps every watershed basin apart.",
            ge=0,
            le=1,
        ),
    ] = NEUTRAL_SPLIT
    object_size: Annotated[
        Annotated[float, Field(ge=2, le=2 * MAX_RADIUS)] | Literal["auto"],
        basic("Object size", "The width of a typical object in pixels. Auto measures it."),
    ] = "auto"
    drop_border: Annotated[
        bool, basic("Drop border objects", "Leave out objects that touch the image's border.")
    ] = False
    polarity: Annotated[
        Literal["auto", "bright", "dark"],
        advanced("Objects are", "Whether objects are brighter or darker than their background."),
    ] = "auto"

    @property
    def drops_whole_objects(self) -> bool:
        return self.drop_border

    def fit(self, frames: Sequence[Frame]) -> "WatershedFCMModel":
        encoder, binary = fit_channel(frames)
        trial = calibrate(
            [Picture.of(frame, encoder) for frame in _representatives(frames)],
            binary=binary,
            dark=None if self.polarity == "auto" else self.polarity == "dark",
            radius=None if self.object_size == "auto" else self.object_size / 2,
        )
        constant = encoder.low == encoder.high
        solution = fit_centres(trial.evidence)
        return WatershedFCMModel(
            method=self,
            encoder=encoder,
            classes=(1, 2),
            appearance=trial.look.replace(dark=False) if constant else trial.look,
            centres=tuple(solution.centres.tolist()),
            converged=solution.converged,
            n_iter=solution.n_iter,
            chart=_chart(trial.evidence, solution.centres),
        )


class WatershedFCMModel(Model):
    """What the objects look like, and the evidence of a spurious and of a real boundary."""

    method: WatershedFCM
    appearance: Appearance
    centres: Centres

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.classes != (1, 2) or self.encoder.n_features != 1:
            raise ValueError("objects need the classes (1, 2) and an encoder with one feature")
        if self.centres[0] >= self.centres[1]:
            raise ValueError("the centres must ascend")
        return self

    @property
    def object_size(self) -> float:
        """The width of a typical object in pixels, as measured or given."""
        return 2 * self.appearance.radius

    def halo(self, spacing: tuple[float, ...]) -> tuple[int, ...]:
        reaches = window_radii(spacing, math.ceil(REACH * self.appearance.radius))
        return tuple(reach + _ROUNDING_MARGIN for reach in reaches)

    def rescaled(self, spacing: Spacing, new_spacing: Spacing) -> Self:
        radius = self.appearance.radius * min(spacing) / min(new_spacing)
        radius = min(max(radius, _SMALLEST_RADIUS), MAX_RADIUS)
        return self.replace(appearance=self.appearance.replace(radius=radius))

    def apply(self, frame: Frame) -> Result:
        picture, look = Picture.of(frame, self.encoder), self.appearance
        found = find_foreground(picture, look)
        progress.report(0.3)
        analysis = analyse(picture, found, look, self.centres)
        progress.report(0.8)
        basins, markers = analysis.hierarchy.basins, None
        if frame.scribbles is not None:
            markers = Markers(
                frame.scribbles, picture, basins, analysis.relief, found.height, look.radius
            )
        cut = _Cut(analysis.hierarchy, markers, picture.faces() if self.method.drop_border else [])
        labels = cut(self.method.split)
        inside = basins > 0 if markers is None else np.logical_or(basins, labels)
        memberships, uncertainty = found.memberships(inside, frame.valid)
        maps = {BOUNDARY_STRENGTH: analysis.strength_map()}
        return Result(self, labels, memberships, uncertainty, basins, maps, recut=cut)


@dataclass(frozen=True, eq=False)
class _Cut:
    """Gives the objects for a value of `split`, less those on the given faces."""

    hierarchy: Hierarchy
    markers: Markers | None
    faces: list[Window]

    def __call__(self, split: float) -> Array:
        if not 0 <= split <= 1:
            raise InputError(f"Merge or split is {split}. Give a value from 0 to 1.")
        labels = relabel(self.hierarchy.basins, self.hierarchy.groups(split))
        if self.markers is not None:
            labels = self.markers.correct(labels)
        if not self.faces:
            return labels
        kept = np.arange(int(labels.max()) + 1) > 0
        for face in self.faces:
            kept[labels[face]] = False
        return relabel(labels, np.cumsum(kept) * kept)


def _representatives(frames: Sequence[Frame]) -> Sequence[Frame]:
    """Return a few frames from all through a series, passing over those that show little."""
    if len(frames) <= _MOST_FRAMES:
        return frames
    spreads = np.array([_spread(frame) for frame in frames])
    lively = np.flatnonzero(spreads >= spreads.max() / 4)
    picks = np.linspace(0, len(lively) - 1, min(_MOST_FRAMES, len(lively))).round().astype(int)
    return [frames[index] for index in lively[picks]]


def _spread(frame: Frame) -> float:
    return float(
        frame.valid_rows()[:: frame.n_valid // _GLIMPSE + 1].std(axis=0, dtype=float).max()
    )


def _chart(evidence: Array, centres: Array) -> Chart | None:
    if not len(evidence):
        return None
    counts, edges = np.histogram(evidence, _CHART_BINS)
    return Chart(
        "evidence that a boundary is real",
        "boundaries",
        [Curve("boundaries", (edges[1:] + edges[:-1]) / 2, counts, style="area")],
        [VerticalLines("spurious and real", centres)],
    )
