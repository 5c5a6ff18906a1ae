"""What every method does with every kind of array. A new method is picked up by itself."""

import pickle

import numpy as np
import pytest

import napari_fuzzyseg as fs
from napari_fuzzyseg.engine.apply import apply_model, halo_of
from napari_fuzzyseg.image.image import Image
from napari_fuzzyseg.methods.parameters import parameters_of
from tests.pictures import (
    colour,
    discs,
    error_rate,
    fit,
    foreground,
    grey,
    guides,
    noisy,
    same_partition,
    seeds,
    segment,
    smallest_region,
    strokes,
)

TRUTH = discs()
CLOSE = 0.02  # a fifth of the pixels along the discs' edges may go either way


def needs(method, parameter):
    if parameter not in type(method).model_fields:
        pytest.skip(f"has no {parameter}")


def assert_well_formed(result, shape, valid=None):
    method = result.method
    valid = np.ones(shape, bool) if valid is None else valid
    assert result.labels.shape == shape
    assert result.labels.dtype.kind == "u"
    assert not result.labels[~valid].any()
    assert method.finds_objects or np.isin(result.labels[valid], result.classes).all()
    assert (result.oversegmentation is not None) == method.oversegments
    assert tuple(result.maps) == method.maps
    for image in result.maps.values():
        assert (image.shape, image.dtype) == (shape, np.float32)
        assert np.isfinite(image).all()
        assert not image[~valid].any()
    if not method.fuzzy:
        assert result.memberships is None
        assert result.uncertainty is None
        return
    assert result.memberships.shape == (result.n_classes, *shape)
    assert result.memberships.dtype == result.uncertainty.dtype == np.float32
    assert 0 <= result.memberships.min() <= result.memberships.max() <= 1
    np.testing.assert_allclose(result.memberships.sum(axis=0), valid, atol=1e-5)
    assert result.uncertainty.shape == shape
    assert 0 <= result.uncertainty.min() <= result.uncertainty.max() <= 1


def test_declaration(method):
    assert getattr(fs, type(method).__name__) is type(method)
    assert all((method.title, method.good_for, method.__doc__))
    assert all(parameter.help for parameter in parameters_of(type(method)))
    with pytest.raises(ValueError, match="frozen"):
        method.seed = 1
    with pytest.raises(TypeError):
        type(method)(3)


@pytest.mark.parametrize("picture", [grey, colour])
def test_defaults_give_a_well_formed_result(method, picture):
    assert_well_formed(segment(picture(), type(method)()), TRUTH.shape)


@pytest.mark.parametrize("picture", [grey, colour])
def test_finds_the_discs(method, picture):
    assert error_rate(segment(picture(), method), TRUTH) < CLOSE


def test_transparent_pixels_are_left_out(method):
    alpha = np.random.default_rng(0).integers(1, 256, TRUTH.shape, np.uint8)
    alpha[:6, :6] = 0
    result = segment(np.dstack([colour(), alpha]), method)
    assert_well_formed(result, TRUTH.shape, alpha > 0)
    assert np.array_equal(result.labels, segment(colour(), method, mask=alpha > 0).labels)


def read_only(image):
    image.flags.writeable = False
    return image


STORAGE = {
    "uint16": lambda image: image.astype(np.uint16) * 257,
    "12-bit": lambda image: image.astype(np.uint16) * 16,
    "int64": lambda image: image.astype(np.int64),
    "float-unit": lambda image: image / 255,
    "float-255": lambda image: image.astype(np.float32),
    "float-tiny": lambda image: image * 1e-60,
    "float16": lambda image: image.astype(np.float16),
    "big-endian": lambda image: image.astype(">u2"),
    "read-only": read_only,
    "fortran": np.asfortranarray,
    "strided": lambda image: np.repeat(image, 2, axis=1)[:, ::2],
}


