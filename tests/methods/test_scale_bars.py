"""Burnt-in scale bars and their lettering are no objects, and what only resembles one is left."""

import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageFont
from scipy import ndimage as ndi

import napari_fuzzyseg as fs
from napari_fuzzyseg.image.scale_bars import without_scale_bars
from tests.object_scenes import matched, photographed, scattered

TRUTH = scattered([9] * 40)
GREY = photographed(120 * (TRUTH > 0), 4)
GREY = (GREY - GREY.min()).astype(np.uint8)


def signed(image, ink):
    """Return the image with an anti-aliased bar, its caption and a title, and their opacity."""
    sign = Image.new("L", TRUTH.shape[::-1])
    draw, font = ImageDraw.Draw(sign), ImageFont.load_default(22)
    draw.rectangle((270, 335, 359, 341), 255)
    for place, text in (((280, 346), "50 um"), ((12, 8), "DAPI")):
        draw.text(place, text, 255, font, stroke_width=1)
    opacity = np.array(sign) / 255
    weights = opacity.reshape(*TRUTH.shape, *[1] * (image.ndim - 2))
    return np.rint(image * (1 - weights) + weights * ink).astype(image.dtype), opacity


def cleaned(image):
    return without_scale_bars(fs.Image.of(image).frames()[0]).pixels.reshape(image.shape)


@pytest.mark.parametrize(
    ("image", "ink"),
    [
        (GREY, 255),
        (255 - GREY, 0),
        (GREY.astype(np.uint16) * 16, 4095),
        (np.dstack([GREY // 4, GREY // 2, GREY]), (255, 255, 0)),
    ],
    ids=["white", "black", "16 bits", "yellow"],
)
def test_the_objects_are_those_of_the_picture_without_the_marks(image, ink):
    labels = fs.segment(signed(image, ink)[0], fs.WatershedFCM()).labels
    assert matched(labels, TRUTH) == labels.max() == TRUTH.max()


def test_a_model_of_an_unmarked_image_passes_over_them_too():
    labels = fs.segment(signed(GREY, 255)[0], fs.fit(GREY, fs.WatershedFCM())).labels
    assert matched(labels, TRUTH) == labels.max() == TRUTH.max()


def test_only_the_marks_and_their_rims_change_and_not_in_the_given_array():
    image, opacity = signed(GREY, 255)
    image[200:206, 200:206] = 255  # a saturated speck
    before, after = image.copy(), cleaned(image)
    near = ndi.binary_dilation(opacity > 0, np.ones((5, 5)))
    assert np.array_equal(after[~near], before[~near])
    assert after[near].max() <= GREY.max()
    assert np.array_equal(image, before)


def test_values_that_are_not_finite_do_not_hide_a_bar():
    image = signed(GREY, 255)[0].astype(np.float32)
    image[100:104, 40:140], image[333, 270:300] = np.inf, np.nan
    assert cleaned(image)[335:342, 270:360].max() <= GREY.max()


def saturated_rod():
    axis = np.zeros(TRUTH.shape, bool)
    axis[200, 100:200] = True
    return np.where(ndi.distance_transform_edt(~axis) < 7, 255, GREY)


def with_bars(image, rows):
    image = image.copy()
    for row in rows:
        image[row : row + 6, 100:200] = 255
    return image


@pytest.mark.parametrize(
    "image",
    [
        saturated_rod(),
        with_bars(GREY, (50, 150, 250)),
        with_bars(200 * (TRUTH > 0), [50]),
        with_bars(GREY, [50]) + np.random.default_rng(0).normal(size=TRUTH.shape),
        np.pad(GREY, ((0, 8), (0, 0)), constant_values=255),
    ],
    ids=["round ends", "many", "a mask", "noisy", "along the border"],
)
def test_what_only_resembles_a_bar_stays(image):
    assert np.array_equal(cleaned(image), image)
