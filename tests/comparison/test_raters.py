"""Label images against a truth of classes: how they are read, aligned, paired and scored."""

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from medpy.metric import binary
from scipy import ndimage as ndi

import napari_fuzzyseg as fs
from napari_fuzzyseg import scenes
from napari_fuzzyseg.cli import main
from tests import pictures

IMAGE, TRUTH = pictures.organs()
SWAPPED = np.take([0, 1, 2, 4, 3], TRUTH).astype(np.uint8)


def dice(labels, truth=TRUTH, image=IMAGE, **options):
    return fs.compare(image, [labels], truth=truth, **options).per_class.dice.tolist()


@pytest.mark.parametrize("options", [{}, {"truth_zero": "background", "truth_kind": "classes"}])
def test_organs_match_themselves_and_a_swap_costs(options):
    comparison = fs.compare(IMAGE, [TRUTH, SWAPPED], truth=TRUTH, **options)
    assert comparison.table.dice.tolist() == [1, 0.5]
    assert comparison.table.misclassification.tolist() == [0, 100]
    assert "Dice would be 1.00" in comparison.table.notes[1]
    assert np.array_equal(comparison.labels[1][TRUTH > 0], SWAPPED[TRUTH > 0])


def test_a_like_pair_is_classes_in_a_scan_and_objects_elsewhere():
    pair, swapped = TRUTH * (TRUTH > 2), SWAPPED * (TRUTH > 2)
    scan = fs.Image(IMAGE, affine=np.eye(4), unit="mm", coordinates="patient")
    assert dice(swapped, pair, scan) == [0, 0]
    assert dice(swapped, pair) == [1]


@pytest.mark.parametrize("count", [2, 3, 5, 8, 20])
def test_a_few_nuclei_may_be_numbered_in_any_order(count):
    image, truth = scenes.touching_nuclei()
    truth = truth * (truth <= count)
    theirs = np.where(truth > 0, count + 1 - truth, 0)
    table = fs.compare(image, [theirs], truth=truth, truth_zero="background").table
    assert (table.dice[0], table.object_f1[0]) == (1, 1)


def test_round_sections_of_any_size_are_objects():
    large = pictures.discs(centres=[(30, 30)], radius=18)
    truth = large + 2 * pictures.discs(centres=[(30, 70)], radius=5)
    assert fs.compare(100 * (truth > 0), [truth], truth=truth).truth.objects


def test_an_organ_without_contrast_is_not_taken_for_a_stroke():
    truth = TRUTH.repeat(2, axis=1).repeat(2, axis=2)
    image = 100 * (truth > 1) + np.random.default_rng(0).normal(size=truth.shape)
    assert fs.compare(image, [truth], truth=truth).truth.has_background


def hounsfield(truth):
    """A body in air, with organs that do not stand out from it."""
    image = np.random.default_rng(0).normal(40, 10, truth.shape)
    image[..., :2, :] = -1000
    return image


def test_a_like_pair_is_classes_in_a_ct_that_is_a_plain_array():
    pair, swapped = TRUTH * (TRUTH > 2), SWAPPED * (TRUTH > 2)
    assert dice(swapped, pair, hounsfield(pair) + 100 * (pair > 0)) == [0, 0]


def test_on_a_ct_slice_organs_are_complete_and_strokes_are_not():
    truth = TRUTH[5].repeat(2, axis=0).repeat(2, axis=1)
    image, strokes = hounsfield(truth), scenes.dabs(truth + 1)
    assert fs.compare(image, [truth], truth=truth).truth.has_background
    assert fs.compare(image, [truth], truth=strokes).truth.strokes


def test_beside_true_objects_unlike_pieces_are_objects_too():
    table = fs.compare(IMAGE, [SWAPPED], truth=TRUTH, truth_kind="objects").table
    assert (table.dice[0], table.object_f1[0]) == (1, 1)


def test_an_omitted_class_is_missed_even_if_another_number_covers_it():
    rows = fs.compare(IMAGE, [np.take([0, 1, 2, 9, 0], TRUTH)], truth=TRUTH).per_class
    assert rows.dice.tolist() == rows.surface_dice.tolist() == [1, 1, 0, 0]
    assert rows.hausdorff95.tolist() == [0, 0, np.inf, np.inf]
    assert rows.volume_difference_percent.tolist() == [0, 0, -100, -100]


@pytest.mark.parametrize("ours", [(0, 1), (0, 255), (1, 2)])
@pytest.mark.parametrize("true", [(0, 1), (0, 255), (1, 2)])
def test_masks_match_however_they_are_numbered(ours, true):
    assert set(dice(np.take(ours, TRUTH > 0), np.take(true, TRUTH > 0))) == {1}


@pytest.mark.parametrize("labels", [TRUTH + 1, TRUTH * 50])
def test_another_numbering_is_paired_by_overlap_with_a_note(labels):
    table = fs.compare(IMAGE, [labels], truth=TRUTH).table
    assert (table.dice[0], "paired by overlap" in table.notes[0]) == (1, True)


