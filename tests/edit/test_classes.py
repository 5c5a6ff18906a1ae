import numpy as np
import pytest
from scipy import ndimage as ndi

import napari_fuzzyseg as fs

Y, X = np.indices((80, 100))


def disc(y, x, radius):
    return np.hypot(Y - y, X - x) <= radius


def editor_of(labels, **options):
    return fs.Editor(fs.Image(np.zeros(labels.shape), "ZYX"[-labels.ndim :], **options), labels)


def iou(one, other):
    return (one & other).sum() / (one | other).sum()


@pytest.fixture(params=[0, 1], ids=["background 0", "background 1"])
def background(request):
    return request.param


def test_a_removed_island_takes_what_surrounds_it(background):
    ground = np.where(X < 50, background, 3)
    labels = np.where(disc(20, 20, 6) | disc(60, 80, 6), 2, ground)
    labels[35:45, 46:54] = 2
    editor = editor_of(labels)
    assert editor.remove_island((20, 20)) == disc(20, 20, 6).sum()
    editor.remove_island((40, 50))
    np.testing.assert_array_equal(editor.labels, np.where(disc(60, 80, 6), 2, ground))


def test_keeping_an_island_removes_the_rest_of_its_class_alone(background):
    ground = np.where(disc(50, 70, 20), 3, background)
    editor = editor_of(np.where(disc(20, 20, 6) | disc(50, 70, 5) | disc(70, 9, 3), 2, ground))
    editor.keep_island((20, 20))
    np.testing.assert_array_equal(editor.labels, np.where(disc(20, 20, 6), 2, ground))
    with pytest.raises(fs.InputError, match="no other island"):
        editor.keep_island((20, 20))


def test_holes_are_filled_but_other_classes_are_not_eaten(background):
    whole = np.where(disc(30, 30, 22) | disc(60, 80, 12), 2, background)
    whole[disc(40, 35, 4)] = 3
    labels = np.where(disc(20, 25, 4) | disc(60, 80, 3), background, whole)
    editor = editor_of(labels)
    editor.fill_holes((30, 12))
    np.testing.assert_array_equal(editor.labels, np.where(X < 60, whole, labels))
    with pytest.raises(fs.InputError, match="further classes"):
        editor.fill_holes((30, 12))
    editor.fill_holes((30, 12), whole_class=True)
    np.testing.assert_array_equal(editor.labels, whole)


def test_a_class_within_another_fills_its_holes_of_that_one():
    whole = disc(40, 50, 35).astype(int) + disc(40, 50, 15)
    editor = editor_of(whole - disc(40, 50, 4))
    editor.fill_holes((40, 60))
    np.testing.assert_array_equal(editor.labels, whole)


def test_a_bright_background_is_known_by_the_border():
    whole = np.where(disc(40, 50, 25), 2, 3) - disc(40, 40, 5)
    whole[:, 70:] = 4
    editor = editor_of(whole + disc(40, 58, 4))
    editor.fill_holes((25, 50))
    np.testing.assert_array_equal(editor.labels, whole)


def test_nothing_leaves_or_enters_the_mask():
    mask = (X > 20) & ~disc(40, 30, 2)
    labels = np.where(disc(40, 25, 18), 2, 1) * mask
    editor = editor_of(labels - disc(32, 30, 2), mask=mask)
    editor.fill_holes((45, 35))
    np.testing.assert_array_equal(editor.labels, labels)
    editor.smooth((45, 35))
    assert (editor.labels[26:55, 21] == 2).all()
    editor.assign((45, 35), 3)
    np.testing.assert_array_equal(editor.labels != 0, mask)
    with pytest.raises(fs.InputError, match="outside the mask"):
        editor.assign((5, 5), 2)
    editor.undo()
    editor.remove_island((45, 35))
    np.testing.assert_array_equal(editor.labels, mask)


def test_a_hole_that_is_open_in_depth_is_filled_in_the_clicked_slice_alone():
    tube = np.repeat((disc(40, 50, 20) & ~disc(40, 50, 5))[:, None], 4, axis=1).astype(int)
    editor = editor_of(tube)
    with pytest.raises(fs.InputError, match="no holes"):
        editor.fill_holes((40, 2, 60))
    editor.fill_holes((40, 2, 60), depth_axis=1)
    tube[:, 2] = disc(40, 50, 20)
    np.testing.assert_array_equal(editor.labels, tube)


def test_smoothing_finds_the_disc_under_a_ragged_outline(background):
    ragged = np.hypot(Y - 40, X - 50) <= 25 + 2.5 * np.sin(24 * np.arctan2(Y - 40, X - 50))
    ground = np.where(X > 62, 3, background)
    labels = np.where(ragged | disc(5, 5, 1), 2, ground)
    editor = editor_of(labels)
    editor.smooth((40, 50))
    left = (X > 10) & (X < 60)
    assert iou(ragged & left, disc(40, 50, 25) & left) < 0.9
    assert iou((editor.labels == 2) & left, disc(40, 50, 25) & left) > 0.96
    assert (editor.labels[labels == 3] == 3).all()
    assert set(editor.labels[(labels == 2) & (X > 66)]) == {2, 3}
    assert set(editor.labels[left]) == {2, background}
    assert editor.labels[5, 5] == 2
    with pytest.raises(fs.InputError, match="too thin"):
        editor.smooth((5, 5))


