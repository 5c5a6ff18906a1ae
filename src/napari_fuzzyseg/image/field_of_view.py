"""The part of a picture that shows the specimen: within its margins, or an eyepiece's circle.

Unlike padding, what lies around it may have noise or lettering, so it is told by its place.
"""

from dataclasses import dataclass

import numpy as np

from napari_fuzzyseg.arrays import Array, Floats
from napari_fuzzyseg.image.frame import Frame
from napari_fuzzyseg.image.ink import distances_from, is_drawing
from napari_fuzzyseg.image.padding import fit_circle

_WIDEST_MARGIN = 0.25  # of the image
_RINGING = 8  # lines, over which JPEG disturbs a margin
_LINE_SAMPLE = 128
_MOST = 0.9  # of a line

_N_RAYS, _RAY_SAMPLE = 64, 256
_LEAST_RADIUS = 100  # pixels; a smaller disc is rather one object
_LEAST_SPAN = 0.6  # the diameter, over the image's shorter side
_INNER_GRID = np.linspace(-0.4, 0.4, 16)  # of half that side
_CORNER = 4  # pixels
_ABOVE_NOISE = 5  # mean deviations of the corners
_FIRST_LIGHT = 0.2  # of the step from the surround to the field
_ROUND = 0.01  # the edge's median distance from its circle, over the radius
_RIM = 0.15  # of the radius: the most that a blurred edge or a dish's wall takes
_SETTLED = 0.12  # of the step


@dataclass(frozen=True)
class RoundField:
    """The circle within which the light is even, in pixels."""

    row: float
    column: float
    radius: float

    def cut_from(self, frame: Frame) -> Frame:
        """Return the frame with only the pixels in the circle valid, if that leaves any."""
        rows, columns = np.ogrid[: frame.shape[0], : frame.shape[1]]
        inside = (columns - self.column) ** 2 < self.radius**2 - (rows - self.row) ** 2
        return cut if (cut := frame.within(inside)).n_valid else frame


@np.errstate(invalid="ignore", over="ignore")  # pixels that are not valid may be infinite
def without_margins(frame: Frame) -> Frame:
    """Leave out black or white bands along the sides, such as a microscope's data bar."""
    if not frame.is_whole_plane or min(frame.shape) * _WIDEST_MARGIN < 2 * _RINGING:
        return frame
    down, along = frame.pixels, frame.pixels.swapaxes(0, 1)
    widths = [_margin(lines, frame) for lines in (down, down[::-1], along, along[::-1])]
    if not any(widths) or is_drawing(frame.pixels):
        return frame
    top, bottom, left, right = widths
    inside = np.zeros(frame.shape, bool)
    inside[top : len(down) - bottom, left : len(along) - right] = True
    return cut if (cut := frame.within(inside)).n_valid else frame


def _margin(lines: Array, frame: Frame) -> int:
    """Return how many of the first lines are a band that ends in a straight step, and its seam."""
    length = lines.shape[1]
    middle = slice(length // 4, length - length // 4, length // (2 * _LINE_SAMPLE) + 1)
    ink = float(np.median(lines[0, middle].astype(float)))
    if (lines[0, middle] == ink).mean() <= 0.5 or ink not in frame.extremes:
        return 0
    away = distances_from(lines[: int(_WIDEST_MARGIN * len(lines)), middle], np.array(ink))
    medians = np.median(away, axis=1)
    last_blank = np.flatnonzero(medians == 0).max(initial=0)
    if last_blank + _RINGING + 2 >= len(away):
        return 0
    level = medians[last_blank + _RINGING + 1]
    end = last_blank + int(np.argmax(medians[last_blank:] > level / 2))
    is_straight = (away[max(end - 2, 0)] < level / 2).mean() > _MOST and (
        away[end + 1] > level / 4
    ).mean() > _MOST
    return int(end) + 1 if is_straight and (away[:end] == 0).mean() > 0.5 else 0


@np.errstate(invalid="ignore", over="ignore")
def find_round_field(frame: Frame) -> RoundField | None:
    """Return a large, true circle in an even surround. It may be a well, or else one object."""
    if not frame.is_whole_plane or min(frame.shape) < 2 * _LEAST_RADIUS:
        return None
    ends = np.r_[:_CORNER, -_CORNER:0]
    corners = frame.pixels[np.ix_(ends, ends)].reshape(-1, frame.n_channels)
    surround, middle = np.median(corners, axis=0), np.divide(frame.shape, 2)
    rows, columns = (middle + _INNER_GRID[:, None] * min(middle)).astype(np.intp).T
    inner = np.sort(distances_from(frame.pixels[np.ix_(rows, columns)], surround), axis=None)
    step, noise = inner[len(inner) // 3], _ABOVE_NOISE * distances_from(corners, surround).mean()
    if not step > 1.5 * noise:
        return None
    places, away = _rays(frame, middle, np.linspace(0, np.hypot(*middle), _RAY_SAMPLE), surround)
    is_lit = away > max(_FIRST_LIGHT * step, noise)
    is_lit[:, 1:] &= is_lit[:, :-1]  # or one noisy pixel would be the edge
    last = _RAY_SAMPLE - 1 - is_lit[:, ::-1].argmax(axis=1)
    crossing = np.flatnonzero(is_lit.any(axis=1) & ~is_lit[:, -1])
    if len(crossing) < _N_RAYS / 3:  # the border may cut the circle, but not most of it
        return None
    centre, radius, errors = _robust_circle(places[crossing, last[crossing]])
    if (
        np.median(errors) > _ROUND * radius
        or not max(_LEAST_RADIUS, _LEAST_SPAN * min(middle)) <= radius < np.hypot(*middle)
        or np.hypot(*(centre - middle)) > radius / 3
    ):
        return None
    radii = np.linspace(1 - _RIM, 1, _RAY_SAMPLE // 4) * radius
    profile = np.median(_rays(frame, centre, radii, surround)[1][crossing], axis=0)
    is_unsettled = np.abs(profile - profile[0]) > _SETTLED * profile[0]
    return RoundField(centre[0], centre[1], radii[is_unsettled].min(initial=radius) - 2)


def _rays(frame: Frame, centre: Array, radii: Array, surround: Array) -> tuple[Array, Floats]:
    """Return places as (ray, radius, axis), and how far they are from the surround's colour."""
    angles = np.linspace(0, 2 * np.pi, _N_RAYS, endpoint=False)
    directions = np.column_stack([np.sin(angles), np.cos(angles)])
    room = np.where(directions > 0, np.subtract(frame.shape, 1) - centre, centre)
    longest = (room / np.abs(directions).clip(1e-9)).min(axis=1, keepdims=True)
    places = centre + np.minimum(radii, longest)[..., None] * directions[:, None]
    rows, columns = np.moveaxis(places.astype(np.intp), -1, 0)
    return places, distances_from(frame.pixels[rows, columns], surround)


def _robust_circle(points: Array) -> tuple[Array, float, Array]:
    """Fit again to the nearer points, because dark objects dent the edge."""
    kept = points
    for _ in range(3):
        centre, radius = fit_circle(kept)
        errors = np.abs(np.linalg.norm(points - centre, axis=1) - radius)
        kept = points[errors <= np.quantile(errors, 0.75)]
    return centre, radius, errors
