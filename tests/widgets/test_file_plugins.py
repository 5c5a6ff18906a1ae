"""Opening and saving through napari's own calls."""

import warnings

import nibabel
import npe2
import numpy as np
import PIL.Image
import pytest
import tifffile
from napari.layers._source import layer_source
from qtpy.QtWidgets import QFileDialog

import napari_fuzzyseg as fs
from napari_fuzzyseg.widgets import file_plugins
from napari_fuzzyseg.widgets.axes import guess_axes
from napari_fuzzyseg.widgets.measure import MeasureWidget
from napari_fuzzyseg.widgets.methods import KMeansWidget, OtsuWidget
from napari_fuzzyseg.widgets.parts.dock import PLUGIN
from tests import pictures
from tests.io.test_dicom import HU, OBLIQUE, scan
from tests.widgets import scans

pytestmark = pytest.mark.usefixtures("plugin")


@pytest.fixture
def viewer(current):
    return current


@pytest.fixture
def channels_tiff(tmp_path):
    """An ImageJ file with three channels and pixels of 0.25 µm."""
    data = np.array([pictures.grey(seed) for seed in range(3)]).astype(np.uint16)
    keys = {"axes": "CYX", "unit": "um"}
    tifffile.imwrite(tmp_path / "a.tif", data, imagej=True, resolution=(4, 4), metadata=keys)
    return tmp_path / "a.tif"


def open_in_napari(viewer, path, **options):
    from napari_builtins import __path__ as folders

    if "napari" not in npe2.PluginManager.instance():
        manifest = npe2.PluginManifest.from_file(f"{folders[0]}/builtins.yaml")
        npe2.PluginManager.instance().register(manifest)
    return viewer.open(path, **options)


def save(layer, path):
    assert layer.save(str(path), plugin=PLUGIN) == [str(path)]
    return path


@pytest.mark.parametrize("name", ["a.ome.tif", "a.nii", "a.nrrd", "a.mha"])
@pytest.mark.parametrize(
    ("shape", "options"),
    [
        ((5, 6, 7), {"scale": (0.002, 0.5, 0.25), "units": ("mm", "µm", "µm")}),
        ((6, 7), {"scale": (40, 30), "translate": (500, -90), "units": "nm"}),
        ((5, 6, 7), {"scale": (30, 2, 2), "translate": (0, 4, 6), "units": ("s", "µm", "µm")}),
    ],
    ids=["mixed units", "moved", "time"],
)
def test_labels_come_back_in_their_place(viewer, tmp_path, name, shape, options):
    data = np.arange(np.prod(shape)).reshape(shape) % 5
    layer = viewer.add_labels(data, **options)
    [again] = viewer.open(save(layer, tmp_path / name), plugin=PLUGIN)

    def place(layer, pixel):
        steps = zip(layer.data_to_world(pixel), layer.units, strict=True)
        return [(float(at) * unit).to_base_units().magnitude for at, unit in steps]

    assert type(again) is type(layer)
    assert guess_axes(again) == guess_axes(layer)
    np.testing.assert_array_equal(again.data, data)
    for pixel in (np.zeros(len(shape)), shape):
        np.testing.assert_allclose(place(again, pixel), place(layer, pixel), 1e-5, 1e-15)


def test_turned_labels_come_back_turned(viewer, tmp_path):
    layer = viewer.add_labels(np.eye(6, 7, dtype=int), scale=(2, 3), rotate=30, translate=(5, 1))
    [again] = viewer.open(save(layer, tmp_path / "a.ome.tif"), plugin=PLUGIN)
    assert again.data_to_world((4, 5)) == pytest.approx(layer.data_to_world((4, 5)))


