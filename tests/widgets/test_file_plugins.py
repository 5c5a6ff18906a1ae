"""Opening and saving through napari's own calls."""

import nibabel
import npe2
import numpy as np
import pytest
import tifffile

from napari_fuzzyseg.io.files import read_image
from napari_fuzzyseg.widgets.dock import PLUGIN
from napari_fuzzyseg.widgets.methods import OtsuWidget

AFFINE = np.array([[0, -1.5, 0, 40], [2, 0, 0, -7], [0, 0, 3, 12], [0, 0, 0, 1]])


@pytest.fixture
def open_brain(viewer, tmp_path):
    def open_it(name="t1", affine=AFFINE):
        volume = np.arange(7 * 6 * 5, dtype=np.int16).reshape(7, 6, 5)
        nibabel.Nifti1Image(volume, affine).to_filename(tmp_path / f"{name}.nii.gz")
        return viewer.open(tmp_path / f"{name}.nii.gz", plugin=PLUGIN)[0]

    return open_it


def save(layer, path):
    assert layer.save(str(path), plugin=PLUGIN) == [str(path)]
    return path


def test_painted_labels_keep_the_affine_and_open_as_labels(viewer, open_brain, tmp_path):
    image = open_brain()
    assert (image.name, image.scale.tolist()) == ("t1", [3, 1.5, 2])
    assert str(image.units[0]) == "millimeter"
    painted = viewer.add_labels(np.zeros(image.data.shape, int), scale=image.scale, units="mm")
    painted.data[4, 2, 1] = 3
    saved = nibabel.load(save(painted, tmp_path / "labels.nii.gz"))
    np.testing.assert_array_equal(saved.affine, AFFINE)
    assert np.argwhere(saved.get_fdata() == 3).tolist() == [[1, 2, 4]]
    viewer.layers.clear()
    [again] = viewer.open(tmp_path / "labels.nii.gz", plugin=PLUGIN)
    again.fill((0, 0, 0), 1)
    np.testing.assert_array_equal(nibabel.load(save(again, tmp_path / "b.nii")).affine, AFFINE)


def test_labels_that_fit_two_brains_need_one_hidden(viewer, open_brain, tmp_path):
    first, _ = open_brain("a", np.diag([2, 1.5, 3, 1])), open_brain("b")
    painted = viewer.add_labels(np.ones(first.data.shape, int))
    with pytest.raises(OSError, match="a and b, whose affines differ"):
        save(painted, tmp_path / "labels.nii")
    first.visible = False
    np.testing.assert_array_equal(nibabel.load(save(painted, tmp_path / "c.nii")).affine, AFFINE)


def test_a_result_keeps_the_affine_when_its_image_is_closed(
    viewer, open_brain, dock, run, tmp_path
):
    image = open_brain()
    run(dock(OtsuWidget))
    viewer.layers.remove(image)
    saved = nibabel.load(save(viewer.layers[-1], tmp_path / "labels.nii.gz"))
    np.testing.assert_array_equal(saved.affine, AFFINE)
    np.testing.assert_array_equal(saved.dataobj, 1 + (image.data.T >= 105))


@pytest.mark.parametrize("name", ["labels.ome.tif", "labels.nii"])
def test_labels_of_any_image_keep_their_spacing(viewer, tmp_path, name):
    data = np.arange(5 * 6 * 7).reshape(5, 6, 7)
    layer = viewer.add_labels(data, scale=(0.002, 0.5, 0.25), units=("mm", "µm", "µm"))
    saved = read_image(save(layer, tmp_path / name), as_labels=True)
    assert (saved.spacing, saved.unit) == (pytest.approx((2, 0.5, 0.25)), "µm")
    np.testing.assert_array_equal(saved.data, data)


def test_a_tiff_is_left_to_napari(viewer, tmp_path):
    tifffile.imwrite(tmp_path / "a.tif", np.zeros((6, 7), np.uint8))
    assert viewer.open(tmp_path / "a.tif", plugin=None)[0].source.reader_plugin == "napari"
    writer, _ = npe2.PluginManager.instance().get_writer("a.tif", ["labels"])
    assert writer.plugin_name == "napari"


@pytest.mark.parametrize(("values", "kind"), [((0, 1), "Labels"), ((0, 0.5, 1), "Image")])
def test_a_binary_nifti_opens_as_labels_that_can_mask(viewer, tmp_path, values, kind):
    volume = np.resize(np.float32(values), (7, 6, 5))
    nibabel.Nifti1Image(volume, AFFINE).to_filename(tmp_path / "a.nii")
    [layer] = viewer.open(tmp_path / "a.nii", plugin=PLUGIN)
    assert type(layer).__name__ == kind
    assert np.array_equal(layer.data, volume.T)
