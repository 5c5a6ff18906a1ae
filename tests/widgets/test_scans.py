"""Scans in the window: how they are shown, and that the numbers are those of Python."""

import nibabel
import numpy as np
import pandas as pd
import pytest
import SimpleITK as sitk
from qtpy.QtWidgets import QApplication

import napari_fuzzyseg as fs
from napari_fuzzyseg.engine.recipe import Recipe
from napari_fuzzyseg.engine.workspace import Workspace
from napari_fuzzyseg.widgets.compare.widget import CompareWidget
from napari_fuzzyseg.widgets.layers import ct_windows
from napari_fuzzyseg.widgets.layers.origins import is_corrected
from napari_fuzzyseg.widgets.measure import MeasureWidget
from napari_fuzzyseg.widgets.method.segmentation import segment_part
from napari_fuzzyseg.widgets.methods import FCMWidget, OtsuWidget, WatershedFCMWidget
from napari_fuzzyseg.widgets.parts.dock import PLUGIN
from tests.widgets import scans

EDGES = ("top_center", "bottom_center", "middle_left", "middle_right")


@pytest.fixture
def viewer(current):
    return current


@pytest.fixture
def open_scan(viewer, plugin, tmp_path):
    def open_it(name, values, *arguments, **options):
        path = scans.save(tmp_path / f"{name}.nii.gz", values, *arguments, **options)
        return viewer.open(path, plugin=PLUGIN)[0]

    return open_it


def letters(viewer):
    overlays = [viewer.canvas.overlays[f"fuzzyseg_{edge}"] for edge in EDGES]
    return "".join(overlay.text for overlay in overlays if overlay.visible)


def save(layer, path):
    assert layer.save(str(path), plugin=PLUGIN) == [str(path)]
    return path


def assert_same_grid(saved, source):
    ours, theirs = sitk.ReadImage(saved), sitk.ReadImage(source)
    assert ours.GetSize() == theirs.GetSize()
    for name in ("GetOrigin", "GetSpacing", "GetDirection"):
        assert getattr(ours, name)() == pytest.approx(getattr(theirs, name)(), abs=1e-4)


@pytest.mark.parametrize("tilt", [0, 15])
def test_every_storage_order_is_shown_as_radiologists_expect(viewer, open_scan, tilt):
    for order in scans.ORDERS:
        layer = open_scan(order, scans.organs(), order, tilt)
        centre = layer.data_to_world(np.argwhere(layer.data == 1).mean(axis=0))
        # Low, in front and on the patient's right is an early slice, and the top left.
        assert (centre < layer.extent.world.mean(axis=0)).all()
        assert np.abs(layer.scale) == pytest.approx((3, 1.5, 2))
        np.testing.assert_allclose(layer.extent.world, viewer.layers[0].extent.world, atol=1e-3)
    assert letters(viewer) == "APRL"


def test_letters_follow_rolls_and_flips_and_the_head_stays_up(viewer, open_scan):
    open_scan("ct", scans.ct(), "PIL")
    seen = []
    for _ in range(3):
        viewer.dims.roll()
        seen.append(letters(viewer))
    assert seen == ["SIAP", "SIRL", "APRL"]
    viewer.scene.camera.orientation2d = ("down", "left")
    assert letters(viewer) == "APLR"
    viewer.layers.clear()
    assert letters(viewer) == ""


def test_compares_tiles_turn_with_the_viewer_and_bear_its_letters(viewer, open_scan, run, wait):
    open_scan("scan", scans.ct())
    widget = CompareWidget(viewer)
    for method, box in widget.ticks.boxes.items():
        box.value = method is fs.Otsu
    run(widget)
    wait(widget.results.grid)
    seen = []
    for _ in range(4):
        seen.append(letters(widget.results.grid.stage.model))
        assert seen[-1] == letters(viewer)
        viewer.dims.roll()
    assert len(set(seen)) == 3


def test_a_single_sagittal_slice_is_shown_head_up(viewer, open_scan):
    layer = open_scan("slice", scans.organs()[18:19], "ASR")
    centre = layer.data_to_world(np.argwhere(layer.data == 1).mean(axis=0))
    assert letters(viewer) == "SIAP"
    assert (centre > layer.extent.world.mean(axis=0)).tolist() == [True, False]


