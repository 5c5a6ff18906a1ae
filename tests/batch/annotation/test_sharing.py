"""Windows and runs on one results folder."""

import shutil
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import replace
from itertools import count

import numpy as np
import pandas as pd
import tifffile

import napari_fuzzyseg as fs
from napari_fuzzyseg.batch.annotation.folder import AnnotationFolder
from napari_fuzzyseg.batch.annotation.worklist import Worklist
from napari_fuzzyseg.batch.folder import run_folder
from napari_fuzzyseg.batch.manifest import Manifest
from napari_fuzzyseg.batch.tables import publish_tables
from tests import pictures
from tests.batch.annotation.worklists import (
    CLASSES,
    CORRECTED,
    OBJECTS,
    begin,
    column,
    correct,
    corrected,
    go,
    marked,
    states,
    stored,
)
from tests.batch.folders import fill


def run(place, recipe=CLASSES):
    report = run_folder([place / "images"], recipe, place / "results")
    return [each.status for each in report.reports]


def test_a_run_keeps_and_measures_the_work_whatever_its_recipe_and_version(tmp_path, monkeypatch):
    folder = begin(tmp_path)
    left = correct(folder, 0)
    with closing(folder.take(1)) as opened:
        opened.save(replace(opened.saved, done=True))
    monkeypatch.setattr("napari_fuzzyseg.batch.file_job.VERSION", "99.0")
    for _ in range(2):
        assert run(tmp_path)[:2] == ["measured as corrected"] * 2
    assert np.array_equal(stored(folder.out), left.labels)
    assert np.array_equal(stored(folder.out, "01"), opened.saved.labels)
    assert stored(folder.out, "02").max() == 2
    assert column(folder.out, "review") == CORRECTED
    assert states(folder.out) == ["in progress", "done", "new"]


def test_a_run_on_other_images_sees_that_an_object_was_accepted(tmp_path):
    folder = begin(tmp_path)
    correct(folder, 0)
    run(tmp_path)
    with closing(folder.take(0)) as opened:
        frame = opened.saved.review.frames[0].accepting(opened.saved.labels, [4])
        opened.save(replace(opened.saved, review=opened.saved.review.with_frame(0, frame)))
    run_folder([tmp_path / "images" / "02.tif"], CLASSES, folder.out)
    assert column(folder.out, "review") == CORRECTED | {4: "accepted"}


def test_the_results_of_a_run_are_annotated_as_they_are(tmp_path):
    fill(tmp_path / "images")
    run(tmp_path, OBJECTS)
    run_folder([tmp_path / "images" / "02.tif"], CLASSES, tmp_path / "results")
    correct(folder := AnnotationFolder(tmp_path / "results"), 0)
    folder.update_tables(["00"])
    assert column(folder.out, "review") == CORRECTED


def test_a_run_leaves_an_open_image_alone_and_measures_its_edits(tmp_path):
    folder = begin(tmp_path)
    with closing(folder.take(0)) as opened:
        assert run(tmp_path) == ["already done", "segmented", "segmented"]
        assert np.array_equal(stored(folder.out), opened.saved.labels)
        assert opened.save(corrected(opened.saved)) == []
        assert run(tmp_path)[0] == "measured as corrected"
    assert column(folder.out, "review") == CORRECTED


def test_saves_and_tables_go_on_while_runs_start_and_end(tmp_path):
    folder = begin(tmp_path, CLASSES)
    with closing(folder.take(0)) as opened, ThreadPoolExecutor(1) as pool:
        runs = [pool.submit(run, tmp_path, fs.Otsu(n_classes=n)) for n in (3, 2, 4, 2, 3)]
        number = 10
        while number == 10 or not runs[-1].done():
            number += 1
            assert opened.save(marked(opened.saved, number)) == []
            assert folder.update_tables(["00"]) == []
            folder.prepare(1)
    assert not any("failed" in each.result() for each in runs)
    folder.update_tables(["00"])
    assert stored(folder.out)[0, 0] == number == max(column(folder.out, "count"))
    assert not (folder.out / "kept").exists()


def test_a_record_that_gains_a_column_meanwhile_does_not_break_the_table(tmp_path, monkeypatch):
    folder = begin(tmp_path)
    folder.prepare(0)
    text, readings = Manifest.text, count()

    def growing(manifest, name):
        return text(manifest, name).replace("\n", f",new{next(readings)}\n")

    monkeypatch.setattr(Manifest, "text", growing)
    publish_tables(Manifest(folder.out))
    assert len(column(folder.out, "count")) == 5


def test_a_copy_without_the_hidden_folder_keeps_the_work(tmp_path):
    folder = begin(tmp_path)
    left = correct(folder, 0, done=True)
    shutil.rmtree(folder.out / ".fuzzyseg")
    assert run(tmp_path)[0] == "measured as corrected"
    assert np.array_equal(stored(folder.out), left.labels)


def test_deleting_the_labels_starts_an_image_anew(tmp_path):
    folder = begin(tmp_path)
    correct(folder, 0, done=True)
    (folder.out / "00_labels.tif").unlink()
    assert run(tmp_path)[0] == "segmented"
    assert states(folder.out)[0] == "new"


def test_the_work_on_an_image_that_was_replaced_is_kept_aside(tmp_path):
    folder = begin(tmp_path)
    left = correct(folder, 0, done=True)
    tifffile.imwrite(tmp_path / "images" / "00.tif", pictures.grey(9))
    with closing(folder.take(0)) as opened:
        assert set(opened.saved.review.statuses(opened.saved.labels).values()) == {"machine"}
    assert np.array_equal(stored(folder.out / "kept"), left.labels)
    assert (folder.out / "kept" / "00_labels.review.json").exists()


def test_a_run_that_takes_a_new_images_name_does_not_mix_them_up(tmp_path):
    folder = begin(tmp_path, CLASSES)
    tifffile.imwrite(fill(tmp_path / "other", 1) / "00.tif", pictures.grey(5).T)
    run_folder([tmp_path / "other"], CLASSES, folder.out)
    with closing(folder.take(0)) as opened:
        opened.save(marked(opened.saved))
    assert stored(folder.out).shape == (96, 64)
    assert stored(folder.out, opened.entry.stem)[0, 0] == 7


def test_two_windows_work_on_different_images(tmp_path):
    first = Worklist(begin(tmp_path))
    ours = go(first, first.folder.to_resume())
    second = Worklist(AnnotationFolder(first.folder.out))
    assert second.fetch([0]) == ["00.tif: It is open in another window."]
    theirs = go(second, second.folder.to_resume())
    assert (second.index, second.failures) == (1, {})
    second.save(marked(theirs.saved, 8, done=True))
    first.save(marked(ours.saved, 7))
    assert list(first.following()) == [2]
    first.close()
    assert go(second, [0]).saved.labels[0, 0] == 7
    second.close()
    summary = pd.read_csv(first.folder.out / "summary.csv")
    assert summary["annotation"].tolist() == ["in progress", "done"]
    assert 8 in column(first.folder.out, "count", "01.tif")


def test_a_file_that_another_program_changed_meanwhile_is_kept(tmp_path):
    folder = begin(tmp_path)
    with closing(folder.take(0)) as opened:
        tifffile.imwrite(folder.out / "00_labels.tif", theirs := marked(opened.saved, 8).labels)
        (note,) = opened.save(marked(opened.saved, 7))
    assert "kept/00_labels.tif" in note
    assert np.array_equal(stored(folder.out / "kept"), theirs)
    assert stored(folder.out)[0, 0] == 7
