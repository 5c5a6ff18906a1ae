"""Each format is written by its own library, and read by ours; or the other way round."""

import struct
import zlib

import imagecodecs
import numpy as np
import PIL.Image
import pytest
import tifffile

from napari_fuzzyseg import Image, InputError
from napari_fuzzyseg.io import tiff_tiles
from napari_fuzzyseg.io.files import read_image, write_image
from tests import pictures

PALETTE = np.array([[0, 0, 0], [250, 10, 10], [10, 10, 250]], np.uint8)


def values(*shape, dtype=np.uint16):
    return np.random.default_rng(0).integers(0, np.iinfo(dtype).max, shape, dtype)


def indices():
    return values(20, 30, dtype=np.uint8) % 3


@pytest.mark.parametrize(
    ("shape", "options", "axes"),
    [
        ((20, 30), {"compression": "lzw"}, "YX"),
        ((20, 30), {"byteorder": ">", "bigtiff": True, "tile": (16, 16)}, "YX"),
        ((20, 30, 3), {"photometric": "rgb"}, "YXS"),
        ((3, 20, 30), {"photometric": "rgb", "planarconfig": "separate"}, "SYX"),
        ((20, 30, 5), {"photometric": "minisblack", "planarconfig": "contig"}, "YXC"),
        ((6, 20, 3), {"photometric": "minisblack"}, "ZYX"),
        ((6, 20, 30), {"metadata": None}, "ZYX"),
        ((3, 20, 30), {"imagej": True, "metadata": {"axes": "CYX"}}, "CYX"),
        ((2, 5, 3, 20, 30), {"imagej": True, "metadata": {"axes": "TZCYX"}}, "TZCYX"),
        ((6, 20, 30), {"imagej": True, "truncate": True, "metadata": {"axes": "TYX"}}, "TYX"),
        ((2, 5, 20, 30), {"ome": True, "metadata": {"axes": "CZYX"}}, "CZYX"),
    ],
)
def test_tiff_axes_and_depth(tmp_path, shape, options, axes):
    tifffile.imwrite(tmp_path / "a.TIF", values(*shape), **options)
    image = read_image(tmp_path / "a.TIF")
    assert (image.axes, image.is_calibrated, image.notes) == (axes, False, ())
    np.testing.assert_array_equal(image.data, values(*shape), strict=True)


def imagej(**notes):
    return {"imagej": True, "resolution": (4, 2), "metadata": {"axes": "ZYX", **notes}}


def ome(**sizes):
    return {"ome": True, "metadata": {"axes": "ZYX", "PhysicalSizeX": 0.25, **sizes}}


@pytest.mark.parametrize(
    ("options", "spacing", "unit"),
    [
        (imagej(unit="um", spacing=3), (3, 0.5, 0.25), "µm"),
        (imagej(unit=r"\u00B5m"), (1, 0.5, 0.25), "µm"),
        (imagej(unit="micron", zunit="nm", spacing=200), (0.2, 0.5, 0.25), "µm"),
        (ome(PhysicalSizeY=0.5, PhysicalSizeZ=3), (3, 0.5, 0.25), "µm"),
        (ome(PhysicalSizeZ=0.002, PhysicalSizeZUnit="mm"), (2, 0.25, 0.25), "µm"),
        ({"resolution": (100, 50), "resolutionunit": "centimeter"}, (0.01, 0.02, 0.01), "cm"),
        (imagej(unit="um", spacing=3) | {"imagej": False}, (3, 0.5, 0.25), "µm"),
        ({"resolution": (4, 2)}, (0.25, 0.5, 0.25), None),
        ({"resolution": (400, 400)}, (0.0025,) * 3, "in"),
        ({"resolution": (72, 72), "resolutionunit": "inch"}, (1, 1, 1), None),
    ],
)
def test_tiff_spacing(tmp_path, options, spacing, unit):
    tifffile.imwrite(tmp_path / "a.tif", values(5, 20, 30), **options)
    image = read_image(tmp_path / "a.tif")
    assert (image.spacing, image.unit) == (pytest.approx(spacing), unit)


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


@pytest.mark.parametrize("shape", [(1, 20, 30), (20, 30, 1), (1, 1, 20, 30)])
def test_a_single_plane_is_2d(tmp_path, shape):
    tifffile.imwrite(tmp_path / "a.tif", values(*shape))
    image = read_image(tmp_path / "a.tif")
    assert (image.axes, image.data.shape) == ("YX", (20, 30))


def test_planes_appended_one_by_one_are_a_stack(tmp_path):
    for plane in values(5, 20, 30):
        tifffile.imwrite(tmp_path / "a.tif", plane, append=True)
    np.testing.assert_array_equal(read_image(tmp_path / "a.tif").data, values(5, 20, 30))


@pytest.mark.parametrize(("other", "n_notes"), [((4, 6), 0), ((20, 31), 1)])
def test_a_further_image_is_noted_and_a_thumbnail_is_not(tmp_path, other, n_notes):
    for shape in ((20, 30), other):
        tifffile.imwrite(tmp_path / "a.tif", values(*shape), append=True)
    assert len(read_image(tmp_path / "a.tif").notes) == n_notes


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


