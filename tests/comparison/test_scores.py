"""The scores, against scikit-learn, brute force and cases worked by hand."""

from itertools import permutations

import numpy as np
import pytest
from scipy import ndimage as ndi
from scipy.spatial.distance import cdist
from skimage.color import rgb2lab
from sklearn import metrics

import napari_fuzzyseg as fs
from benchmarks import scores as reference
from napari_fuzzyseg import scenes
from napari_fuzzyseg.comparison.candidates import Candidate
from napari_fuzzyseg.engine.recipe import Recipe
from tests import pictures


def blobs(shape, n_classes, seed):
    field = ndi.gaussian_filter(np.random.default_rng(seed).normal(size=shape), 2)
    return 1 + np.digitize(field, np.quantile(field, np.arange(1, n_classes) / n_classes))


def row(labels, truth, **options):
    comparison = fs.compare(truth.astype(float), [labels], truth=truth, **options)
    assert not comparison.entries[0].error
    return comparison.table.iloc[0]


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("n_found", [2, 3, 5])
def test_dice_and_iou_are_those_of_the_best_pairing(seed, n_found):
    truth = blobs((30, 30), 3, seed)
    found = np.roll(blobs((30, 30), n_found, seed), 1, axis=0)
    spare = range(1, max(n_found, 3) + 1)
    pairings = [np.select([found == n for n in p], [1, 2, 3]) for p in permutations(spare, 3)]
    options = {"labels": [1, 2, 3], "average": "macro"}
    best = max(pairings, key=lambda p: metrics.f1_score(truth.ravel(), p.ravel(), **options))
    scores = row(Candidate("a method's", Recipe(fs.Otsu()), found), truth)
    assert scores.dice == pytest.approx(metrics.f1_score(truth.ravel(), best.ravel(), **options))
    assert scores.iou == pytest.approx(
        metrics.jaccard_score(truth.ravel(), best.ravel(), **options)
    )


def test_a_shifted_square_by_hand():
    truth = np.zeros((30, 30), int)
    truth[10:20, 10:20] = 1
    scores = row(np.roll(truth, 2, axis=1), truth, spacing=(1, 0.5))
    assert (scores.dice, scores.misclassification, scores.hausdorff95) == (0.8, 40, 1)
    assert scores.iou == pytest.approx(80 / 120)


def outline_points(mask, spacing):
    padded = np.pad(mask, 1)
    steps = np.concatenate([np.eye(mask.ndim, dtype=int), -np.eye(mask.ndim, dtype=int)])
    on_edge = [p for p in np.argwhere(padded) if not padded[tuple((p + steps).T)].all()]
    return np.multiply(on_edge, spacing)


@pytest.mark.parametrize("spacing", [(1, 1), (0.3, 2), (5, 1, 1)])
def test_hausdorff_distance_against_brute_force(spacing):
    shape = (10, 14, 14) if len(spacing) == 3 else (40, 40)
    truth, found = blobs(shape, 3, 0) == 3, blobs(shape, 3, 1) == 3
    distances = cdist(outline_points(truth, spacing), outline_points(found, spacing))
    expected = np.percentile([*distances.min(axis=0), *distances.min(axis=1)], 95)
    assert row(found, truth, spacing=spacing).hausdorff95 == pytest.approx(expected)


def test_a_missed_class_is_infinitely_far():
    truth = blobs((30, 30), 3, 0)
    assert row(truth.clip(1, 2), truth).hausdorff95 == np.inf


def test_frames_are_not_depth():
    truth = np.zeros((2, 20, 40), int)
    truth[0, 5, 5] = truth[1, 5, 35] = 1
    assert row(truth[::-1], truth, frame_axis=0).hausdorff95 == 30


@pytest.mark.parametrize("shift", [0, 3, 6])
def test_objects_against_the_reference(shift):
    image, truth = scenes.touching_nuclei()
    found = np.roll(np.where(truth > 50, 50, truth), shift, axis=0).astype(np.int64) * 100_003
    scores = fs.compare(image, [found], truth=truth).table.iloc[0]
    assert scores.object_f1 == pytest.approx(reference.object_f1(found, truth))
    assert scores.dice == pytest.approx(reference.foreground_dice(found, truth))
    assert scores.misclassification == pytest.approx(reference.misclassification(found > 0, truth))
    assert scores.n_objects == 50


def test_an_overlap_of_exactly_half_is_no_match():
    truth = np.zeros((8, 20), int)
    truth[2:6, 2:6], truth[2:6, 10:14] = 1, 2
    found = truth.copy()
    found[:4, :8] = 0
    assert row(found, truth, truth_kind="objects").object_f1 == 0.5


@pytest.mark.parametrize("inverted", [False, True])
def test_a_class_method_is_scored_on_the_foreground_of_true_objects(inverted):
    image = 255 - pictures.grey() if inverted else pictures.grey()
    scores = fs.compare(image, [fs.Otsu()], truth=ndi.label(pictures.discs())[0]).table.iloc[0]
    assert (scores.dice, scores.object_f1) == (1, 1)


def test_objects_are_scored_as_foreground_against_true_classes():
    discs = pictures.discs()
    objects = ndi.label(discs)[0]
    for truth in (discs, discs + 1, scenes.dabs(2 - discs)):
        assert fs.compare(pictures.grey(), [objects], truth=truth).table.dice[0] == 1
    assert fs.compare(pictures.grey(), [objects], truth=discs).table.object_f1[0] == 1


def test_an_inverted_mask_earns_nothing():
    assert row(~pictures.discs(), pictures.discs()).dice == 0


def test_only_painted_pixels_count():
    image, truth = scenes.blurred_tissues()
    strokes = scenes.dabs(truth)
    comparison = fs.compare(image, [fs.Otsu(n_classes=4)], truth=strokes)
    assert comparison.table.dice[0] == pytest.approx(
        reference.mean_dice(comparison.results[0].labels, strokes)
    )
    assert np.isnan(comparison.table.hausdorff95[0])


def test_masked_pixels_do_not_count():
    truth = blobs((30, 30), 3, 0)
    mask = np.indices(truth.shape)[0] < 15
    scores = row(np.where(mask, truth, 1), truth, mask=mask)
    assert (scores.dice, scores.hausdorff95) == (1, 0)


def test_validity_is_the_silhouette_in_lab():
    image = pictures.colour()[:30, :40].copy()
    image[0, :2] = [[0], [255]]  # features are scaled to the image's own range
    comparison = fs.compare(image, [fs.KMeans(n_classes=3)], stability=False)
    expected = metrics.silhouette_score(rgb2lab(image).reshape(-1, 3), comparison.labels[0].ravel())
    assert comparison.table.silhouette[0] == pytest.approx(expected, abs=2e-3)
