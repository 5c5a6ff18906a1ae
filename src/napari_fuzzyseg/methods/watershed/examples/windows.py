"""The examples' typical form, and the windows around them and the strokes that a fit learns on."""

import math
from collections.abc import Sequence
from itertools import compress
from statistics import fmean, geometric_mean

import numpy as np
import scipy

from napari_fuzzyseg.arrays import Window
from napari_fuzzyseg.image.examples import (
    Example,
    covering_windows,
    cropped,
    grown,
    size_of,
    stroke_points,
)
from napari_fuzzyseg.image.frame import Frame, window_radii
from napari_fuzzyseg.methods.watershed.examples.appearance import Form
from napari_fuzzyseg.methods.watershed.objects.appearance import MAX_RADIUS
from napari_fuzzyseg.methods.watershed.objects.measuring import measure_regions
from napari_fuzzyseg.methods.watershed.objects.picture import Picture

_POINTS = 1 << 18  # of the grid, in all the windows around examples
_STROKE_POINTS = 1 << 14  # in each window around strokes
_SLACK = 1.25  # frames with up to this many times as many points are taken whole
_MOST_WINDOWS, _MOST_POINTS = 32, 1 << 21  # of each kind
_MARGIN = 2.5  # radii around an example or a point of a stroke
_SPECK = 0.2  # of the largest example's radius; a slip of the brush says nothing of size


def typical_form(frames: Sequence[Frame], outlined: Sequence[Sequence[Example]]) -> Form:
    """Average the examples' forms. Those that a border cuts count only if no other does.

    The radius is a root mean square: too small a size would break the large objects up.
    """
    pairs = [(e, frame) for frame, own in zip(frames, outlined, strict=True) for e in own]
    forms = [form_of(example, frame.spacing) for example, frame in pairs]
    radii = np.array([form.radius for form in forms])
    counted = radii >= _SPECK * radii.max()
    whole = counted & [not _is_cut(example, frame.shape) for example, frame in pairs]
    forms = list(compress(forms, whole if whole.any() else counted))
    return Form(
        radius=min(math.sqrt(fmean(form.radius**2 for form in forms)), MAX_RADIUS),
        elongation=geometric_mean(form.elongation for form in forms),
        concavity=fmean(form.concavity for form in forms),
    )


def form_of(example: Example, spacing: Sequence[float]) -> Form:
    """Measure an example, on its largest slice if it has only a few."""
    inside, steps = example.inside, [step / min(spacing) for step in spacing]
    if (axis := example.flat_axis) is not None:
        inside = max(np.moveaxis(inside, axis, 0), key=np.count_nonzero)
        del steps[axis]
    inside = np.pad(inside, 1)
    distance = scipy.ndimage.distance_transform_edt(inside, steps).astype(np.float32)
    picture = Picture(distance, None, tuple(steps), (0,) * inside.ndim, inside.shape)
    regions = measure_regions(inside.astype(np.int32), 1, distance, distance, distance, picture)
    radius = min(regions.radius[1], MAX_RADIUS)
    elongation = regions.volume[1] / picture.ball_volume(radius)
    return Form(radius=radius, elongation=elongation, concavity=regions.concavity[1])


def _is_cut(example: Example, shape: Sequence[int]) -> bool:
    return any(
        axis != example.flat_axis and (part.start == 0 or part.stop == length)
        for axis, (part, length) in enumerate(zip(example.box, shape, strict=True))
    )


def windows_to_learn_on(
    frames: Sequence[Frame], outlined: Sequence[Sequence[Example]], form: Form
) -> list[tuple[Frame, list[Example]]]:
    """Return a bounded choice of windows, each with the parts of the examples that it shows."""
    cores = [[example.box for example in own] for own in outlined]
    points = [stroke_points(frame.background) for frame in frames]
    n_examples = min(sum(map(len, cores)), _MOST_WINDOWS)
    n_painted = sum(bool(a or b) for a, b in zip(cores, points, strict=True))
    around_examples: list[tuple[int, Window]] = []
    around_strokes: list[tuple[int, Window]] = []
    for index, frame in enumerate(frames):
        if not (cores[index] or points[index]):
            continue
        whole = frame.size * n_painted <= _SLACK * _POINTS * _cell(frame, form)
        windows = _around(cores[index], frame, form, math.inf if whole else _POINTS / n_examples)
        further = _around(points[index], frame, form, _STROKE_POINTS, windows)
        around_examples += [(index, window) for window in windows]
        around_strokes += [(index, window) for window in further]
    chosen = []
    for kind in around_examples, around_strokes:
        n_points = sum(size_of(window) / _cell(frames[index], form) for index, window in kind)
        chosen += kind[:: math.ceil(max(len(kind) / _MOST_WINDOWS, n_points / _MOST_POINTS, 1))]
    return [
        (frames[index].crop(window), cropped(outlined[index], window)) for index, window in chosen
    ]


def _around(
    boxes: Sequence[Window],
    frame: Frame,
    form: Form,
    n_points: float,
    earlier: Sequence[Window] = (),
) -> list[Window]:
    margins = window_radii(frame.spacing, _MARGIN * form.radius)
    boxes = [grown(box, margins, frame.shape) for box in boxes]
    return covering_windows(boxes, _sides(frame, form, n_points), frame.shape, earlier)


def _cell(frame: Frame, form: Form) -> float:
    """Return how many pixels share a point of the grid."""
    distance = form.sampling(sum(length > 1 for length in frame.full_shape)) * min(frame.spacing)
    return math.prod(max(int(distance / step), 1) for step in frame.spacing)


def _sides(frame: Frame, form: Form, n_points: float) -> list[int]:
    """Return the shape of a window that holds so many points, and is about as wide as deep."""
    sides, n_pixels = np.array(frame.shape, float), n_points * _cell(frame, form)
    while sides.prod() > n_pixels:
        sides[np.argmax(sides * frame.spacing)] *= 0.95
    return [math.ceil(side) for side in sides]
