import numpy as np
import pytest
from scipy.spatial.distance import cdist

import napari_fuzzyseg as fs
from napari_fuzzyseg import scenes
from napari_fuzzyseg.methods.clustering.eigenspaces import clusters
from napari_fuzzyseg.methods.clustering.eigenspaces.clusters import (
    Clusters,
    Lighting,
    directed_distances,
)
from tests.pictures import colour, discs, grey, noisy

IMAGE, TRUTH = scenes.shaded_objects(1)
DABS = scenes.dabs(TRUTH, 1)


def dice(found, truth):
    return 2 * np.sum(found & truth) / (found.sum() + truth.sum())


def dab(shape=(64, 96), number=1):
    scribbles = np.zeros(shape, np.uint8)
    scribbles[14:19, 16:21] = number
    return scribbles


def test_the_distance_is_mahalanobis_at_determinant_one():
    rng = np.random.default_rng(0)
    points = (rng.normal(size=(3, 3)) @ rng.normal(0, 0.1, (3, 200)) + 0.4).astype(np.float32)
    cluster = Clusters.of(points, np.ones((1, 200)))
    centre = points.mean(axis=1)
    covariance = np.cov(points, ddof=0) + np.outer(centre, centre) / 4
    covariance += clusters._FLOOR**2 * np.eye(3)
    metric = np.linalg.inv(covariance) * np.linalg.det(covariance) ** (1 / 3)
    whitenings = cluster.whitenings(Lighting(0, np.zeros(3), shade=0.5), volume_share=1)
    expected = cdist([centre], points.T, "mahalanobis", VI=metric) ** 2
    found = directed_distances(points, cluster.centres, whitenings)
    np.testing.assert_allclose(found, expected, rtol=1e-3)


def test_dabs_reach_through_shadows_and_highlights():
    labels = fs.segment(IMAGE, fs.PCAFCM(), scribbles=DABS).labels
    assert np.mean([dice(labels == number, number == TRUTH) for number in range(1, 5)]) > 0.98


@pytest.mark.parametrize("target", range(1, 5))
def test_one_painted_colour_against_all_the_rest(target):
    result = fs.segment(IMAGE, fs.PCAFCM(), scribbles=target == DABS)
    assert result.classes == (1, 2)
    assert dice(result.labels == 1, target == TRUTH) > 0.96


def test_one_dab_in_the_light_finds_the_colour_in_shadow():
    shade = np.linspace(1, 0.3, 96)[:, None]
    image = noisy(discs(), (90, 130, 140), (220, 70, 60), noise=2) * shade
    assert dice(fs.segment(image, fs.PCAFCM(), scribbles=dab()).labels == 1, discs()) > 0.99
    labels = fs.segment(image, fs.PCAFCM(shadows=0), scribbles=dab()).labels
    assert dice(labels == 1, discs()) < 0.8


@pytest.mark.parametrize("n_classes", [4, "auto"])
def test_without_scribbles_chromaticity_decides(n_classes):
    labels = fs.segment(IMAGE, fs.PCAFCM(n_classes=n_classes)).labels
    for number in range(1, 5):
        assert max(dice(labels == found, number == TRUTH) for found in range(1, 5)) > 0.97


@pytest.mark.parametrize(
    "image",
    [
        grey()[..., None],
        np.dstack([grey()] * 3),
        np.dstack([grey(seed) for seed in range(3)]),
        np.dstack([grey(seed) for seed in range(7)]),
        noisy(discs(), (100, 30, 20), (200, 60, 40)),
        np.dstack([discs()] * 2),
    ],
    ids=["grey", "grey as RGB", "noisy grey", "7 channels", "one hue", "binary"],
)
def test_brightness_decides_where_colour_cannot(image):
    result = fs.segment(image, fs.PCAFCM(), channel_axis=-1, scribbles=dab(number=5))
    assert result.classes == (1, 5)
    assert dice(result.labels == 5, discs()) > 0.99


def test_a_shadow_setting_that_explains_everything_still_gives_two_classes():
    image = noisy(discs(), (100, 30, 20), (200, 60, 40))
    assert (
        dice(fs.segment(image, fs.PCAFCM(shadows=0.6), scribbles=dab()).labels == 1, discs()) > 0.9
    )


def test_a_class_may_be_painted_on_unlike_colours():
    truth = np.repeat([0, 1, 2], 30)[None].repeat(40, axis=0)
    image = (
        noisy(truth * 0, 0, 0) + np.array([(200, 110, 20), (20, 110, 200), (20, 20, 20)])[:, truth]
    )
    scribbles = np.zeros_like(truth)
    scribbles[10:15, [10, 11, 12, 70, 71, 72]], scribbles[10:15, 40:45] = 1, 2
    result = fs.segment(image, fs.PCAFCM(), channel_axis=0, scribbles=scribbles)
    assert np.array_equal(result.labels, np.where(truth == 1, 2, 1))
    assert result.memberships.max(axis=0).mean() > 0.95


def test_more_classes_than_painted_are_found_among_the_rest():
    result = fs.segment(IMAGE, fs.PCAFCM(n_classes=4), scribbles=DABS * (DABS == 2))
    assert result.classes == (1, 2, 3, 4)
    assert dice(result.labels == 2, TRUTH == 2) > 0.95


def test_a_model_keeps_the_painted_numbers_on_another_image():
    model = fs.fit(IMAGE, fs.PCAFCM(), scribbles=np.array([0, 9, 4, 2, 6])[DABS])
    image, truth = scenes.shaded_objects(2)
    assert np.mean(fs.segment(image, model).labels == np.array([0, 9, 4, 2, 6])[truth]) > 0.99


def test_a_clear_line_one_pixel_wide_survives_the_smoothing():
    truth = discs()
    truth[58] = True
    image = noisy(truth, (30, 45, 90), (220, 150, 110))
    assert (fs.segment(image, fs.PCAFCM(), scribbles=dab()).labels[58] == 1).all()


def test_shade_is_discounted_only_where_there_is_some():
    assert fs.fit(IMAGE, fs.PCAFCM(), scribbles=DABS).shadows > 0
    image, truth = scenes.patches(3, color=True)
    assert fs.fit(image, fs.PCAFCM(), scribbles=scenes.dabs(truth)).shadows == 0


def test_smoothing_follows_the_spacing():
    assert fs.fit(colour(), fs.PCAFCM(smoothing=6)).halo((3, 1, 1)) == (2, 6, 6)


def test_a_painted_constant_image_is_one_class():
    with pytest.warns(fs.SegmentationWarning, match="constant"):
        result = fs.segment(np.ones((64, 96, 3)), fs.PCAFCM(), scribbles=dab(number=3))
    assert (result.labels == 3).all()


def test_an_edited_model_is_checked():
    model = fs.fit(colour(), fs.PCAFCM(n_classes=2))
    with pytest.raises(fs.InputError, match="whitening"):
        model.replace(whitenings=model.whitenings[:1])
    with pytest.raises(fs.InputError, match="owners"):
        model.replace(owners=(1, 3))
