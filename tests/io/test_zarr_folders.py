"""Plates, collections and labels groups, and what OME-Zarr keeps of an image."""

import shutil

import dask.array as da
import numpy as np
import pandas as pd
import pytest
import zarr
from click.testing import CliRunner
from napari.components import ViewerModel
from numpy.testing import assert_allclose, assert_array_equal

import napari_fuzzyseg as fs
from napari_fuzzyseg.cli import main
from napari_fuzzyseg.io import zarr_folders
from napari_fuzzyseg.io.files import list_series
from tests.io.zarrs import layer_data, opened, write_ome_zarr
from tests.pictures import colour, discs, grey

FIELDS = ["A/1/0", "A/1/1", "B/1/0", "B/1/1"]


def group(path, version, **content):
    if version == "0.4":
        return zarr.create_group(path, zarr_format=2, attributes=content)
    return zarr.create_group(path, attributes={"ome": content} if content else {})


def plane(path, data, **more):
    return write_ome_zarr(path, data, "yx", chunks=(32, 32), scale=[0.5, 0.5], **more)


def multiscale(path):
    attributes = zarr.open_group(path, mode="r").attrs
    return attributes.get("ome", attributes)["multiscales"][0]


@pytest.fixture(params=[("0.4", "plate.ome.zarr"), ("0.5", "plate")], ids=str)
def plate(request, tmp_path):
    """Its first field has a labels group."""
    version, path = request.param[0], tmp_path / request.param[1]
    group(path, version, plate={"wells": [{"path": "A/1"}, {"path": "B/1"}]})
    for row in "AB":
        group(path / row, version)
        group(path / row / "1", version, well={"images": [{"path": "0"}, {"path": "1"}]})
    for n, field in enumerate(FIELDS):
        plane(path / field, np.roll(grey(), n), version=version)
    group(path / "A/1/0/labels", version, labels=["discs"])
    plane(path / "A/1/0/labels/discs", discs().astype("u1"), version=version)
    return path


@pytest.fixture(params=[0, 10**6], ids=["by tiles", "whole"])
def either_route(request, monkeypatch):
    monkeypatch.setattr(zarr_folders, "_SMALL_PIXELS", request.param)


def test_a_field_is_one_image_however_it_is_given(plate, tmp_path):
    out = tmp_path / "out"
    for given in ("B/1/0", "A/1", "B", ""):
        table = fs.run(plate / given, fs.Otsu(), out)
    assert sorted(table["file"]) == sorted([f"{plate.name} [{field}]" for field in FIELDS] * 2)
    names = [f"plate_{field.replace('/', '_')}_labels.ome.zarr" for field in FIELDS]
    assert sorted(path.name for path in out.glob("*.zarr")) == names
    assert_array_equal(fs.read(out / names[3]), np.roll(discs(), 3) + 1)
    assert_array_equal(fs.read(plate, series="B/1/0"), np.roll(grey(), 2))
    assert list_series(plate)[1].files == (plate / "A/1/1",)


def test_missing_and_damaged_fields_are_reported_and_the_rest_done(plate, tmp_path):
    shutil.rmtree(plate / "A/1/1")
    for metadata in (plate / "B/1/0").glob("*z*"):
        metadata.write_text("{")
    with pytest.warns(fs.SegmentationWarning, match=r"\[(A/1/1|B/1/0)\] failed") as caught:
        table = fs.run(plate, fs.Otsu(), tmp_path / "out")
    assert (len(caught), table["file"].nunique()) == (2, 2)


@pytest.mark.parametrize("given", ["labels", "labels/discs"])
@pytest.mark.filterwarnings("ignore:.*two classes are not separated")  # Otsu on plain noise
def test_a_labels_group_as_mask_and_as_truth(plate, tmp_path, given):
    field = plate / "A/1/0"
    assert fs.read(field / given).is_labels
    assert not fs.read(field).is_labels
    table = fs.run(field, fs.Otsu(), tmp_path / "out", mask=field / given)
    assert table["count"].sum() == discs().sum()
    options = [f"--truth={field / given}", "--method=otsu", f"--out={tmp_path}/scores"]
    CliRunner().invoke(main, ["compare", str(field), *options])
    assert pd.read_csv(tmp_path / "scores/scores.csv")["dice"].tolist() == [1]


def test_the_series_of_a_collection_come_in_order(tmp_path):
    path = tmp_path / "scan.zarr"
    group(path, "0.5", **{"bioformats2raw.layout": 3}).create_group("OME")
    for n in range(11):
        plane(path / str(n), np.full((4, 4), n))
    assert [series.name for series in list_series(path)] == list(map(str, range(11)))
    assert_array_equal(fs.read(path, series=10), 10)


def test_a_level_given_by_its_path_has_its_own_pixel_size(tmp_path):
    path = plane(tmp_path / "a.zarr", grey(), levels=[(32, 48), (16, 24)])
    assert [level.shape for level in fs.read(path).pyramid] == [(32, 48), (16, 24)]
    assert (fs.read(path / "s2").spacing, fs.read(path / "s2").unit) == ((2, 2), "µm")


