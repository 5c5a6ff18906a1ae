import numpy as np
import pytest

import napari_fuzzyseg as fs
from napari_fuzzyseg.methods.watershed.objects.clusters import Clusters
from tests.object_scenes import matched, pairs, photographed, sheet


def test_membership_by_hand():
    evidence = np.array([-5, 0, 1, 2, 4, 9])
    assert Clusters(spurious=0, real=4).membership(evidence) == pytest.approx(
        [0, 0, 0.1, 0.5, 1, 1]
    )
    assert Clusters(spurious=0, real=4, real_share=0.9).membership(evidence[2]) == pytest.approx(
        0.5
    )


def test_centres_and_sizes_follow_the_evidence():
    clusters, solution = Clusters.around(0).fitted(np.repeat([-1.0, 5.0], [3000, 1000]))
    assert solution.converged
    assert list(dict(clusters).values()) == pytest.approx([-1, 5, 0.25], abs=0.02)


def test_the_prior_holds_them_apart_where_only_one_kind_exists():
    prior = Clusters.around(0)
    assert prior.fitted(np.empty(0))[0] == prior
    for sign in (-1, 1):
        evidence = sign * np.random.default_rng(0).normal(3, 0.7, 50)
        assert np.all((prior.fitted(evidence)[0].membership(evidence) > 0.5) == (sign > 0))


def overlapping():
    truth = pairs(1.3)
    return photographed(500 * (truth > 0)), truth


@pytest.mark.parametrize("scene", [overlapping, lambda: sheet(200, texture=0.16)])
def test_clusters_fitted_to_the_image_beat_the_prior_ones(scene):
    image, truth = scene()
    model = fs.fit(image, fs.WatershedFCM())
    fixed = model.replace(clusters=model.appearance.prior_clusters)

    def f1(model):
        labels = fs.segment(image, model).labels
        return 2 * matched(labels, truth, 0.5) / (labels.max() + truth.max())

    assert f1(model) > max(0.85, f1(fixed) + 0.05)


def test_an_edited_model_is_checked():
    with pytest.raises(fs.InputError, match="ascend"):
        Clusters(spurious=1, real=-1)
    look = fs.fit(overlapping()[0], fs.WatershedFCM()).appearance
    with pytest.raises(fs.InputError, match="ascend"):
        look.replace(largest=1)
