import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import tifffile
from click.testing import CliRunner
from pycocotools import mask as coco_masks
from pycocotools.coco import COCO

import napari_fuzzyseg as fs
from napari_fuzzyseg import progress
from napari_fuzzyseg.batch.export.formats import EXPORT_FORMATS
from napari_fuzzyseg.batch.export.run import export_labels, export_results
from napari_fuzzyseg.batch.review_record import VERSION, record_path
from napari_fuzzyseg.cli import main
from napari_fuzzyseg.io.labelled import Labelled, object_classes
from tests.awkward_labels import awkward
from tests.batch.folders import contents, fill
from tests.widgets.annotating import disc

# pycocotools 2.0.11 calls NumPy 2 in the old way.
pytestmark = pytest.mark.filterwarnings("ignore:__array__ implementation:DeprecationWarning")


def exported(out):
    return sorted(name for name in contents(out) if not name.startswith("."))


def export_one(out, name, labels, image, kind="objects", stem="a", names=None):
    labelled = Labelled.of(image.with_data(labels).replace(class_names=names), kind, image)
    return export_labels(stem, labelled, EXPORT_FORMATS[name](), out, source=stem)


def noise(shape, axes):
    return fs.Image(np.random.default_rng(0).integers(1, 255, shape, np.uint8), axes)


def command(results, name, out, *options):
    arguments = ["export", results, "--format", name, "--out", out, *options]
    return CliRunner().invoke(main, list(map(str, arguments)))


def mark(results, stem, state):
    record = json.dumps({"version": VERSION, "state": state})
    record_path(results / f"{stem}_labels.tif").write_text(record)


@pytest.fixture
def results(tmp_path):
    fs.run(fill(tmp_path / "images"), fs.Otsu(), tmp_path / "results")
    return tmp_path / "results"


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


@pytest.mark.parametrize("seed", range(6))
def test_pycocotools_decodes_the_same_pixels(out, seed):
    image = noise((2, 37, 45), "ZYX")
    labels = awkward(seed, image.label_shape)
    export_one(out, "coco", labels, image, names={1: "round", 7: "round", 9: "flat"})
    coco = COCO(out / "a_annotations.json")
    for z, entry in enumerate(coco.imgs.values()):
        assert np.array_equal(tifffile.imread(out / "images" / entry["file_name"]), image.data[z])
        filled = np.zeros((entry["height"], entry["width"]), int)
        for each in coco.imgToAnns[entry["id"]]:
            filled += coco.annToMask(each).astype(int) * each["label"]
            assert each["bbox"] == coco_masks.toBbox(coco.annToRLE(each)).tolist()
            assert each["area"] == coco_masks.area(coco.annToRLE(each))
            name = {1: "round", 7: "round", 9: "flat"}.get(each["label"], "object")
            assert coco.cats[each["category_id"]]["name"] == name
        assert np.array_equal(filled, labels[z])
    assert len(coco.imgs) == 2


@pytest.mark.parametrize(
    ("name", "axes", "shape", "file", "part"),
    [
        ("cellpose", "YX", (37, 45), "a.tif", lambda a: a),
        ("cellpose", "YXS", (37, 45, 4), "a.tif", lambda a: a.transpose(2, 0, 1)[:3]),
        ("cellpose", "ZCYX", (3, 2, 37, 45), "a_z003.tif", lambda a: a[-1]),
        ("cellpose", "TZYX", (2, 3, 37, 45), "a_t002_z003.tif", lambda a: a[-1, -1]),
        ("stardist", "YXS", (37, 45, 3), "images/a.tif", lambda a: a),
        ("stardist", "CYX", (2, 37, 45), "images/a.tif", lambda a: a.transpose(1, 2, 0)),
        ("stardist", "ZYX", (3, 37, 45), "images/a.tif", lambda a: a),
        ("stardist", "ZCYX", (3, 2, 37, 45), "images/a.tif", lambda a: a.transpose(0, 2, 3, 1)),
        ("stardist", "TYX", (3, 37, 45), "images/a_t003.tif", lambda a: a[-1]),
    ],
)
def test_pairs_have_the_names_and_axes_that_trainers_expect(out, name, axes, shape, file, part):
    image = noise(shape, axes)
    labels = awkward(1, image.label_shape)
    export_one(out, name, labels, image)
    assert np.array_equal(tifffile.imread(out / file), part(image.data))
    mask_file = file.replace("images", "masks") if "/" in file else f"{file[:-4]}_masks.tif"
    mask = tifffile.imread(out / mask_file)
    assert mask.ndim == 2 + (name == "stardist" and "Z" in axes)
    assert np.array_equal(mask, labels.reshape(-1, *mask.shape)[-1])
    assert len(exported(out)) == 2 * labels.size // mask.size


