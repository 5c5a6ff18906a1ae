"""Annotating a folder without a window: saving, resuming, moving, learning and formats."""

import errno
import json
import shutil
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import tifffile
import zarr

import napari_fuzzyseg as fs
from napari_fuzzyseg.batch.annotation.entries import list_entries
from napari_fuzzyseg.batch.annotation.folder import AnnotationFolder
from napari_fuzzyseg.batch.annotation.worklist import Worklist
from napari_fuzzyseg.batch.inputs import Reading
from napari_fuzzyseg.engine.recipe import Recipe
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
from tests.batch.folders import contents, fill, names
from tests.io.test_dicom import scan

RELEASED = Path(__file__).parents[1] / "results_v1"
THREE_CLASSES = Recipe(fs.Otsu(n_classes=3))


def labels_of(folder, index):
    with closing(folder.take(index)) as opened:
        return opened.saved.labels


def test_looking_at_an_image_segments_it_alone_and_leaves_it_new(tmp_path):
    folder = begin(tmp_path)
    assert labels_of(folder, 1).max() == 5
    assert names(folder.out) == ["01_labels.tif", "annotation.json"]
    assert states(folder.out) == ["new"] * 3


def test_reopening_returns_to_the_image_and_its_review(tmp_path):
    folder = begin(tmp_path)
    correct(folder, 0, done=True)
    left = correct(folder, 1)
    again = AnnotationFolder(folder.out)
    assert states(folder.out) == ["done", "in progress", "new"]
    assert again.to_resume() == [1, 2, 0]
    with closing(again.take(1)) as opened:
        assert np.array_equal(opened.saved.labels, left.labels)
        assert opened.saved.review == left.review
        assert opened.saved.review.statuses(opened.saved.labels) == CORRECTED
        assert opened.recipe == OBJECTS


def test_the_record_and_the_tables_say_whose_each_object_is(tmp_path):
    worklist = Worklist(begin(tmp_path))
    worklist.start_saving(corrected(go(worklist, [0]).saved, done=True)).result()
    go(worklist, worklist.following())
    worklist.close()
    out = worklist.folder.out
    record = json.loads((out / "00_labels.review.json").read_text())
    assert (record["version"], record["state"]) == (1, "done")
    assert record["objects"] == [
        {"machine": [4, 5], "accepted": [1], "changed": [2], "added": [9], "removed": [3]}
    ]
    assert column(out, "review") == CORRECTED
    assert column(out, "count")[9] == 9
    assert set(column(out, "review", "01.tif").values()) == {"machine"}
    summary = pd.read_csv(out / "summary.csv")
    assert summary["annotation"].tolist() == ["done", "new"]
    assert summary["recipe"].tolist() == ["recipe.json"] * 2


@pytest.mark.parametrize("move", [shutil.move, shutil.copytree])
@pytest.mark.parametrize("results", ["results", "images/results", "images"])
def test_a_folder_that_moves_with_its_images_goes_on(tmp_path, move, results):
    old, new = tmp_path / "old", tmp_path / "elsewhere" / "new"
    folder = AnnotationFolder(old / results, [fill(old / "images")], OBJECTS)
    correct(folder, 0, done=True)
    left = correct(folder, 1)
    new.parent.mkdir()
    move(old, new)
    again = AnnotationFolder(new / results)
    assert states(again.out) == ["done", "in progress", "new"]
    assert {entry.find().path.parent for entry in again.entries} == {new / "images"}
    assert again.to_resume()[0] == 1
    assert np.array_equal(labels_of(again, 1), left.labels)
    assert again.update_tables(["01"]) == []
    assert column(again.out, "review", "01.tif") == CORRECTED


def test_results_that_move_alone_keep_their_images(tmp_path):
    images, other = fill(tmp_path / "images"), tmp_path / "other"
    correct(AnnotationFolder(images / "results", [images], OBJECTS), 0)
    other.mkdir()
    tifffile.imwrite(other / "stranger.tif", pictures.grey())
    again = AnnotationFolder(Path(shutil.move(images / "results", other)))
    assert [entry.find().path for entry in again.entries] == sorted(images.iterdir())


def test_another_plate_with_the_same_names_is_not_taken_for_done(tmp_path):
    correct(begin(tmp_path, n_images=1), 0, done=True)
    tifffile.imwrite(fill(tmp_path / "day2" / "images", 1) / "00.tif", pictures.grey(7))
    folder = AnnotationFolder(tmp_path / "results", [tmp_path / "day2" / "images"])
    assert {entry.name: entry.state for entry in folder.entries} == {
        "images/00.tif": "done",
        "day2/images/00.tif": "new",
    }


