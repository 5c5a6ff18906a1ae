"""Labels a padded frame so that the padding has no say in the picture beside it."""

from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from napari_fuzzyseg.arrays import Mask, label_dtype
from napari_fuzzyseg.image.frame import Frame

if TYPE_CHECKING:
    from napari_fuzzyseg.methods.result import Result


def label_apart(apply: Callable[[Frame], "Result"], frame: Frame, padded: Mask) -> "Result":
    """Label the picture and the padding each by itself. Each result is 0 where the other is not."""
    inside, outside = apply(frame.within(~padded)), apply(frame.within(padded))

    def joined(name: str) -> Any:
        own = getattr(inside, name)
        return None if own is None else own + getattr(outside, name)

    basins = inside.oversegmentation
    if basins is not None and (others := outside.oversegmentation) is not None:
        basins = np.where(others > 0, others.astype(np.intp) + int(basins.max()), basins)
        basins = basins.astype(label_dtype(int(basins.max())))
    return replace(
        inside,
        labels=joined("labels"),
        memberships=joined("memberships"),
        uncertainty=joined("uncertainty"),
        oversegmentation=basins,
        maps={name: image + outside.maps[name] for name, image in inside.maps.items()},
    )
