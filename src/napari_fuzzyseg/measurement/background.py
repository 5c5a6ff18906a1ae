"""Which class is the background, and so better left unpainted in a picture."""

import numpy as np

from napari_fuzzyseg.arrays import Array

_BORDER_SHARE = 0.6


def background_class(labels: Array) -> int | None:
    """Return the class that holds most of the image's border, if there is one."""
    border = np.r_[labels[..., [0, -1]].ravel(), labels[..., [0, -1], :].ravel()]
    numbers, counts = np.unique(border, return_counts=True)
    if counts.max() < _BORDER_SHARE * len(border):
        return None
    return int(numbers[counts.argmax()]) or None
