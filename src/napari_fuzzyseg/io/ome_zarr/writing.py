"""Segments a large image into OME-Zarr files and a table, labelling each tile once."""

import math
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any

import pandas as pd

from napari_fuzzyseg import progress
from napari_fuzzyseg.arrays import Array, Placeholder, Window
from napari_fuzzyseg.engine.tiles import joining
from napari_fuzzyseg.engine.tiles.graph import TiledSegmentation
from napari_fuzzyseg.engine.tiles.labelling import LABELS, MEMBERSHIPS, UNCERTAINTY, LabelledTile
from napari_fuzzyseg.engine.tiles.scheduler import check_reachable, compute_each
from napari_fuzzyseg.engine.tiles.tiling import Place, Task, Tiles
from napari_fuzzyseg.image.axes import spatial_letters
from napari_fuzzyseg.io.atomic import remove, replacing
from napari_fuzzyseg.io.ome_zarr.pyramid import Pyramid
from napari_fuzzyseg.io.zarr_folders import check_replaceable
from napari_fuzzyseg.measurement.label_totals import LabelTotals
from napari_fuzzyseg.measurement.outlines import Outlines, with_next_pixels
from napari_fuzzyseg.measurement.table import table_of_frames, totals_of, with_class_names

Sums = tuple[Sequence[LabelTotals], Sequence[Array]]
"""Each tile's totals, and a sample of its values."""

_FINEST_SHARE, _OUTLINED_SHARE = 0.85, 0.92  # of the progress bar
_BLOCK_BYTES = 1 << 24
_LABELLING_SHARE = 0.9  # of the first, where objects are renumbered afterwards


def segment_to_zarr(
    tiled: TiledSegmentation, path: Path, memberships: Path | None = None
) -> tuple[pd.DataFrame, tuple[str, ...]]:
    """Write multiscale OME-Zarr labels. Return the table that `measure` would give, and notes.

    `memberships` is the path of a second OME-Zarr with a channel for each class, which hard
    methods do not write. A Zarr at either path is replaced, but only when the new one is whole.
    """
    model, image = tiled.model, tiled.tiles.image
    paths = {LABELS: path}
    if memberships is not None and model.method.fuzzy:
        paths[MEMBERSHIPS] = memberships
    with ExitStack() as stack:
        pyramids = {}
        for output, final in paths.items():
            check_replaceable(final)
            shape, axes = image.label_shape, image.label_axes
            if output == MEMBERSHIPS:
                shape, axes = (model.n_classes, *shape), "C" + axes
            coming = image.with_data(Placeholder(shape, tiled.dtype(output)), axes)
            if output == LABELS:
                coming = coming.replace(is_labels=True, class_names=model.class_names)
            pyramids[output] = Pyramid.create(
                stack.enter_context(replacing(final)), coming, tiled.tiles.shape
            )
        with progress.stage(0, _FINEST_SHARE):
            write = _write_objects if model.method.numbers_objects else _write_as_labelled
            totals, samples = write(tiled, pyramids)
        with progress.stage(_FINEST_SHARE, _OUTLINED_SHARE):
            table = table_of_frames(totals, _outlines(pyramids[LABELS], tiled), image)
        with progress.stage(_OUTLINED_SHARE, 1):
            progress.staged_map(Pyramid.finish, list(pyramids.values()))
        return with_class_names(table, model.class_names), tiled.notes(samples)


def _store(pyramid: Pyramid, tiles: Tiles, place: Place, tile: Task) -> Task:
    """Return a task that writes a tile's labels, or its memberships with the classes first."""
    classes = {"C": slice(None)} if "C" in pyramid.axes else {}
    window = dict(zip(spatial_letters(tiles.image.axes), tiles.window(place), strict=True))
    return pyramid.store({"T": place[0]} | classes | window, tile)


def _write_as_labelled(tiled: TiledSegmentation, pyramids: Mapping[str, Pyramid]) -> Sums:
    totals, samples, *_ = zip(*_label_all(tiled, pyramids, lambda place: []), strict=True)
    return totals, samples


