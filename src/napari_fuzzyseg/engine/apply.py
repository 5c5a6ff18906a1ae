"""Labels one frame, window or tile with a model."""

from napari_fuzzyseg.image.frame import Frame
from napari_fuzzyseg.image.padding import PADDING_REACH
from napari_fuzzyseg.methods.base import Apply, Model
from napari_fuzzyseg.methods.result import Result


def apply_model(model: Model, frame: Frame, apply: Apply | None = None) -> Result:
    """Label a frame and post-process it. `apply` is what `Recipe.prepare` gave with the model."""
    model.encoder.check(frame.n_channels)
    return model.method.label(model, frame.in_order(model.channel_names), apply or model.apply)


def halo_of(model: Model, spacing: tuple[float, ...]) -> tuple[int, ...]:
    """Return the margin, per axis, within which `apply_model` looks around a pixel."""
    margin = model.method.post_processing_halo + (0 if model.padding is None else PADDING_REACH)
    return tuple(reach + margin for reach in model.halo(spacing))