def test_a_ct_opens_in_a_window_and_offers_the_others(viewer, open_scan, dock):
    image = open_scan("ct", scans.ct())
    choice = dock(OtsuWidget).inputs.ct_window
    assert (image.contrast_limits, choice.value) == ([-160, 240], "soft tissue")
    assert image.contrast_limits_range == [-1350, 3071]
    choice.value = "lung"
    assert image.contrast_limits == [-1350, 150]
    ct_windows.brain(viewer)
    assert (image.contrast_limits, choice.value) == ([0, 80], "brain")
    assert open_scan("mr", scans.ct() + 1000).contrast_limits[1] > 1000


@pytest.mark.parametrize(
    ("order", "mask_order", "tilt"), [("RAS", "LPS", 0), ("PIL", "RAS", 0), ("SRA", "LAI", 15)]
)
def test_the_window_gives_the_numbers_of_python(
    viewer, open_scan, dock, run, tmp_path, order, mask_order, tilt
):
    image = open_scan("ct", scans.ct(), order, tilt)
    mask = open_scan("organs", scans.organs(), mask_order, tilt)
    files = [fs.read(tmp_path / f"{name}.nii.gz") for name in ("organs", "ct")]
    measure = dock(MeasureWidget)
    run(measure)
    pd.testing.assert_frame_equal(
        measure.table.frame[fs.measure(*files).columns], fs.measure(*files)
    )
    assert measure.table.frame.mean_intensity[0] == pytest.approx(scans.ct()[scans.LIVER].mean())

    widget = dock(OtsuWidget)
    widget.inputs.mask.value = mask
    run(widget)
    labels = widget.results.layers["labels"]
    assert "resampled" not in widget.results.headline.value
    assert widget.results.table.frame["mL"].tolist() == pytest.approx([0.9, 0.432])
    assert not is_corrected(labels)
    np.testing.assert_array_equal(labels.data == 2, image.data > 120)
    expected = fs.segment(files[1], fs.Otsu(), mask=files[0]).labels
    np.testing.assert_array_equal(fs.read(save(labels, tmp_path / "out.nii")), expected)
    widget.copy_as_python()
    exec(QApplication.clipboard().text(), scope := {})
    np.testing.assert_array_equal(scope["result"].labels, expected)


def test_objects_are_numbered_in_the_order_of_the_file(viewer, open_scan, dock, run, tmp_path):
    open_scan("organs", scans.organs(), "SRA")
    run(widget := dock(WatershedFCMWidget))
    file = fs.read(tmp_path / "organs.nii.gz")
    expected = fs.segment(file.with_data(file.data > 0), fs.WatershedFCM()).labels
    saved = save(widget.results.layers["labels"], tmp_path / "out.nii")
    np.testing.assert_array_equal(fs.read(saved), expected)


def test_a_coarser_mask_is_resampled_with_a_note_and_a_distant_one_refused(
    viewer, open_scan, dock, run
):
    image, widget = open_scan("ct", scans.ct()), dock(OtsuWidget)
    halved = scans.AFFINE @ [[2, 0, 0, 0.5], [0, 1, 0, 0], [0, 0, 1, 0], [0, 0, 0, 1]]
    coarse = np.zeros((12, 20, 10), np.uint8)
    coarse[8:] = 1
    widget.inputs.mask.value = open_scan("coarse", coarse, "PIL", affine=halved)
    run(widget)
    assert "resampled" in widget.results.headline.value
    assert np.flatnonzero(widget.results.layers["labels"].data.any((0, 1))).tolist() == [
        *range(16, image.data.shape[2])
    ]
    halved[2, 3] += 500
    widget.inputs.mask.value = open_scan("far", coarse, affine=halved)
    run(widget)
    assert "do not overlap" in widget.runner.status.value


def test_a_channel_in_another_order_is_aligned(viewer, open_scan, dock, run):
    first, second = open_scan("a", scans.ct()), open_scan("b", scans.ct(), "PIL")
    widget = dock(OtsuWidget)
    widget.inputs.image.value, widget.inputs.channels.value = first, [second]
    pixels = widget.inputs.snapshot().image().data
    np.testing.assert_array_equal(pixels, np.stack([scans.ct().T] * 2, axis=-1))
    widget.copy_as_python()
    exec(QApplication.clipboard().text(), scope := {})
    np.testing.assert_array_equal(scope["image"], pixels)


