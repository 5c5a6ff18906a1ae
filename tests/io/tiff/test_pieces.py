"""Large images and pyramids are read a piece at a time."""

import pickle

import dask.array as da
import numpy as np
import pytest
import tifffile

from napari_fuzzyseg.io import formats
from napari_fuzzyseg.io.files import read_image, write_image
from napari_fuzzyseg.io.tiff import pieces
from tests.io.tiff.samples import values


@pytest.mark.parametrize("options", [{"tile": (16, 16), "compression": "zlib"}, {}])
def test_large_tiff_is_read_and_written_in_pieces(tmp_path, monkeypatch, options):
    monkeypatch.setattr(formats, "_LARGE_PIXELS", 1000)
    monkeypatch.setattr(pieces, "PIECE_PIXELS", 512**2)
    tifffile.imwrite(tmp_path / "a.tif", values(2, 600, 700), byteorder=">", **options)
    image = read_image(tmp_path / "a.tif")
    assert image.data.npartitions > 2
    write_image(tmp_path / "b.tif", image)
    np.testing.assert_array_equal(tifffile.imread(tmp_path / "b.tif"), values(2, 600, 700))


@pytest.mark.parametrize(
    ("shape", "options"),
    [
        ((50, 70), {"tile": (16, 32)}),
        ((5, 50, 70), {"rowsperstrip": 7, "compression": "lzw", "predictor": True}),
        ((5, 50, 70), {"imagej": True, "truncate": True}),
        ((2, 5, 50, 70), {"ome": True, "byteorder": ">"}),
        ((5, 50, 70), {"volumetric": True, "tile": (2, 16, 16), "compression": "zlib"}),
        ((2, 50, 70, 3), {"photometric": "rgb", "tile": (32, 32), "compression": "jpeg"}),
        ((3, 50, 70), {"photometric": "rgb", "planarconfig": "separate", "tile": (16, 16)}),
    ],
)
def test_any_window_equals_that_of_the_whole(tmp_path, monkeypatch, shape, options):
    monkeypatch.setattr(formats, "_LARGE_PIXELS", 1000)
    monkeypatch.setattr(pieces, "PIECE_PIXELS", 900)
    tifffile.imwrite(tmp_path / "a.tif", values(*shape, dtype=np.uint8), **options)
    whole, lazy = tifffile.imread(tmp_path / "a.tif"), read_image(tmp_path / "a.tif").data
    np.testing.assert_array_equal(lazy.compute(), whole, strict=True)
    lazy, rng = pickle.loads(pickle.dumps(lazy)), np.random.default_rng(0)
    for _ in range(10):
        key = tuple(
            slice(at, None, rng.choice([-2, 1, 3])) if rng.random() < 0.7 else at
            for at in rng.integers(shape).tolist()
        )
        np.testing.assert_array_equal(lazy[key], whole[key])


@pytest.mark.parametrize("name", ["a.svs", "a.ome.tif", "a.tif"])
def test_a_slide_is_a_pyramid_with_its_pixel_size(tmp_path, name):
    levels = [values(256, 384, 3, dtype=np.uint8)[::step, ::step] for step in (1, 2, 4)]
    tiled = {"tile": (32, 32), "compression": "zlib"}
    with tifffile.TiffWriter(tmp_path / name) as writer:
        if name == "a.svs":
            plain = {"description": "Aperio Image Library|MPP = 0.5", "metadata": None}
            writer.write(levels[0], **tiled, **plain)
            writer.write(levels[2], **plain)
            writer.write(levels[1], **tiled, **plain)
            writer.write(values(200, 200, 3, dtype=np.uint8), subfiletype=1, **plain)
        else:
            keys = {"PhysicalSizeX": 0.5} if "ome" in name else None
            tags = {"resolution": (20_000, 20_000), "resolutionunit": "centimeter"}
            writer.write(levels[0], subifds=2 if keys else None, metadata=keys, **tags, **tiled)
            for level in levels[1:]:
                writer.write(level, subfiletype=1, metadata=None, **tiled)
    image = read_image(tmp_path / name)
    assert (image.spacing, image.unit, image.notes) == (pytest.approx((0.5, 0.5)), "µm", ())
    assert all(isinstance(level, da.Array) for level in image.pyramid)
    for read, written in zip((image.data, *image.pyramid), levels, strict=True):
        np.testing.assert_array_equal(read, written)
