"""What the user should know about a fit that is valid, but perhaps not what they expect."""

from collections.abc import Sequence

from napari_fuzzyseg.image.frame import Frame
from napari_fuzzyseg.methods.base import Model


def fit_notes(model: Model, frames: Sequence[Frame]) -> list[str]:
    """Say where a fit differs from what was asked for."""
    method, notes = model.method, []
    if model.encoder.low == model.encoder.high:
        notes.append("The image is constant, so there is nothing to tell apart.")
    elif model.n_classes < (method.class_count or 2) and not model.notes:
        notes.append(f"The image has only enough distinct values for {model.n_classes} class(es).")
    space = getattr(method, "color_space", "auto")
    if model.encoder.color_space == "grey" and space not in ("auto", "grey", "rgb", "channels"):
        notes.append(f"The image has no colour, so brightness is used in place of {space!r}.")
    if not method.guided and any(frame.scribbles is not None for frame in frames):
        notes.append(f"{method.title} does not use scribbles. Choose one such as Fuzzy c-means.")
    if not model.converged and getattr(method, "tol", 0) > 0:
        notes.append(f"Not converged after {model.n_iter} iterations. Raise max_iter.")
    return notes
