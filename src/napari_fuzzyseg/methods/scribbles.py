"""Makes a result agree with what the user painted."""

from typing import TYPE_CHECKING

import numpy as np

from napari_fuzzyseg.arrays import Array
from napari_fuzzyseg.errors import InputError

if TYPE_CHECKING:
    from napari_fuzzyseg.methods.result import Result


def impose_scribbles(result: "Result", scribbles: Array) -> None:
    """Give each painted pixel its class, with full membership, in place."""
    painted = scribbles != 0
    numbers = scribbles[painted]
    if (unknown := np.setdiff1d(numbers, result.classes)).size:
        raise InputError(
            f"The scribbles hold class {unknown[0]}, but the model's classes are "
            f"{result.classes}. Fit again with these scribbles."
        )
    result.labels[painted] = numbers
    if result.memberships is not None and result.uncertainty is not None:
        result.memberships[:, painted] = np.equal.outer(result.classes, numbers)
        result.uncertainty[painted] = 0
