"""Refusals that come before any work is done."""

from collections.abc import Sequence

from napari_fuzzyseg.errors import InputError
from napari_fuzzyseg.image.frame import Frame
from napari_fuzzyseg.image.image import Image
from napari_fuzzyseg.methods.base import Method


def check_method(method: object, *accepted: type) -> None:
    """Refuse anything but an instance of one of the accepted classes."""
    if isinstance(method, type) and issubclass(method, Method):
        raise InputError(f"Pass {method.__name__}() with its brackets, not the class itself.")
    if not isinstance(method, accepted):
        raise InputError(f"Expected a method such as FCM(), but got a {type(method).__name__}.")


def check_some_valid(frames: Sequence[Frame]) -> None:
    """Refuse frames that have no pixel to segment."""
    if not any(frame.n_valid for frame in frames):
        raise InputError(
            "No pixel is left to segment: the mask is empty, or all that it covers is "
            "transparent, NaN or infinite. Check the mask and the image."
        )


def check_seeds(method: Method, image: Image) -> None:
    """Refuse a method that needs seeds if none were given. Empty ones merely give no objects."""
    if method.needs_seeds and image.seeds is None:
        raise InputError(
            f"{method.title} needs seeds. Find the nuclei first, as with Touching objects "
            "(WatershedFCM), and give their labels as seeds."
        )


def check_scribbles(method: Method, frames: Sequence[Frame]) -> None:
    """Refuse to fit a method that needs scribbles on frames that have none."""
    if method.needs_scribbles and all(frame.scribbles is None for frame in frames):
        raise InputError(
            f"{method.title} needs strokes, and there are none within the image and its mask. "
            "Paint a few on what you want, and give them as scribbles."
        )
