from dataclasses import replace

import dask.array as da
import numpy as np
import pytest
from scipy import ndimage as ndi
from scipy import stats

import napari_fuzzyseg as fs
from benchmarks.scores import mean_dice
from napari_fuzzyseg import scenes
from napari_fuzzyseg.comparison.candidates import Candidate
from napari_fuzzyseg.comparison.consensus import majority
from napari_fuzzyseg.comparison.loaded_image import LoadedImage
from napari_fuzzyseg.comparison.strokes import stroke_folds
from napari_fuzzyseg.image.image import Image
from tests import pictures

DISCS = pictures.discs()
GREY = pictures.grey()


def test_results_are_those_of_segment():
    methods = [fs.KMeans(), fs.FCM(), fs.fit(GREY, fs.Otsu())]
    comparison = fs.compare(GREY, methods, truth=DISCS)
    assert comparison.table.method.tolist() == ["KMeans", "FCM", "Otsu"]
    assert (comparison.table.seconds > 0).all()
    for method, result in zip(methods, comparison.results, strict=True):
        assert np.array_equal(result.labels, fs.segment(GREY, method).labels)


def test_a_failure_stays_in_its_row():
    comparison = fs.compare(GREY, [fs.FCM(color_space="hue"), np.ones((3, 3)), fs.Otsu()])
    errors = comparison.table.error
    assert "needs an RGB image" in errors[0]
    assert "shape" in errors[1]
    assert comparison.results[:2] == [None, None]
    assert np.array_equal(comparison.consensus, DISCS + 1)


def test_cancelling_is_not_taken_for_a_failure():
    stops = [KeyError("stop")]

    def cancel_once(fraction):
        if fraction > 0.05 and stops:
            raise stops.pop()

    with pytest.raises(KeyError, match="stop"):
        fs.compare(GREY, [fs.FCM(), fs.Otsu()], progress=cancel_once)


def test_progress_rises_to_one():
    seen = []
    fs.compare(GREY, [fs.FCM(), fs.Otsu()], progress=seen.append)
    assert seen == sorted(seen)
    assert seen[-1] == pytest.approx(1)


def test_one_tissue_has_one_number_even_beyond_the_first_results_classes():
    image, truth = scenes.patches(4)
    shuffled = np.take([0, 3, 9, 1, 2], truth)
    labels = fs.compare(image, [truth.clip(1, 2), truth, shuffled]).labels
    assert np.array_equal(labels[1], labels[2])
    assert pictures.same_partition(labels[1], truth)
    assert (labels[1][truth == 1] == 1).all()


def test_classes_take_the_numbers_of_the_strokes_and_memberships_follow():
    truth = np.where(DISCS, 2, 7)
    (entry,) = fs.compare(GREY, [fs.FCM()], truth=scenes.dabs(truth)).entries
    assert np.array_equal(entry.labels, truth)
    assert np.array_equal(entry.membership(2) > 0.5, DISCS)
    assert entry.membership(1) is None


def test_objects_are_matched_and_a_merge_is_a_disagreement():
    image, truth = scenes.touching_nuclei()
    renumbered = np.where(truth > 0, 61 - truth, 0)
    merged = np.where((truth == 2) | (truth == 3), 1, truth)
    comparison = fs.compare(image, [truth, renumbered, merged])
    assert np.array_equal(comparison.labels[1], truth)
    assert np.array_equal(comparison.consensus, truth)
    assert comparison.disagreement[truth == 2].all()
    assert not comparison.disagreement[truth > 3].any()


def test_objects_abstain_beside_results_of_many_classes():
    classes = np.where(DISCS, 3, 1 + (np.indices(DISCS.shape)[1] > 40))
    assert not fs.compare(GREY, [classes, ndi.label(DISCS)[0]]).disagreement.any()


def test_the_majority_against_scipy():
    ballots = np.random.default_rng(0).integers(0, 4, (7, 500)).astype(np.uint8)
    winner, disagreement = majority(list(ballots))
    votes = stats.mode(ballots).count
    assert np.array_equal((ballots == winner).sum(axis=0), votes)
    assert np.allclose(disagreement, 1 - votes / 7)


def test_regions_come_largest_first_and_leave_out_thin_lines():
    one = np.ones(GREY.shape, int)
    one[:, 60:] = 2
    other = one.copy()
    other[5:10, 5:10] = other[30:50, 20:40] = other[7] = 2
    regions = fs.compare(GREY, [one, other]).regions
    assert [region.window[0] for region in regions] == [slice(30, 50), slice(5, 10)]
    assert regions[0].point == (39, 29)
    assert fs.compare(GREY, [one, one]).regions == []


def test_a_speck_of_full_discord_does_not_hide_a_large_difference():
    one = 1 + (np.indices(GREY.shape)[1] > 30) + (np.indices(GREY.shape)[1] > 60)
    other, third = one.copy(), one.copy()
    other[10:25, 5:20], third[12, 8] = 2, 3
    assert fs.compare(GREY, [one, other, third]).regions[0].size > 200


def test_hints_tell_a_sound_result_from_a_poor_one():
    methods = [fs.Otsu(min_size=20), fs.Otsu(), fs.KMeans(n_classes=6)]
    table = fs.compare(GREY, methods).table
    assert table.dice.isna().all()
    assert table.stability[0] > 0.97 > table.stability[1]
    assert table.agreement[0] == 1 > table.agreement[2]
    assert table.silhouette[0] > table.silhouette[2]


