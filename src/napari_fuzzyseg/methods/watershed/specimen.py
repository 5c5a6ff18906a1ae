"""The part of a frame in which objects are sought."""

from dataclasses import replace

from napari_fuzzyseg.image.field_of_view import find_round_field, without_margins
from napari_fuzzyseg.image.frame import Frame
from napari_fuzzyseg.image.padding import Padding, without_padding
from napari_fuzzyseg.image.scale_bars import without_scale_bars

_FIELD_RADII = 2  # of an object; a smaller circle may be one of them


def specimen_in(frame: Frame, padding: Padding | None) -> Frame:
    """Leave out the margins and the padding, and paint over scale bars."""
    frame = without_margins(frame)
    return without_scale_bars(replace(frame, valid=without_padding(frame, padding)))


def within_round_field(frame: Frame, object_radius: float) -> Frame:
    """Leave out the surround of an eyepiece's field or a well, unless there is a mask."""
    field = find_round_field(frame) if frame.mask is None else None
    return field.cut_from(frame) if field and field.radius > _FIELD_RADII * object_radius else frame
