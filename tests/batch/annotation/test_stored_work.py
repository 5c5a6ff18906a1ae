"""Annotation as version 0.2.0 stored it. It stands for users' own: never write it again.

A script made the edits, on generated images, in a folder that has since moved.
"""

import shutil
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest

import napari_fuzzyseg as fs
from napari_fuzzyseg.batch.annotation.folder import AnnotationFolder
from tests.batch.annotation.worklists import CORRECTED, column, states, stored
from tests.batch.folders import contents

STORED = Path(__file__).parent / "annotated_v1"


@pytest.fixture
def out(tmp_path):
    return shutil.copytree(STORED, tmp_path / "copy") / "results"


def work_files(out):
    return {name: data for name, data in contents(out).items() if name.startswith(("00_", "01_"))}


def test_it_opens_whole_and_unchanged(out):
    folder = AnnotationFolder(out)
    assert states(out) == ["done", "in progress", "new"]
    assert folder.to_resume() == [1, 2, 0]
    with closing(folder.take(0)) as opened:
        saved = opened.saved
        assert np.array_equal(saved.labels, stored(STORED / "results"))
        assert saved.review.statuses(saved.labels) == CORRECTED
        assert [each.number for each in saved.review.removed(saved.labels)] == [3]
        assert (saved.done, saved.class_names) == (True, {9: "speck"})
        assert (opened.notes, opened.recipe.method) == ([], fs.WatershedFCM())
    with closing(folder.take(1)) as opened:
        review, labels = opened.saved.review, opened.saved.labels
        assert review.statuses(labels, 1) == dict.fromkeys((7, 8, 9), "machine") | {10: "accepted"}
        assert review.frames[1].dismissed == ((60, 90),)
    with closing(folder.take(2)) as opened:
        assert opened.recipe.model.from_examples
        assert (opened.image.spacing, opened.saved.labels.max()) == ((0.5, 0.5), 5)
    assert work_files(out) == work_files(STORED / "results")


def test_a_run_with_another_recipe_keeps_and_measures_it(out):
    fs.run(out.parent / "images", fs.Otsu(), out)
    assert work_files(out) == work_files(STORED / "results")
    assert column(out, "review") == CORRECTED
