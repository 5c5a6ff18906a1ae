"""Touching objects: over-segment by watershed, then merge by fuzzy c-means on the boundaries."""

import math
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from napari_fuzzyseg import progress
from napari_fuzzyseg.arrays import Floats, Mask, Window
from napari_fuzzyseg.image.encoder import Encoder
from napari_fuzzyseg.image.frame import Frame, window_radii
from napari_fuzzyseg.image.image import Image
from napari_fuzzyseg.image.padding import (
    Padding,
    beside_padding,
    find_padding,
)
from napari_fuzzyseg.methods import parameters
from napari_fuzzyseg.methods.base import Method, Model, Spacing
from napari_fuzzyseg.methods.clustering.loop import Solution
from napari_fuzzyseg.methods.parameters import AUTO, advanced, basic
from napari_fuzzyseg.methods.result import Result
from napari_fuzzyseg.methods.watershed.appearances import AnyAppearance
from napari_fuzzyseg.methods.watershed.examples.appearance import LearnedAppearance
from napari_fuzzyseg.methods.watershed.examples.complement import Complement
from napari_fuzzyseg.methods.watershed.examples.detection import detect_learned, learned_reach
from napari_fuzzyseg.methods.watershed.examples.outlines import Outlines
from napari_fuzzyseg.methods.watershed.examples.planes import ALL_CHANNELS
from napari_fuzzyseg.methods.watershed.examples.training import learn
from napari_fuzzyseg.methods.watershed.objects.appearance import MAX_RADIUS, Appearance
from napari_fuzzyseg.methods.watershed.objects.calibration import doubts
from napari_fuzzyseg.methods.watershed.objects.channel import channel_choices
from napari_fuzzyseg.methods.watershed.objects.clusters import Clusters
from napari_fuzzyseg.methods.watershed.objects.cut import Cut
from napari_fuzzyseg.methods.watershed.objects.detection import (
    NEUTRAL_SENSITIVITY,
    detect,
    detection_reach,
    ease_of,
)
from napari_fuzzyseg.methods.watershed.objects.drawing import Drawing, draw
from napari_fuzzyseg.methods.watershed.objects.hierarchy import NEUTRAL_SPLIT
from napari_fuzzyseg.methods.watershed.objects.markers import Markers
from napari_fuzzyseg.methods.watershed.objects.migration import from_version_1
from napari_fuzzyseg.methods.watershed.objects.picture import Picture
from napari_fuzzyseg.methods.watershed.objects.reading import read_objects
from napari_fuzzyseg.methods.watershed.objects.survey import survey_channels
from napari_fuzzyseg.methods.watershed.specimen import specimen_in, within_round_field
from napari_fuzzyseg.methods.watershed.spots.appearance import Spots
from napari_fuzzyseg.methods.watershed.spots.choice import are_specks, spots_in
from napari_fuzzyseg.methods.watershed.spots.detection import find_spots
from napari_fuzzyseg.methods.watershed.spots.response import SpotPicture, response_reach

BOUNDARY_STRENGTH = "boundary strength"

