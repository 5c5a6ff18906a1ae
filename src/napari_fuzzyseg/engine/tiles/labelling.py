"""Labels one tile. This is the task from which every lazy output is taken."""

import threading
from contextlib import nullcontext
from dataclasses import dataclass

import numpy as np

from napari_fuzzyseg.arrays import Array, Window
from napari_fuzzyseg.engine.apply import apply_model
from napari_fuzzyseg.engine.tiles.joining import ID_DTYPE, Seams, positional_ids
from napari_fuzzyseg.image.frame import Frame
from napari_fuzzyseg.methods.base import Method, Model

LABELS, MEMBERSHIPS, UNCERTAINTY, BASINS = (
    "labels",
    "memberships",
    "uncertainty",
    "oversegmentation",
)

_one_at_a_time = threading.Lock()


@dataclass(frozen=True, eq=False)
class LabelledTile:
    """A tile's pixels, its outputs by name, and the seams of those that are yet to be joined."""

    frame: Frame
    outputs: dict[str, Array]
    seams: dict[str, Seams]

    @property
    def nbytes(self) -> int:
        """Read by napari's cache, as `__sizeof__` is by a cluster, to keep within their memory."""
        return self.frame.pixels.nbytes + sum(array.nbytes for array in self.outputs.values())

    def __sizeof__(self) -> int:
        return self.nbytes


def numbered_outputs(method: Method) -> list[str]:
    """Return the outputs whose values are ids, which mean nothing outside their tile."""
    return [LABELS] * method.numbers_objects + [BASINS] * method.oversegments


def label_tile(
    model: Model, window: Window, frame: Frame, *, joined: bool, alone: bool
) -> LabelledTile:
    """Label `frame`, which is a tile's window with its halo, and cut the halo off.

    Tiles that memory holds only `alone` take turns. The kernels still use all the threads.
    """
    with _one_at_a_time if alone else nullcontext():
        result = apply_model(model, frame)
    outputs = {name: getattr(result, name) for name in (LABELS, MEMBERSHIPS, UNCERTAINTY, BASINS)}
    outputs |= result.maps
    core = tuple(
        slice(part.start - at, part.stop - at)
        for part, at in zip(window, frame.origin, strict=True)
    )
    if model.method.needs_seeds:
        outputs[LABELS] = outputs[LABELS].astype(ID_DTYPE)
    seams = {}
    for name in numbered_outputs(model.method):
        if joined:
            one_further = tuple(slice(part.start, part.stop + 1) for part in core)
            seams[name] = Seams.of(outputs[name][one_further], window, frame.full_shape)
        else:
            outputs[name] = positional_ids(outputs[name], frame.origin, frame.full_shape)
    cropped = {
        name: np.ascontiguousarray(array[..., *core])
        for name, array in outputs.items()
        if array is not None
    }
    return LabelledTile(frame.crop(core), cropped, seams)
