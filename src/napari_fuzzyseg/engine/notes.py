"""What the user should know about a result that is valid, but perhaps not what they expect."""

from collections.abc import Sequence

from napari_fuzzyseg.image.frame import Frame
from napari_fuzzyseg.image.sample import spread_values
from napari_fuzzyseg.methods.base import Model

_GLIMPSE = 1 << 12  # pixels


def fit_notes(model: Model, frames: Sequence[Frame]) -> list[str]:
    """Say where a fit differs from what was asked for."""
    method, notes = model.method, []
    asked = getattr(method, "n_classes", None)
    if model.encoder.low == model.encoder.high:
        notes.append("The image is constant, so there is nothing to tell apart.")
    elif model.n_classes < (asked if isinstance(asked, int) else 2):
        notes.append(f"The image has only enough distinct values for {model.n_classes} class(es).")
    space = getattr(method, "color_space", "auto")
    if model.encoder.color_space == "grey" and space not in ("auto", "grey", "rgb", "channels"):
        notes.append(f"The image has no colour, so brightness is used in place of {space!r}.")
    if not method.guided and any(frame.scribbles is not None for frame in frames):
        notes.append(f"{method.title} does not use scribbles. Choose a method such as FCM.")
    if not model.converged and getattr(method, "tol", 0) > 0:
        notes.append(f"Not converged after {model.n_iter} iterations. Raise max_iter.")
    return notes


def blank_notes(frames: Sequence[Frame]) -> tuple[str, ...]:
    """Name the frames that are constant."""
    blank = [str(index) for index, frame in enumerate(frames) if _is_blank(frame)]
    if not blank:
        return ()
    return ("The image is constant." if len(frames) == 1 else f"Blank frames: {', '.join(blank)}.",)


def scale_notes(model: Model, frames: Sequence[Frame]) -> tuple[str, ...]:
    """Say if the frames seem to have another intensity scale than the model was fitted on."""
    encoder = model.encoder
    values = spread_values(frames, _GLIMPSE, seed=0)
    low, high = float(values.min()), float(values.max())
    is_far_darker = high < encoder.low + encoder.span / 100 and high <= abs(encoder.high) / 100
    if not is_far_darker and values.mean(dtype=float) <= encoder.high + encoder.span:
        return ()
    return (
        f"The model was fitted on values from {encoder.low:g} to {encoder.high:g}, but this "
        f"image's run from about {low:g} to {high:g}. Scale it alike, or fit again.",
    )


def _is_blank(frame: Frame) -> bool:
    first, glimpse = frame.rows[0], frame.rows[:: frame.size // 100 + 1]
    return bool((glimpse == first).all() and (frame.rows == first).all())