_MOST_PIXELS = 10**9
_ROUNDING_MARGIN = 8  # pixels, for the filters' reaches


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
    title = "Touching objects"
    good_for = "Counting and separating nuclei, cells, bacteria, particles, seeds or foci."
    guided = True
    takes_examples = True
    finds_objects = True
    oversegments = True
    maps = line_maps = (BOUNDARY_STRENGTH,)
    after_fit = ("split", "sensitivity", "min_size", "max_size", "drop_border")
    recut_parameter = "split"
    working_bytes = 44

    channel: parameters.Channel = AUTO
    split: Annotated[
        float,
        basic(
            "Merge or split",
            "0 merges all pieces that touch, and 1 keeps every watershed basin apart.",
            ge=0,
            le=1,
        ),
    ] = NEUTRAL_SPLIT
    sensitivity: Annotated[
        float,
        basic(
            "Sensitivity",
            "Higher values also keep fainter, smaller and less regular objects.",
            ge=0,
            le=1,
        ),
    ] = NEUTRAL_SENSITIVITY
    object_size: Annotated[
        Annotated[float, Field(ge=2, le=2 * MAX_RADIUS)] | Literal["auto"],
        advanced("Object size", "The width of a typical object in pixels. Auto measures it."),
    ] = "auto"
    min_size: Annotated[
        int,
        advanced(
            "Least size", "Leave out objects of fewer pixels than this.", ge=0, le=_MOST_PIXELS
        ),
    ] = 0
    max_size: Annotated[
        int,
        advanced(
            "Greatest size",
            "Leave out objects of more pixels than this. 0 keeps all.",
            ge=0,
            le=_MOST_PIXELS,
        ),
    ] = 0
    drop_border: Annotated[
        bool, basic("Drop border objects", "Leave out objects that touch the image's border.")
    ] = False
    polarity: Annotated[
        Literal["auto", "bright", "dark"],
        advanced("Objects are", "Whether objects are brighter or darker than their background."),
    ] = "auto"
    kind: Annotated[
        Literal["auto", "solid", "spots"],
        advanced(
            "Kind",
            "Solid objects have an edge, like nuclei. Spots are small peaks, like foci. Auto seeks "
            "spots if the objects are tiny, or if the mask is made of nuclei or cells.",
        ),
    ] = "auto"

    @model_validator(mode="after")
    def _check(self) -> Self:
        if 0 < self.max_size < self.min_size:
            raise ValueError("max_size is below min_size; raise it, or set it to 0 for no limit")
        return self

    @classmethod
    def choices_for(cls, image: Image) -> dict[str, Sequence[int | str]]:
        return {"channel": channel_choices(image)}

    @property
    def drops_whole_objects(self) -> bool:
        return self.drop_border or self.max_size > 0

    def rescaled(self, spacing: Spacing, new_spacing: Spacing) -> Self:
        ratio = math.prod(spacing) / math.prod(new_spacing)
        least, most = (
            min(math.ceil(n * ratio), _MOST_PIXELS) for n in (self.min_size, self.max_size)
        )
        return self.replace(min_size=least, max_size=most)

    def fit(self, frames: Sequence[Frame]) -> "WatershedFCMModel":
        padding = find_padding(frames)
        specimens = [specimen_in(frame, padding) for frame in frames]
        frames = [frame for frame in specimens if frame.n_valid] or frames
        if any(frame.examples is not None for frame in frames):
            taught = learn(frames, self.channel)
            return self._model(
                taught.channel,
                taught.encoder,
                taught.look,
                padding,
                taught.clustered,
            ).replace(complement=taught.complement)
        dark = None if self.polarity == AUTO else self.polarity == "dark"
        radius = None if self.object_size == "auto" else self.object_size / 2
        surveyor = partial(
            survey_channels,
            asked=self.channel,
            ease=max(ease_of(self.sensitivity), 1),
            seeks_nuclei=self.kind != "spots" and frames[0].mask is None,
        )
        reading = read_objects(frames, surveyor, dark=dark, radius=radius)
        survey, trial, notes = reading.survey, reading.trial, reading.notes
        look: Appearance | Spots | None = None
        evidence = np.empty(0)
        if self.kind != "solid":
            if dark is None:  # fluorescent foci are bright, even where nucleoli are dark
                dark = trial.look.dark and (frames[0].rgb or are_specks(trial))
            look = spots_in(survey, trial, radius, dark=dark, is_asked=self.kind == "spots")
        if look is None:
            look, evidence = trial.look, trial.evidence
            notes += doubts(survey, trial, is_sized=radius is not None)
        channel, clustered = survey.channel, trial.look.prior_clusters.fitted(evidence)
        return self._model(channel.name, channel.encoder, look, padding, clustered, notes)

    def _model(
        self,
        channel: int | str,
        encoder: Encoder,
        look: AnyAppearance,
        padding: Padding | None,
        clustered: tuple[Clusters, Solution],
        notes: tuple[str, ...] = (),
    ) -> "WatershedFCMModel":
        clusters, solution = clustered
        return WatershedFCMModel(
            method=self,
            encoder=encoder,
            classes=(1, 2),
            channel=channel,
            padding=padding,
            appearance=look,
            clusters=clusters,
            converged=solution.converged,
            n_iter=solution.n_iter,
            notes=notes,
        )


