"""Two clicks or a line split an object, and a merge joins objects."""

import numpy as np
import pytest
from scipy import ndimage as ndi

import napari_fuzzyseg as fs
from tests.edit.drawings import X, Y, ball, box, disc, iou, noisy


def parted(image, labels, gesture, *arguments, **keywords):
    """Return the new part, and check that it was taken from one object, which keeps the rest."""
    editor = fs.Editor(image, labels, **keywords)
    number = getattr(editor, gesture)(*arguments)
    new = editor.labels == number
    (old,) = np.unique(labels[new])
    assert old
    assert (editor.labels == old).any()
    assert np.array_equal(editor.labels[~new], labels[~new])
    return new


@pytest.mark.parametrize("zoom", [1, 5])
@pytest.mark.parametrize("clicks", [((80, 60), (80, 104)), ((62, 75), (86, 112))])
def test_unequal_discs_are_parted_at_their_neck(clicks, zoom):
    small = np.kron(disc(80, 104, 14), np.ones((zoom, zoom), bool))
    both = small | np.kron(disc(80, 64, 30), np.ones((zoom, zoom), bool))
    new = parted(noisy(1.0 * both), 4 * both, "split", *np.multiply(clicks, zoom))
    assert iou(new, small) > 0.9


@pytest.mark.parametrize("seam", [-0.6, 0.6])
def test_without_a_neck_the_boundary_follows_a_seam(seam):
    block, edge = box(55, 105, 30, 130), 72 + 3 * np.sin(Y / 9)
    image = noisy(block * (1 + seam * (np.abs(X - edge) < 1.5)))
    new = parted(image, 1 * block, "split", (70, 45), (90, 120))
    assert iou(new, block & (edge < X)) > 0.96


def test_a_third_object_in_the_clump_is_left_whole():
    discs = [disc(80, x, 15) for x in (50, 77, 104)]
    clump = np.any(discs, axis=0)
    new = parted(noisy(1.0 * clump), 1 * clump, "split", (80, 77), (80, 50))
    assert iou(new, discs[0]) > 0.9


def test_a_volume_is_split_with_its_spacing():
    shape, spacing = (20, 40, 40), (3, 1, 1)
    upper, lower = (ball(shape, spacing, (z, 20, 20), r) for z, r in ((5, 14), (12, 10)))
    both = upper | lower
    new = parted(noisy(1.0 * both), 1 * both, "split", (4, 25, 15), (12, 18, 22), spacing=spacing)
    assert iou(new, lower) > 0.85


def test_other_pieces_of_the_object_keep_their_number():
    pair, far = disc(40, 40, 12) | disc(40, 62, 12), disc(120, 120, 10)
    mask = pair | far | disc(120, 40, 10)
    assert np.array_equal(parted(1.0 * mask, mask, "split", (40, 40), (120, 120)), far)
    assert iou(parted(1.0 * mask, mask, "split", (40, 40), (40, 62)), pair & (X > 51)) > 0.95
    assert not (parted(1.0 * mask, mask, "cut", [(20, 51), (60, 51)]) & ~pair).any()


@pytest.mark.parametrize("seed", range(30))
def test_any_two_clicks_end_up_in_different_parts(seed):
    rng = np.random.default_rng(seed)
    shape = tuple(rng.integers(1, 14, 2 + seed % 2) + np.eye(2 + seed % 2, dtype=int)[-1] * 8)
    labels = 1 * (ndi.gaussian_filter(rng.standard_normal(shape), 1) > -0.1)
    labels.flat[:2] = 1
    image = np.where(rng.random(shape) < seed / 29, np.nan, rng.random(shape))
    a, b = map(tuple, rng.choice(np.argwhere(labels), 2, replace=False))
    new = parted(image, labels, "split", a, b, rgb=False)
    assert (new[a], new[b]) == (False, True)


def test_clicks_side_by_side_in_a_large_object_halve_it():
    labels = np.ones((300, 400), int)
    new = parted(np.zeros(labels.shape), labels, "split", (150, 199), (150, 200))
    assert np.array_equal(new, np.broadcast_to(np.arange(400) >= 200, new.shape))


@pytest.mark.parametrize(
    "line", [[(40, 100), (120, 100)], [(70, 100), (90, 100)], [(-(10**6), 100), (10**6, 100)]]
)
def test_a_line_cuts_right_across_and_spares_a_neighbour(line):
    labels = box(50, 110, 30, 130) + 2 * box(110, 118, 30, 130)
    new = parted(np.zeros(labels.shape), labels, "cut", line)
    assert (new >= box(50, 110, 101, 130)).all()
    assert (new <= box(50, 110, 100, 130)).all()


def test_a_cut_follows_a_bent_line():
    labels = 1 * box(50, 110, 30, 130)
    new = parted(np.zeros(labels.shape), labels, "cut", [(40, 120), (80, 80), (120, 120)])
    assert iou(new, (labels > 0) & (np.abs(Y - 80) < X - 80)) > 0.95


def test_a_cut_goes_through_a_volume():
    labels = np.ones((6, 20, 30), int)
    new = parted(np.zeros(labels.shape), labels, "cut", [(2, 0, 20), (2, 19, 20)])
    assert new[:, :, 21:].all()
    assert not new[:, :, :20].any()
    editor = fs.Editor(np.zeros(labels.shape), labels)
    editor.cut([(1, 0, 20), (1, 19, 20)], depth_axis=2)
    assert (editor.labels[0] == 2).all()
    assert (editor.labels[2:] == 1).all()


@pytest.mark.parametrize("width", [1, 2, 3])
@pytest.mark.parametrize("slant", [0, 1])
def test_a_merge_fills_a_thin_dividing_line(width, slant):
    whole, side = disc(80, 80, 30), X - 80 + slant * (Y - 80)
    labels = whole * ((side < 0) + 2 * (side >= width))
    editor = fs.Editor(np.zeros(labels.shape), labels)
    assert editor.merge((80, 100), (80, 60)) == 2
    assert ndi.label(editor.labels)[1] == 1
    assert iou(editor.labels == 2, whole) > 0.995


def test_a_merge_fills_a_crossing_but_no_wide_gap_and_no_other_object():
    quarters = box(20, 61, 20, 61) * (1 + (X > 40) + 2 * (Y > 40)) * (X != 40) * (Y != 40)
    labels = quarters + 5 * box(20, 61, 70, 90) + 6 * box(20, 61, 61, 63)
    editor = fs.Editor(np.zeros(labels.shape), labels)
    editor.merge((30, 30), (30, 50), (50, 30), (50, 50), (30, 80))
    assert np.array_equal(editor.labels == 1, box(20, 61, 20, 61) | box(20, 61, 70, 90))
    assert np.array_equal(editor.labels == 6, labels == 6)


def test_a_drag_merges_all_that_it_crosses_into_the_first():
    labels = sum(n * disc(80, 30 * n, 8) for n in range(1, 5))
    editor = fs.Editor(np.zeros(labels.shape), labels)
    assert editor.merge_along([(60, 90), (80, 90), (80, -20)]) == 3
    assert np.array_equal(editor.labels, np.array([0, 3, 3, 3, 4])[labels])