@pytest.mark.parametrize("picture", [grey, colour])
def test_storage_does_not_matter(method, picture):
    expected = segment(picture(), method).labels
    for name, store in STORAGE.items():
        assert np.mean(segment(store(picture()), method).labels != expected) < 1e-3, name


@pytest.mark.parametrize(
    "image",
    [grey().astype(np.int16) * 8 - 1000, 10_000 + grey().astype(np.float32) / 100, TRUTH],
    ids=["negative", "offset", "bool"],
)
def test_unusual_ranges(method, image):
    result = segment(image, method)
    assert_well_formed(result, TRUTH.shape)
    assert error_rate(result, TRUTH) < CLOSE


@pytest.mark.parametrize("picture", [grey, colour])
def test_non_finite_pixels_do_not_spread(method, picture):
    image = picture().astype(np.float32)
    image[16, 18], image[3, 40], image[60, 90] = np.nan, np.inf, -np.inf
    valid = np.isfinite(np.atleast_3d(image)).all(axis=-1)
    result = segment(image, method)
    assert_well_formed(result, TRUTH.shape, valid)
    assert error_rate(result, TRUTH, valid) < CLOSE
    assert foreground(result)[15:18, 17:20].sum() == 8


@pytest.mark.parametrize("shape", [(20, 30), (20, 30, 3), (1, 1), (5, 6, 7)])
@pytest.mark.parametrize("value", [0, 7])
def test_constant_image_gives_one_class_and_a_warning(method, shape, value):
    flat = shape[:2] if shape[-1] == 3 else shape
    painted = {"scribbles": np.ones(flat, np.uint8)} if method.needs_scribbles else {}
    painted |= {"seeds": np.zeros(flat, np.uint8)} if method.needs_seeds else {}
    for variant in (method, type(method)()):
        with pytest.warns(fs.SegmentationWarning, match="constant"):
            result = segment(np.full(shape, value, np.uint8), variant, **painted)
        assert_well_formed(result, flat)
        assert (result.labels == (0 if method.finds_objects else 1)).all()


def test_fewer_values_than_classes(method):
    needs(method, "n_classes")
    with pytest.warns(fs.SegmentationWarning, match="distinct"):
        result = segment(TRUTH * 100, method.replace(n_classes=4))
    assert result.n_classes == 2
    assert error_rate(result, TRUTH) < CLOSE


@pytest.mark.parametrize("shape", [(1, 40), (40, 1), (2, 2), (1, 12, 12), (12, 12, 1)])
@pytest.mark.filterwarnings("ignore::napari_fuzzyseg.SegmentationWarning")
def test_thin_images(method, shape):
    image = np.random.default_rng(0).random(shape)
    dabs = (image == image.min()) + 2 * (image == image.max())
    painted = {"seeds": dabs} if method.needs_seeds else {}
    result = segment(image, method, scribbles=dabs * method.needs_scribbles, **painted)
    assert_well_formed(result, shape)


def test_hot_pixels_change_nothing_else(method):
    dim = grey().astype(np.uint16)
    hot = dim.copy()
    hot[[2, 61], [35, 5]] = 65535
    expected = foreground(segment(dim, method))
    assert np.sum(foreground(segment(hot, method)) != expected) <= 4


def test_a_cameras_hot_pixels_in_every_slice(method):
    stack = np.stack([grey(seed) for seed in range(6)]).astype(np.uint16)
    stack[:, 2, 35:37] = 65535
    assert error_rate(segment(stack, method, np.stack([TRUTH] * 6)), TRUTH) < CLOSE


@pytest.mark.parametrize("noise", [0.5, 1])
def test_grey_levels_are_not_taken_for_classes(method, noise):
    assert fit(noisy(TRUTH, 60.4, 120, noise), type(method)()).n_classes == 2


def test_a_model_warns_of_another_intensity_scale(method):
    model = fit(grey(), method)
    for image in (grey() / 255, grey() * np.uint16(257)):
        with pytest.warns(fs.SegmentationWarning, match="fitted on values from"):
            segment(image, model)


