"""Class names in label files, recipes and the tables of a run."""

import csv

import numpy as np
import pytest

import napari_fuzzyseg as fs

NAMES = {1: '=cmd, "<b>" & 5% µ\\n: x', 2: "NA", 3: "12"}
LABELS = np.arange(60, dtype=np.uint8).reshape(2, 5, 6) % 4


@pytest.mark.parametrize("suffix", ["tif", "ome.tif", "nii.gz", "nrrd", "mha", "ome.zarr"])
def test_label_files_keep_any_names(tmp_path, suffix):
    names = NAMES | {number: f"structure number {number}" for number in range(10, 120)}
    fs.write(tmp_path / f"a.{suffix}", LABELS, class_names=names)
    read = fs.read(tmp_path / f"a.{suffix}")
    np.testing.assert_array_equal(read.data, LABELS)
    assert (read.class_names, read.is_labels) == (names, True)
    assert fs.measure(read)["class_name"].tolist() == [*NAMES.values()]
    fs.write(tmp_path / f"b.{suffix}", LABELS, like=read)
    assert fs.read(tmp_path / f"b.{suffix}").class_names == {}


def test_a_table_has_the_column_only_if_a_class_has_a_name():
    table = fs.measure(LABELS, class_names={2: " left\nkidney ", 9: "absent"})
    assert table.iloc[:, :2].to_numpy().tolist() == [[1, ""], [2, "left kidney"], [3, ""]]
    assert "class_name" not in fs.measure(LABELS, class_names={1: " "})
    with pytest.raises(fs.InputError, match="by class number"):
        fs.measure(LABELS, class_names=["liver"])


def test_a_recipes_names_reach_its_run_and_outlast_a_correction(tmp_path):
    image = (LABELS[0] % 3 * 100).astype(np.uint8)
    fs.write(tmp_path / "a.tif", image)
    model = fs.fit(image, fs.Otsu(n_classes=3)).replace(class_names=NAMES)
    fs.save_recipe(model, tmp_path / "recipe.json")
    for _ in range(2):
        table = fs.run(tmp_path / "a.tif", tmp_path / "recipe.json", tmp_path / "out")
        with (tmp_path / "out" / "measurements.csv").open(encoding="utf-8") as file:
            written = [row["class_name"] for row in csv.DictReader(file)]
        assert written == [f"'{NAMES[1]}", "NA", "12"]
        assert table["class_name"].tolist() == list(NAMES.values())
        labels_file = tmp_path / "out" / table["labels_file"][0]
        labels = fs.read(labels_file)
        assert labels.class_names == (NAMES if labels.data[0, 0] == 1 else {})
        fs.write(labels_file, np.roll(labels.data, 1))
    assert labels.data[0, 0] != 1
