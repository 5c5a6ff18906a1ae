"""The values that are read are the real ones, whatever was stored."""

import numpy as np
import PIL.Image
import pytest
import tifffile

from napari_fuzzyseg.io.files import read_image, read_layout
from tests import pictures
from tests.io.tiff.samples import PALETTE, indices, values


def test_tiff_palette_is_a_picture_and_a_lookup_table_is_not(tmp_path):
    palette, green = np.zeros((2, 3, 256), np.uint16)
    palette[:, :3], green[1] = PALETTE.T * np.uint16(257), np.arange(256) * 257
    tifffile.imwrite(tmp_path / "a.tif", indices(), colormap=palette)
    tifffile.imwrite(tmp_path / "b.tif", indices(), colormap=green)
    np.testing.assert_array_equal(read_image(tmp_path / "a.tif").data, PALETTE[indices()])
    np.testing.assert_array_equal(read_image(tmp_path / "a.tif", as_labels=True).data, indices())
    np.testing.assert_array_equal(read_image(tmp_path / "b.tif").data, indices())


def test_bool_tiff_is_read_as_it_was_saved(tmp_path):
    tifffile.imwrite(tmp_path / "a.tif", pictures.discs())
    np.testing.assert_array_equal(read_image(tmp_path / "a.tif").data, pictures.discs())


def test_white_is_zero_tiff(tmp_path):
    tifffile.imwrite(tmp_path / "a.tif", indices(), photometric="miniswhite")
    with PIL.Image.open(tmp_path / "a.tif") as shown:
        np.testing.assert_array_equal(read_image(tmp_path / "a.tif").data, shown)


@pytest.mark.parametrize("as_labels", [False, True])
def test_a_scanners_bilevel_tiff(tmp_path, as_labels):
    options = {"photometric": "miniswhite", "metadata": None, "software": "scanner"}
    tifffile.imwrite(tmp_path / "a.tif", pictures.discs(), **options)
    with PIL.Image.open(tmp_path / "a.tif") as shown:
        np.testing.assert_array_equal(read_image(tmp_path / "a.tif", as_labels=as_labels), shown)


@pytest.mark.parametrize(("band", "imagej"), [(16, False), (16, True), (1, True)])
def test_a_stepped_or_random_lookup_table_leaves_the_values(tmp_path, band, imagej):
    table = np.repeat(values(3, 256 // band), band, axis=1)
    stored = values(20, 30, dtype=np.uint8)
    tifffile.imwrite(tmp_path / "a.tif", stored, imagej=imagej, colormap=table)
    np.testing.assert_array_equal(read_image(tmp_path / "a.tif").data, stored)


@pytest.mark.parametrize(
    ("keys", "stored", "real"),
    [
        ({"cf": 0, "c0": -32768, "c1": 1}, np.uint16([31768, 32808]), np.int16([-1000, 40])),
        ({"cf": 0, "c0": 10, "c1": -0.5}, np.uint16([0, 100]), np.float32([10, -40])),
        ({"cf": 1, "c0": 1, "c1": 2, "c2": 3}, np.uint8([0, 10]), np.float32([1, 321])),
        ({"cf": 5, "c0": 3, "c1": 0.5}, np.uint8([4, 100]), np.float32([6, 30])),
        ({"cf": 21}, np.uint8([255, 51]), np.float32([0, np.log10(5)])),
    ],
)
def test_imagej_calibration_function(tmp_path, keys, stored, real):
    tifffile.imwrite(tmp_path / "a.tif", np.stack([stored] * 2), imagej=True, metadata=keys)
    np.testing.assert_array_equal(read_image(tmp_path / "a.tif").data[0], real, strict=True)


@pytest.mark.parametrize("dtype", [np.uint16, np.float32])
@pytest.mark.parametrize(
    ("shape", "planes", "axes"),
    [
        ((4, 20, 30), "separate", "ZYX"),
        ((3, 20, 30), "separate", "SYX"),
        ((5, 4, 20, 30), "separate", "ZCYX"),
        ((20, 30, 4), "contig", "YXC"),
    ],
)
def test_planes_tagged_as_colour_are_all_kept(tmp_path, dtype, shape, planes, axes):
    stored = values(*shape).astype(dtype)
    tifffile.imwrite(tmp_path / "a.tif", stored, photometric="rgb", planarconfig=planes)
    image = read_image(tmp_path / "a.tif")
    assert image.axes == read_layout(tmp_path / "a.tif").axes == axes
    assert "--axes" in image.notes[0]
    np.testing.assert_array_equal(image.data, stored)


def test_real_16_bit_alpha_is_transparency(tmp_path):
    stored = np.dstack([values(20, 30, 3), (indices() > 0) * np.uint16(65535)])
    tifffile.imwrite(tmp_path / "a.tif", stored, photometric="rgb")
    assert read_image(tmp_path / "a.tif").axes == "YXS"
