"""What every class method does with what is in the picture besides its classes."""

import dask.array as da
import numpy as np
import pytest
from scipy import ndimage as ndi
from skimage import data, transform

import napari_fuzzyseg as fs
from napari_fuzzyseg import scenes
from napari_fuzzyseg.methods.registry import all_methods
from tests.fields import (
    ABOVE_CAPTION,
    CELLS,
    CENTRES,
    SHAPE,
    empty_fields,
    field,
    lettered,
    painted,
)
from tests.pictures import discs, error_rate, strokes

GREY = field(400 * CELLS)
COLOUR = (np.dstack([GREY // 2, GREY, field(80 * CELLS, seed=1)]) // 12).astype(np.uint8)
DARK_ON_LIGHT = (230 - GREY // 12).astype(np.uint8)
SAME = 0.01  # of the pixels: about one along each outline
MISFIT = "fitted on values from"


CLASS_METHODS = {name: kind for name, kind in all_methods().items() if not kind.finds_objects}


@pytest.fixture(params=[name for name, kind in CLASS_METHODS.items() if not kind.needs_scribbles])
def method(request):
    """Each method that finds classes by itself, on its defaults."""
    return CLASS_METHODS[request.param]()


@pytest.fixture(params=[name for name, kind in CLASS_METHODS.items() if kind.needs_scribbles])
def taught(request):
    """Each method that takes its classes from strokes."""
    return CLASS_METHODS[request.param]()


@pytest.fixture(params=["auto", 2])
def counted(method, request):
    if request.param == "auto" and method.name == "otsu":
        pytest.skip("has no automatic number of classes")
    return method.replace(n_classes=request.param)


def labels_of(image, method, **facts):
    return fs.segment(image, method, **facts).labels


OVERLAYS = {
    "bar": (GREY, painted(GREY, np.s_[185:191, 120:200], 4095)),
    "speck": (GREY, painted(GREY, np.s_[190:193, 20:23], 65535)),
    "both": (GREY, painted(lettered(GREY, 4095), np.s_[165:168, 200:203], 65535)),
    "yellow text": (COLOUR, lettered(COLOUR, (255, 255, 0))),
    "black text": (DARK_ON_LIGHT, lettered(DARK_ON_LIGHT, 0)),
}


@pytest.mark.parametrize("kind", OVERLAYS)
def test_overlays_leave_the_classes_as_they_are(counted, kind):
    plain, overlaid = (labels_of(image, counted)[ABOVE_CAPTION] for image in OVERLAYS[kind])
    assert np.mean(plain != overlaid) < SAME


def test_a_few_far_brighter_objects_leave_the_others_as_they_are(counted):
    bright = discs(SHAPE, CENTRES[:2], radius=10)
    labels = labels_of(field(400 * CELLS + 3600 * bright), counted)
    away = ~ndi.binary_dilation(bright, iterations=4)
    assert np.mean((labels != labels_of(GREY, counted))[away]) < SAME
    is_a_class = counted.n_classes == "auto" and counted.name != "gmm-threshold"
    assert np.median(labels[bright]) == 2 + is_a_class


def test_they_are_a_class_if_one_more_is_asked_for(method):
    bright = discs(SHAPE, CENTRES[:2], radius=10)
    labels = labels_of(field(400 * CELLS + 3600 * bright), method.replace(n_classes=3))
    assert np.mean(labels != 1 + CELLS + bright) < 0.04
    assert np.median(labels[bright]) == 3


@pytest.mark.parametrize("shape", [(128, 140), (128, 140, 3)], ids=["grey", "colour"])
def test_an_empty_field_is_one_class(method, shape):
    if method.name == "otsu":
        pytest.skip("has no automatic number of classes")
    automatic = method.replace(n_classes="auto")
    for kind, image in empty_fields(shape).items():
        with pytest.warns(fs.SegmentationWarning, match="only noise|constant"):
            result = fs.segment(image, automatic)
        assert result.method == automatic
        assert (result.labels == 1).all(), kind


@pytest.mark.parametrize(("image", "value"), [(GREY + 2000, 0), (COLOUR, 255)], ids=["0", "white"])
def test_padding_leaves_the_inside_as_it_is(counted, image, value):
    widths = [(30, 10), (0, 25), (0, 0)][: image.ndim]
    result = fs.segment(np.pad(image, widths, constant_values=value), counted)
    assert np.mean(result.labels[30:-10, :-25] != labels_of(image, counted)) < SAME / 2
    assert np.isin(result.labels, result.classes).all()
    if counted.fuzzy:
        np.testing.assert_allclose(result.memberships.sum(axis=0), 1, atol=1e-5)


def test_rotated_corners_leave_the_inside_as_it_is(counted):
    image, cover = (transform.rotate(x, 25, resize=True) for x in (GREY + 2000.0, np.ones(SHAPE)))
    inside = cover > 0.999
    differs = labels_of(image, counted) != labels_of(image, counted, mask=inside)
    assert differs[inside].mean() < SAME


def test_tiles_of_a_padded_image_match_the_whole(method):
    if method.needs_whole_frame:
        pytest.skip(method.needs_whole_frame)
    image = np.pad(GREY + 2000, 33)
    lazy = labels_of(da.from_array(image, 70), method).compute()
    assert np.array_equal(lazy, labels_of(image, method))


@pytest.mark.parametrize("noise", [0, 8])
@pytest.mark.parametrize("outline", ["round", "square"])
def test_a_flat_background_is_a_class(counted, outline, noise):
    body = discs(SHAPE, [(100, 110)], 70) if outline == "round" else np.pad(np.ones((120, 140)), 40)
    image = (body > 0) * np.random.default_rng(0).normal(150, noise, SHAPE)
    assert error_rate(fs.segment(image, counted.replace(n_classes=2)), body > 0) < SAME


def test_the_zeros_around_a_stripped_brain_are_a_class():
    volume, truth = scenes.brain_phantom()
    labels = labels_of(volume * (truth > 0), fs.FCM(n_classes=4))
    assert (labels[truth == 0] == 1).all()
    assert np.mean(labels[truth > 0] > 1) > 0.95


@pytest.mark.parametrize("contrast", [150, -150])
def test_clear_signal_on_a_thousandth_of_the_pixels_is_a_class(counted, contrast):
    if counted.name == "otsu":
        pytest.skip("keeps the textbook's criterion, and warns")
    spots = discs((390, 390), [(40, 300), (200, 90), (330, 250)], radius=4)
    labels = labels_of(field(contrast * spots, ground=400), counted)
    found = labels != np.median(labels)
    assert found[spots].mean() > 0.6
    assert found.sum() < 2 * spots.sum()


@pytest.mark.parametrize(
    "other",
    [GREY * 0.3, GREY * 0.1, field(100 * CELLS), GREY + 350],
    ids=["dimmer", "far dimmer", "bleached", "fogged"],
)
def test_a_model_says_when_its_classes_do_not_fit(method, other):
    model = fs.fit(GREY, method)
    with pytest.warns(fs.SegmentationWarning, match=MISFIT):
        fs.segment(other, model)


def test_a_model_is_silent_on_images_of_its_kind(method):
    model = fs.fit(GREY, method)
    one = discs(SHAPE, CENTRES[:1], radius=5)
    for signal, ground in (
        (320 * CELLS, 200),
        (520 * CELLS, 220),
        (400 * one, 200),
        (0 * one, 230),
    ):
        assert not fs.segment(field(signal, ground, seed=2), model).notes


def test_a_model_is_silent_on_an_image_that_lacks_some_classes():
    image, truth = scenes.patches(4)
    model = fs.fit(image, fs.FCM())
    for kept in (truth <= 2, truth == 3):
        assert not fs.segment(image, model, mask=kept).notes


def test_a_lazy_image_says_so_too():
    result = fs.segment(da.from_array(field(100 * CELLS), 64), fs.fit(GREY, fs.FCM()))
    with pytest.warns(fs.SegmentationWarning, match=MISFIT):
        result.labels.compute()


def test_a_bleaching_series_names_the_frame():
    series = np.stack([field(400 * CELLS * left, seed=3) for left in (1, 1, 0.9, 0.9, 0.25)])
    with pytest.warns(fs.SegmentationWarning, match="do not fit frame 4"):
        fs.segment(series, fs.FCM(n_classes=2), frame_axis=0)


@pytest.mark.parametrize("kind", OVERLAYS)
def test_overlays_leave_painted_classes_as_they_are(taught, kind):
    scribbles = np.zeros(SHAPE, np.uint8)
    scribbles[ABOVE_CAPTION] = strokes(CELLS)[ABOVE_CAPTION]
    plain, overlaid = (labels_of(image, taught, scribbles=scribbles) for image in OVERLAYS[kind])
    assert np.mean((plain != overlaid)[ABOVE_CAPTION]) < SAME


@pytest.mark.parametrize(("image", "value"), [(GREY + 2000, 0), (COLOUR, 255)], ids=["0", "white"])
def test_padding_leaves_painted_classes_as_they_are(taught, image, value):
    widths = [(30, 10), (0, 25), (0, 0)][: image.ndim]
    padded, scribbles = np.pad(image, widths, constant_values=value), strokes(CELLS)
    labels = labels_of(padded, taught, scribbles=np.pad(scribbles, widths[:2]))
    assert np.mean(labels[30:-10, :-25] != labels_of(image, taught, scribbles=scribbles)) < SAME / 2


def test_a_model_from_strokes_says_when_its_classes_do_not_fit():
    model = fs.fit(GREY, fs.TextureFCM(), scribbles=strokes(CELLS))
    assert not fs.segment(field(320 * CELLS, seed=2), model).notes
    with pytest.warns(fs.SegmentationWarning, match=MISFIT):
        fs.segment(field(100 * CELLS), model)


def test_painted_outliers_keep_their_class():
    image = painted(GREY, np.s_[185:191, 120:200], 4095)
    scribbles = np.zeros(SHAPE, np.uint8)
    scribbles[150:155, 10:60], scribbles[22:28, 22:28], scribbles[187:189, 125:140] = 1, 2, 3
    labels = labels_of(image, fs.FCM(), scribbles=scribbles)
    assert (labels[185:191, 120:200] == 3).all()
    assert np.mean((labels == 2) != CELLS) < 0.02


def test_ink_is_no_overlay():
    page = np.where(data.page() < 70, 0, field(0 * data.page(), 200, 5) + data.page() // 8)
    assert np.mean((labels_of(page, fs.KMeans(n_classes=2)) == 1) != (page == 0)) < 1e-3
