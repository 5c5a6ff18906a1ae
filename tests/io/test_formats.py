"""Damaged and absurd files are refused before they are decoded."""

import struct
import zlib

import imagecodecs
import PIL.Image
import pytest
import tifffile

from napari_fuzzyseg import InputError
from napari_fuzzyseg.io.files import read_image
from tests import pictures
from tests.io.tiff.samples import values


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