def test_a_plain_tiff_opens_calibrated_and_is_saved_by_napari(viewer, channels_tiff, monkeypatch):
    assert open_in_napari(viewer, channels_tiff)[0].source.reader_plugin == "napari"
    assert viewer.open(channels_tiff, plugin=PLUGIN)[0].scale.tolist() == [1, 0.25, 0.25]
    writer, _ = npe2.PluginManager.instance().get_writer("a.tif", ["labels"])
    assert writer.plugin_name == "napari"
    monkeypatch.setattr(QFileDialog, "getOpenFileNames", lambda *_: ([str(channels_tiff)], ""))
    file_plugins.open_files(viewer)
    assert viewer.layers[-1].scale.tolist() == [1, 0.25, 0.25]


@pytest.mark.parametrize("split", [False, True])
def test_a_tiff_from_naparis_reader_is_read_as_the_command_does(
    viewer, channels_tiff, dock, run, tmp_path, split
):
    first, *others = open_in_napari(viewer, channels_tiff, **{"channel_axis": 0} if split else {})
    widget = dock(KMeansWidget)
    widget.inputs.image.value, widget.inputs.channels.value = first, others
    run(widget)
    labels, file = widget.results.layers["labels"], fs.read(channels_tiff)
    expected = fs.segment(file, fs.KMeans()).labels
    np.testing.assert_array_equal(labels.data, expected)
    np.testing.assert_array_equal(labels.extent.world, first.extent.world[:, -2:])
    run(measure := dock(MeasureWidget))
    assert measure.table.frame.area.tolist() == fs.measure(expected, file).area.tolist()
    saved = fs.read(save(labels, tmp_path / "labels.ome.tif"))
    assert (saved.axes, saved.spacing, saved.unit) == ("YX", (0.25, 0.25), "µm")


def test_a_scale_and_axes_that_the_user_set_overrule_the_file(viewer, channels_tiff, dock):
    [image] = open_in_napari(viewer, channels_tiff)
    assert guess_axes(image) == (0, None)
    image.scale, image.axis_labels = (5, 2, 2), ("z", "y", "x")
    layout = dock(OtsuWidget).inputs.snapshot().layout
    assert (layout.axes, layout.spacing, layout.unit) == ("ZYX", (5, 2, 2), None)


def test_a_plain_mask_is_matched_pixel_for_pixel(viewer, dock, run, tmp_path):
    placed = [[0.5, 0, 300], [0, -0.5, 40], [0, 0, 1]]
    fs.write(tmp_path / "a.ome.tif", fs.Image(pictures.grey(), affine=placed, unit="um"))
    mask = np.zeros((64, 96), np.uint8)
    mask[:32, :50] = 255
    PIL.Image.fromarray(mask).save(tmp_path / "mask.png")
    viewer.open(tmp_path / "a.ome.tif", plugin=PLUGIN)
    widget = dock(OtsuWidget)
    [widget.inputs.mask.value] = open_in_napari(viewer, tmp_path / "mask.png", layer_type="labels")
    run(widget)
    np.testing.assert_array_equal(widget.results.layers["labels"].data > 0, mask > 0)
    assert "pixel for pixel" in widget.results.headline.value
    widget.inputs.mask.value.data = mask[:40]
    run(widget)
    assert "differs from the image's" in widget.runner.status.value


@pytest.mark.parametrize(
    ("values", "kind"), [((0, 1), "Labels"), ((0, 2, 5), "Labels"), ((0, 0.5, 1), "Image")]
)
def test_a_few_whole_numbers_open_as_labels(viewer, tmp_path, values, kind):
    volume = np.resize(np.float32(values), (7, 6, 5))
    nibabel.Nifti1Image(volume, np.eye(4)).to_filename(tmp_path / "a.nii")
    [layer] = viewer.open(tmp_path / "a.nii", plugin=PLUGIN)
    assert type(layer).__name__ == kind
    assert np.array_equal(layer.data, volume.T)


