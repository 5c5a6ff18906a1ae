"""PNG, JPEG and BMP are read as the pictures that they show, and so are TIFFs of such kinds."""

import imagecodecs
import numpy as np
import PIL.Image
import pytest

from napari_fuzzyseg.io.files import read_image
from tests import pictures
from tests.io.tiff.samples import PALETTE, indices, values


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
