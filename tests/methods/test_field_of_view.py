"""Objects are sought within a picture's margins and its round field."""

import io

import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageFont
from scipy import ndimage as ndi

import napari_fuzzyseg as fs
from napari_fuzzyseg.image.field_of_view import find_round_field, without_margins
from tests.object_scenes import matched, photographed, scattered

TRUTH = scattered([9] * 60)
FROM_MIDDLE = np.hypot(*(np.indices(TRUTH.shape) - np.array([186, 197])[:, None, None]))
NOISE = np.random.default_rng(0).normal(size=TRUTH.shape)


def frame_of(image):
    return fs.Image.of(image).frames()[0]


def labels_of(image, **parameters):
    return fs.segment(image, fs.WatershedFCM(**parameters)).labels


def those_within(radius):
    kept = np.where(np.isin(TRUTH, TRUTH[radius < FROM_MIDDLE]), 0, TRUTH)
    return np.unique(kept, return_inverse=True)[1]


def through_an_eyepiece(truth, radius=175, blur=1.5):
    """Dark objects on a bright field, in a surround that has noise of its own."""
    light = ndi.gaussian_filter((radius > FROM_MIDDLE).astype(float), blur)
    return 8 + light * (190 - 60 * ndi.gaussian_filter(1.0 * (truth > 0), 1)) + 2 * NOISE


@pytest.mark.parametrize(("radius", "blur"), [(175, 1.5), (130, 1.5), (215, 1.5), (175, 5)])
def test_the_objects_in_a_round_field_are_found_and_not_the_field(radius, blur):
    truth = those_within(radius - 4 * blur)
    image = through_an_eyepiece(truth, radius, blur)
    field, labels = find_round_field(frame_of(image)), labels_of(image)
    assert (field.row, field.column) == pytest.approx((186, 197), abs=2)
    assert radius - 3 * blur - 2 < field.radius < radius
    assert matched(labels, truth) == labels.max() == truth.max()


def test_drop_border_drops_what_the_circle_cuts():
    labels = labels_of(through_an_eyepiece(TRUTH), drop_border=True)
    assert not labels[FROM_MIDDLE > 172].any()
    assert matched(labels, those_within(165)) == those_within(165).max()


def test_a_model_finds_nothing_in_an_empty_field():
    model = fs.fit(through_an_eyepiece(those_within(165)), fs.WatershedFCM())
    assert not fs.segment(through_an_eyepiece(0 * TRUTH), model).labels.any()


def test_a_large_disc_is_an_object_if_it_holds_none_or_has_the_given_size():
    disc = (FROM_MIDDLE < 150).astype(int)
    assert matched(labels_of(through_an_eyepiece(0 * TRUTH, 150)), disc) == 1
    spotted = through_an_eyepiece(those_within(140), 150)
    assert matched(labels_of(spotted, object_size=300), disc) == 1


def test_an_oval_is_no_field():
    rows, columns = np.indices(TRUTH.shape) - 190
    assert find_round_field(frame_of(100 * (np.hypot(rows, 1.1 * columns) < 170) + NOISE)) is None


def grey():
    image = photographed(60 * (TRUTH > 0), 3)
    return (image - image.min() + 5).astype(np.uint8)


def test_a_data_bar_is_left_out_with_its_lettering():
    picture = Image.fromarray(np.pad(grey(), ((0, 50), (0, 0))))
    font = ImageFont.load_default(26)
    ImageDraw.Draw(picture).text(
        (8, len(TRUTH) + 10), "5.0 kV 9.2 mm x 800", 255, font, stroke_width=1
    )
    labels = labels_of(np.array(picture))
    assert not labels[len(TRUTH) :].any()
    assert matched(labels[: len(TRUTH)], TRUTH) == labels.max() == TRUTH.max()


def test_a_compressed_white_frame_is_left_out():
    framed = Image.fromarray(np.pad(grey(), 21, constant_values=255))
    framed.save(file := io.BytesIO(), "JPEG", quality=90)
    image = np.array(Image.open(file))
    expected = np.pad(np.ones(np.subtract(TRUTH.shape, 2), bool), 22)
    assert np.array_equal(without_margins(frame_of(image)).valid, expected)
    labels = labels_of(image)
    assert matched(labels, np.pad(TRUTH, 21)) == labels.max() == TRUTH.max()


@pytest.mark.parametrize(
    "image",
    [
        (grey().astype(int) - 30).clip(0),
        grey() + 40 * (np.arange(len(TRUTH)) > 60)[:, None],
        (grey() + np.arange(len(TRUTH))[:, None] / 2 - 40).clip(0),
        np.pad(np.ones((200, 300)), ((30, 0), (0, 0))),
    ],
    ids=["a clipped background", "a darker tile", "a slope that is clipped", "a mask"],
)
def test_what_only_resembles_a_margin_stays(image):
    assert without_margins(frame_of(image)).valid is None