def test_fuzziness_near_one(method):
    needs(method, "fuzziness")
    assert_well_formed(segment(colour(), method.replace(fuzziness=1.0001)), TRUTH.shape)
    with pytest.raises(fs.InputError, match="fuzziness"):
        method.replace(fuzziness=1)


def test_hue_wraps_around(method):
    needs(method, "color_space")
    image = noisy(TRUTH, (20, 40, 160), (230, 60, 60), noise=3)
    assert error_rate(segment(image, method.replace(color_space="hue")), TRUTH) < CLOSE


def test_grey_stored_as_rgb(method):
    image = np.dstack([grey()] * 3)
    assert error_rate(segment(image, method), TRUTH) < CLOSE
    if "color_space" in type(method).model_fields:
        with pytest.warns(fs.SegmentationWarning, match="no colour"):
            result = segment(image, method.replace(color_space="hue"))
        assert error_rate(result, TRUTH) < CLOSE


def test_25_clusters_in_8_channels(method):
    needs(method, "n_classes")
    if method.name in ("otsu", "gmm-threshold", "bias-fcm"):
        pytest.skip("brightness decides")
    rng = np.random.default_rng(0)
    truth = np.kron(np.arange(1, 26).reshape(5, 5), np.ones((20, 20), int))
    image = rng.uniform(20, 200, (26, 8))[truth] + rng.normal(0, 1, (100, 100, 8))
    labels = segment(image, method.replace(n_classes=25), channel_axis=-1).labels
    assert same_partition(labels[10::20, 10::20], truth[10::20, 10::20])


@pytest.mark.parametrize("n_channels", [1, 2, 5, 40])
def test_any_number_of_channels(method, n_channels):
    image = np.stack([grey(seed) for seed in range(n_channels)])
    assert error_rate(segment(image, method, channel_axis=0), TRUTH) < CLOSE
    if "color_space" in type(method).model_fields:
        with pytest.raises(fs.InputError, match="needs an RGB image"):
            segment(image, method.replace(color_space="lab"), channel_axis=0)


def test_touching_spheres_in_thick_slices(method):
    spacing = (5, 1, 1)
    truth = discs((11, 50, 76), [(25, 25, 23), (25, 25, 53)], 16, spacing)
    nuclei = seeds(discs(truth.shape, [(25, 25, 23), (25, 25, 53)], 11, spacing))
    given = {"seeds": nuclei} if method.needs_seeds else {}
    result = segment(noisy(truth), method, truth, spacing=spacing, **given)
    assert_well_formed(result, truth.shape)
    assert error_rate(result, truth) < CLOSE
    assert result.labels.max() == 2


def test_frames_share_classes_and_are_not_mixed(method):
    frames = np.stack([grey(), grey(1)[::-1], np.full_like(grey(), 50)], axis=1)
    truth = np.stack([TRUTH, TRUTH[::-1], TRUTH & False], axis=1)
    painted = np.stack([strokes(each) for each in truth.swapaxes(0, 1)], axis=1)
    given = {"scribbles": painted * method.needs_scribbles}
    if method.needs_seeds:
        given["seeds"] = np.stack([seeds(each) for each in truth.swapaxes(0, 1)], axis=1)
    with pytest.warns(fs.SegmentationWarning, match="Blank frames: 2"):
        result = segment(frames, method, frame_axis=1, **given)
    assert_well_formed(result, frames.shape)
    assert error_rate(result, truth) < CLOSE
    assert same_partition(
        result.labels[:, 1], segment(frames[:, 1], result.model, TRUTH[::-1]).labels
    )


