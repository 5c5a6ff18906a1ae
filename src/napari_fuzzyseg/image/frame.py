"""One time point of an image, or a window of it, in memory."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from napari_fuzzyseg.arrays import Array, Mask, Window
from napari_fuzzyseg.errors import InputError
from napari_fuzzyseg.kernels.threads import map_chunks

_CHUNK = 1 << 19

PAINTINGS = {
    "scribbles": "whole class numbers",
    "examples": "whole object numbers",
    "background": "a mask or whole numbers",
    "seeds": "whole object numbers",
}
"""The fields that hold what was painted or found before, and what each may hold."""


@dataclass(frozen=True, eq=False)
class Frame:
    """What methods fit on and apply to.

    `pixels` has shape (*spatial, channel) and the input's own dtype. It is usually a view of the
    user's array, so it is never written to. `valid` is None when every pixel counts, and
    each of `scribbles`, `examples`, `background` and `seeds` when it is empty there. `origin`
    places the window within `full_shape`. `mask` is as it was given, so it may number objects.
    """

    pixels: Array
    rgb: bool
    spacing: tuple[float, ...]
    valid: Mask | None
    scribbles: Array | None
    origin: tuple[int, ...]
    full_shape: tuple[int, ...]
    channel_names: tuple[str, ...] = ()
    examples: Array | None = None
    background: Array | None = None
    seeds: Array | None = None
    mask: Array | None = None

    @classmethod
    def of(
        cls,
        pixels: Array,
        *,
        rgb: bool,
        mask: Array | None = None,
        **fields: Any,
    ) -> Self:
        """Take pixels as they were read. Those masked, transparent or not finite are not valid."""
        valid = None if mask is None else is_inside(mask)
        if np.ma.isMaskedArray(pixels):
            valid = _both(valid, ~np.ma.getmaskarray(pixels).any(axis=-1))
        pixels = np.asarray(pixels)
        if rgb and pixels.shape[-1] == 4:
            valid, pixels = _both(valid, pixels[..., 3] > 0), pixels[..., :3]
        if pixels.dtype.kind == "f" and not (finite := np.isfinite(pixels)).all():
            valid = _both(valid, finite.all(axis=-1))
        for name in PAINTINGS:
            fields[name] = _painted_numbers(fields.get(name), valid, name)
        return cls(
            pixels=pixels,
            rgb=rgb,
            valid=None if valid is None or valid.all() else np.ascontiguousarray(valid),
            mask=mask,
            **fields,
        )

    @property
    def shape(self) -> tuple[int, ...]:
        return self.pixels.shape[:-1]

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def n_channels(self) -> int:
        return self.pixels.shape[-1]

    @property
    def is_whole_plane(self) -> bool:
        return len(self.shape) == 2 and self.shape == self.full_shape

    @cached_property
    def n_valid(self) -> int:
        return self.size if self.valid is None else int(np.count_nonzero(self.valid))

    @cached_property
    def rows(self) -> Array:
        """The pixels as (pixel, channel)."""
        return self.pixels.reshape(-1, self.n_channels)

    @cached_property
    def extremes(self) -> tuple[float, ...]:
        """The lowest and the highest valid value, or nothing if no pixel is valid."""

        def ends(start: int, stop: int) -> list[float]:
            rows = self.valid_rows(start, stop)
            return [float(rows.min()), float(rows.max())] if rows.size else []

        found = [end for chunk in map_chunks(ends, self.size, _CHUNK) for end in chunk]
        return (min(found), max(found)) if found else ()

    def within(self, mask: Mask) -> Self:
        """Return this frame with only those of its valid pixels that are in a mask."""
        return replace(self, valid=np.ascontiguousarray(_both(self.valid, mask)))

    def in_order(self, names: tuple[str, ...]) -> Self:
        """Return this frame with its channels in the order of these names, if it has just those."""
        own = self.channel_names
        if own == names or sorted(own) != sorted(set(names)):
            return self
        order = [own.index(name) for name in names]
        return replace(self, pixels=self.pixels[..., order], channel_names=names)

    def values_at(self, positions: Array) -> Array:
        """Return the rows at flat positions."""
        rows = self.rows  # `take` is much the faster, but first copies what is not contiguous
        return rows.take(positions, axis=0) if rows.flags.c_contiguous else rows[positions]

    def valid_rows(self, start: int = 0, stop: int | None = None) -> Array:
        """Return the valid ones among a range of rows."""
        rows = self.rows[start:stop]
        if self.valid is None:
            return rows
        return np.compress(self.valid.reshape(-1)[start:stop], rows, axis=0)

    def crop(self, window: Window) -> Self:
        """Return a window of this frame, which knows where it lies."""
        starts = [part.indices(n)[0] for part, n in zip(window, self.shape, strict=True)]
        parts = {name: getattr(self, name) for name in PAINTINGS}
        paintings: dict[str, Any] = {
            name: each[window].copy() if each is not None and each[window].any() else None
            for name, each in parts.items()
        }
        return replace(
            self,
            pixels=self.pixels[window],
            valid=None if self.valid is None else np.ascontiguousarray(self.valid[window]),
            mask=None if self.mask is None else self.mask[window],
            origin=tuple(a + b for a, b in zip(self.origin, starts, strict=True)),
            **paintings,
        )


def window_radii(spacing: tuple[float, ...], radius: float) -> tuple[int, ...]:
    """Return the reach along each axis of `radius` pixels along the finest one."""
    return tuple(round(radius * min(spacing) / step) for step in spacing)


def is_inside(mask: Any) -> Any:
    """Return where a NumPy or dask mask selects: neither 0 nor NaN."""
    return (mask != 0) & (mask == mask) if mask.dtype.kind == "f" else mask != 0


def _both(valid: Mask | None, other: Any) -> Mask:
    return other if valid is None else valid & other


def _painted_numbers(painting: Array | None, valid: Mask | None, name: str) -> Array | None:
    """Return what is painted on valid pixels, or None if nothing is."""
    if painting is not None and valid is not None:
        painting = np.where(valid, painting, 0)
    if painting is None or not painting.any():
        return None
    if painting.min() < 0 or (painting.dtype.kind == "f" and (painting % 1 != 0).any()):
        raise InputError(f"The {name} must be {PAINTINGS[name]}, with 0 where unpainted.")
    return np.ascontiguousarray(painting, np.min_scalar_type(int(painting.max())))
