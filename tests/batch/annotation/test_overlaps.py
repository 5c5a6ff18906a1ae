"""A window and a run that meet at the worst moment, such as while a file is being replaced."""

from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import closing
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import napari_fuzzyseg as fs
from napari_fuzzyseg.batch import file_job, locks, manifest
from napari_fuzzyseg.batch.annotation import preannotation
from napari_fuzzyseg.batch.annotation.folder import AnnotationFolder
from napari_fuzzyseg.batch.folder import run_folder
from napari_fuzzyseg.batch.inputs import Reading
from napari_fuzzyseg.engine.recipe import Recipe
from napari_fuzzyseg.io.atomic import replacing
from napari_fuzzyseg.steps.chain import Chain
from tests.batch import wells
from tests.batch.annotation.worklists import CLASSES, begin, column, marked, states, stored

HEAD_START = 0.5  # seconds in which the other side either ends or has to wait
THREE_CLASSES = fs.Otsu(n_classes=3)


@pytest.fixture
def interrupt(monkeypatch):
    """Start `other` in a thread once `function` has run for a file. Return the list of futures."""

    def after(module, function, file, other):
        original, started = getattr(module, function), []

        def interrupted(*arguments):
            result = original(*arguments)
            if not started and str(arguments[-1]).endswith(file):
                started.append(None)
                started[0] = pool.submit(other)
                wait(started, HEAD_START)
            return result

        monkeypatch.setattr(module, function, interrupted)
        return started

    with ThreadPoolExecutor(1) as pool:
        yield after


def labels_shown(folder, index=0):
    with closing(folder.take(index)) as opened:
        return opened.saved.labels


def test_an_image_opens_while_the_recipe_is_replaced(tmp_path, interrupt):
    folder = begin(tmp_path, CLASSES)
    shown = interrupt(manifest, "discard", "recipe.json", lambda: labels_shown(folder, 1))
    run_folder([tmp_path / "images" / "00.tif"], THREE_CLASSES, folder.out)
    assert shown[0].result().max() == 3


def test_tables_are_written_while_the_recipe_is_replaced(tmp_path, interrupt):
    folder = begin(tmp_path, CLASSES)
    notes = interrupt(manifest, "discard", "recipe.json", lambda: folder.update_tables([]))
    run_folder([tmp_path / "images"], THREE_CLASSES, folder.out)
    assert notes[0].result() == []
    assert list(column(folder.out, "count")) == [1, 2, 3]


def test_a_run_waits_until_a_window_has_judged_an_image(tmp_path, interrupt):
    folder = begin(tmp_path, CLASSES)
    folder.prepare(0)
    folder.keep_learned(Recipe(fs.Otsu(n_classes=4)))

    def classes_found_by_a_run():
        with locks.writing_image(folder.out, "00"):
            return stored(folder.out).max()

    found = interrupt(preannotation, "work_checksum", "00_labels.tif", classes_found_by_a_run)
    folder.prepare(0)
    assert found[0].result() == 4


def test_a_later_step_waits_for_the_labels_of_an_earlier_one(tmp_path, interrupt):
    images = wells.fill(tmp_path / "images")
    reading = Reading(channels=wells.PATTERN)
    cells = AnnotationFolder(tmp_path / "out", [images], Chain.of(wells.STEPS[:2]), reading=reading)
    with closing(cells.take(0)) as opened:
        opened.save(replace(opened.saved, done=True))
    shown = interrupt(manifest, "discard", "A01_labels.tif", lambda: labels_shown(cells))
    steps = [wells.STEPS[0].replace(method=fs.WatershedFCM(min_size=5)), wells.STEPS[1]]
    run_folder([images], steps, cells.top, reading=reading)
    assert np.array_equal(shown[0].result(), opened.saved.labels)


def test_a_receipt_that_is_being_written_adds_no_image_to_the_tables(tmp_path):
    folder = begin(tmp_path, CLASSES)
    folder.prepare(0)
    receipt = manifest.Manifest(folder.out).path_of("00")
    with replacing(receipt) as unfinished:
        unfinished.write_bytes(receipt.read_bytes())
        assert folder.update_tables(["00"]) == []
    assert pd.read_csv(folder.out / "summary.csv")["file"].tolist() == ["00.tif"]


def test_work_that_is_saved_and_left_while_a_run_reads_the_image_stays(tmp_path, interrupt):
    folder = begin(tmp_path, CLASSES)
    opened = folder.take(0)

    def save_and_leave():
        with closing(opened):
            return opened.save(marked(opened.saved))

    notes = interrupt(file_job, "work_checksum", "00_labels.tif", save_and_leave)
    run_folder([tmp_path / "images"], THREE_CLASSES, folder.out)
    assert notes[0].result() == []
    assert np.array_equal(stored(folder.out), opened.saved.labels)
    assert states(folder.out)[0] == "in progress"