def test_smoothing_keeps_to_a_painted_slice_and_heeds_the_spacing():
    labels = np.zeros((7, 80, 100), int)
    labels[3, 20:60, 20:60] = 1
    editor = editor_of(labels)
    editor.smooth((3, 40, 40))
    assert editor.labels.sum() == editor.labels[3].sum() > 0.98 * labels.sum()
    labels[4] = labels[3]
    thick = editor_of(labels, spacing=(10, 1, 1))
    thick.smooth((3, 40, 40))
    np.testing.assert_array_equal(thick.labels[4], editor.labels[3])


@pytest.mark.parametrize("axis", range(3))
def test_a_leaning_cone_is_filled_between_its_slices(axis, background):
    cone = np.array([disc(20 + 2 * z, 20 + 3 * z, 6 + z / 2) for z in range(19)])
    labels = np.full(cone.shape, background)
    labels[::9][cone[::9]] = 2
    labels[4, 26:30, 30:34] = 3
    editor = editor_of(np.moveaxis(labels, 0, axis))
    editor.fill_between(np.insert([20, 20], axis, 0))
    filled = np.moveaxis(editor.labels, axis, 0)
    assert min(iou(filled[z] == 2, cone[z] & (labels[z] != 3)) for z in range(19)) > 0.88
    np.testing.assert_array_equal(filled[::9], labels[::9])
    np.testing.assert_array_equal(filled == 3, labels == 3)


def test_two_structures_side_by_side_are_not_bridged_and_a_lone_one_tapers():
    labels = np.zeros((9, 80, 100), int)
    labels[[0, 8]] = disc(20, 20, 10) | disc(20, 80, 10)
    labels[0] |= disc(60, 20, 12)
    editor = editor_of(labels)
    editor.fill_between((0, 20, 20))
    assert (editor.labels[:, :40] == labels[8, :40]).all()
    areas = editor.labels[:, 40:].sum(axis=(1, 2))
    assert (np.diff(areas) < 0).all()
    assert areas[4] == pytest.approx(np.pi * 6**2, rel=0.2)


def test_anisotropic_voxels_fill_as_finer_ones_do():
    labels = np.zeros((80, 9, 100), int)
    labels[:, 0], labels[:, 8] = disc(40, 50, 12), (abs(Y - 40) < 36) & (abs(X - 50) < 8)
    fine, coarse = editor_of(labels), editor_of(labels[::4], spacing=(4, 1, 1))
    unaware = editor_of(labels[::4])
    for editor, row in (fine, 40), (coarse, 10), (unaware, 10):
        editor.fill_between((row, 0, 50))
    fits = [iou(fine.labels[::4, 1:8] > 0, e.labels[:, 1:8] > 0) for e in (coarse, unaware)]
    assert fits[0] > max(0.9, fits[1])


def test_what_cannot_be_filled_between_says_why():
    with pytest.raises(fs.InputError, match="volume"):
        editor_of(disc(9, 9, 4)).fill_between((9, 9))
    with pytest.raises(fs.InputError, match="skips no slice"):
        editor_of(np.stack([disc(9, 9, 4)] * 3)).fill_between((0, 9, 9))
    with pytest.raises(fs.InputError, match="no class at"):
        editor_of(disc(9, 9, 4)).smooth((50, 50))
    with pytest.raises(fs.InputError, match="Nothing borders"):
        editor_of(np.ones((9, 9), int)).remove_island((5, 5))


def test_given_basins_get_the_class_in_the_clicked_frame():
    basins = np.stack([X // 10 + 1, Y // 10 + 1])
    editor = fs.Editor(np.zeros(basins.shape), np.ones(basins.shape, np.uint8), frame_axis=0)
    editor.assign((1, 15, 15), 300, basins=basins)
    editor.assign_along([(0, 5, -9), (0, 5, 25)], 2, basins=basins)
    np.testing.assert_array_equal(editor.labels, [1 + (X < 30), np.where(Y // 10 == 1, 300, 1)])
    with pytest.raises(fs.InputError, match="already"):
        editor.assign((0, 5, 5), 2, basins=basins)
    with pytest.raises(fs.InputError, match="shape"):
        editor.assign((0, 5, 5), 3, basins=basins[0])
    with pytest.raises(fs.InputError, match="whole number"):
        editor.assign((0, 5, 5), -1)


def test_a_basin_is_found_in_the_image_beyond_the_first_window():
    patch = np.zeros((300, 400, 3))
    patch[40:260, 50:330] = 0.2, 0.6, 0.1
    editor = fs.Editor(ndi.gaussian_filter(patch, (1, 1, 0)), np.zeros((300, 400), int))
    editor.assign((150, 200), 4)
    assert iou(editor.labels == 4, patch[..., 1] > 0) > 0.98


def test_basins_in_noise_stop_at_the_edge():
    spot = disc(40, 50, 20)
    image = spot + np.random.default_rng(0).normal(0, 0.1, spot.shape)
    editor = fs.Editor(image, np.zeros(spot.shape, int))
    turns = np.linspace(0, 4 * np.pi, 40)  # noise makes many basins, so a spiral
    editor.assign_along((40, 50) + 1.4 * (turns * [np.sin(turns), np.cos(turns)]).T, 1)
    assert iou(editor.labels == 1, spot) > 0.8
    assert not editor.labels[~disc(40, 50, 22)].any()


def test_a_removed_island_is_shared_by_physical_distance():
    labels = np.ones((9, 12, 20), np.uint8)
    labels[0], labels[:, :, -1] = 2, 3
    editor = fs.Editor(labels * 1.0, labels, spacing=(3, 1, 1))
    editor.remove_island((4, 4, 4))
    z, _, x = np.indices(labels.shape)
    expected = np.where(3 * z <= 19 - x, 2, 3)
    assert np.array_equal(editor.labels[labels == 1], expected[labels == 1])
