"""FCM, IFCM and k-means against NumPy, scikit-fuzzy and scikit-learn."""

import numpy as np
import pytest
import skfuzzy
from skimage import data
from sklearn.cluster import KMeans

import napari_fuzzyseg as fs
from napari_fuzzyseg import scenes
from napari_fuzzyseg.methods.clustering.validity import choose_class_count, silhouettes
from tests.methods import reference
from tests.methods.reference import centres_in_image_units
from tests.pictures import discs, noisy

TISSUE = data.immunohistochemistry()[::6, ::6]
POINTS = TISSUE.reshape(-1, 3).astype(float)
EXACT = {"n_classes": 3, "color_space": "rgb", "tol": 1e-7, "max_iter": 2000}


@pytest.mark.parametrize("m", [1.3, 2, 3.5])
def test_fcm_agrees_with_scikit_fuzzy(m):
    result = fs.segment(TISSUE, fs.FCM(fuzziness=m, **EXACT))
    start = np.random.default_rng(0).dirichlet(np.ones(3), len(POINTS)).T
    centres, u, *_ = skfuzzy.cmeans(POINTS.T, 3, m, error=1e-7, maxiter=2000, init=start)
    order = centres.sum(axis=1).argsort()
    np.testing.assert_allclose(centres_in_image_units(result.model), centres[order], atol=0.01)
    np.testing.assert_allclose(result.memberships.reshape(3, -1), u[order], atol=2e-3)
    entropy = -(u * np.log(u)).sum(axis=0) / np.log(3)
    np.testing.assert_allclose(result.uncertainty.ravel(), entropy, atol=5e-3)


def test_ifcm_agrees_with_numpy():
    result = fs.segment(TISSUE, fs.IFCM(alpha=0.7, **EXACT))
    start = centres_in_image_units(fs.fit(TISSUE, fs.FCM(**EXACT)))
    centres = reference.c_means(POINTS, start, 200, alpha=0.7)
    assert np.abs(centres - start).max() > 1
    np.testing.assert_allclose(centres_in_image_units(result.model), centres, atol=0.02)
    hesitation = reference.hesitation(reference.memberships(POINTS, centres), 0.7)
    np.testing.assert_allclose(result.maps["hesitation"].ravel(), hesitation.sum(0), atol=2e-3)
    mean = hesitation.mean(axis=1)
    assert result.model.entropy == pytest.approx((mean * np.exp(1 - mean)).sum(), rel=1e-3)


@pytest.mark.parametrize("k", [2, 4, 6])
@pytest.mark.parametrize("image", [TISSUE, data.astronaut()[::4, ::4]], ids=["tissue", "portrait"])
def test_k_means_is_as_tight_as_scikit_learn(image, k):
    points = image.reshape(-1, 3).astype(float)
    labels = fs.segment(image, fs.KMeans(n_classes=k, color_space="rgb")).labels.ravel()
    inertia = sum(((p := points[labels == n + 1]).var(axis=0) * len(p)).sum() for n in range(k))
    assert inertia <= 1.001 * KMeans(k, n_init=5, random_state=0).fit(points).inertia_


@pytest.mark.parametrize("seed", range(3))
def test_the_objective_never_rises(seed):
    image = np.random.default_rng(seed).gamma(2, 1, (30, 30, 2))
    points, objectives = image.reshape(-1, 2), []
    for n_iter in range(1, 12):
        model = fs.fit(image, fs.FCM(n_classes=4, max_iter=n_iter, tol=0), channel_axis=-1)
        centres = centres_in_image_units(model)
        squared = ((points - centres[:, None]) ** 2).sum(axis=-1)
        objectives.append((reference.memberships(points, centres) ** 2 * squared).sum())
    assert (np.diff(objectives) <= 1e-7 * objectives[0]).all()
    assert objectives[-1] < objectives[0]


def test_a_pixel_on_a_centre_belongs_to_it_wholly():
    result = fs.segment(np.array([[0, 10, 10], [37, 37, 0]]), fs.FCM(n_classes=3))
    assert result.labels.tolist() == [[1, 2, 2], [3, 3, 1]]
    assert (result.memberships.max(axis=0) == 1).all()


def test_a_small_spread_on_a_large_offset_keeps_its_centres():
    image = 10_000 + noisy(discs(), 50, 150).astype(np.float32) / 100
    centres = centres_in_image_units(fs.fit(image, fs.FCM(n_classes=2)))
    np.testing.assert_allclose(centres.ravel(), [10_000.5, 10_001.5], atol=0.005)


def test_a_sampled_image_gives_the_centres_of_all_its_pixels():
    image = data.immunohistochemistry().repeat(2, axis=0)
    exact, sampled = (fs.fit(x, fs.FCM(n_classes=3)) for x in (image, image.astype(np.float32)))
    np.testing.assert_allclose(sampled.centres, exact.centres, atol=2e-3)


def test_a_rare_bright_spot_is_a_class():
    image = np.random.default_rng(0).normal(100, 3, (300, 300))
    image[40:43, 50:53] = 4000
    assert np.array_equal(fs.segment(image, fs.FCM(n_classes=2)).labels == 2, image > 1000)


def test_sparse_spots_on_black_outrank_a_hot_pixel():
    spots = discs((200, 260), radius=3)
    image = np.random.default_rng(0).poisson(np.where(spots, 50, 0.002))
    image[150, 150], spots[150, 150] = 65535, True
    assert np.mean((fs.segment(image, fs.FCM()).labels == 2) != spots) < 1e-4


def test_running_out_of_iterations_is_reported():
    with pytest.warns(fs.SegmentationWarning, match="Not converged"):
        assert not fs.segment(TISSUE, fs.FCM(n_classes=4, max_iter=1)).converged


def test_a_model_keeps_its_class_numbers_where_a_class_is_absent():
    image, truth = scenes.patches(3)
    model = fs.fit([image[:100], image[100:]], fs.FCM(n_classes=3))
    bright = image[truth == 3][:400].reshape(20, 20)
    assert (fs.segment(bright, model).labels == 3).all()


def test_one_scribbled_class_leaves_the_other_numbers_to_the_rest():
    image, truth = scenes.patches(3)
    scribbles = scenes.dabs(truth == 3)
    labels = fs.segment(image, fs.FCM(), scribbles=scribbles).labels
    assert np.array_equal(labels, np.array([0, 2, 3, 1])[truth])


def test_unguided_methods_say_that_they_ignore_scribbles():
    with pytest.warns(fs.SegmentationWarning, match="does not use scribbles"):
        fs.segment(TISSUE, fs.KMeans(), scribbles=np.eye(len(TISSUE), dtype=int))


@pytest.mark.parametrize("method", [fs.FCM(), fs.RoughKMeans()], ids=lambda m: m.name)
@pytest.mark.parametrize("color", [False, True])
@pytest.mark.parametrize("k", range(2, 7))
def test_the_number_of_classes_is_found(method, color, k):
    assert fs.fit(scenes.patches(k, color=color, seed=20).image, method).n_classes == k


def test_a_flat_curve_of_silhouettes_does_not_give_the_most_classes():
    rng = np.random.default_rng(0)
    levels = [rng.normal(0, 0.02, 3000), rng.gamma(3, 0.08, 9000), rng.uniform(0, 1.3, 600)]
    features = np.concatenate(levels).astype(np.float32)[None]  # like a cytoplasm stain
    scores = silhouettes(features, 10, seed=0)
    assert scores[10] > max(scores.values()) - 0.02
    assert choose_class_count(features, seed=0)[0] == max(scores, key=scores.get) < 7
