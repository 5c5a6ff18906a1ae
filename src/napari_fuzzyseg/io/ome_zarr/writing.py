"""Segments a large image into OME-Zarr files and a table, labelling each tile once."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd

from napari_fuzzyseg import progress
from napari_fuzzyseg.arrays import Array
from napari_fuzzyseg.engine.tiles import joining
from napari_fuzzyseg.engine.tiles.graph import TiledSegmentation
from napari_fuzzyseg.engine.tiles.labelling import LABELS, MEMBERSHIPS, UNCERTAINTY, LabelledTile
from napari_fuzzyseg.engine.tiles.scheduler import check_reachable, compute_each
from napari_fuzzyseg.engine.tiles.tiling import Place, Task, Tiles
from napari_fuzzyseg.errors import InputError
from napari_fuzzyseg.image.image import Image
from napari_fuzzyseg.io.atomic import remove, replacing
from napari_fuzzyseg.io.ome_zarr.placement import Placement
from napari_fuzzyseg.io.ome_zarr.pyramid import Pyramid
from napari_fuzzyseg.io.ome_zarr.reading import is_zarr
from napari_fuzzyseg.measurement.label_totals import LabelTotals
from napari_fuzzyseg.measurement.table import table_of, totals_of

Sums = tuple[Sequence[LabelTotals], Sequence[Array]]
"""Each tile's totals, and a sample of its values."""

_FINEST_SHARE = 0.9  # of the progress bar
_LABELLING_SHARE = 0.9  # of that, where objects are renumbered afterwards


def segment_to_zarr(
    tiled: TiledSegmentation, path: Path, memberships: Path | None = None
) -> tuple[pd.DataFrame, tuple[str, ...]]:
    """Write multiscale OME-Zarr labels. Return the table that `measure` would give, and notes.

    `memberships` is the path of a second OME-Zarr with a channel for each class, which hard
    methods do not write. A Zarr at either path is replaced, but only when the new one is whole.
    """
    model, placement = tiled.model, _label_placement(tiled.tiles.image)
    paths = {LABELS: path}
    if memberships is not None and model.method.fuzzy:
        paths[MEMBERSHIPS] = memberships
    with ExitStack() as stack:
        pyramids = {}
        for output, final in paths.items():
            _check_replaceable(final)
            n_classes = model.n_classes if output == MEMBERSHIPS else None
            hidden = stack.enter_context(replacing(final))
            dtype = tiled.dtype(output)
            pyramids[output] = Pyramid.create(hidden, tiled.tiles, placement, dtype, n_classes)
        with progress.stage(0, _FINEST_SHARE):
            write = _write_objects if model.method.finds_objects else _write_classes
            totals, samples = write(tiled, pyramids)
        with progress.stage(_FINEST_SHARE, 1):
            progress.staged_map(Pyramid.finish, list(pyramids.values()))
        return _table(tiled.tiles, totals), tiled.notes(samples)


def _label_placement(image: Image) -> Placement:
    """Use the file's placement, unless its axes were overruled so that it no longer fits."""
    placement = image.header
    if isinstance(placement, Placement) and len(placement.without_channels().kept) == len(
        image.label_shape
    ):
        return placement.without_channels()
    return Placement.of_labels(image)


def _check_replaceable(path: Path) -> None:
    if path.exists() and not is_zarr(path) and (path.is_file() or any(path.iterdir())):
        raise InputError(f"{path} exists and is no Zarr, so it is left alone. Choose another name.")


def _write_classes(tiled: TiledSegmentation, pyramids: Mapping[str, Pyramid]) -> Sums:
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
        compute_each([labels.store(p, (partial(_load, paths[p], numbers[p]),)) for p in places])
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
        stores = [each.store(place, tiled.take(name, place)) for name, each in pyramids.items()]
        return (list, [(_totals, tiled.tile(place)), tiled.sample(place), *more(place), *stores])

    return compute_each([finishing(place) for place in tiled.tiles.places], tiled.graph)


def _save(path: Path, ids: Array) -> None:
    check_reachable(path.parent)
    path.write_bytes(joining.pack(ids))


def _load(path: Path, numbers: Array) -> Array:
    return joining.renumber(path.read_bytes(), numbers)


def _totals(tile: LabelledTile) -> LabelTotals:
    return totals_of(tile.outputs[LABELS], tile.frame, tile.outputs.get(UNCERTAINTY))


def _table(tiles: Tiles, totals: Sequence[LabelTotals]) -> pd.DataFrame:
    per_frame, tables = len(totals) // tiles.image.n_frames, []
    for index in range(tiles.image.n_frames):
        merged = LabelTotals.merged(totals[index * per_frame : (index + 1) * per_frame])
        table = table_of(merged, tiles.image.spacing)
        if tiles.image.frame_axis is not None:
            table.insert(0, "frame", index)
        tables.append(table[table["label"] > 0])  # joining may drop an object
    return pd.concat(tables, ignore_index=True)