def test_an_ome_zarr_opens_with_its_labels_and_names_its_channel(viewer, tmp_path):
    zarr = pytest.importorskip("zarr")
    data = np.array([pictures.grey()] * 2)
    image = fs.Image(data, "CYX", spacing=0.5, unit="um", channel_names=["DAPI", "GFP"])
    fs.write(path := tmp_path / "a.ome.zarr", image)
    zarr.open_group(path / "labels", mode="w").attrs["labels"] = ["discs"]
    fs.write(tmp_path / "b.zarr", pictures.discs().astype(np.uint8), like=image)
    (tmp_path / "b.zarr").rename(path / "labels" / "discs")
    shown, labels = viewer.open(path, plugin=PLUGIN)
    assert (type(shown).__name__, type(labels).__name__) == ("Image", "Labels")
    assert labels.scale.tolist() == [0.5, 0.5]
    viewer.dims.set_point(0, 1)
    assert viewer.canvas.overlays["fuzzyseg_top_right"].text == "GFP"


def test_the_readers_notes_are_shown(viewer, tmp_path, messages):
    keys = {"axes": "ZYX", "PhysicalSizeX": 0.5, "PhysicalSizeY": 0.5}
    tifffile.imwrite(tmp_path / "a.ome.tif", np.array([pictures.grey()] * 5), metadata=keys)
    viewer.open(tmp_path / "a.ome.tif", plugin=PLUGIN)
    with pytest.warns(fs.SegmentationWarning) as notes:
        fs.read(tmp_path / "a.ome.tif")
    assert messages == [f"a: {notes[0].message}"]


def test_scans_from_naparis_reader_are_aligned_by_their_files(viewer, dock, run, tmp_path):
    for name, values, order in [("ct", scans.ct(), "LPS"), ("organs", scans.organs(), "RAS")]:
        fs.write(tmp_path / f"{name}.mha", fs.read(scans.save(tmp_path / "a.nii", values, order)))
    open_in_napari(viewer, tmp_path / "ct.mha")
    open_in_napari(viewer, tmp_path / "organs.mha", layer_type="labels")
    run(measure := dock(MeasureWidget))
    liver = measure.table.frame.iloc[0]
    assert (liver.volume, liver.mean_intensity) == pytest.approx(
        (900, scans.ct()[scans.LIVER].mean())
    )


def test_slices_dropped_together_open_once_and_their_labels_keep_the_series_affine(
    viewer, tmp_path
):
    folder = scan(tmp_path / "ct", orientation=OBLIQUE, lean=0.2)
    slices = [path.rename(path.with_suffix(".dcm")) for path in sorted(folder.iterdir())]
    [image] = viewer.open(slices, plugin=PLUGIN)
    viewer._new_labels()
    viewer.layers[-1].data = image.data > 0
    saved = fs.read(save(viewer.layers[-1], tmp_path / "a.nii"))
    np.testing.assert_array_equal(saved, HU > 0)
    with warnings.catch_warnings(action="ignore"):
        np.testing.assert_allclose(saved.affine, fs.read(folder).affine, atol=1e-4)


def test_a_series_that_napari_stacked_by_name_is_refused(viewer, dock, run, tmp_path):
    with layer_source(path=str(scan(tmp_path)), reader_plugin="napari"):
        viewer.add_image(HU[::-1])
    run(widget := dock(OtsuWidget))
    assert "choose FuzzySeg" in widget.runner.status.value


def test_of_many_images_the_first_are_opened(viewer, dock, tmp_path, messages, monkeypatch):
    monkeypatch.setattr(file_plugins, "_MOST_SERIES", 2)
    with tifffile.TiffWriter(tmp_path / "a.ome.tif") as tiff:
        for seed in range(3):
            tiff.write(pictures.grey(seed))
    layers = viewer.open(tmp_path / "a.ome.tif", plugin=PLUGIN)
    assert [layer.visible for layer in layers] == [True, False]
    assert dock(OtsuWidget).inputs.image.value is layers[0]
    assert messages == ["a.ome.tif: It holds 3 images. The first 2 were opened."]