@pytest.mark.usefixtures("either_route")
@pytest.mark.parametrize("axes", [None, "CYX", "TYX"])
def test_labels_keep_the_unit_and_the_place_under_other_axes(tmp_path, axes):
    geometry = {"scale": [2, 0.5, 0.5], "translation": [0, 10, 20]}
    write_ome_zarr(
        tmp_path / "a.zarr", np.stack([grey()] * 2), "zyx", chunks=(1, 32, 32), **geometry
    )
    fs.run(tmp_path / "a.zarr", fs.Otsu(), tmp_path / "out", axes=axes)
    written = multiscale(tmp_path / "out/a_labels.ome.zarr")
    [level] = written["datasets"]
    scale, translation = level["coordinateTransformations"]
    assert (scale["scale"][-2:], translation["translation"][-2:]) == ([0.5, 0.5], [10, 20])
    assert written["axes"][-1]["unit"] == "micrometer"
    assert fs.read(tmp_path / "out/a_labels.ome.zarr").axes == (axes or "ZYX").replace("C", "")


@pytest.mark.usefixtures("either_route")
def test_labels_get_the_given_unit_and_the_levels_of_their_image(tmp_path):
    shapes = [(63, 96), (31, 48), (21, 32)]  # rounded down, and then by a factor that is not whole
    plane(tmp_path / "a.zarr", grey()[:63], levels=shapes[1:])
    fs.run(tmp_path / "a.zarr", fs.Otsu(), tmp_path / "out", spacing=3, unit="nm")
    levels, keywords, kind = layer_data(tmp_path / "out/a_labels.ome.zarr")
    assert (kind, keywords["scale"], keywords["units"]) == ("labels", [3, 3], ("nanometer",) * 2)
    assert [level.shape for level in levels] == shapes
    assert_array_equal(levels[1], discs()[:62:2, ::2] + 1)
    assert_array_equal(levels[2][:, ::2], discs()[:62:2, ::6][np.arange(21) * 31 // 21] + 1)


@pytest.mark.parametrize("wrap", [np.asarray, lambda data: da.from_array(data, 7)])
@pytest.mark.parametrize("coordinates", ["stage", "patient"])
def test_written_labels_keep_a_rotated_and_flipped_place(tmp_path, wrap, coordinates):
    affine = [[-2, 0, 0, 5], [0, 0.3, -0.4, 6], [0, 0.4, 0.3, -7], [0, 0, 0, 1]]
    labels = np.random.default_rng(0).integers(9, size=(3, 2, 4, 6), dtype="u2")
    labels = labels.repeat(5, axis=2).repeat(5, axis=3)
    facts = {"affine": affine, "unit": "mm", "coordinates": coordinates, "frame_interval": 0.25}
    fs.write(tmp_path / "a.ome.zarr", wrap(labels), like=fs.Image(labels, "ZTYX", **facts))
    back = fs.read(tmp_path / "a.ome.zarr")
    assert (back.axes, back.unit, back.frame_interval) == ("TZYX", "mm", 0.25)
    assert (back.coordinates, back.is_labels) == (coordinates, True)
    assert_allclose(back.affine, affine)
    assert_array_equal(back, labels.swapaxes(0, 1))


def test_time_keeps_its_own_unit_and_start(tmp_path):
    facts = {"scale": [50, 1, 1], "translation": [200, 0, 0], "units": {"t": "millisecond"}}
    data = np.stack([grey()] * 2)
    image = fs.read(write_ome_zarr(tmp_path / "a.zarr", data, "tyx", chunks=(1, 32, 32), **facts))
    assert image.frame_interval == pytest.approx(0.05)
    fs.write(tmp_path / "b.zarr", data > 99, like=image)
    given, written = multiscale(tmp_path / "a.zarr"), multiscale(tmp_path / "b.zarr")
    assert written["axes"] == given["axes"]
    assert written["datasets"] == [given["datasets"][0] | {"path": "0"}]


@pytest.mark.parametrize(("axes", "names"), [("YXS", ()), ("YXC", ("DAPI", "GFP", "Cy5"))])
def test_an_image_keeps_its_channels(tmp_path, axes, names):
    fs.write(tmp_path / "a.zarr", fs.Image(colour(), axes, channel_names=names))
    back = fs.read(tmp_path / "a.zarr")
    assert (back.channel_names, back.is_labels, back.coordinates) == (names, False, "image")
    assert_array_equal(back.in_order(axes), colour())
    assert len(opened(ViewerModel(), tmp_path / "a.zarr")) == 3


def test_a_lazy_array_is_computed_once_for_all_levels(tmp_path):
    calls = []

    def counted(block):
        calls.append(block.shape)
        return block

    data = np.tile(discs(), (20, 30)).astype("u1")
    fs.write(tmp_path / "a.zarr", da.from_array(data, 700).map_blocks(counted, meta=data))
    assert len(calls) == 10
    assert_array_equal(fs.read(tmp_path / "a.zarr").pyramid[-1], data[::8, ::8])


def test_an_ordinary_folder_is_never_replaced(tmp_path):
    (tmp_path / "a.zarr").mkdir()
    (tmp_path / "a.zarr/notes.txt").touch()
    with pytest.raises(fs.InputError, match="is no Zarr"):
        fs.write(tmp_path / "a.zarr", grey())
