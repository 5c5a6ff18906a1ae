"""Texture from strokes."""

import dask.array as da
import numpy as np
import pytest
from scipy import ndimage as ndi

import napari_fuzzyseg as fs
from napari_fuzzyseg.engine.tiles import fitting
from napari_fuzzyseg.methods.strokes import features
from tests.pictures import colour, discs, grey

METHOD = fs.TextureFCM()


def textures(seed=0, shape=(96, 160), sigma=2.5):
    """Fine and coarse noise of one mean and one spread, in four upright bands."""
    rng = np.random.default_rng(seed)
    fine, coarse = rng.normal(size=shape), ndi.gaussian_filter(rng.normal(size=shape), sigma)
    truth = np.broadcast_to(1 + np.arange(shape[-1]) // 40 % 2, shape).astype(np.uint8)
    return np.where(truth == 1, fine, coarse / coarse.std()), truth


def on_the_first_bands(truth):
    painted = np.zeros_like(truth)
    for columns in (slice(15, 25), slice(55, 65)):
        painted[..., 8:-8, columns] = truth[..., 8:-8, columns]
    return painted


def test_textures_of_one_brightness_are_told_apart_here_and_in_other_images():
    image, truth = textures()
    result = fs.segment(image, METHOD, scribbles=on_the_first_bands(truth))
    assert np.mean(result.labels == truth) > 0.93
    assert np.mean(fs.segment(textures(1)[0], result.model).labels == truth) > 0.93
    assert result.uncertainty[:, 117:123].mean() > 2 * result.uncertainty[:, 135:150].mean()


def test_one_painted_texture_is_told_from_the_rest():
    image, truth = textures()
    labels = fs.segment(image, METHOD, scribbles=on_the_first_bands(truth) == 1).labels
    assert np.mean(labels == truth) > 0.85


def test_a_volume_is_labelled_from_one_slice():
    image, truth = textures(shape=(12, 64, 160), sigma=(0.8, 2.5, 2.5))
    painted = np.zeros_like(truth)
    painted[6] = on_the_first_bands(truth[6])
    labels = fs.segment(image, METHOD, scribbles=painted, spacing=(3, 1, 1)).labels
    assert np.mean(labels == truth) > 0.9


@pytest.mark.parametrize(("number", "rest"), [(1, 2), (2, 1), (5, 1)])
def test_a_dab_in_the_middle_of_one_disc_finds_all_to_their_rims(number, rest):
    painted = discs(centres=[(16, 18)], radius=3) * number
    labels = fs.segment(colour(), METHOD, scribbles=painted).labels
    assert np.mean(labels != np.where(discs(), number, rest)) < 0.005


def test_each_image_may_teach_another_class():
    image, truth = textures()
    painted = on_the_first_bands(truth)
    images = [fs.Image.of(image, scribbles=painted * (painted == n)) for n in (1, 2)]
    model = fs.fit([*images, fs.Image.of(image)], METHOD)
    assert np.mean(fs.segment(textures(1)[0], model).labels == truth) > 0.93


def test_an_image_too_large_to_read_teaches_the_texture_around_its_strokes(monkeypatch):
    monkeypatch.setattr(fitting, "_READ_WHOLE", 0)
    image, truth = textures()
    model = fs.fit(da.from_array(image), METHOD, scribbles=on_the_first_bands(truth))
    assert np.mean(fs.segment(image, model).labels == truth) > 0.93


def test_features_that_are_too_many_to_hold_give_the_same(monkeypatch):
    image, truth = textures()
    held = fs.segment(image, METHOD, scribbles=on_the_first_bands(truth))
    monkeypatch.setattr(features, "_MOST_HELD", 0)
    again = fs.segment(image, METHOD, scribbles=on_the_first_bands(truth))
    np.testing.assert_array_equal(again.memberships, held.memberships)


def test_memberships_follow_the_formula_of_fuzzy_c_means():
    """With no weights every output is 1/3, so the mixing makes the scores 3/4 and 1/4."""
    model = fs.fit(grey(), METHOD.replace(smoothing=0), scribbles=1 + discs())
    classifier = model.appearance.classifier
    flat = classifier.replace(output=np.zeros(np.shape(classifier.output)).tolist())
    appearance = model.appearance.replace(classifier=flat, mixing=((3, 0, 0), (0, 1, 0)))
    model = model.replace(appearance=appearance, centres=((1, 0), (0, 1)))
    rest = (0.25 + 0.25**8 / 2) / (1 + 0.75**8 / 2 + 0.25**8 / 2)
    expected = rest**-2 / (rest**-2 + (1 - rest) ** -2)
    np.testing.assert_allclose(fs.segment(grey(), model).memberships[0], expected, rtol=1e-4)


@pytest.mark.parametrize(
    ("path", "value", "cause"),
    [
        (["centres"], [[1, 0]], "centre"),
        (["classes"], [1, 2, 3], "each class"),
        (["appearance", "mixing"], [[1], [1]], "mixing"),
        (["texture", "scales"], [1, 2], "features"),
        (["texture", "scales"], [1, 2, 3, 4, 5000], "scale"),
    ],
)
def test_a_damaged_model_is_refused(path, value, cause):
    model = fs.fit(grey(), METHOD, scribbles=1 + discs())
    stored = part = model.model_dump(mode="json", exclude={"method"})
    for key in path[:-1]:
        part = part[key]
    part[path[-1]] = value
    with pytest.raises(fs.InputError, match=cause):
        type(model)(method=METHOD, **stored)


@pytest.mark.parametrize(
    ("depth", "scale", "expected"), [(1, "auto", 10), (5, "auto", 16), (5, 6, 6)]
)
def test_a_volume_is_seen_at_a_wider_scale(depth, scale, expected):
    image = np.random.default_rng(0).normal(size=(depth, 30, 40))
    painted = np.zeros(image.shape, np.uint8)
    painted[0, 5], painted[0, 25] = 1, 2
    model = fs.fit(image, fs.TextureFCM(scale=scale), scribbles=painted)
    assert model.texture.scales[-1] == expected
