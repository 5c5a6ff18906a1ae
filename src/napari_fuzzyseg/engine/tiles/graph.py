"""Applies a model tile by tile, as dask arrays that equal the in-memory result."""

import math
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import dask.array as da
import numpy as np
from dask.highlevelgraph import HighLevelGraph

from napari_fuzzyseg.arrays import Array, label_dtype
from napari_fuzzyseg.engine.apply import halo_of
from napari_fuzzyseg.engine.checks import check_seeds
from napari_fuzzyseg.engine.memory import bytes_needed, free_bytes
from napari_fuzzyseg.engine.notes import sampled_values, scale_notes
from napari_fuzzyseg.engine.recipe import Recipe
from napari_fuzzyseg.engine.tiles import joining
from napari_fuzzyseg.engine.tiles.labelling import (
    BASINS,
    LABELS,
    MEMBERSHIPS,
    UNCERTAINTY,
    LabelledTile,
    label_tile,
    numbered_outputs,
)
from napari_fuzzyseg.engine.tiles.scale_watch import ScaleWatch
from napari_fuzzyseg.engine.tiles.scheduler import unique_name, with_layer
from napari_fuzzyseg.engine.tiles.tiling import Place, Shape, Task, Tiles, check_extent
from napari_fuzzyseg.errors import InputError
from napari_fuzzyseg.image.image import Image
from napari_fuzzyseg.kernels.threads import n_threads
from napari_fuzzyseg.methods.base import Model
from napari_fuzzyseg.methods.result import Result

_TILE_WIDTHS = (2, 1, 0.5)  # in halos; narrower tiles repeat more work, but need less memory


def check_can_be_tiled(image: Image, recipe: Recipe) -> None:
    """Refuse, before any pixel is read, a method that needs more of this image than fits."""
    method = recipe.method
    if method.needs_whole_frame and bytes_needed(image, recipe, image.spatial_shape) > free_bytes():
        raise InputError(
            f"{method.title} cannot work chunk by chunk, and a frame of shape "
            f"{image.spatial_shape} does not fit in memory. {method.needs_whole_frame} "
            "Use a crop, a coarser level, or a method such as Fuzzy c-means."
        )
    check_extent(image.label_shape)


