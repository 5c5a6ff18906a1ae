"""Joins the results of a series' frames into one."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from napari_fuzzyseg.arrays import Array, label_dtype
from napari_fuzzyseg.methods.result import Result


def stack_frames(results: Sequence[Result], axis: int) -> Result:
    """Stack results along a frame axis. Objects and basins are numbered on from frame to frame."""
    first = results[0]
    recuts = [result.recut for result in results if result.recut]

    def joined(name: str, join: Callable[[list[Array], int], Array], at: int = axis) -> Any:
        parts = [getattr(result, name) for result in results]
        return None if parts[0] is None else join(parts, at)

    def recut(value: float) -> Array:
        return _stack_numbered([cut(value) for cut in recuts], axis)

    return Result(
        first.model,
        labels=joined("labels", _stack_numbered if first.method.numbers_objects else np.stack),
        memberships=joined("memberships", np.stack, axis + 1),
        uncertainty=joined("uncertainty", np.stack),
        oversegmentation=joined("oversegmentation", _stack_numbered),
        maps={name: np.stack([r.maps[name] for r in results], axis) for name in first.maps},
        recut=recut if recuts else None,
    )


def _stack_numbered(frames: list[Array], axis: int) -> Array:
    offsets = np.cumsum([0, *(int(labels.max()) for labels in frames)])
    dtype = np.promote_types(label_dtype(offsets[-1]), np.uint16)
    stacked = np.stack(frames, axis, dtype=dtype, casting="unsafe")
    for labels, offset in zip(np.moveaxis(stacked, axis, 0), offsets.tolist(), strict=False):
        np.add(labels, offset, out=labels, where=labels > 0)
    return stacked
