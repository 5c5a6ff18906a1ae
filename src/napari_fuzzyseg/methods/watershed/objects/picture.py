"""The one channel in which objects are sought."""

import math
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from napari_fuzzyseg.arrays import Floats, Mask, Window
from napari_fuzzyseg.image.encoder import Encoder
from napari_fuzzyseg.image.frame import Frame
from napari_fuzzyseg.kernels.filters import masked_gaussian

BALL_VOLUMES = (1, 2, math.pi, 4 / 3 * math.pi)  # at radius 1, by the number of dimensions


@dataclass(frozen=True, eq=False)
class Picture:
    """A frame or window as float32. What `grey` holds at invalid pixels is finite and unused."""

    grey: Floats
    valid: Mask | None
    spacing: tuple[float, ...]
    origin: tuple[int, ...]
    full_shape: tuple[int, ...]

    @classmethod
    def of(cls, frame: Frame, encoder: Encoder) -> Self:
        return cls.blank(frame).showing(encoder.encode_frame(frame)[0])

    @classmethod
    def blank(cls, frame: Frame) -> Self:
        """Return a frame's place and valid pixels, without its values."""
        spacing = tuple(step / min(frame.spacing) for step in frame.spacing)
        grey = np.broadcast_to(np.float32(0), frame.shape)
        return cls(grey, frame.valid, spacing, frame.origin, frame.full_shape)

    @property
    def shape(self) -> tuple[int, ...]:
        return self.grey.shape

    @property
    def n_dimensions(self) -> int:
        """How many axes are longer than one pixel."""
        return sum(length > 1 for length in self.full_shape)

    @property
    def n_valid(self) -> int:
        return self.grey.size if self.valid is None else int(np.count_nonzero(self.valid))

    def share(self, mask: Mask) -> float:
        """Return the share of the valid pixels that a mask holds."""
        counted = mask if self.valid is None else mask & self.valid
        return int(np.count_nonzero(counted)) / max(self.n_valid, 1)

    def ball_volume(self, radius: float) -> float:
        """Return how many pixels a round object covers, as far as the image has room for it."""
        axes = zip(self.spacing, self.full_shape, strict=True)
        radii = [min(max(radius / step, 0.5), length / 2) for step, length in axes if length > 1]
        return BALL_VOLUMES[len(radii)] * math.prod(radii)

    def radii(self, length: float) -> list[int]:
        """Return a length as whole pixels along each axis."""
        return [round(length / step) for step in self.spacing]

    def noise_gain(self, sigma: float) -> float:
        """Return the share of white noise that a Gaussian blur leaves."""
        averaged = (max(1, 2 * math.sqrt(math.pi) * sigma / step) for step in self.spacing)
        return math.prod(map(min, averaged, self.full_shape)) ** -0.5

    def blurred(self, sigma: float) -> Floats:
        """Return the Gaussian average of the valid pixels."""
        return masked_gaussian(self.grey, sigma, self.spacing, self.valid)

    def showing(self, grey: Floats) -> Self:
        """Return other values in the same place."""
        return replace(self, grey=grey)

    def crop(self, window: Window) -> Self:
        """Return a part as an image of its own."""
        grey = np.ascontiguousarray(self.grey[window])
        valid = None if self.valid is None else np.ascontiguousarray(self.valid[window])
        return type(self)(grey, valid, self.spacing, (0,) * grey.ndim, grey.shape)

    def faces(self) -> list[Window]:
        """Return the sides of this window that lie on the border of the whole image."""
        faces = []
        for axis, (start, length) in enumerate(zip(self.origin, self.full_shape, strict=True)):
            before = (slice(None),) * axis
            if length > 1 and start == 0:
                faces.append((*before, slice(1)))
            if length > 1 and start + self.shape[axis] == length:
                faces.append((*before, slice(-1, None)))
        return faces