class TiledSegmentation:
    """The dask graph that labels each tile once, whichever outputs are then taken from it.

    Unless `joined`, objects and basins are named after their position rather than numbered 1..n,
    so that no tile waits for another. `tile_shape` overrides the choice of tiles. A model that
    was not fitted on this image warns, as the tiles are computed, if their scale is not its own.
    """

    def __init__(
        self,
        image: Image,
        model: Model,
        *,
        is_own_fit: bool = True,
        joined: bool = True,
        tile_shape: Shape | None = None,
    ) -> None:
        check_seeds(model.method, image)
        check_can_be_tiled(image, Recipe.of(model))
        model.encoder.check(image.n_channels)
        self.model, self._joined = model, joined
        self._halo = _halo(image, model)
        self.tiles = Tiles(image, tile_shape) if tile_shape else self._choose_tiles(image)
        self._alone = not self._memory_holds(2 * n_threads, self.tiles)  # with room to spare
        self._name = unique_name("segment")
        self._watch = None if is_own_fit else ScaleWatch(model, len(self.tiles.places))
        labelled = {self.tile(place): self._labelling(place) for place in self.tiles.places}
        self.graph = self.tiles.graph(self._name, labelled)

    def tile(self, place: Place) -> tuple[Any, ...]:
        """Return the key of a tile's `LabelledTile`."""
        return (self._name, *place)

    def result(self) -> Result:
        """Return all the outputs as dask arrays."""
        method = self.model.method
        return Result(
            self.model,
            labels=self.array(LABELS),
            memberships=self.array(MEMBERSHIPS) if method.fuzzy else None,
            uncertainty=self.array(UNCERTAINTY) if method.fuzzy else None,
            oversegmentation=self.array(BASINS) if method.oversegments else None,
            maps={name: self.array(name) for name in method.maps},
            notes=self.model.notes if self._watch is None else (),
        )

    def array(self, output: str) -> Any:
        """Return one output as a dask array with a chunk for each tile."""
        tiles, name = self.tiles, unique_name(output)
        if self._joined and output in numbered_outputs(self.model.method):
            graph, per_tile = self._renumbering(output)
        else:
            graph, per_tile = self.graph, [self._watched(output, place) for place in tiles.places]
        classes = [(self.model.n_classes,)] if output == MEMBERSHIPS else []
        chunks = (*classes, *tiles.image.label_key((1,) * tiles.image.n_frames, tiles.chunks))
        axis = tiles.image.label_frame_axis
        shaped = partial(np.expand_dims, axis=() if axis is None else axis + len(classes))
        tasks = {}
        for place, task in zip(tiles.places, per_tile, strict=True):
            block = (*[0] * len(classes), *tiles.image.label_key(place[0], place[1:]))
            tasks[name, *block] = (shaped, task)
        meta = np.empty((0,) * len(chunks), self.dtype(output))
        return da.Array(with_layer(graph, name, tasks), name, chunks, meta=meta)

    def take(self, output: str, place: Place) -> Task:
        """Return a task that gives one tile of an output: with no frame axis, and not joined."""
        return (partial(_output, output), self.tile(place))

    def seams(self, output: str, place: Place) -> Task:
        """Return a task that gives the `Seams` of one tile of an output."""
        return (partial(_seams, output), self.tile(place))

    def sample(self, place: Place) -> Task:
        """Return a task that gives a tile's share of the values for `scale_notes`."""
        return (
            partial(_sample, self.model.channel_names, 1 / len(self.tiles.places)),
            self.tile(place),
        )

    def notes(self, samples: Sequence[Array]) -> tuple[str, ...]:
        """Return what the user should know, given every tile's `sample`."""
        if self._watch is None:
            return self.model.notes
        return scale_notes(self.model, np.concatenate(samples))

    def joiner(self, output: str) -> Callable[..., dict[Place, Array]]:
        """Return the function from every tile's seams to the final numbers of its ids."""
        unanimous = output == LABELS and self.model.method.drops_whole_objects
        return partial(joining.join, self.tiles.places, self.tiles.image.spatial_shape, unanimous)

    def dtype(self, output: str) -> np.dtype[Any]:
        """Return an output's type. That of ids cannot wait until they are counted."""
        if output == BASINS or (output == LABELS and self.model.method.finds_objects):
            return joining.ID_DTYPE
        return label_dtype(max(self.model.classes)) if output == LABELS else np.dtype(np.float32)

    def _watched(self, output: str, place: Place) -> Task:
        if self._watch is None:
            return self.take(output, place)
        return (
            _last,
            (partial(self._watch.see, place), self.sample(place)),
            self.take(output, place),
        )

    def _choose_tiles(self, image: Image) -> Tiles:
        if self.model.method.needs_whole_frame:
            return Tiles(image, image.spatial_shape)
        for width in _TILE_WIDTHS:
            tiles = Tiles.of(image, tuple(math.ceil(width * reach) for reach in self._halo))
            if self._memory_holds(1, tiles):
                return tiles
        raise InputError(
            f"Here {self.model.method.title} looks {max(self._halo):,} pixels around each one, and "
            "a chunk with that margin does not fit in memory. Lower the sizes among its "
            "parameters, or use a coarser level of the image."
        )

    def _memory_holds(self, count: int, tiles: Tiles) -> bool:
        with_halo = np.add(tiles.shape, np.multiply(self._halo, 2))
        first, *rest = np.minimum(with_halo, tiles.image.spatial_shape).tolist()
        return (
            bytes_needed(tiles.image, Recipe.of(self.model), (count * first, *rest)) <= free_bytes()
        )

    def _labelling(self, place: Place) -> Task:
        window = self.tiles.window(place)
        with_halo = tuple(
            slice(max(part.start - reach, 0), min(part.stop + reach, end))
            for part, reach, end in zip(
                window, self._halo, self.tiles.image.spatial_shape, strict=True
            )
        )
        label = partial(label_tile, self.model, window, joined=self._joined, alone=self._alone)
        return (label, self.tiles.read(place[0], with_halo))

    def _renumbering(self, output: str) -> tuple[HighLevelGraph, list[Task]]:
        """Return a graph that joins the tiles, and the task that then renumbers each."""
        name, places = unique_name("join"), self.tiles.places
        packed, seams, turn = (f"{prefix}-{name}" for prefix in ("pack", "seams", "turn"))
        tasks: dict[Any, Task] = {}
        renumbered: list[Task] = []
        for n, place in enumerate(places):
            tasks[packed, n] = (joining.pack, self._watched(output, place))
            tasks[seams, n] = self.seams(output, place)
            # This chain only suggests an order. Without it dask visits the tiles at random, and
            # holds most of the input for the sake of their neighbours' halos.
            tasks[turn, n] = (_last, (seams, n), (turn, n - 1) if n else None)
            renumbered.append((joining.renumber, (packed, n), (partial(_item, place), name)))
        join = (self.joiner(output), *((seams, n) for n in range(len(places))))
        tasks[name] = (_last, (turn, len(places) - 1), join)
        return with_layer(self.graph, name, tasks), renumbered


def _output(name: str, tile: LabelledTile) -> Array:
    return tile.outputs[name]


def _sample(channels: tuple[str, ...], share: float, tile: LabelledTile) -> Array:
    return sampled_values([tile.frame.in_order(channels)], share)


def _item(place: Place, numbers: dict[Place, Array]) -> Array:
    return numbers[place]


def _last(*values: Any) -> Any:
    return values[-1]


def _seams(name: str, tile: LabelledTile) -> joining.Seams:
    return tile.seams[name]


def _halo(image: Image, model: Model) -> Shape:
    if model.method.needs_whole_frame:
        return image.spatial_shape
    overlap = 1 if numbered_outputs(model.method) else 0
    return tuple(reach + overlap for reach in halo_of(model, image.spacing))