def test_pixels_that_guided_a_method_never_score_it():
    noise = np.random.default_rng(0).normal(size=DISCS.shape)
    guide, others = scenes.dabs(DISCS + 1, 0), scenes.dabs(DISCS + 1, 1)
    truth = np.maximum(guide, others)
    options = {"scribbles": guide, "truth_zero": "unpainted"}
    comparison = fs.compare(noise, [fs.FCM(), fs.KMeans(n_classes=2)], truth=truth, **options)
    guided, free = (result.labels for result in comparison.results)
    assert comparison.table.dice.tolist() == pytest.approx(
        [mean_dice(guided, truth * (guide == 0)), mean_dice(free, truth)]
    )
    assert not comparison.table.notes[1]


def test_strokes_that_both_guide_and_score_are_cross_validated():
    strokes = scenes.dabs(DISCS + 1)
    options = {"truth": strokes, "scribbles": strokes, "truth_zero": "unpainted"}
    noise = np.random.default_rng(0).normal(size=DISCS.shape)
    assert fs.compare(noise, [fs.FCM()], **options).table.dice[0] < 0.65
    table = fs.compare(GREY, [fs.FCM()], **options).table
    assert table.dice[0] == 1
    assert "Cross-validated" in table.notes[0]


def test_a_finished_result_is_not_scored_on_its_own_guide():
    strokes = scenes.dabs(DISCS + 1)
    kept = replace(Candidate.of(fs.segment(GREY, fs.FCM(), scribbles=strokes)), scribbles=strokes)
    table = fs.compare(GREY, [kept], truth=strokes).table
    assert np.isnan(table.dice[0])
    assert "Not scored" in table.notes[0]


def test_folds_keep_strokes_whole_and_every_class_in_training():
    strokes = np.zeros(GREY.shape, np.uint8)
    strokes[range(20), range(20)] = strokes[30, :9] = 1
    strokes[50, 10:40] = 2
    folds = stroke_folds(strokes, LoadedImage.of(Image.of(GREY)))
    assert len(set(folds[range(20), range(20)])) == 1
    assert np.array_equal(folds > 0, strokes > 0)
    assert all(set(strokes[folds != fold]) == {0, 1, 2} for fold in (1, 2, 3))


def test_the_meaning_of_zero_is_told_from_the_image_and_can_be_set():
    image, classes = scenes.shaded_objects()
    strokes = scenes.dabs(classes, per_class=1, radius=6)
    assert fs.compare(image, [classes], truth=strokes).truth.strokes
    assert fs.compare(image, [classes], truth=classes - 1).truth.has_background
    forced = fs.compare(image, [classes], truth=strokes, truth_zero="background")
    assert "0 is background" in forced.truth.description
    assert forced.table.dice[0] < 0.1


def test_a_cell_with_its_nucleus_is_two_classes_and_not_two_objects():
    cell = sum(pictures.discs(centres=[(30, 40)], radius=radius) for radius in (8, 20))
    assert not fs.compare(cell, [cell], truth=cell).truth.objects


def test_a_sweep_is_named_by_what_varies():
    comparison = fs.compare(GREY, [*fs.sweep(fs.FCM(), "n_classes", [2, 3]), DISCS, DISCS])
    assert comparison.table.method.tolist() == ["FCM k=2", "FCM k=3", "Labels", "Labels (2)"]
    assert comparison.table.n_classes.tolist() == [2, 3, 2, 2]


@pytest.mark.parametrize(
    ("image", "facts"),
    [
        (pictures.colour(), {}),
        (np.dstack([pictures.colour(), 255 * (GREY > 45)]).astype(np.uint8), {}),
        (np.where(GREY > 45, GREY, np.nan), {}),
        (np.stack([GREY] * 5), {"spacing": (3, 1, 1)}),
        (np.stack([GREY] * 2), {"channel_axis": 0}),
        (np.stack([GREY] * 2, axis=1), {"frame_axis": 1, "mask": GREY > 45}),
        (da.from_array(GREY, 32), {}),
    ],
    ids=["rgb", "rgba", "nan", "volume", "channels", "frames", "dask"],
)
def test_the_suggested_methods_run_on_every_kind_of_image(image, facts, tmp_path):
    comparison = fs.compare(image, n_classes=2, **facts)
    assert comparison.table.error.tolist() == [""] * len(comparison.entries)
    assert comparison.table.stability.notna().all()
    assert set(comparison.table.n_classes.dropna()) == {2}
    assert comparison.consensus.shape == comparison.results[0].labels.shape
    comparison.save(tmp_path / "report.html")
    assert "Disagreement" in (tmp_path / "report.html").read_text("utf-8")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"methods": []}, "nothing to compare"),
        ({"methods": fs.FCM()}, "list of methods"),
        ({"methods": [fs.FCM]}, "brackets"),
        ({"truth": np.zeros(GREY.shape, int)}, "truth is empty"),
        ({"truth": DISCS[:9]}, "shape"),
        ({"truth": DISCS / 2}, "whole numbers"),
        ({"truth": DISCS - 1}, "whole numbers"),
        ({"truth": DISCS, "truth_zero": "unpainted"}, "second class"),
        ({"truth": DISCS, "truth_zero": "nothing"}, "unknown"),
        ({"mask": np.zeros(GREY.shape)}, "mask is empty"),
        ({"n_classes": 1}, "n_classes"),
    ],
)
def test_bad_input_names_its_cause(options, message):
    with pytest.raises(fs.InputError, match=message):
        fs.compare(GREY, **options)


def test_an_image_that_cannot_fit_is_refused_unread():
    with pytest.raises(fs.InputError, match="crop"):
        fs.compare(da.zeros((10**6, 10**6), chunks=10**5))
