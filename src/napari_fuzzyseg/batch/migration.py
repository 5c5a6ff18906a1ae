"""Takes over the records of version 0.1.0, which hold one checksum of all that made a result."""

import io
import json
from collections.abc import Sequence
from dataclasses import asdict, replace
from itertools import product

import numpy as np
import pandas as pd

from napari_fuzzyseg import progress
from napari_fuzzyseg.batch.inputs import Input, Reading
from napari_fuzzyseg.batch.listing import folded
from napari_fuzzyseg.batch.manifest import KEPT, Manifest, checksum, key_of
from napari_fuzzyseg.batch.provenance import (
    FIRST_VERSION,
    Provenance,
    contents_of,
    labels_file,
    may_have_moved,
    provenances,
    source_of,
)
from napari_fuzzyseg.batch.recipe_files import recipe_id, stored_recipes
from napari_fuzzyseg.batch.stored_labels import read_stored_labels
from napari_fuzzyseg.batch.tables import as_rows
from napari_fuzzyseg.errors import InputError
from napari_fuzzyseg.io.files import results_suffix
from napari_fuzzyseg.measurement.channel_columns import suffixes_of, with_suffixes
from napari_fuzzyseg.measurement.table import measure
from napari_fuzzyseg.methods.registry import method_named


def migrate(manifest: Manifest, inputs: Sequence[Input], reading: Reading) -> list[str]:
    """Fill in the provenance of these images' old records, and return notes."""
    notes: list[str] = []
    old = [(stem, each) for stem, each in provenances(manifest) if not each.contents]
    if not old:
        return notes
    recipes, by_name = stored_recipes(manifest).values(), _by_file_name(inputs)
    for stem, provenance in old:
        path = manifest.folder / provenance.source
        namesakes = by_name.get(folded(path.name), ())
        for item in [each for each in namesakes if each.path == path] or namesakes:
            progress.report()
            is_here = path == item.path
            if not (is_here or may_have_moved(path, item.path, manifest.folder)):
                continue
            text = next((t for t in recipes if _made(manifest, stem, item, reading, t)), "")
            if not (text or is_here or _has_its_intensities(manifest, stem, item, reading)):
                continue
            if item.series.name:  # the old rows would count its images a second time
                manifest.set_aside(stem)
                manifest.remove(stem)
                notes.append(f"{path.name} holds several images. Its old results are in {KEPT}/.")
            else:
                _take_over(manifest, stem, provenance, item, reading, text)
            break
    return notes


def _by_file_name(inputs: Sequence[Input]) -> dict[str, list[Input]]:
    found: dict[str, list[Input]] = {}
    for item in inputs:
        found.setdefault(folded(item.path.name), []).append(item)
    return found


def _made(manifest: Manifest, stem: str, item: Input, reading: Reading, recipe: str) -> bool:
    """Tell whether an old record was made from this image with this recipe."""
    sums = [checksum(path) for path in (item.path, *item.masks)]
    for memberships, overlays in product((False, True), repeat=2):
        extras = {"memberships": memberships, "overlays": overlays}
        settings = key_of(FIRST_VERSION, json.loads(recipe), reading.as_data(), extras)
        if manifest.has_key(stem, key_of(settings, results_suffix(item.path), sums)):
            return True
    return False


def _take_over(
    manifest: Manifest, stem: str, old: Provenance, item: Input, reading: Reading, recipe: str
) -> None:
    """Without a recipe, the record is of this image but never counts as done."""
    outputs, text = manifest.outputs(stem), manifest.text(stem)
    rows = _completed_rows(manifest, stem, item, reading) if recipe else None
    new = replace(
        old,
        source=source_of(item.series, manifest.folder),
        series=item.series.name,
        name=item.name,
        objects=method_named(json.loads(recipe)["method"]).finds_objects if recipe else None,
        contents=contents_of(item.series),
        masks=[checksum(path) for path in item.masks],
        recipe=recipe_id(recipe) if rows else "",
        reading=reading.as_data(),
    )
    manifest.publish(stem, new.key, {}, asdict(new), rows or text, staying=outputs)


def _has_its_intensities(manifest: Manifest, stem: str, item: Input, reading: Reading) -> bool:
    """Recognise an image by its old rows, since the checksum fails under other options."""
    table = _measured_again(manifest, stem, item, Reading(reading.axes), ("mean_",))
    return table is not None and not table.empty


def _completed_rows(manifest: Manifest, stem: str, item: Input, reading: Reading) -> str | None:
    """Return the old rows with today's further columns, unless the file is now read otherwise."""
    file = labels_file(manifest, stem)
    if manifest.checksum(file) != manifest.outputs(stem)[file]:
        return manifest.text(stem)  # missing or corrected, which the run sees to
    # Centroids and sizes show the geometry, and means the values. The rest only add rounding.
    table = _measured_again(manifest, stem, item, reading, ("mean_", "centroid_", "area", "vol"))
    return None if table is None else as_rows(table)


def _measured_again(
    manifest: Manifest, stem: str, item: Input, reading: Reading, agreeing: tuple[str, ...]
) -> pd.DataFrame | None:
    """Return the old rows with today's further columns, if columns that start so still agree."""
    stored = pd.read_csv(io.StringIO(manifest.text(stem)))
    try:
        image = item.open(reading)
        labels = read_stored_labels(manifest.folder / labels_file(manifest, stem), image)
        table = measure(labels.data, image)
    except InputError:
        return None
    stored.columns = pd.Index(with_suffixes(list(stored.columns), suffixes_of(image)))
    shared = stored.columns.drop("mean_uncertainty", errors="ignore")
    if len(table) != len(stored) or not shared.isin(table.columns).all():
        return None
    compared = [name for name in shared if name.startswith(agreeing)]
    if not np.allclose(table[compared], stored[compared].astype(float), 1e-6, equal_nan=True):
        return None
    return table.assign(**stored)
