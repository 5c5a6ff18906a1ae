"""What the user should know about a result that is valid, but perhaps not what they expect."""

from collections.abc import Sequence

import numpy as np

from napari_fuzzyseg.arrays import Array
from napari_fuzzyseg.image.encoder import HEADROOM
from napari_fuzzyseg.image.frame import Frame
from napari_fuzzyseg.image.sample import spread_values
from napari_fuzzyseg.methods.base import Model

_SAMPLE_SIZE = 1 << 12  # pixels
_SMALLEST_SAMPLE = 64
_MOST_FRAMES = 16


def blank_notes(frames: Sequence[Frame]) -> tuple[str, ...]:
    """Name the frames that are constant."""
    blank = [str(index) for index, frame in enumerate(frames) if _is_blank(frame)]
    if not blank:
        return ()
    return ("The image is constant." if len(frames) == 1 else f"Blank frames: {', '.join(blank)}.",)


def sampled_values(frames: Sequence[Frame], share: float = 1) -> Array:
    """Return values for `scale_notes`, from frames that make up this share of an image."""
    return spread_values(frames, max(int(_SAMPLE_SIZE * share), _SMALLEST_SAMPLE), seed=0)


def scale_notes(
    model: Model, values: Array, *, partial: bool = False, cropped: bool = False
) -> tuple[str, ...]:
    """Say if sampled values seem to have another intensity scale than the model was fitted on.

    A `partial` sample that is dark proves nothing, because it may be background. Nor does a
    `cropped` one that lacks some classes.
    """
    if not values.size:
        return ()
    encoder = model.encoder
    low, high = float(values.min()), float(values.max())
    is_far_darker = high < encoder.low + encoder.span / 100 and high <= abs(encoder.high) / 100
    is_far_brighter = values.mean(dtype=float) > encoder.high + encoder.span
    misses_classes = not (partial or cropped) and _misses_classes(model, values)
    if not (is_far_brighter or (is_far_darker and not partial) or misses_classes):
        return ()
    return (
        f"The model was fitted on values from {encoder.low:g} to {encoder.high:g}, but this "
        f"image's run from about {low:g} to {high:g}. Scale it alike, or fit again.",
    )


def fading_notes(model: Model, frames: Sequence[Frame]) -> tuple[str, ...]:
    """Name the first frame of a series that the classes do not fit, of some spread over it."""
    if len(frames) > 1 and model.class_levels:
        for index in np.unique(np.linspace(0, len(frames) - 1, _MOST_FRAMES, dtype=int)):
            if frames[index].n_valid and _misses_classes(model, sampled_values([frames[index]])):
                return (
                    f"The classes do not fit frame {index}, which has far less contrast, as after "
                    "bleaching. Correct the series for it, or segment each frame by itself.",
                )
    return ()


def _misses_classes(model: Model, values: Array) -> bool:
    levels = model.class_levels
    return levels is not None and levels.is_missed_by(model.encoder.encode(values, HEADROOM))


def _is_blank(frame: Frame) -> bool:
    first, glimpse = frame.rows[0], frame.rows[:: frame.size // 100 + 1]
    return bool((glimpse == first).all() and (frame.rows == first).all())