def test_an_image_is_never_named_like_a_mask_and_holds_no_nan(out):
    image = fs.Image(np.array([[np.nan, 0.5], [np.inf, -2]], np.float32))
    export_one(out, "cellpose", np.array([[0, 70_000], [0, 0]]), image, stem="a_masks")
    assert exported(out) == ["a_masks_image.tif", "a_masks_image_masks.tif"]
    assert tifffile.imread(out / "a_masks_image.tif").tolist() == [[0, 0.5], [0, -2]]
    assert tifffile.imread(out / "a_masks_image_masks.tif").max() == 70_000


@pytest.mark.parametrize(
    ("ground", "names", "n_objects"), [(1, None, 3), (3, None, 3), (0, None, 3), (1, "named", 2)]
)
def test_the_background_class_is_no_object(out, ground, names, n_objects):
    labels = np.full((9, 12), ground)
    labels[1:4, 1:4] = labels[5:8, 5:8] = 2
    labels[1:4, 4:6] = 4
    export_one(
        out, "cellpose", labels, noise((9, 12), "YX"), "classes", names=names and {2: "Background"}
    )
    mask = tifffile.imread(out / "a_masks.tif")
    assert mask.max() == n_objects
    assert np.array_equal(mask == 0, labels == (2 if names else ground))


def test_within_a_mask_the_background_is_still_a_class(tmp_path, out):
    image, mask = np.full((20, 20), 10, np.uint8), np.zeros((20, 20), np.uint8)
    image[8:12, 8:12], mask[3:17, 3:17] = 200, 1
    fs.write(tmp_path / "a.tif", image)
    fs.write(tmp_path / "mask.tif", mask)
    fs.run(tmp_path / "a.tif", fs.Otsu(), tmp_path / "results", mask=tmp_path / "mask.tif")
    assert "background was 1" in command(tmp_path / "results", "cellpose", out).output
    assert np.array_equal(tifffile.imread(out / "a_masks.tif"), image == 200)
    command(tmp_path / "results", "cellpose", out, "--background", 2)
    assert np.array_equal(tifffile.imread(out / "a_masks.tif"), mask * (image == 10))


@pytest.mark.parametrize(
    ("name", "first"),
    [
        ("cellpose", "00.tif"),
        ("stardist", "images/00.tif"),
        ("geojson", "00.geojson"),
        ("roi", "00_RoiSet.zip"),
        ("coco", "annotations.json"),
    ],
)
def test_a_plain_folder_is_exported_as_the_machines_work(results, out, name, first):
    before = contents(results)
    outcome = command(results, name, out)
    assert outcome.exit_code == 0
    assert "3 image(s) hold the machine's labels" in outcome.output
    assert exported(out)[0] == first
    once = contents(out)
    assert command(results, name, out).exit_code == 0
    assert (contents(out), contents(results)) == (once, before)


def test_corrected_labels_are_what_is_exported(results, out):
    labels = fs.read(results / "01_labels.tif")
    labels.data[:4, :4] = 5
    fs.write(results / "01_labels.tif", labels)
    output = command(results, "geojson", out).output
    assert np.array_equal(fs.read(out / "01.geojson", like=labels), labels)
    assert "2 image(s) hold the machine's" in output
    assert "1 image(s) were corrected" in output


def test_only_finished_images_pass_as_truth_and_none_stays_behind(results, out):
    mark(results, "00", "in progress")
    assert "is marked done" in command(results, "stardist", out).output
    assert not out.exists()
    assert command(results, "stardist", out, "--all").exit_code == 0
    assert len(exported(out)) == 6
    mark(results, "01", "done")
    output = command(results, "stardist", out).output
    assert "2 image(s) are not done" in output
    assert "machine" not in output
    assert exported(out) == ["images/01.tif", "masks/01.tif"]


def test_a_changed_or_missing_image_loses_its_pair(results, out):
    command(results, "cellpose", out)
    tifffile.imwrite(results.parent / "images/00.tif", fs.read(out / "01.tif").data)
    (results.parent / "images/02.tif").unlink()
    outcome = command(results, "cellpose", out)
    assert outcome.exit_code == 1
    assert "00.tif was left out. The image has changed" in outcome.output
    assert exported(out) == ["01.tif", "01_masks.tif"]


def test_cellposes_flows_of_an_old_mask_are_set_aside(out):
    image = noise((37, 45), "YX")
    export_one(out, "cellpose", awkward(0), image)
    (out / "a_flows.tif").write_text("flows")
    export_one(out, "cellpose", awkward(0), image)
    assert (out / "a_flows.tif").exists()
    export_one(out, "cellpose", awkward(1), image)
    assert exported(out) == ["a.tif", "a_masks.tif", "kept/a_flows.tif"]


@pytest.mark.parametrize("was_exported", [False, True])
def test_a_users_file_is_never_replaced(results, out, was_exported):
    command(results, "cellpose" if was_exported else "geojson", out)
    (out / "01_masks.tif").write_text("mine")
    before = contents(out)
    assert "such as 01_masks.tif" in command(results, "cellpose", out).output
    assert contents(out) == before