def test_scribbles_fix_their_own_numbers_and_methods_choose_the_rest():
    truth = np.repeat([[1, 2, 3]], 30, axis=0).repeat(20, axis=1)
    image = np.take([0, 200, 20, 110], truth) + np.random.default_rng(0).normal(size=truth.shape)
    strokes, method = scenes.dabs(truth), fs.FCM(n_classes=3)
    assert dice(method, truth, image) == [1, 1, 1]
    assert dice(method, truth, image, scribbles=strokes) == [1, 1, 1]
    assert dice(method, truth, image, scribbles=np.take([0, 2, 1, 3], strokes)) == [0, 0, 1]
    assert dice(method, truth - 1, image, scribbles=strokes, truth_zero="background") == [1, 1]


@pytest.mark.parametrize(("spacing", "tolerance"), [((3, 0.7, 0.7), None), ((1, 1, 2), 1.5)])
def test_each_class_against_medpy(spacing, tolerance):
    rater = np.roll(ndi.grey_dilation(TRUTH, (1, 4, 2)), (1, 2, -3), axis=(0, 1, 2))
    rater[:, 20:] *= TRUTH[:, 20:] > 0
    options = {"truth": TRUTH, "spacing": spacing, "surface_tolerance": tolerance}
    rows = fs.compare(IMAGE, [rater], **options).per_class.set_index("class")
    distances_of = getattr(binary, "__surface_distances")
    for number in (1, 2, 3, 4):
        ours, true = rater == number, number == TRUTH
        distances = np.r_[distances_of(ours, true, spacing), distances_of(true, ours, spacing)]
        assert rows.loc[number].drop("method").to_dict() == pytest.approx(
            {
                "dice": binary.dc(ours, true),
                "iou": binary.jc(ours, true),
                "hausdorff95": binary.hd95(ours, true, spacing),
                "mean_surface_distance": binary.assd(ours, true, spacing),
                "surface_dice": np.mean(distances <= (tolerance or 3)),
                "surface_tolerance": tolerance or 3,
                "volume_difference": (ours.sum() - true.sum()) * np.prod(spacing),
                "volume_difference_percent": 100 * binary.ravd(ours, true),
            }
        )


def test_rows_stay_for_a_failure_and_are_absent_without_truth():
    failed = fs.compare(IMAGE, [TRUTH[:2]], truth=TRUTH).per_class
    assert (failed["class"].tolist(), failed.dice.count()) == ([1, 2, 3, 4], 0)
    assert fs.compare(IMAGE, [TRUTH]).per_class.empty


def test_nan_in_a_truth_is_zero():
    assert dice(TRUTH, np.where(TRUTH > 0, TRUTH, np.nan)) == [1] * 4


def placed(data, affine=None):
    affine = np.eye(4) if affine is None else affine
    return fs.Image(data, affine=affine, unit="mm", coordinates="patient")


def finer(labels):
    affine = np.diag([1, 1, 0.5, 1])
    affine[2, 3] = -0.25
    return placed(labels.repeat(2, axis=2), affine)


def test_flipped_labels_are_aligned_in_silence_and_resampled_ones_warn():
    flip = np.diag([1, 1, -1, 1])
    flip[2, 3] = 59
    flipped = placed(TRUTH[..., ::-1], flip)
    assert dice(flipped, TRUTH, placed(IMAGE)) == dice(TRUTH, flipped, placed(IMAGE)) == [1] * 4
    with pytest.warns(fs.SegmentationWarning, match="truth .* resampled"):
        assert dice(TRUTH, finer(TRUTH), placed(IMAGE)) == [1] * 4
    with pytest.warns(fs.SegmentationWarning, match="label image .* resampled"):
        assert dice(finer(TRUTH), TRUTH, placed(IMAGE)) == [1] * 4
    with pytest.warns(fs.SegmentationWarning, match="outside the image"):
        assert dice(TRUTH[:, :25], placed(TRUTH), placed(IMAGE[:, :25])) == [1] * 2


def test_the_command_aligns_the_truth_says_so_and_writes_each_class(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    fs.write("ct.nii", placed(IMAGE))
    fs.write("organs.nii", finer(TRUTH))
    command = "compare ct.nii --truth organs.nii -m otsu --surface-tolerance 2 --out out"
    ended = CliRunner().invoke(main, command.split())
    page = (tmp_path / "out/report.html").read_text("utf-8")
    assert all("resampled" in text for text in (ended.output, page))
    assert "Outline match (surface Dice)" in page
    written = pd.read_csv("out/per_class.csv")
    options = {"truth": TRUTH, "n_classes": "auto", "surface_tolerance": 2}
    expected = fs.compare(placed(IMAGE), [fs.Otsu()], **options).per_class
    assert written.image.tolist() == ["ct.nii"] * 4
    assert np.allclose(written.iloc[:, 2:], expected.iloc[:, 1:], rtol=1e-5)