@pytest.mark.parametrize("options", [{"tile": (16, 16), "compression": "zlib"}, {}])
def test_large_tiff_is_read_and_written_in_pieces(tmp_path, monkeypatch, options):
    monkeypatch.setattr(tiff_tiles, "_LARGE_PIXELS", 1000)
    monkeypatch.setattr(tiff_tiles, "_PIECE_PIXELS", tiff_tiles.TILE**2)
    tifffile.imwrite(tmp_path / "a.tif", values(2, 600, 700), byteorder=">", **options)
    image = read_image(tmp_path / "a.tif")
    assert image.data.npartitions > 2
    write_image(tmp_path / "b.tif", image)
    np.testing.assert_array_equal(tifffile.imread(tmp_path / "b.tif"), values(2, 600, 700))


@pytest.mark.parametrize("name", ["a.png", "a.bmp"])
def test_palette_is_colours_in_an_image_and_numbers_in_a_truth(tmp_path, name):
    picture = PIL.Image.fromarray(indices())
    picture.putpalette(PALETTE.tobytes())
    picture.save(tmp_path / name)
    np.testing.assert_array_equal(read_image(tmp_path / name).data, PALETTE[indices()])
    np.testing.assert_array_equal(read_image(tmp_path / name, as_labels=True).data, indices())


def test_truth_saved_as_rgb(tmp_path):
    PIL.Image.fromarray(indices() * 100).convert("RGB").save(tmp_path / "grey.png")
    PIL.Image.fromarray(PALETTE[indices()]).save(tmp_path / "colour.png")
    np.testing.assert_array_equal(
        read_image(tmp_path / "grey.png", as_labels=True).data, indices() * 100
    )
    assert pictures.same_partition(
        read_image(tmp_path / "colour.png", as_labels=True).data, indices()
    )


@pytest.mark.parametrize("shape", [(20, 30), (20, 30, 3), (20, 30, 4)])
def test_16_bit_png(tmp_path, shape):
    (tmp_path / "a.png").write_bytes(imagecodecs.png_encode(values(*shape)))
    np.testing.assert_array_equal(read_image(tmp_path / "a.png").data, values(*shape), strict=True)


@pytest.mark.parametrize("name", ["a.png", "a.tif"])
def test_grey_and_alpha(tmp_path, name):
    grey, alpha = values(20, 30, dtype=np.uint8), indices() * 127
    PIL.Image.fromarray(np.dstack([grey, alpha])).save(tmp_path / name)
    image = read_image(tmp_path / name)
    assert image.axes == "YX"
    np.testing.assert_array_equal(image.data.data, grey)
    np.testing.assert_array_equal(image.data.mask, alpha == 0)


@pytest.mark.parametrize("name", ["a.jpg", "a.tif"])
def test_cmyk(tmp_path, name):
    cmyk = PIL.Image.fromarray(pictures.colour()).convert("CMYK")
    cmyk.save(tmp_path / name, **({"quality": 100} if name == "a.jpg" else {}))
    image = read_image(tmp_path / name)
    assert image.axes == "YXS"
    np.testing.assert_allclose(image.data, pictures.colour().astype(int), atol=3)


def write_whole(path):
    if path.suffix == ".tif":
        options = {
            "imagej": {"imagej": True},
            "one_header": {"imagej": True, "truncate": True},
            "ome": {"ome": True},
            "lzw": {"compression": "lzw", "metadata": None},
        }
        tifffile.imwrite(path, values(8, 20, 30), **options.get(path.stem, {}))
    else:
        PIL.Image.fromarray(pictures.colour()).save(path)


@pytest.mark.parametrize("share", [0, 0.01, 0.3, 0.6, 0.9])
@pytest.mark.parametrize(
    "name",
    [
        *("plain.tif", "imagej.tif", "one_header.tif", "ome.tif", "lzw.tif"),
        *("a.png", "a.jpg"),
    ],
)
def test_truncated_file_is_refused(tmp_path, name, share):
    write_whole(path := tmp_path / name)
    read_image(path)
    path.write_bytes(path.read_bytes()[: int(share * path.stat().st_size)])
    with pytest.raises(InputError, match="damaged"):
        read_image(path)


@pytest.mark.parametrize("side", [40_000, 2_000_000_000])
def test_absurd_tiff_and_png_are_refused(tmp_path, side):
    tifffile.imwrite(tmp_path / "a.tif", values(20, 30), compression="zlib", metadata=None)
    with tifffile.TiffFile(tmp_path / "a.tif", mode="r+") as tiff:
        for tag in ("ImageWidth", "ImageLength"):
            tiff.pages[0].tags[tag].overwrite(side)
    png = bytearray(imagecodecs.png_encode(values(20, 30)))
    png[16:24] = struct.pack(">II", side, side)
    png[29:33] = struct.pack(">I", zlib.crc32(png[12:29]))
    (tmp_path / "a.png").write_bytes(png)
    for name in ("a.tif", "a.png"):
        with pytest.raises(InputError, match="declares"):
            read_image(tmp_path / name)
