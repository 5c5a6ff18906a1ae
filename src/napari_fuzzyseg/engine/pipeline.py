"""Fit, then apply: the steps around a method that are the same for all of them.

Nothing here warns. What the user should know is returned in `notes`, which is safe on any thread.
"""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import psutil

from napari_fuzzyseg import progress
from napari_fuzzyseg.engine.notes import blank_notes, scale_notes
from napari_fuzzyseg.engine.series import stack_frames
from napari_fuzzyseg.errors import InputError
from napari_fuzzyseg.image.frame import Frame
from napari_fuzzyseg.image.image import Image
from napari_fuzzyseg.methods.base import Method, Model
from napari_fuzzyseg.methods.notes import fit_notes
from napari_fuzzyseg.methods.result import Result

_FIT_SHARE = 0.5  # of the progress bar


def segment_image(image: Image, method: Method | Model) -> Result:
    """Segment a whole image in memory."""
    check_method(method, Method, Model)
    check_memory(image, method)
    frames = image.frames()
    with progress.stage(0, _FIT_SHARE):
        model = method if isinstance(method, Model) else fit_frames(frames, method)
    check_some_valid(frames)
    check_memory(image, model)
    with progress.stage(_FIT_SHARE, 1):
        results = progress.staged_map(lambda frame: apply_model(model, frame), frames)
    axis = image.label_frame_axis
    result = results[0] if axis is None else stack_frames(results, axis)
    if model is method:
        return replace(result, notes=blank_notes(frames) or scale_notes(model, frames))
    return replace(result, notes=model.notes or blank_notes(frames))


def fit_images(images: Sequence[Image], method: Method) -> Model:
    """Fit one model to whole images in memory."""
    check_method(method, Method)
    if not images:
        raise InputError("The list of images is empty. Pass at least one.")
    for image in images:
        check_memory(image, method)
    with progress.stage(0, 1):
        return fit_frames([frame for image in images for frame in image.frames()], method)


def fit_frames(frames: Sequence[Frame], method: Method) -> Model:
    """Fit one model to frames or windows."""
    check_some_valid(frames)
    if len(channel_counts := {frame.n_channels for frame in frames}) > 1:
        raise InputError(
            f"The images differ in their number of channels: {sorted(channel_counts)}. "
            "Fit each kind by itself."
        )
    model = method.fit([frame for frame in frames if frame.n_valid])
    return model.model_copy(update={"notes": (*model.notes, *fit_notes(model, frames))})


def apply_model(model: Model, frame: Frame) -> Result:
    """Label a frame or a window, keep painted pixels as painted, and remove small regions."""
    model.encoder.check(frame)
    return model.method.post_process(model.apply(frame), frame)


def halo_of(model: Model, spacing: tuple[float, ...]) -> tuple[int, ...]:
    """Return the margin, per axis, within which `apply_model` looks around a pixel."""
    cleanup = model.method.post_processing_halo
    return tuple(reach + cleanup for reach in model.halo(spacing))


def check_method(method: object, *accepted: type) -> None:
    """Refuse anything but an instance of one of the accepted classes."""
    if isinstance(method, type) and issubclass(method, Method):
        raise InputError(f"Pass {method.__name__}() with its brackets, not the class itself.")
    if not isinstance(method, accepted):
        raise InputError(f"Expected a method such as FCM(), but got a {type(method).__name__}.")


def check_memory(image: Image, method: Method | Model) -> None:
    """Refuse, before any pixel is read, a job whose arrays cannot fit in memory."""
    n_classes = getattr(method, "n_classes", 2)
    method = method.method if isinstance(method, Model) else method
    n_floats = (
        len(method.maps) + (n_classes + 1 if isinstance(n_classes, int) else 3) * method.fuzzy
    )
    outputs = (2 + 4 * n_floats) * math.prod(image.shape) * (1 if image.n_frames == 1 else 2)
    needed = outputs + method.working_bytes * math.prod(image.spatial_shape)
    if not isinstance(image.data, np.ndarray) or not image.data.flags.forc:
        needed += math.prod(image.data.shape) * image.data.dtype.itemsize
    if needed > (available := psutil.virtual_memory().available):
        raise InputError(
            f"Segmenting this image at once needs about {needed / 1e9:,.1f} GB of memory, and "
            f"{available / 1e9:,.1f} GB is free. Pass it as a dask array, such as "
            "dask.array.from_array(image), to segment it chunk by chunk."
        )


def check_some_valid(frames: Sequence[Frame]) -> None:
    """Refuse frames that have no pixel to segment."""
    if not any(frame.n_valid for frame in frames):
        raise InputError(
            "No pixel is left to segment: the mask is empty, or all that it covers is "
            "transparent, NaN or infinite. Check the mask and the image."
        )
