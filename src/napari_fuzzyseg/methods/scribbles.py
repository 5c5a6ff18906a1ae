"""Makes a result agree with what the user painted."""

from typing import TYPE_CHECKING, Any

import numpy as np

from napari_fuzzyseg.arrays import Array
from napari_fuzzyseg.errors import InputError

if TYPE_CHECKING:
    from napari_fuzzyseg.methods.result import Result


def check_known_classes(numbers: Array, classes: tuple[int, ...]) -> None:
    """Refuse painted numbers that are none of a model's classes."""
    if (unknown := np.setdiff1d(numbers, classes)).size:
        raise InputError(
            f"The scribbles hold class {unknown[0]}, but the model's classes are "
            f"{classes}. Fit again with these scribbles."
        )


def impose_scribbles(result: "Result", scribbles: Array) -> None:
    """Give each painted pixel its class, with full membership, in place."""
    painted: tuple[Any, ...] = np.unravel_index(np.flatnonzero(scribbles != 0), scribbles.shape)
    numbers = scribbles[painted]
    check_known_classes(numbers, result.classes)
    result.labels[painted] = numbers
    if result.memberships is not None and result.uncertainty is not None:
        result.memberships[:, *painted] = np.equal.outer(result.classes, numbers)
        result.uncertainty[painted] = 0