def _write_objects(tiled: TiledSegmentation, pyramids: Mapping[str, Pyramid]) -> Sums:
    """Label and sum up under each tile's own ids, which wait on disk for their final numbers."""
    labels, places = pyramids[LABELS], tiled.tiles.places
    others = {output: pyramid for output, pyramid in pyramids.items() if output != LABELS}
    waiting = labels.path / "unjoined"
    waiting.mkdir()
    paths = {place: waiting / str(n) for n, place in enumerate(places)}

    def set_aside(place: Place) -> list[Task]:
        return [tiled.seams(LABELS, place), (_save, paths[place], tiled.take(LABELS, place))]

    with progress.stage(0, _LABELLING_SHARE):
        totals, samples, seams, *_ = zip(*_label_all(tiled, others, set_aside), strict=True)
    numbers = tiled.joiner(LABELS)(*seams)
    with progress.stage(_LABELLING_SHARE, 1):
        loads = {place: (partial(_load, paths[place], numbers[place]),) for place in places}
        compute_each([_store(labels, tiled.tiles, *each) for each in loads.items()])
    remove(waiting)
    return [
        replace(own, labels=numbers[place][own.labels].astype(int))
        for place, own in zip(places, totals, strict=True)
    ], samples


def _label_all(
    tiled: TiledSegmentation, pyramids: Mapping[str, Pyramid], more: Callable[[Place], list[Task]]
) -> list[list[Any]]:
    """Store each tile's outputs. Return its totals, its sample and the results of `more`."""

    def finishing(place: Place) -> Task:
        stores = [
            _store(each, tiled.tiles, place, tiled.take(name, place))
            for name, each in pyramids.items()
        ]
        return (list, [(_totals, tiled.tile(place)), tiled.sample(place), *more(place), *stores])

    return compute_each([finishing(place) for place in tiled.tiles.places], tiled.graph)


def _save(path: Path, ids: Array) -> None:
    check_reachable(path.parent)
    path.write_bytes(joining.pack(ids))


def _load(path: Path, numbers: Array) -> Array:
    return joining.renumber(path.read_bytes(), numbers)


def _totals(tile: LabelledTile) -> LabelTotals:
    outputs, frame = tile.outputs, tile.frame
    return totals_of(outputs[LABELS], frame.origin, frame, outputs.get(UNCERTAINTY))


def _outlines(labels: Pyramid, tiled: TiledSegmentation) -> list[Outlines]:
    """Read the labels back, because an outline crosses into tiles that were labelled apart.

    The next pixels cost whole further chunks, so neighbouring tiles are read as one block.
    """
    tiles = tiled.tiles
    n_tiles = _BLOCK_BYTES / (math.prod(tiles.shape) * tiled.dtype(LABELS).itemsize)
    side = max(1, int(n_tiles ** (1 / len(tiles.shape))))
    blocks: dict[Place, list[Place]] = defaultdict(list)
    for frame, *position in tiles.places:
        blocks[frame, *(at // side for at in position)].append((frame, *position))

    def outlining(places: list[Place]) -> Task:
        windows = list(map(tiles.window, places))
        spans = zip(windows[0], with_next_pixels(windows[-1]), strict=True)
        block = [slice(first.start, last.stop) for first, last in spans]
        box = dict(zip(spatial_letters(tiles.image.axes), block, strict=True))
        return (partial(_outlines_in, windows), labels.load({"T": places[0][0]} | box))

    found = compute_each(list(map(outlining, blocks.values())))
    by_place = dict(zip(chain(*blocks.values()), chain(*found), strict=True))
    return [by_place[place] for place in tiles.places]


def _outlines_in(windows: Sequence[Window], block: Array) -> list[Outlines]:
    """Outline each window of a block that starts where the first does."""

    def within(window: Window) -> Window:
        spans = zip(with_next_pixels(window), windows[0], strict=True)
        return tuple(slice(own.start - first.start, own.stop - first.start) for own, first in spans)

    return [Outlines.of(block[within(window)], window) for window in windows]
