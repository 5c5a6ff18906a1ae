"""Reads frames unaided: as they are, as their round fields, or slice by slice if they are thin."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from napari_fuzzyseg.image.frame import Frame
from napari_fuzzyseg.methods.watershed.objects.calibration import calibrate
from napari_fuzzyseg.methods.watershed.objects.picture import Picture
from napari_fuzzyseg.methods.watershed.objects.survey import Survey, representatives
from napari_fuzzyseg.methods.watershed.objects.trial import Trial
from napari_fuzzyseg.methods.watershed.specimen import within_round_field

Surveyor = Callable[[Sequence[Frame]], tuple[Survey, tuple[str, ...]]]

_SEVERAL_OBJECTS = 0.1  # the quality of a trial that finds two or more
_SHALLOW = 0.5  # a stack's depth over its width, up to which it may be thin
_THIN = 3.0  # radii; in a thinner stack most objects reach an end, and look like columns


@dataclass(frozen=True, eq=False)
class Reading:
    survey: Survey
    trial: Trial
    notes: tuple[str, ...]


def read_objects(
    frames: Sequence[Frame], surveyor: Surveyor, *, dark: bool | None, radius: float | None
) -> Reading:
    """Return the survey and the best trial. `dark` and `radius` are learned if None."""

    def reading_of(view: Sequence[Frame]) -> Reading:
        survey, notes = surveyor(view)
        return Reading(survey, calibrate(survey, dark=dark, radius=radius), notes)

    fields = [within_round_field(frame, radius or 0) for frame in frames]
    if fields != list(frames):
        reading = reading_of(fields)
        if reading.trial.quality > _SEVERAL_OBJECTS:  # a circle with nothing in it is an object
            return reading
    if all(map(_is_shallow, frames)):
        stacks = representatives(frames)
        reading = reading_of([plane for stack in stacks for plane in _slices(stack)])
        if reading.trial.detections and _extents(stacks[0])[0] < _THIN * reading.trial.look.radius:
            pictures = [Picture.of(stack, reading.survey.channel.encoder) for stack in stacks]
            return replace(
                reading, survey=replace(reading.survey, frames=stacks, pictures=pictures)
            )
    return reading_of(frames)


def _extents(frame: Frame) -> Sequence[float]:
    """Return the lengths between the outermost pixels, in those of the finest axis."""
    return ((np.array(frame.full_shape) - 1) * frame.spacing / min(frame.spacing)).tolist()


def _is_shallow(frame: Frame) -> bool:
    """Tell whether a frame is a stack much wider than deep, whose slices have its finest pixels."""
    if len(frame.shape) != 3 or min(frame.spacing[1:]) > frame.spacing[0]:
        return False
    depth, *sides = _extents(frame)
    return depth < _SHALLOW * min(sides)


def _slices(stack: Frame) -> list[Frame]:
    planes = [
        Frame(
            pixels=pixels,
            rgb=stack.rgb,
            spacing=stack.spacing[1:],
            valid=None if stack.valid is None else stack.valid[index],
            scribbles=None,
            origin=stack.origin[1:],
            full_shape=stack.full_shape[1:],
            channel_names=stack.channel_names,
        )
        for index, pixels in enumerate(stack.pixels)
    ]
    return [plane for plane in planes if plane.n_valid]
