import dask.array as da
import numpy as np
import pytest
from scipy import ndimage as ndi
from scipy.special import entr, expit
from scipy.stats import norm
from skimage import data
from sklearn.mixture import GaussianMixture

import napari_fuzzyseg as fs
from napari_fuzzyseg import scenes
from napari_fuzzyseg.engine.apply import apply_model
from napari_fuzzyseg.image import excerpts
from napari_fuzzyseg.image.image import Image
from napari_fuzzyseg.methods.threshold import energy
from napari_fuzzyseg.methods.threshold.mixture import Mixture
from tests.pictures import discs, error_rate, grey, noisy

SHAPE = (300, 340)
SPOTS = discs(SHAPE, np.random.default_rng(0).uniform(0, SHAPE, (60, 2)), radius=6)


def unevenly_lit(truth, contrast=60, rise=100):
    ramp = np.linspace(80, 80 + rise, truth.shape[-1])
    return ramp + contrast * truth + np.random.default_rng(0).normal(0, 3, truth.shape)


def test_the_mixture_agrees_with_scikit_learn():
    rng = np.random.default_rng(0)
    values = np.r_[rng.normal(0.3, 0.08, 8000), rng.normal(0.65, 0.04, 2000)]
    counts, edges = np.histogram(values, 500)
    mixture, solution = Mixture.fit((edges[1:] + edges[:-1]) / 2, counts, 2)
    peer = GaussianMixture(2, tol=1e-7, means_init=[[0.3], [0.6]]).fit(values[:, None])
    assert solution.converged
    np.testing.assert_allclose(mixture.weights, peer.weights_, atol=3e-3)
    np.testing.assert_allclose(mixture.means, peer.means_.ravel(), atol=2e-3)
    np.testing.assert_allclose(mixture.spreads, np.sqrt(peer.covariances_.ravel()), atol=2e-3)


def test_posteriors_follow_bayes_between_the_means_and_stay_sure_in_the_tails():
    mixture = Mixture(weights=(0.8, 0.2), means=(0.3, 0.6), spreads=(0.1, 0.025))
    levels = np.linspace(0.3, 0.6, 3001)
    dark, bright = 0.8 * norm.pdf(levels, 0.3, 0.1), 0.2 * norm.pdf(levels, 0.6, 0.025)
    crossing = levels[np.argmax(bright > dark)]
    expected = bright / (dark + bright)
    np.testing.assert_allclose(mixture.posteriors(levels, [crossing])[1], expected, atol=5e-3)
    assert mixture.posteriors(np.array([1.0]), [crossing])[1, 0] > 0.999


def test_the_energy_is_the_papers_sum_over_its_value_for_shuffled_pixels():
    rng = np.random.default_rng(0)
    values = np.r_[0, energy.BINS - 1, rng.integers(0, energy.BINS, 998)].astype(np.float32)
    mu = 1 - np.exp(-(((values - 200) / 30) ** 2))
    found = energy.Histogram.of(values, 1 - mu).energy(contrast=300)
    for threshold in (50, 200, 420):
        posterior = expit((values - threshold) / (300 * energy._BAND))
        h = (entr(posterior) + entr(1 - posterior)) / np.log(2)
        shuffled = (np.outer(h, mu) + np.outer(1 - h, 1 - mu)).mean()
        assert found[threshold] == pytest.approx(
            np.mean(h * mu + (1 - h) * (1 - mu)) / shuffled, 1e-4
        )
    assert abs(found.argmin() - 200) < 10


def test_the_mixtures_energy_is_that_of_two_equal_classes_if_it_is_two_equal_gaussians():
    rng = np.random.default_rng(0)
    values = np.r_[0, 1, rng.random(5000)].astype(np.float32)
    histogram = energy.Histogram.of(values, np.exp(-(((values - 0.4) / 0.1) ** 2)))
    mixture = Mixture(weights=(0.5, 0.5), means=(-1, 2), spreads=(0.3, 0.3))
    at = np.arange(100, 400, 25)
    found = histogram.mixture_energy(mixture, 0.6, at)
    np.testing.assert_allclose(found, histogram.energy(0.6)[at], atol=2e-3)


