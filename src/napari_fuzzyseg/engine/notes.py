"""What the user should know about a result that is valid, but perhaps not what they expect."""

from collections.abc import Sequence

from napari_fuzzyseg.arrays import Array
from napari_fuzzyseg.image.frame import Frame
from napari_fuzzyseg.image.sample import spread_values
from napari_fuzzyseg.methods.base import Model

_SAMPLE_SIZE = 1 << 12  # pixels
_SMALLEST_SAMPLE = 64


def blank_notes(frames: Sequence[Frame]) -> tuple[str, ...]:
    """Name the frames that are constant."""
    blank = [str(index) for index, frame in enumerate(frames) if _is_blank(frame)]
    if not blank:
        return ()
    return ("The image is constant." if len(frames) == 1 else f"Blank frames: {', '.join(blank)}.",)


def sampled_values(frames: Sequence[Frame], share: float = 1) -> Array:
    """Return values for `scale_notes`, from frames that make up this share of an image."""
    return spread_values(frames, max(int(_SAMPLE_SIZE * share), _SMALLEST_SAMPLE), seed=0)


def scale_notes(model: Model, values: Array, *, partial: bool = False) -> tuple[str, ...]:
    """Say if sampled values seem to have another intensity scale than the model was fitted on.

    A `partial` sample that is dark proves nothing, because it may be background.
    """
    if not values.size:
        return ()
    encoder = model.encoder
    low, high = float(values.min()), float(values.max())
    is_far_darker = high < encoder.low + encoder.span / 100 and high <= abs(encoder.high) / 100
    if (partial or not is_far_darker) and values.mean(dtype=float) <= encoder.high + encoder.span:
        return ()
    return (
        f"The model was fitted on values from {encoder.low:g} to {encoder.high:g}, but this "
        f"image's run from about {low:g} to {high:g}. Scale it alike, or fit again.",
    )


def _is_blank(frame: Frame) -> bool:
    first, glimpse = frame.rows[0], frame.rows[:: frame.size // 100 + 1]
    return bool((glimpse == first).all() and (frame.rows == first).all())
