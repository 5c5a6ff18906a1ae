"""What is written is read back in its place, by this package and from the usual fields."""

import dask.array as da
import numpy as np
import pytest
import tifffile

import napari_fuzzyseg as fs
from napari_fuzzyseg import Image, InputError
from napari_fuzzyseg.io.files import read_image, write_image
from tests.io.tiff.samples import values


def test_labels_are_calibrated_for_imagej(tmp_path):
    write_image(
        tmp_path / "a.tif", Image(values(3, 20, 30), "ZYX", spacing=(3, 0.5, 0.25), unit="µm")
    )
    with tifffile.TiffFile(tmp_path / "a.tif") as tiff:
        assert tiff.pages[0].resolution == (4, 2)
        assert (tiff.imagej_metadata["spacing"], tiff.imagej_metadata["unit"]) == (3, "micron")
        assert tiff.series[0].axes == "ZYX"


@pytest.mark.parametrize("dtype", [np.uint8, np.uint32])
@pytest.mark.parametrize("axes", ["TZYX", "ZTYX"])
@pytest.mark.parametrize("unit", ["µm", "Å", "in", None])
def test_tiff_round_trip(tmp_path, dtype, axes, unit):
    written = Image(values(2, 3, 20, 4, dtype=dtype), axes, spacing=(3, 0.5, 0.25), unit=unit)
    for name in ("a.tif", "b.tif"):
        write_image(tmp_path / name, written)
    image = read_image(tmp_path / "a.tif", as_labels=True)
    assert (image.axes, image.spacing, image.unit) == (axes, (3, 0.5, 0.25), unit)
    np.testing.assert_array_equal(image.data, written.data, strict=True)
    assert (tmp_path / "a.tif").read_bytes() == (tmp_path / "b.tif").read_bytes()


SHIFTED = np.array([[300, 0, 0, 900], [0, 65, 0, -1300], [0, 0, 65, 26_000], [0, 0, 0, 1]])
TURNED = np.array([[0, -0.9, 0, 40], [1.2, 0, 0.1, -7], [0, 0, 3, 12], [0, 0, 0, 1]])
both_kinds = pytest.mark.parametrize("name", ["a.tif", "a.ome.tif"])


@both_kinds
@pytest.mark.parametrize(
    ("affine", "unit", "coordinates"),
    [(SHIFTED, "nm", "stage"), (SHIFTED, None, "stage"), (TURNED, "mm", "patient")],
)
@pytest.mark.parametrize("axes", ["TZYX", "TYX"])
def test_labels_keep_their_place(tmp_path, name, affine, unit, coordinates, axes):
    place = {"affine": affine, "unit": unit, "coordinates": coordinates}
    data = values(*(2, 5, 20, 30)[-len(axes) :])
    fs.write(tmp_path / name, Image(data, axes, frame_interval=30, is_labels=True, **place))
    image = fs.read(tmp_path / name)
    assert (image.axes, image.unit, image.coordinates) == (axes, unit, coordinates)
    assert (image.frame_interval, image.is_labels) == (30, True)
    np.testing.assert_allclose(image.affine, affine)


def test_a_position_stands_where_other_programs_look(tmp_path):
    for name in ("a.tif", "a.ome.tif"):
        fs.write(tmp_path / name, Image(values(2, 20, 30), affine=SHIFTED, unit="nm"))
    with tifffile.TiffFile(tmp_path / "a.tif") as tiff:
        assert [tiff.imagej_metadata[f"{axis}origin"] for axis in "zyx"] == [-3, 20, -400]
    described = tifffile.xml2dict(tifffile.tiffcomment(tmp_path / "a.ome.tif"))
    plane = described["OME"]["Image"]["Pixels"]["Plane"][1]
    assert [plane[f"Position{axis}"] for axis in "ZYX"] == [1200, -1300, 26_000]


def test_the_affine_wins_over_a_pixel_size_that_differs(tmp_path):
    fs.write(path := tmp_path / "a.ome.tif", Image(values(2, 20, 30), affine=TURNED, unit="mm"))
    changed = tifffile.tiffcomment(path).replace('SizeY="0.9"', 'SizeY="5"')
    tifffile.tiffcomment(path, changed)
    with pytest.warns(UserWarning, match="affine"):
        np.testing.assert_array_equal(fs.read(path).affine, TURNED)


@both_kinds
@pytest.mark.parametrize("wrap", [np.asarray, da.from_array])
@pytest.mark.parametrize("dtype", [np.uint8, np.uint16])
@pytest.mark.parametrize(
    ("axes", "shape"),
    [
        *(("YXS", (20, 30, 3)), ("ZYXS", (2, 20, 30, 4)), ("SYX", (3, 20, 30))),
        *(("ZCYX", (2, 3, 20, 30)), ("CZYX", (3, 2, 20, 30)), ("YXC", (20, 30, 3))),
    ],
)
def test_colours_and_channels_round_trip(tmp_path, name, wrap, dtype, axes, shape):
    names = ("DAPI", "α <tubulin>", "a & b") if "C" in axes else ()
    fs.write(tmp_path / name, Image(wrap(values(*shape, dtype=dtype)), axes, channel_names=names))
    image = fs.read(tmp_path / name)
    assert (image.axes, image.channel_names) == (axes, names)
    np.testing.assert_array_equal(image.data, values(*shape, dtype=dtype), strict=True)


def test_64_bit_labels_are_written_if_they_fit(tmp_path):
    fs.write(tmp_path / "a.tif", np.eye(5, dtype=np.int64) * 70_000)
    np.testing.assert_array_equal(tifffile.imread(tmp_path / "a.tif"), np.eye(5) * 70_000)
    with pytest.raises(InputError, match="64 bits"):
        fs.write(tmp_path / "a.tif", np.eye(5, dtype=np.int64) << 40)