def test_the_mixture_decides_the_labels(monkeypatch):
    image = scenes.touching_nuclei()[0]
    few, usual = (fs.segment(image, fs.GMMThreshold(n_gaussians=n)).labels for n in (3, 7))
    assert np.mean(few != usual) > 0.002

    image, fit, found = scenes.blurred_tissues(0)[0], Mixture.fit, []
    for narrow in (0, 1):  # every other component

        def altered(*arguments, narrow=narrow):
            mixture, solution = fit(*arguments)
            spreads = np.array(mixture.spreads)
            spreads[narrow::2] /= 5
            return mixture.replace(spreads=spreads.tolist()), solution

        monkeypatch.setattr(Mixture, "fit", altered)
        found.append(fs.fit(image, fs.GMMThreshold(n_classes=4)).thresholds)
    assert np.abs(np.subtract(*found)).max() > 2


@pytest.mark.parametrize("n_classes", [4, "auto"])
def test_finds_rare_blurred_tissues_that_otsu_misses(n_classes):
    image, truth = scenes.blurred_tissues(3)
    result = fs.segment(image, fs.GMMThreshold(n_classes=n_classes))
    assert result.classes == (1, 2, 3, 4)
    assert all(np.mean(result.labels[truth == n] == n) > 0.95 for n in result.classes)
    assert np.mean(fs.segment(image, fs.Otsu(n_classes=4)).labels == truth) < 0.8


@pytest.mark.parametrize("n_classes", range(2, 7))
def test_counts_the_classes(n_classes):
    image, truth = scenes.patches(n_classes, seed=1)
    assert np.mean(fs.segment(image, fs.GMMThreshold(n_classes="auto")).labels == truth) > 0.995


def test_a_picture_of_few_levels_comes_back_exactly():
    levels = np.random.default_rng(0).integers(0, 3, (20, 30))
    image = np.array([10, 12, 200])[levels]
    assert np.array_equal(fs.segment(image, fs.GMMThreshold(n_classes=3)).labels, levels + 1)


@pytest.mark.parametrize("contrast", [60, -60])
def test_an_uneven_background_is_taken_away(contrast):
    image, bright = unevenly_lit(SPOTS, contrast, rise=130), (contrast > 0) == SPOTS
    assert error_rate(fs.segment(image, fs.GMMThreshold()), bright) < 0.003
    assert error_rate(fs.segment(image, fs.GMMThreshold(flatten=False)), bright) > 0.02


@pytest.mark.parametrize("picture", [noisy, unevenly_lit])
@pytest.mark.parametrize("blur", [0, 2])
def test_a_large_object_among_small_ones_stays_whole(picture, blur):
    large = discs(SHAPE, [(150, 150)], radius=85)
    image = ndi.gaussian_filter(picture(large | SPOTS).astype(float), blur)
    labels = fs.segment(image, fs.GMMThreshold()).labels
    assert (labels[ndi.binary_erosion(large, iterations=3)] == 2).all()
    assert (labels[~ndi.binary_dilation(large | SPOTS, iterations=4)] == 1).mean() > 0.999


def test_a_dark_rim_is_not_taken_for_the_background():
    bright = fs.segment(data.cell(), fs.GMMThreshold()).labels == 2
    assert bright[375, 425]
    assert bright.mean() < 0.05


def test_a_volume_of_thick_slices_with_an_uneven_background():
    spacing, shape = (4, 1, 1), (16, 90, 150)
    centres = np.random.default_rng(0).uniform(0, np.multiply(shape, spacing), (40, 3))
    truth = discs(shape, centres, 7, spacing)
    result = fs.segment(unevenly_lit(truth), fs.GMMThreshold(), spacing=spacing)
    assert error_rate(result, truth) < 0.003
    assert result.model.halo(spacing)[0] < result.model.halo(spacing)[1] / 2