def test_copies_do_not_go_among_the_inputs_or_the_results(results):
    images = results.parent / "images"
    for name, out in [("cellpose", images), ("cellpose", results), ("stardist", results.parent)]:
        assert "Choose a new folder" in command(results, name, out).output
    assert sorted(path.name for path in images.iterdir()) == ["00.tif", "01.tif", "02.tif"]
    assert "holds no results" in command(images, "geojson", results.parent / "out").output


def test_exports_of_other_images_stay(results, out):
    export_one(out, "cellpose", awkward(0), noise((37, 45), "YX"))
    command(results, "cellpose", out)
    export_one(out, "cellpose", awkward(0), noise((37, 45), "YX"), stem="b")
    assert len(exported(out)) == 10


def test_a_cancelled_export_changes_nothing(results, out):
    export_results(results, EXPORT_FORMATS["cellpose"](), out)
    before = contents(out)

    def cancel(fraction):
        if fraction > 0.5:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt), progress.reporting(cancel):
        export_results(results, EXPORT_FORMATS["cellpose"](), out, background=2)
    assert contents(out) == before


def test_an_export_that_died_among_its_renames_is_finished_by_the_next(results, out, monkeypatch):
    command(results, "cellpose", out)
    rename = Path.rename

    def die_at_the_second(path, target):
        if target.name == "01_masks.tif":
            raise OSError("gone")
        return rename(path, target)

    with monkeypatch.context() as patch:
        patch.setattr(Path, "rename", die_at_the_second)
        assert "gone" in command(results, "cellpose", out, "--background", 0).output
    assert command(results, "cellpose", out, "--background", 0).exit_code == 0
    assert all(tifffile.imread(out / f"0{at}_masks.tif").all() for at in range(3))


def test_objects_have_the_classes_of_their_rows_in_each_frame(out):
    table = pd.DataFrame({"frame": [0, 1], "label": 1, "class": [2, 1], "class_name": ["on", None]})
    image = noise((2, 5, 6), "TYX")
    labelled = Labelled.of(image.with_data(np.ones((2, 5, 6), int)), "objects", image)
    labelled = replace(labelled, classes=object_classes(table))
    for name in ("coco", "geojson"):
        export_labels("a", labelled, EXPORT_FORMATS[name](), out, source="a")
    coco = COCO(out / "a_annotations.json")
    features = json.loads((out / "a.geojson").read_text())["features"]
    assert [coco.cats[a["category_id"]]["name"] for a in coco.anns.values()] == ["on", "Class 1"]
    assert [f["properties"]["classification"]["name"] for f in features] == ["on", "Class 1"]


def test_a_step_is_exported_with_the_classes_of_its_objects(tmp_path, out):
    image = np.random.default_rng(0).normal(20, 2, (120, 160))
    for x, level in [(25, 100), (60, 105), (95, 200), (130, 210)]:
        image[disc(60, x)] += level
    fs.write(tmp_path / "a.tif", image.astype(np.uint8))
    sorting = {"measurements": ["mean_intensity"], "cuts": [170], "class_names": ["dim", "bright"]}
    steps = [
        fs.Step(name="tissue", method=fs.Otsu()),
        fs.Step(name="nuclei", method=fs.WatershedFCM(), classify=sorting),
    ]
    fs.run(tmp_path / "a.tif", steps, results := tmp_path / "results")
    assert "tissue, nuclei. Choose one" in command(results, "geojson", out).output
    assert command(results, "geojson", out, "--step", "nuclei").exit_code == 0
    back = fs.read(out / "a.geojson", like=fs.Image(image))
    assert np.array_equal(back, fs.read(results / "nuclei/a_labels.tif"))
    names = [back.class_names[label] for label in back.data[60, 25::35]]
    assert names == ["dim", "dim", "bright", "bright"]

    fs.write(results / "nuclei/a_labels.tif", back.data[:, ::-1])
    assert "after they were classified" in command(results / "nuclei", "geojson", out).output
    assert command(results / "nuclei", "cellpose", out).exit_code == 0


@pytest.mark.parametrize("names", [["-", "+"], ["'+", "NA"], ["two\nlines", "a\u2028b"]])
def test_names_come_back_as_they_were_given(tmp_path, out, names):
    image = np.random.default_rng(0).normal(20, 2, (120, 160))
    image += 100 * disc(60, 40) + 200 * disc(60, 120)
    fs.write(tmp_path / "-dox.tif", image.astype(np.uint8))
    step = fs.Step(method=fs.WatershedFCM(), classify={"cuts": 170, "class_names": names})
    table = fs.run(tmp_path, step, results := tmp_path / "results").sort_values("class")
    assert table["class_name"].tolist() == names
    assert set(table["file"]) == {"-dox.tif"}
    assert (results / table["labels_file"][0]).exists()
    assert command(results, "coco", out).exit_code == 0
    categories = json.loads((out / "annotations.json").read_bytes())["categories"]
    assert {each["name"] for each in categories} == set(names)
