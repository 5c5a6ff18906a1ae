"""Annotating the results of a recipe of several steps, and of channels in separate files."""

import shutil
from contextlib import closing
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import napari_fuzzyseg as fs
from napari_fuzzyseg.batch.annotation.entries import list_entries
from napari_fuzzyseg.batch.annotation.folder import AnnotationFolder
from napari_fuzzyseg.batch.inputs import Reading
from napari_fuzzyseg.engine.recipe import Recipe
from napari_fuzzyseg.steps.chain import Chain
from tests.batch import wells
from tests.batch.annotation.worklists import column, stored

GROUPED = Reading(channels=wells.PATTERN)


@pytest.fixture
def cells(tmp_path):
    images = wells.fill(tmp_path / "plate" / "images")
    return AnnotationFolder(images / "out", [images], Chain.of(wells.STEPS[:2]), reading=GROUPED)


def erase_first(folder):
    with closing(folder.take(0)) as opened:
        labels = opened.saved.labels
        opened.save(replace(opened.saved, labels=labels * (labels != labels[wells.CENTRES[0]])))
    assert folder.update_tables([opened.entry.stem]) == []


def test_an_image_gets_the_labels_that_a_run_would_give_it(cells):
    with closing(cells.take(0)) as opened:
        expected = fs.segment(wells.well(), wells.STEPS[:2])
        assert np.array_equal(opened.saved.labels, expected["cells"].labels)
        assert np.array_equal(opened.image.seeds, expected["nuclei"].labels)
        assert np.array_equal(np.squeeze(opened.image.data), wells.well().data[1])


def test_a_later_step_follows_corrections_until_it_is_touched_itself(cells):
    cells.prepare(0)
    erase_first(AnnotationFolder(cells.top, step="nuclei"))
    assert AnnotationFolder(cells.top).out.name == "nuclei"
    with closing(cells.take(0)) as opened:
        assert len(np.unique(opened.saved.labels)) == 3
        opened.save(replace(opened.saved, done=True))
    with closing(AnnotationFolder(cells.top / "nuclei").take(0)) as nuclei:
        nuclei.save(replace(nuclei.saved, labels=0 * nuclei.saved.labels))
    fs.run(cells.top.parent, wells.STEPS[:2], cells.top, channels=wells.PATTERN)
    assert np.array_equal(stored(cells.out, "A01"), opened.saved.labels)
    summary = pd.read_csv(cells.top / "summary.csv")
    assert summary[["nuclei_count", "cells_count"]].to_numpy().tolist() == [[0, 2], [3, 3]]


def test_what_an_earlier_step_has_learned_serves_the_later_ones(cells):
    too_strict = fs.WatershedFCM(min_size=5000)
    AnnotationFolder(cells.top, step="nuclei").keep_learned(Recipe(too_strict))
    with closing(cells.take(1)) as opened:
        assert not opened.saved.labels.any()


@pytest.mark.parametrize("was_annotated", [True, False])
def test_channel_files_are_found_after_a_move(cells, tmp_path, was_annotated):
    fs.run(cells.top.parent, wells.STEPS[:2], cells.top, channels=wells.PATTERN)
    for plan in [] if was_annotated else cells.top.glob("*/annotation.json"):
        plan.unlink()
    top = shutil.move(tmp_path / "plate", tmp_path / "moved") / "images" / "out"
    erase_first(AnnotationFolder(top))
    assert [entry.state for entry in list_entries(top / "cells")] == ["in progress", "new"]
    assert len(column(top / "cells", "mean_intensity_h2ax", "A01.tif")) == 2