class WatershedFCMModel(Model):
    """What the objects look like, and the evidence of a spurious and of a real boundary."""

    method: WatershedFCM
    channel: int | str
    """What is segmented: the name of a channel or a stain, or else an index."""
    appearance: AnyAppearance
    clusters: Clusters
    complement: Complement | None = None
    """Finds what a learned appearance misses."""

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.classes != (1, 2):
            raise ValueError("objects need the classes (1, 2)")
        if isinstance(self.appearance, LearnedAppearance):
            self.appearance.check_planes(self.encoder.n_features)
        elif self.encoder.n_features != 1:
            raise ValueError("objects found unaided need an encoder with one feature")
        if self.complement is not None and not (
            self.from_examples and self.complement.encoder.n_channels == self.encoder.n_channels
        ):
            raise ValueError("a complement needs a learned appearance of the same channels")
        return self

    @property
    def object_size(self) -> float:
        """The width of a typical object in pixels, as measured or given."""
        return 2 * self.appearance.radius

    @property
    def polarity(self) -> Literal["bright", "dark"]:
        """Whether the objects are brighter or darker than their background."""
        return "dark" if self.appearance.dark else "bright"

    @property
    def kind(self) -> Literal["solid", "spots"]:
        """Whether the objects have an edge, or are small peaks."""
        return "spots" if isinstance(self.appearance, Spots) else "solid"

    @property
    def from_examples(self) -> bool:
        """Whether it was learned from outlined examples."""
        return isinstance(self.appearance, LearnedAppearance)

    @property
    def chosen(self) -> dict[str, Any]:
        return {name: value for name, value in super().chosen.items() if value != ALL_CHANNELS}

    @property
    def working_bytes(self) -> int:
        look, plain = self.appearance, self.method.working_bytes
        plain *= 1 if self.complement is None else 2
        return plain + (look.feature_bytes if isinstance(look, LearnedAppearance) else 0)

    @property
    def finding(self) -> str:
        things = "spots" if self.kind == "spots" else "objects"
        kind = f"{self.polarity} {things} about {self.object_size:.0f} pixels wide"
        if self.encoder.n_channels > 1:
            kind += f", in {'channel ' * isinstance(self.channel, int)}{self.channel}"
        return f"{'Learned from the examples' if self.from_examples else 'Found unaided'}: {kind}."

    @classmethod
    def migrated(cls, fields: dict[str, Any], version: int) -> dict[str, Any]:
        return from_version_1(fields) if version == 1 else fields

    def halo(self, spacing: Spacing) -> tuple[int, ...]:
        look = self.appearance
        if isinstance(look, Spots):
            return (response_reach(look.sigma) + _ROUNDING_MARGIN,) * len(spacing)
        reach = detection_reach(look) if isinstance(look, Appearance) else learned_reach(look)
        if self.complement is not None:
            reach = max(reach, detection_reach(self.complement.appearance))
        reaches = window_radii(spacing, math.ceil(reach))
        return tuple(reach + _ROUNDING_MARGIN for reach in reaches)

    def rescaled(self, spacing: Spacing, new_spacing: Spacing) -> Self:
        ratio, complement = min(spacing) / min(new_spacing), self.complement
        if complement is not None:
            complement = complement.replace(appearance=complement.appearance.scaled(ratio))
        model = super().rescaled(spacing, new_spacing)
        return model.replace(appearance=self.appearance.scaled(ratio), complement=complement)

    def apply(self, frame: Frame) -> Result:
        method, look = self.method, self.appearance
        specimen = within_round_field(specimen_in(frame, self.padding), look.radius)
        picture, drawing, landscape = self._draw(specimen)
        basins, markers = drawing.hierarchy.basins, None
        if frame.scribbles is not None:
            relief, height = landscape()
            markers = Markers(frame.scribbles, picture, basins, relief, height, look.radius)
        faces: list[Window | Mask] = [*picture.faces()] if method.drop_border else []
        if method.drop_border and specimen.n_valid < frame.n_valid:
            faces.append(beside_padding(frame, specimen.valid))
        outlines = Outlines.of(frame, basins)
        cut = Cut(drawing.hierarchy, markers, faces, method.min_size, method.max_size, outlines)
        labels = cut(method.split)
        inside = (
            basins > 0 if markers is None and outlines is None else np.logical_or(basins, labels)
        )
        memberships, uncertainty = drawing.memberships(inside, frame.valid)
        maps = {BOUNDARY_STRENGTH: drawing.strength}
        return Result(self, labels, memberships, uncertainty, basins, maps, recut=cut)

    def _draw(self, frame: Frame) -> tuple[Picture, Drawing, Callable[[], Iterable[Floats]]]:
        """Find the objects. The function gives the relief and the height, which markers need."""
        look, sensitivity = self.appearance, self.method.sensitivity
        if isinstance(look, Spots):
            picture = Picture.of(frame, self.encoder)
            response = SpotPicture.of(picture, dark=look.dark).response(look.sigma)
            drawing = find_spots(response, look, ease_of(sensitivity))
            return picture, drawing, lambda: (-response.band, response.band)
        with progress.stage(0, 0.7):
            if isinstance(look, LearnedAppearance):
                found = detect_learned(frame, self.encoder, look, self.clusters, sensitivity)
            else:
                found = detect(Picture.of(frame, self.encoder), look, self.clusters, sensitivity)
        drawing = draw(found, look if isinstance(look, Appearance) else None)
        if self.complement is not None and isinstance(look, LearnedAppearance):
            with progress.stage(0.7, 0.9):
                drawing = self.complement.completed(drawing, frame, look.form, sensitivity)
        images = found.basins.relief, found.foreground.height
        return found.grid.picture, drawing, lambda: map(found.grid.enlarge, images)