@pytest.mark.parametrize("suffix", [".nii.gz", ".nrrd", ".mha"])
@pytest.mark.parametrize(("order", "tilt"), [("LAI", 0), ("PIL", 15)])
def test_new_labels_get_the_grid_of_their_closed_scan(
    viewer, open_scan, tmp_path, order, tilt, suffix
):
    image = open_scan("ct", scans.ct(), order, tilt)
    open_scan("other", scans.ct(), "RAS")
    viewer.layers.selection.active = image
    viewer._new_labels()
    painted = viewer.layers[-1]
    painted.brush_size = 1
    painted.paint(np.argwhere(image.data > 120)[5], 7)
    viewer.layers.remove(image)
    saved = save(painted, tmp_path / f"labels{suffix}")
    assert_same_grid(saved, tmp_path / "ct.nii.gz")
    marked = sitk.GetArrayFromImage(sitk.ReadImage(saved)) == 7
    assert marked.sum() == 1
    assert nibabel.load(tmp_path / "ct.nii.gz").get_fdata().T[marked] > 120


def test_labels_made_from_the_extent_of_flipped_layers_get_the_scans_grid(
    viewer, open_scan, tmp_path
):
    image = open_scan("ct", scans.ct(), "SRA", 15)
    open_scan("organs", scans.organs(), "LPS", 15)
    viewer.layers.select_all()
    viewer._new_labels()
    painted = viewer.layers[-1]
    world = image.data_to_world(np.argwhere(image.data > 120)[5])
    painted.data[tuple(np.rint(painted.world_to_data(world)).astype(int))] = 1
    viewer.layers.remove(image)
    saved, source = (
        nibabel.load(p) for p in (save(painted, tmp_path / "a.nii"), image.source.path)
    )
    np.testing.assert_array_equal(saved.affine, source.affine)
    assert source.get_fdata()[saved.get_fdata() == 1] > 120


def test_bare_labels_that_fit_two_scans_need_one_shown(viewer, open_scan, tmp_path):
    first, second = open_scan("a", scans.ct(), "LPS"), open_scan("b", scans.ct())
    painted = viewer.add_labels(np.ones(first.data.shape, int))
    with pytest.raises(OSError, match="a and b, whose affines differ"):
        save(painted, tmp_path / "labels.nii")
    first.visible = False
    assert_same_grid(save(painted, tmp_path / "labels.nii"), second.source.path)
    viewer.layers.remove(second)
    with pytest.raises(OSError, match="affines differ"):
        save(painted, tmp_path / "labels.nii")


def test_a_result_keeps_the_affine_when_its_image_is_closed(viewer, open_scan, dock, run, tmp_path):
    image = open_scan("ct", scans.ct(), "PIL", 15)
    run(dock(OtsuWidget))
    viewer.layers.remove(image)
    saved = nibabel.load(save(viewer.layers[-1], tmp_path / "labels.nii.gz"))
    source = nibabel.load(image.source.path)
    np.testing.assert_array_equal(saved.affine, source.affine)
    np.testing.assert_array_equal(saved.dataobj, 1 + (source.get_fdata() > -500))
    again = fs.read(save(viewer.layers[-1], tmp_path / "labels.ome.tif"))
    np.testing.assert_allclose(again.affine, fs.read(image.source.path).affine)


def test_a_preview_takes_in_strokes_of_other_slices(viewer, open_scan, dock):
    image, widget = open_scan("ct", scans.ct(), "SRA"), dock(FCMWidget)
    widget.guides.button.native.click()
    strokes = widget.inputs.scribbles.value.data
    for number, painted in [(4, image.data > 120), (6, abs(image.data - 90) < 10)]:
        strokes[tuple(np.argwhere(painted)[:9].T)] = number
    lowest = np.s_[0:20, 0:24, 0:1]
    recipe = Recipe(fs.FCM(n_classes=2))
    preview = segment_part(widget.inputs.snapshot(), recipe, lowest, Workspace())
    assert preview.result.classes == (4, 6)