def test_a_failed_save_leaves_the_files_whole_and_the_next_one_works(tmp_path, monkeypatch):
    def fill_the_disk(path, image):
        path.write_bytes(b"II")
        raise OSError(errno.ENOSPC, "No space left on device")

    folder = begin(tmp_path)
    correct(folder, 0)
    with closing(folder.take(0)) as opened:
        before, edit = contents(folder.out), marked(opened.saved, done=True)
        with monkeypatch.context() as patch:
            patch.setattr("napari_fuzzyseg.batch.annotation.open_image.write_image", fill_the_disk)
            with pytest.raises(OSError, match="No space"):
                opened.save(edit)
        assert contents(folder.out) == before
        assert opened.save(edit) == []
    assert stored(folder.out)[0, 0] == 7
    assert states(folder.out)[0] == "done"


def test_what_was_learned_redoes_only_untouched_images_also_after_reopening(tmp_path):
    folder = begin(tmp_path, CLASSES, 4)
    with closing(folder.take(0)) as opened:
        opened.save(replace(opened.saved, done=True))
    folder.prepare(1)
    assert stored(folder.out, "01").max() == 2
    folder.keep_learned(THREE_CLASSES)
    assert [labels_of(folder, index).max() for index in (0, 1, 2)] == [2, 3, 3]
    again = AnnotationFolder(folder.out, [tmp_path / "images"], CLASSES)
    with closing(again.take(3)) as opened:
        assert (opened.saved.labels.max(), opened.recipe) == (3, THREE_CLASSES)


def test_choosing_another_recipe_sets_aside_what_was_learned(tmp_path):
    folder = begin(tmp_path, CLASSES)
    folder.keep_learned(THREE_CLASSES)
    folder.prepare(0)
    again = AnnotationFolder(folder.out, recipe=OBJECTS)
    assert labels_of(again, 0).max() == 5
    assert fs.load_recipe(folder.out / "kept" / "recipe_learned.json") == THREE_CLASSES.method


def test_an_image_that_the_learned_model_does_not_fit_gets_the_chosen_recipe(tmp_path):
    folder = begin(tmp_path, CLASSES)
    folder.keep_learned(Recipe.of(fs.fit([pictures.colour()], fs.FCM(n_classes=3))))
    with closing(folder.take(0)) as opened:
        assert opened.recipe == CLASSES
        assert "What was learned does not suit" in opened.notes[0]


def test_the_next_image_is_segmented_ahead_and_broken_ones_are_passed(tmp_path):
    (fill(tmp_path / "images") / "0.tif").write_bytes(b"broken")
    worklist = Worklist(begin(tmp_path, CLASSES))
    opened = go(worklist, worklist.folder.to_resume())
    worklist.look_ahead().result()
    worklist.close()
    assert opened.entry.name == "00.tif"
    assert "damaged" in worklist.failures[0]
    assert list(worklist.following()) == [2, 3]
    assert [entry.labels is not None for entry in worklist.folder.entries] == [0, 1, 1, 0]


def write_inputs(folder):
    volume = pictures.noisy(pictures.discs((6, 24, 30), [(3, 12, 14)], 7))
    affine = np.array([[0, 0, 2, 5], [-1.5, 0, 0, 7], [0, 0.5, 0, 9], [0, 0, 0, 1.0]])
    placed = fs.Image(volume, "ZYX", affine=affine, unit="mm", coordinates="patient")
    folder.mkdir()
    for name in ("nifti.nii.gz", "nrrd.nrrd"):
        fs.write(folder / name, volume, like=placed)
    fs.write(folder / "zarr.ome.zarr", fs.Image(pictures.grey(), spacing=0.5, unit="µm"))
    tifffile.imwrite(folder / "movie.tif", volume, imagej=True, metadata={"axes": "TYX"})
    tifffile.imwrite(folder / "colour.tif", pictures.colour())
    scan(folder / "dicom")
    return folder


def test_every_kind_of_image_keeps_its_geometry_and_class_names(tmp_path):
    folder = AnnotationFolder(tmp_path / "out", [write_inputs(tmp_path / "in")], CLASSES)
    edits = []
    for index in range(6):
        with closing(folder.take(index)) as opened:
            assert isinstance(opened.image.data, np.ndarray)
            edits.append(replace(marked(opened.saved, done=True), class_names={7: "=Leber ä"}))
            opened.save(edits[-1])
    assert folder.update_tables([entry.stem for entry in folder.entries]) == []
    for entry, edit in zip(list_entries(folder.out), edits, strict=True):
        image, on_file = entry.read()[0], fs.read(entry.labels)
        assert np.array_equal(np.asarray(on_file), edit.labels), entry.name
        assert on_file.class_names == {7: "=Leber ä"}
        np.testing.assert_allclose(on_file.affine, image.affine, atol=1e-5)
        assert column(folder.out, "review", entry.name)[7] == "added"
    table = pd.read_csv(folder.out / "measurements.csv")
    movie = table[table["file"] == "movie.tif"]
    assert set(movie[movie["frame"] > 0]["review"]) == {"machine"}


