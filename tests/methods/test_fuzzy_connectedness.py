"""Grow from strokes."""

import dask.array as da
import numpy as np
import pytest
from scipy import ndimage as ndi
from skimage.draw import circle_perimeter

import napari_fuzzyseg as fs
from napari_fuzzyseg.methods.strokes import grid, seeds
from tests.pictures import discs, grey, noisy

METHOD = fs.FuzzyConnectedness()
FIRST = discs(centres=[(16, 18)])


def on_the_first_disc(background=1):
    painted = 2 * discs(centres=[(16, 18)], radius=3).astype(np.uint8)
    painted[32, 5:60] = background
    return painted


def dice(found, true):
    return 2 * (found & true).sum() / (found.sum() + true.sum())


@pytest.mark.parametrize("background", [1, 0])
@pytest.mark.parametrize("noise", [0, 5, 20])
def test_only_the_touched_disc_is_outlined(background, noise):
    image = noisy(discs(), noise=noise)
    result = fs.segment(image, METHOD, scribbles=on_the_first_disc(background))
    assert dice(result.labels == 2, FIRST) > 0.95
    assert result.memberships[1][discs() & ~FIRST].max() < 0.05


def test_the_background_need_not_be_class_one():
    painted = np.array([0, 7, 3])[on_the_first_disc()]
    labels = fs.segment(grey(), METHOD, scribbles=painted).labels
    assert dice(labels == 3, FIRST) > 0.95


@pytest.mark.parametrize("cells", [1 << 21, 1 << 14])
@pytest.mark.parametrize("radius", [12, 60])
def test_it_stays_inside_a_thin_ring(radius, cells, monkeypatch):
    """The ring lies on a dark line, so all else looks like the structure."""
    monkeypatch.setattr(grid, "_MOST_CELLS", cells)
    painted = np.zeros((300, 300), np.uint8)
    painted[circle_perimeter(150, 150, radius)] = 1
    image = noisy(painted == 0, 150, 180)
    inside = ndi.binary_fill_holes(painted)
    painted[148:152, 150 - radius + 2 : 150 + radius // 2] = 2
    found = fs.segment(image, METHOD, scribbles=painted).labels == 2
    assert not found[~inside].any()
    assert found.sum() > 1.5 * (painted == 2).sum()


def test_a_winding_vessel_is_followed_to_its_end_and_its_twin_is_not():
    y, x = np.indices((200, 600))
    vessel, twin = (np.abs(y - middle - 30 * np.sin(x / 40)) < 4 for middle in (50, 150))
    painted = np.where(vessel, 2, y == 100) * (x < 40)
    labels = fs.segment(noisy(vessel | twin, 100, 140, 8), METHOD, scribbles=painted).labels
    assert dice(labels == 2, vessel) > 0.9


def test_gaps_that_the_structure_encloses_are_background():
    ring = discs(centres=[(32, 48)], radius=25) & ~discs(centres=[(32, 48)], radius=12)
    painted = np.zeros(ring.shape, np.uint8)
    painted[12, 42:54], painted[5:60, 5] = 2, 1
    assert dice(fs.segment(noisy(ring), METHOD, scribbles=painted).labels == 2, ring) > 0.97


@pytest.mark.parametrize("cells", [1 << 21, 1 << 15])
def test_a_volume_grows_from_one_slice(cells, monkeypatch):
    monkeypatch.setattr(grid, "_MOST_CELLS", cells)
    shape, spacing = (25, 70, 121), (2.5, 1, 1)
    ball, twin = (discs(shape, [(30, 35, x)], 24, spacing) for x in (30, 90))
    painted = np.zeros(shape, np.uint8)
    painted[12, 35, 20:40], painted[12, 3, 5:100] = 2, 1
    result = fs.segment(noisy(ball | twin, noise=15), METHOD, scribbles=painted, spacing=spacing)
    assert dice(result.labels == 2, ball) > 0.94
    np.testing.assert_allclose(result.memberships.sum(axis=0), 1, atol=1e-5)


def test_a_box_gives_what_its_crop_gives():
    box, mask = np.s_[2:40, 3:70], np.zeros(FIRST.shape, bool)
    mask[box] = True
    whole = fs.segment(grey(), METHOD, scribbles=on_the_first_disc(), mask=mask)
    crop = fs.segment(grey()[box], METHOD, scribbles=on_the_first_disc()[box])
    np.testing.assert_array_equal(whole.memberships[:, *box], crop.memberships)
    assert not whole.labels[~mask].any()


def test_blocks_leave_out_what_is_masked(monkeypatch):
    monkeypatch.setattr(grid, "_MOST_CELLS", 2000)
    mask = ~discs(centres=[(47, 58)], radius=12)
    image = np.where(mask, grey(), np.nan)
    result = fs.segment(image, METHOD, scribbles=on_the_first_disc())
    assert dice(result.labels == 2, FIRST) > 0.9
    np.testing.assert_allclose(result.memberships.sum(axis=0), mask, atol=1e-5)


def test_it_is_unsure_where_the_outline_has_no_edge():
    bar = np.zeros((60, 120), bool)
    bar[20:40] = True
    painted = np.zeros(bar.shape, np.uint8)
    painted[25:35, 8:12], painted[25:35, 108:112], painted[[5, 55], 5:115] = 2, 3, 1
    result = fs.segment(noisy(bar), METHOD, scribbles=painted)
    meeting = np.flatnonzero(result.labels[30] == 2).max()
    open_border = result.uncertainty[25:35, meeting - 2 : meeting + 2].mean()
    assert open_border > 0.4
    assert result.uncertainty[18:22, 5:15].mean() < open_border / 3


def test_a_new_stroke_changes_only_its_own_disc():
    painted, second = on_the_first_disc(), discs(centres=[(47, 58)], radius=11)
    image = noisy(discs(), noise=20)
    before = fs.segment(image, METHOD, scribbles=painted).labels
    painted[47, 54:62] = 2
    after = fs.segment(image, METHOD, scribbles=painted).labels
    assert dice((after == 2) & second, discs() & second) > 0.95
    assert np.sum((before != after)[~second]) <= 5


def test_a_background_stroke_on_a_twin_leaves_the_structure_whole():
    shape = (40, 70, 130)
    ball, twin = discs(shape, [(20, 35, 32)], 26), discs(shape, [(20, 35, 95)], 14)
    image = noisy(ball | twin, 100, 150, 10)
    painted = np.zeros(shape, np.uint8)
    painted[20, 22:48, 31:34], painted[20, 2:68, 70:72], painted[20, 35:37, 70:100] = 2, 1, 1
    assert dice(fs.segment(image, METHOD, scribbles=painted).labels == 2, ball) > 0.95


def test_a_frame_or_an_image_without_strokes_is_refused():
    painted = np.stack([on_the_first_disc(), np.zeros_like(FIRST)])
    with pytest.raises(fs.InputError, match="strokes in every image and time point"):
        fs.segment(np.stack([grey()] * 2), METHOD, scribbles=painted, frame_axis=0)
    model = fs.fit(grey(), METHOD, scribbles=painted[0])
    for image in (grey(), da.from_array(grey())):
        with pytest.raises(fs.InputError, match="Texture from strokes"):
            np.asarray(fs.segment(image, model).labels)


def test_crossed_strokes_tell_a_size_and_a_line_or_a_dab_does_not():
    line = np.zeros((60, 60), bool)
    line[28:33] = True
    paints = line, discs(line.shape, [(30, 30)], 4), line | line.T
    assert [seeds._patchiness(np.argwhere(each).T) for each in paints] == [0, 0, 1]
