"""A multiscale OME-Zarr image that dask tasks fill, a whole number of chunks each."""

import math
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, Self

import dask.array as da
import numpy as np

from napari_fuzzyseg import progress
from napari_fuzzyseg.arrays import Array, Window
from napari_fuzzyseg.engine.tiles.scheduler import check_reachable, compute_each
from napari_fuzzyseg.engine.tiles.tiling import Place, Shape, Task, Tiles
from napari_fuzzyseg.io.ome_zarr.placement import CHANNEL, SPACE, Placement
from napari_fuzzyseg.io.ome_zarr.reading import import_zarr

_CHUNK_PIXELS = 1 << 20
_OVERVIEW_SIDE = 512  # pixels


@dataclass(frozen=True, eq=False)
class Pyramid:
    """Labels, or with `n_classes` memberships, on the grid of `tiles`."""

    path: Path
    tiles: Tiles
    placement: Placement
    n_classes: int | None = None

    @classmethod
    def create(
        cls, path: Path, tiles: Tiles, placement: Placement, dtype: Any, n_classes: int | None
    ) -> Self:
        """Write the metadata of all the levels, and no pixel yet."""
        placement = placement.with_classes() if n_classes else placement
        pyramid = cls(path.resolve(), tiles, placement, n_classes)
        shape = pyramid._in_file_order(tiles.image.label_shape, n_classes, 1)
        chunks = pyramid._in_file_order(tiles.image.label_key(1, _chunk_within(tiles)), 1, 1)
        steps = pyramid._steps()
        name = "memberships" if n_classes else "labels"
        attributes = placement.attributes(name, steps, labels=not n_classes)
        options: dict[str, Any]
        if placement.version == "0.4":
            zarr_format, options = 2, {"chunk_key_encoding": {"name": "v2", "separator": "/"}}
        else:
            zarr_format, options = 3, {"dimension_names": [a["name"] for a in placement.axes]}
        group = import_zarr().create_group(path, zarr_format=zarr_format, attributes=attributes)
        for level, step in enumerate(steps):
            lengths = (-(-np.array(shape) // step)).tolist()
            own_chunks = np.minimum(chunks, lengths).tolist()
            group.create_array(
                str(level), shape=lengths, chunks=own_chunks, dtype=dtype, fill_value=0, **options
            )
        return pyramid

    def store(self, place: Place, tile: Task) -> Task:
        """Return a task that writes what the task `tile` gives to the finest level."""
        box = self.tiles.image.label_key(place[0], self.tiles.window(place))
        in_file = self._in_file_order(box, slice(None), 0)
        return (partial(_write, self.path / "0", in_file), tile)

    def finish(self) -> None:
        """Fill each coarser level from the one before, once the finest is whole."""
        steps = np.array(self._steps())
        for level in range(1, len(steps)):
            with progress.stage(1 - 4.0 ** (1 - level), 1 - 4.0**-level):
                self._fill_level(level, (steps[level] // steps[level - 1]).tolist())
        for leftover in self.path.rglob("*.partial"):  # zarr's, from a worker that was killed
            leftover.unlink()

    def _fill_level(self, level: int, step: Shape) -> None:
        source, target = self.path / str(level - 1), self.path / str(level)
        array = _open(target)
        boxes = da.core.slices_from_chunks(da.core.normalize_chunks(array.chunks, array.shape))
        compute_each([(partial(_shrink, source, target, box, step),) for box in boxes])

    def _in_file_order(self, of_labels: tuple[Any, ...], of_classes: Any, filler: Any) -> Any:
        """Spread what is said of the labels' axes over the file's, which has squeezed ones too."""
        values, kept = iter(of_labels), self.placement.kept
        return tuple(
            of_classes if kind == CHANNEL else next(values) if n in kept else filler
            for n, kind in enumerate(self.placement.types)
        )

    def _steps(self) -> list[Shape]:
        """Return, for each level, how many of the finest pixels lie between two of its own."""
        is_spatial = np.equal(self.placement.types, SPACE)
        lengths = np.where(is_spatial, self._in_file_order(self.tiles.image.label_shape, 1, 1), 1)
        sizes = self._in_file_order(self.tiles.image.label_key(1, self.tiles.image.spacing), 1, 1)
        steps = [np.ones(len(lengths), int)]
        while (can_shrink := lengths > steps[-1]).any():
            has_overview = (lengths / steps[-1]).max() <= _OVERVIEW_SIDE
            if has_overview and len(steps) >= max(self.placement.n_levels, 2):
                break
            spacing = steps[-1] * sizes  # a coarse axis waits for the others to catch up
            is_fine = spacing < 2 * spacing[can_shrink].min()
            steps.append(steps[-1] * np.where(can_shrink & is_fine, 2, 1))
        return [tuple(step.tolist()) for step in steps]


def _chunk_within(tiles: Tiles) -> Shape:
    """Return a chunk shape that viewers read quickly, and that no two tiles share."""
    chunk = list(tiles.shape)
    while math.prod(chunk) > _CHUNK_PIXELS:
        halvable = [a for a, n in enumerate(chunk) if n % 2 == 0 or len(tiles.chunks[a]) == 1]
        axis = max(halvable, key=chunk.__getitem__, default=None)
        if axis is None or chunk[axis] == 1:
            break
        chunk[axis] = -(-chunk[axis] // 2)
    return tuple(chunk)


def _open(path: Path) -> Any:
    # Opened anew by each task, so that a worker which cannot see it does not write elsewhere.
    check_reachable(path)
    return import_zarr().open_array(path, mode="r+")


def _write(path: Path, box: tuple[Any, ...], values: Array) -> None:
    _open(path)[box] = values


def _shrink(source: Path, target: Path, box: Window, step: Shape) -> None:
    strided = tuple(slice(p.start * n, p.stop * n, n) for p, n in zip(box, step, strict=True))
    _write(target, box, _open(source)[strided])