def test_too_large_an_image_is_refused_unread(tmp_path):
    zarr.create_array(tmp_path / "slide.zarr", shape=(60_000, 60_000), dtype="u1")
    folder = AnnotationFolder(tmp_path / "out", [tmp_path / "slide.zarr"], CLASSES)
    with pytest.raises(fs.InputError, match=r"3,600 million pixels.*Crop it"):
        folder.take(0)


def test_what_the_user_said_about_the_images_is_remembered(tmp_path):
    tifffile.imwrite(tmp_path / "mask.tif", np.tri(64, 96, dtype="u1"))
    reading = Reading(spacing=(0.5,), unit="µm", mask=tmp_path / "mask.tif")
    AnnotationFolder(tmp_path / "out", [fill(tmp_path / "in")], CLASSES, reading=reading)
    with closing(AnnotationFolder(tmp_path / "out").take(0)) as opened:
        assert opened.image.spacing == (0.5, 0.5)
        assert np.array_equal(opened.saved.labels > 0, np.tri(64, 96))


@pytest.mark.parametrize(("name", "n_images"), [("beside", 4), ("apart", 2)])
def test_a_released_results_folder_is_annotated_as_it_is(tmp_path, name, n_images):
    out = shutil.copytree(RELEASED, tmp_path / "copy") / name
    released = [entry.read()[1].data for entry in list_entries(out)]
    folder = AnnotationFolder(out)
    assert len(released) == n_images
    for index, labels in enumerate(released):
        with closing(folder.take(index)) as opened:
            assert np.array_equal(opened.saved.labels, labels)
            opened.save(marked(opened.saved, done=True))
    assert folder.update_tables([entry.stem for entry in folder.entries]) == []
    assert all(column(out, "count", entry.name)[7] == 4 for entry in folder.entries)
    assert not (out / "kept").exists()


def test_of_labels_that_another_program_corrected_the_rest_are_the_machines(tmp_path):
    fs.run(fill(tmp_path / "images"), OBJECTS.method, out := tmp_path / "results")
    labels = np.choose(stored(out), [0, 1, 2, 0, 4, 3]).astype(np.uint8)  # it closes the gap
    labels.flat[np.flatnonzero(labels == 2)[:10]] = 0
    labels[:3, :3] = 9
    tifffile.imwrite(out / "00_labels.tif", labels)
    folder = AnnotationFolder(out, recipe=CLASSES)
    assert states(out) == ["in progress", "new", "new"]
    with closing(folder.take(0)) as opened:
        review = opened.saved.review
    machine = dict.fromkeys([1, 3, 4], "machine")
    assert review.statuses(labels) == machine | {2: "changed", 9: "added"}
    assert len(review.removed(labels)) == 1


def test_a_damaged_record_is_kept_and_a_newer_one_is_left_alone(tmp_path):
    folder = begin(tmp_path)
    left = correct(folder, 0)
    (record := folder.out / "00_labels.review.json").write_text('{"version": 2}')
    with pytest.raises(fs.InputError, match="Update this one"):
        folder.take(0)
    record.write_text('{"version": 1, "sta')
    assert np.array_equal(labels_of(folder, 0), left.labels)
    assert (folder.out / "kept" / record.name).exists()


@pytest.mark.parametrize(
    ("images", "message"),
    [([], "holds no results"), (["none"], "does not exist"), ([""], "no image")],
)
def test_a_wrong_choice_is_refused_and_writes_nothing(tmp_path, images, message):
    with pytest.raises(fs.InputError, match=message):
        AnnotationFolder(tmp_path / "out", [tmp_path / name for name in images], CLASSES)
    assert list(tmp_path.iterdir()) == []


def test_a_read_only_folder_is_refused_with_a_remedy(tmp_path, monkeypatch):
    def refuse(*_, **__):
        raise OSError(errno.EROFS, "Read-only file system")

    images = fill(tmp_path / "images")
    monkeypatch.setattr("pathlib.Path.mkdir", refuse)
    with pytest.raises(fs.InputError, match=r"read-only.*Choose another folder"):
        AnnotationFolder(images / "results", [images], OBJECTS)
