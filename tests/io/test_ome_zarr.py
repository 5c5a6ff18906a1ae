import shutil

import dask.array as da
import numpy as np
import pandas as pd
import pytest
import zarr
from napari.components import ViewerModel
from numpy.testing import assert_array_equal

import napari_fuzzyseg as fs
from napari_fuzzyseg.image.image import Image
from napari_fuzzyseg.io.ome_zarr.reading import read_zarr
from napari_fuzzyseg.io.zarr_folders import is_zarr
from napari_fuzzyseg.progress import reporting
from tests.io.zarrs import layer_data, opened, stream_labels, write_ome_zarr
from tests.pictures import colour, discs, grey, guides, noisy

TWO = fs.FCM(n_classes=2)


@pytest.fixture
def out(tmp_path):
    """Two folders deep, because napari-ome-zarr writes a zarr.json that far above labels."""
    (tmp_path / "out").mkdir()
    return tmp_path / "out" / "labels.ome.zarr"


def run(path, method, out, overlays=None, **options):
    source = read_zarr(path).replace(**overlays or {})
    model = fs.fit(source, method)
    table = stream_labels(source, model, out, **options)
    return table, fs.segment(source.replace(data=np.asarray(source)), model)


def grey_zarr(path):
    return write_ome_zarr(path, grey(), "yx", chunks=(32, 32), scale=[1, 1])


@pytest.mark.parametrize("version", ["0.4", "0.5"])
def test_labels_and_memberships_open_in_napari_over_their_image(version, tmp_path, out):
    data = np.stack([np.moveaxis(colour(seed), -1, 0) for seed in (0, 1)])[:, :, None]
    path = write_ome_zarr(
        tmp_path / "image.zarr",
        data,
        "tczyx",
        chunks=(1, 1, 1, 40, 40),
        scale=[5, 1, 2, 0.5, 0.25],
        translation=[0, 0, 7, 100, -30],
        shared=[{"type": "scale", "scale": [1, 1, 1, 2, 2]}],
        version=version,
        levels=[(2, 3, 1, 64, 48)],
    )
    source = read_zarr(path)
    assert (source.axes, source.spacing, source.unit) == ("TCYX", (1, 0.5), "µm")
    soft = out.with_name("memberships.ome.zarr")
    _, expected = run(path, TWO, out, memberships=soft)

    viewer = ViewerModel()
    (image, *_), [labels], classes = (opened(viewer, each) for each in (path, out, soft))
    assert type(labels).__name__ == "Labels"
    assert labels.multiscale
    assert_array_equal(labels.data[0][:, 0], expected.labels)
    assert_array_equal(da.stack([layer.data[0][:, 0] for layer in classes]), expected.memberships)
    for layer in (labels, *classes):
        assert layer.data_to_world((1, 0, 9, 17)) == image.data_to_world((1, 0, 9, 17))
        assert (layer.units, layer.axis_labels) == (image.units, image.axis_labels)

    group = zarr.open_group(out, mode="r")
    [multiscale] = group.attrs.get("ome", group.attrs)["multiscales"]
    assert group.attrs.get("ome", multiscale)["version"] == version
    assert multiscale["datasets"][1]["coordinateTransformations"] == [
        {"type": "scale", "scale": [5, 2, 0.5, 0.5]},
        {"type": "translation", "translation": [0, 7, 100, -30]},
    ]
    assert multiscale["coordinateTransformations"] == [{"type": "scale", "scale": [1, 1, 2, 2]}]
    assert_array_equal(labels.data[1][:, 0], expected.labels[:, :, ::2])


def test_every_method_writes_and_measures_as_in_memory(method, tmp_path, out):
    truth = np.tile(discs(radius=12), (9, 6))[:571]
    data = np.stack([noisy(truth, seed=seed) for seed in (0, 1)])
    path = write_ome_zarr(
        tmp_path / "a.zarr",
        data,
        "tyx",
        chunks=(1, 300, 250),
        scale=[1, 2, 2],
        levels=[(2, 286, 288)],
    )
    painted = {name: np.stack([each] * 2) for name, each in guides(method, truth).items()}
    table, expected = run(path, method, out, painted)
    levels = layer_data(out)[0]
    assert len(levels) == 2
    assert_array_equal(levels[0], expected.labels)
    assert_array_equal(levels[1], expected.labels[:, ::2, ::2])
    measured = fs.measure(
        expected.labels, data, uncertainty=expected.uncertainty, frame_axis=0, spacing=2
    )
    pd.testing.assert_frame_equal(table, measured, atol=1e-4)