def test_a_flattened_window_matches_the_whole_beside_a_mask():
    pixels, mask = unevenly_lit(np.tile(SPOTS, (2, 1))), np.ones((600, 340), bool)
    mask[:40, :100] = mask[290:296, 100:200] = False
    model = fs.fit(pixels, fs.GMMThreshold(), mask=mask)
    model = model.replace(background=model.background.replace(radius=15))
    image, reach = Image.of(pixels, mask=mask), model.halo((1, 1))[0]
    whole = apply_model(model, image.frame())
    for top in (270, 450):  # one window holds masked pixels, the other none
        piece = apply_model(model, image.frame(window=np.s_[top - reach : top + 40 + reach, :]))
        inner, core = np.s_[reach : reach + 40], np.s_[top : top + 40]
        assert np.array_equal(piece.memberships[:, inner], whole.memberships[:, core])
        assert np.array_equal(piece.maps["similarity"][inner], whole.maps["similarity"][core])
    lazy = fs.segment(da.from_array(pixels, 100), model, mask=mask)
    assert np.array_equal(lazy.labels.compute(), whole.labels)


def test_a_large_image_is_fitted_on_excerpts_that_keep_its_rare_objects(monkeypatch):
    monkeypatch.setattr(excerpts, "_MOST_PIXELS", 20_000)
    monkeypatch.setattr(excerpts, "_TILE_PIXELS", 4000)
    truth = discs(SHAPE, [(100, 250)], radius=14)
    frames = Image.of(noisy(truth)).frames()
    assert sum(tile.size for tile in excerpts.excerpts(frames)) <= 20_000
    assert error_rate(fs.segment(noisy(truth), fs.GMMThreshold()), truth) < 1e-4


def test_without_neighbours_the_thresholds_alone_decide():
    image = scenes.blurred_tissues(0)[0]
    result = fs.segment(image, fs.GMMThreshold(n_classes=4, use_neighbors=False))
    clear = np.abs(image[..., None] - result.model.thresholds).min(axis=-1) > 0.1
    expected = np.digitize(image, result.model.thresholds) + 1
    assert np.array_equal(result.labels[clear], expected[clear])


def test_doubt_lies_on_the_edges_and_similarity_inside():
    result = fs.segment(ndi.gaussian_filter(grey().astype(float), 2), fs.GMMThreshold())
    edge = discs(radius=10) & ~discs(radius=8)
    plain = ~discs(radius=14)
    assert result.uncertainty[edge].mean() > 20 * result.uncertainty[plain].mean()
    assert result.maps["similarity"][edge].mean() < 0.6
    assert result.maps["similarity"][plain].mean() > 0.95


def test_the_chart_is_in_the_images_units():
    image = 1000 + 10.0 * grey()
    model = fs.fit(image, fs.GMMThreshold())
    histogram, mixture, curve = model.chart.curves
    ours, otsu = model.chart.lines
    assert histogram.x[np.argmax(histogram.y)] == pytest.approx(1500, abs=30)
    assert np.abs(np.cumsum(histogram.y) - np.cumsum(mixture.y)).max() < 0.05
    assert curve.x[np.argmin(curve.y)] == pytest.approx(model.thresholds[0], abs=5)
    assert tuple(ours.x) == model.thresholds
    assert tuple(otsu.x) == pytest.approx(fs.fit(image, fs.Otsu()).thresholds)


@pytest.mark.parametrize("thresholds", [(100.0,), (120.0, 90.0)])
def test_an_edited_model_is_checked(thresholds):
    model = fs.fit(scenes.patches(3)[0], fs.GMMThreshold(n_classes=3))
    with pytest.raises(fs.InputError, match="threshold"):
        model.replace(thresholds=thresholds)


@pytest.mark.parametrize("noise", [0.5, 3, 8, 12])
def test_two_classes_that_never_meet_are_cut_between_their_levels(noise):
    columns = np.indices((61, 90))[1]
    truth, apart = 1 + (columns >= 45), abs(columns - 45) > 5
    image = np.random.default_rng(1).normal(60 * truth, noise)
    masked = fs.segment(image, fs.GMMThreshold(), mask=apart)
    assert np.mean(masked.labels != truth * apart) < 0.01
    frames = fs.segment(np.stack(np.hsplit(image, 2)), fs.GMMThreshold(), frame_axis=0)
    assert np.mean(np.hstack(frames.labels) != truth) < 0.01
