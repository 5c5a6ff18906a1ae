"""Where an OME-Zarr image lies, kept so that its labels can be put in the same place."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from napari_fuzzyseg.image.image import Image

Axis = Mapping[str, Any]
Transform = Mapping[str, Any]
TIME, CHANNEL, SPACE = "time", "channel", "space"

_UNMOVED = {"scale": 1.0, "translation": 0.0}


@dataclass(frozen=True)
class Placement:
    """The axes and coordinate transformations of an image's finest level.

    The level's `own` transformations stay apart from those `shared` by all levels, as in the file:
    readers differ in which they heed, so only the same layout lands in the same place in all.
    `squeezed` names the axes of length 1, which the array in memory does not have.
    """

    axes: Sequence[Axis]
    own: Sequence[Transform]
    shared: Sequence[Transform] = ()
    squeezed: frozenset[str] = frozenset()
    version: str = "0.5"
    n_levels: int = 1

    @classmethod
    def of_labels(cls, image: Image) -> Self:
        """Return the placement of the labels of an image that has none but its spacing."""
        axes = [{"name": name, "type": SPACE} for name in "zyx"[-len(image.spacing) :]]
        scale = list(image.spacing)
        if (at := image.label_frame_axis) is not None:
            axes.insert(at, {"name": "t", "type": TIME})
            scale.insert(at, 1.0)
        return cls(axes, [{"type": "scale", "scale": scale}])

    @property
    def types(self) -> list[str]:
        return [axis["type"] for axis in self.axes]

    @property
    def kept(self) -> list[int]:
        """The positions of the axes that the array in memory has."""
        return [n for n, axis in enumerate(self.axes) if axis["name"] not in self.squeezed]

    @property
    def scale(self) -> list[float]:
        """The pixel size along each axis."""
        scales = [each["scale"] for each in (*self.own, *self.shared) if each["type"] == "scale"]
        return np.prod([[1.0] * len(self.axes), *scales], axis=0).tolist()

    def without_channels(self) -> Self:
        """Return this placement less its channel axis."""
        return self._rearranged([n for n, kind in enumerate(self.types) if kind != CHANNEL])

    def with_classes(self) -> Self:
        """Return this placement with a channel axis, which the format wants right after time."""
        order: list[int | None] = [*range(len(self.axes))]
        order.insert(int(self.types[0] == TIME), None)
        return replace(self._rearranged(order), squeezed=self.squeezed - {"c"})

    def attributes(self, name: str, steps: Sequence[Sequence[int]], labels: bool) -> dict[str, Any]:
        """Return a group's metadata, for levels that take every so-manyth pixel along each axis."""
        datasets = [
            {"path": str(level), "coordinateTransformations": self._level_transforms(step)}
            for level, step in enumerate(steps)
        ]
        multiscale = {"name": name, "axes": self.axes, "datasets": datasets, "type": "nearest"}
        if self.shared:
            multiscale["coordinateTransformations"] = self.shared
        version = {"version": self.version}
        inner = version if self.version == "0.4" else {}
        content = {"multiscales": [inner | multiscale]} | ({"image-label": inner} if labels else {})
        return content if self.version == "0.4" else {"ome": version | content}

    def _level_transforms(self, step: Sequence[int]) -> list[Transform]:
        return [
            {**each, "scale": np.multiply(each["scale"], step).tolist()}
            if each["type"] == "scale"
            else each
            for each in self.own
        ]

    def _rearranged(self, order: Sequence[int | None]) -> Self:
        """Keep the listed axes, with a new channel axis in the place of None."""

        def rearranged(transform: Transform) -> Transform:
            kind = transform["type"]
            values = [_UNMOVED[kind] if n is None else transform[kind][n] for n in order]
            return {"type": kind, kind: values}

        return replace(
            self,
            axes=[{"name": "c", "type": CHANNEL} if n is None else self.axes[n] for n in order],
            own=[rearranged(each) for each in self.own],
            shared=[rearranged(each) for each in self.shared],
        )