def test_a_volume_in_mixed_units_shrinks_its_fine_axes_first(tmp_path, out):
    data = noisy(np.tile(discs(), (5, 1, 24)))
    path = write_ome_zarr(
        tmp_path / "a.zarr",
        data,
        "zyx",
        chunks=(2, 64, 500),
        scale=[0.4, 200, 200],
        units={"y": "nanometer", "x": "nanometer"},
    )
    source = read_zarr(path)
    assert (source.spacing, source.unit) == (pytest.approx((400, 200, 200)), "nm")
    _, expected = run(path, TWO, out)
    levels = layer_data(out)[0]
    assert [level.shape for level in levels] == [
        (5, 64, 2304),
        (5, 32, 1152),
        (3, 16, 576),
        (2, 8, 288),
    ]
    assert_array_equal(levels[2], expected.labels[::2, ::4, ::4])


def test_channels_shown_as_red_green_and_blue_are_rgb(tmp_path):
    omero = {"channels": [{"color": code} for code in ("ff0000", "00FF00", "0000FF")]}
    planes = np.moveaxis(colour(), -1, 0)
    path = tmp_path / "slide.zarr"
    root = zarr.create_group(path, attributes={"ome": {"bioformats2raw.layout": 3}})
    root.create_group("OME")
    write_ome_zarr(path / "0", planes, "cyx", chunks=(1, 32, 32), scale=[1, 1, 1], omero=omero)
    source = fs.read(path)
    assert fs.fit(source, TWO) == fs.fit(colour(), TWO)


@pytest.mark.parametrize("zarr_format", [2, 3])
def test_a_plain_array(zarr_format, tmp_path, out):
    path = tmp_path / "plain"
    zarr.create_array(path, data=colour(), chunks=(30, 30, 3), zarr_format=zarr_format)
    assert is_zarr(path)
    _, expected = run(path, fs.KMeans(n_classes=2), out, memberships=out.with_name("none"))
    assert_array_equal(layer_data(out)[0][0], expected.labels)
    assert list(out.parent.iterdir()) == [out]
    assert not is_zarr(tmp_path)  # whatever napari-ome-zarr has left there


def test_tiles_of_an_odd_size_do_not_share_chunks(out):
    image = noisy(np.tile(discs(), (20, 25)))
    model = fs.fit(image, fs.Otsu())
    stream_labels(Image.of(da.from_array(image, (1280, 1001))), model, out)
    finest = zarr.open_array(out / "0", mode="r")
    assert finest.chunks == (640, 1001)
    assert_array_equal(finest[:], fs.segment(image, model).labels)


def test_an_output_is_replaced_only_by_a_whole_one(tmp_path, out):
    path = grey_zarr(tmp_path / "a.zarr")
    _, first = run(path, TWO, out)
    image, model = Image.of(read_zarr(path).data), fs.fit(grey(), fs.FCM(n_classes=3))

    def cancel(fraction):
        if fraction > 0.5:
            raise KeyboardInterrupt

    with reporting(cancel), pytest.raises(KeyboardInterrupt):
        stream_labels(image, model, out)
    assert list(out.parent.iterdir()) == [out]
    assert_array_equal(read_zarr(out).data, first.labels)
    stream_labels(image, model, out)
    assert read_zarr(out).data.max() == 3
    with pytest.raises(fs.InputError, match="is no Zarr"):
        stream_labels(image, model, out.parent)


def test_damaged_or_vanished_pixels_are_not_read_as_blank(tmp_path):
    path = grey_zarr(tmp_path / "a.zarr")
    data = read_zarr(path).data
    (path / "s0/c/1/1").write_bytes(b"cut short")
    with pytest.raises(fs.InputError, match=r"chunk of .* cannot be read"):
        fs.fit(data, TWO)
    shutil.rmtree(path)
    with pytest.raises(fs.InputError, match="cannot be found"):
        fs.fit(data, TWO)


def without_its_array(path):
    shutil.rmtree(grey_zarr(path) / "s0")


def with_broken_json(path):
    (grey_zarr(path) / "zarr.json").write_text("{")


def with_two_arrays(path):
    group = zarr.create_group(path)
    group.create_array("0", data=grey()), group.create_array("1", data=grey()[::2, ::2])


def with_two_images(path):
    zarr.create_group(path)
    grey_zarr(path / "A"), grey_zarr(path / "B")


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (without_its_array, "damaged"),
        (with_broken_json, "damaged"),
        (with_two_images, "'A', 'B'. Choose one"),
        (with_two_arrays, r"holds \['0', '1'\]"),
        (zarr.create_group, "holds no image"),
        (lambda p: zarr.create_group(p, attributes={"labels": ["../b"]}), "not inside it"),
        (lambda p: write_ome_zarr(p, grey(), "zyx", chunks=(9, 9), scale=[1] * 3), "The axes"),
        (lambda p: write_ome_zarr(p, grey(), "yx", chunks=(9, 9), scale=[1]), "with 2 numbers"),
        (lambda p: zarr.create_array(p, shape=(10**9,) * 2, chunks=(9, 9), dtype="u1"), "declares"),
    ],
)
def test_bad_files_are_refused(make, message, tmp_path):
    make(tmp_path / "a.zarr")
    with pytest.raises(fs.InputError, match=message):
        fs.read(tmp_path / "a.zarr")