@pytest.mark.parametrize(
    ("image", "facts", "cause"),
    [
        (grey(), {"mask": np.zeros(TRUTH.shape)}, "mask is empty"),
        (grey(), {"mask": np.ones((5, 5))}, "shape of the mask"),
        (np.empty((0, 5)), {}, "empty"),
        (np.arange(9), {}, "1D"),
        (np.ones((5, 5), complex), {}, "complex"),
        (np.full((5, 5), np.nan), {}, "NaN"),
        (np.broadcast_to(np.float32(0), (10**6, 10**6)), {}, "dask"),
    ],
)
def test_bad_input_names_its_cause(method, image, facts, cause):
    given = {"seeds": np.broadcast_to(np.uint8(0), image.shape)} if method.needs_seeds else {}
    with pytest.raises(fs.InputError, match=cause):
        fs.segment(image, method, **facts | given)


def test_input_and_global_random_state_are_left_alone(method):
    image, state = grey() / np.float32(255), pickle.dumps(np.random.get_state())  # noqa: NPY002
    segment(image, method)
    assert np.array_equal(image, grey() / np.float32(255))
    assert pickle.dumps(np.random.get_state()) == state  # noqa: NPY002


def test_a_model_is_plain_data_that_repeats_the_result(method):
    model = fit(colour(), method)
    stored = model.model_dump(mode="json", exclude={"method"})
    for copy in (method.model_type()(method=method, **stored), pickle.loads(pickle.dumps(model))):
        assert copy == model
        assert np.array_equal(segment(colour(), copy).labels, segment(colour(), method).labels)
    with pytest.raises(fs.InputError, match="channel"):
        segment(grey(), model)


def test_a_window_with_its_halo_matches_the_whole(method):
    if method.needs_whole_frame:
        pytest.skip(method.needs_whole_frame)
    image = Image.of(noisy(np.tile(TRUTH, (7, 5)), noise=25))
    model = fit(image.data, method, np.tile(TRUTH, (7, 5)))
    image = image.replace(**guides(model, np.tile(TRUTH, (7, 5))))
    whole = apply_model(model, image.frame())
    core = (slice(203, 262), slice(215, 277))
    window = tuple(
        slice(max(part.start - reach, 0), part.stop + reach)
        for part, reach in zip(core, halo_of(model, image.spacing), strict=True)
    )
    piece = apply_model(model, image.frame(window=window))
    inner = tuple(
        slice(c.start - w.start, c.stop - w.start) for c, w in zip(core, window, strict=True)
    )
    assert same_partition(piece.labels[inner], whole.labels[core])
    if method.fuzzy:
        assert np.array_equal(piece.memberships[:, *inner], whole.memberships[:, *core])


def test_small_regions_are_removed(method):
    needs(method, "min_size")
    labels = segment(noisy(TRUTH, noise=45), method.replace(min_size=30)).labels
    assert smallest_region(labels) >= 30


def test_scribbles_number_the_classes_and_stay_as_painted(method):
    if not method.guided or method.finds_objects:
        pytest.skip("takes no class scribbles")
    scribbles = np.zeros(TRUTH.shape, np.uint8)
    scribbles[13:20, 15:22], scribbles[30:34, 5:60] = 3, 7
    scribbles[60, 40] = 3  # on the background
    if method.grows_from_scribbles:
        scribbles[strokes() == 2] = 3
    result = segment(colour(), type(method)(), scribbles=scribbles)
    assert_well_formed(result, TRUTH.shape)
    assert result.classes == (3, 7)
    assert np.array_equal(result.labels[scribbles > 0], scribbles[scribbles > 0])
    assert np.mean((result.labels == 3) != TRUTH) < CLOSE


def test_without_the_strokes_or_seeds_that_it_needs_a_method_says_so(method):
    if method.needs_scribbles or method.needs_seeds:
        with pytest.raises(fs.InputError, match=r"needs (strokes|seeds)"):
            fs.segment(grey(), method)
    else:
        assert fs.segment(grey(), method).labels.any()


def test_progress_rises_to_one_and_can_cancel(method):
    seen = []
    segment(grey(), method, progress=seen.append)
    assert seen == sorted(seen)
    assert seen[-1] == 1

    def cancel(fraction):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        segment(grey(), method, progress=cancel)
