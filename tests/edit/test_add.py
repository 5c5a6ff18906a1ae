"""One click outlines an object."""

import dask.array as da
import numpy as np
import pytest
from scipy import ndimage as ndi
from scipy.spatial import KDTree
from skimage.segmentation import find_boundaries

import napari_fuzzyseg as fs
from napari_fuzzyseg import scenes
from tests.edit.drawings import X, Y, ball, box, disc, iou, noisy

TARGET, CLICK = disc(90, 80, 14), (94, 87)
OTHERS = disc(25, 25, 13) + 2 * disc(25, 130, 15) + 3 * disc(135, 25, 14)
ALL = TARGET | (OTHERS > 0)
NONE = np.zeros_like(OTHERS)
with_and_without_others = pytest.mark.parametrize("labels", [OTHERS, NONE], ids=["others", "none"])


def added(image, labels, click, **keywords):
    editor = fs.Editor(image, labels, **keywords)
    number = editor.add(click)
    new = editor.labels == number
    assert new[click]
    assert not labels[new].any()
    assert np.array_equal(editor.labels[~new], labels[~new])
    return new


SHAPES = {
    "tiny": (disc(80, 80, 2), (80, 80)),
    "huge": (disc(80, 80, 70), (40, 60)),
    "square": (box(60, 100, 60, 100), (66, 66)),
    "rod": (box(77, 83, 30, 130), (80, 45)),
    "in a corner": (disc(0, 0, 25), (5, 5)),
    "bent": (box(40, 120, 40, 60) | box(100, 120, 40, 120), (60, 50)),
    "curved": (disc(80, 80, 40) & ~disc(80, 80, 26) & (X < 95), (80, 47)),
}


@pytest.mark.parametrize("noise", [0, 0.08])
@pytest.mark.parametrize(("shape", "click"), SHAPES.values(), ids=SHAPES)
def test_the_first_object_is_found_at_any_size_and_shape(shape, click, noise):
    assert iou(added(noisy(1.0 * shape, noise), NONE, click), shape) > 0.95


LOOKS = {
    "bright": noisy(1.0 * ALL),
    "dark": noisy(1.0 - ALL),
    "bool": ALL,
    "half floats": noisy(1.0 * ALL).astype(np.float16),
    "big-endian": (1000 + 200 * noisy(1.0 * ALL)).astype(">u2"),
    "tiny values": 1e-12 * noisy(1.0 * ALL),
    "large offset": 1e9 + noisy(1.0 * ALL),
    "uneven light": noisy(ALL + X / 50),
    "dimmer than the others": noisy(0.4 * TARGET + 5 * (OTHERS > 0)),
    "dark among bright": noisy(1.0 * (OTHERS > 0) - TARGET),
    "a hue of the same grey": noisy(np.where(ALL[..., None], [1.0, 0, 0.5], [0, 1.0, 0.5])),
    "lazy": da.from_array(noisy(1.0 * ALL), 64),
}


@with_and_without_others
@pytest.mark.parametrize("image", LOOKS.values(), ids=LOOKS)
def test_an_object_is_found_whatever_it_looks_like(image, labels):
    assert iou(added(image, labels, CLICK), TARGET) > 0.9


def test_a_faint_channel_counts_beside_one_of_loud_noise():
    image = np.stack([noisy(np.zeros(ALL.shape), 1000).T, noisy(1.0 * ALL)])
    assert iou(added(image, OTHERS, CLICK, channel_axis=0), TARGET) > 0.9


def test_it_is_outlined_as_generously_as_the_others():
    generous = disc(25, 25, 17) + 2 * disc(25, 130, 19) + 3 * disc(135, 25, 18)
    image = noisy(ndi.gaussian_filter(1.0 * ALL, 1))
    assert iou(added(image, generous, CLICK), disc(90, 80, 18)) > 0.88


def test_the_others_say_whether_a_spot_or_its_nucleus_is_meant():
    spots = disc(25, 25, 3) + 2 * disc(25, 130, 3) + 3 * disc(135, 25, 3)
    image = noisy(ALL + 1.5 * ((spots > 0) | disc(90, 80, 3)))
    assert iou(added(image, OTHERS, (90, 80)), TARGET) > 0.85
    assert iou(added(image, spots, (90, 80)), disc(90, 80, 3)) > 0.7


@with_and_without_others
def test_it_stops_at_the_neck_to_an_object_without_a_label(labels):
    image = noisy(1.0 * (ALL | disc(90, 54, 14)))
    assert iou(added(image, labels, CLICK), TARGET) > 0.9


@pytest.mark.parametrize("membrane", [1, -1])
def test_a_cell_is_found_from_its_membrane(membrane):
    centres = np.mgrid[10:160:28, 10:160:28].reshape(2, -1).T
    centres = centres + np.random.default_rng(0).integers(-7, 8, centres.shape)
    cells = KDTree(centres).query(np.stack([Y, X], axis=-1))[1] + 1
    image = noisy(membrane * ndi.gaussian_filter(1.0 * find_boundaries(cells), 1))
    cell, click = cells == 15, tuple(centres[14])
    assert iou(added(image, cells * ~cell, click), cell) > 0.93
    assert iou(added(image, cells * (cells < 9), click), cell) > 0.8


@pytest.mark.parametrize("scene", [scenes.touching_nuclei, scenes.dividing_cells])
def test_erased_objects_come_back(scene):
    image, truth = scene()
    rng, ious = np.random.default_rng(0), []
    for number in range(1, 21):
        depth = ndi.distance_transform_edt(truth == number)
        click = tuple(rng.choice(np.argwhere(depth >= depth.max() / 3)))
        ious.append(iou(added(image, truth * (truth != number), click), truth == number))
    assert np.mean(np.array(ious) > 0.5) >= 0.95
    assert np.median(ious) > 0.85


@pytest.mark.parametrize("has_other", [True, False])
@pytest.mark.parametrize(("depth", "step"), [(40, 1), (14, 3), (5, 8), (1, 1)])
def test_a_volume_follows_its_spacing(depth, step, has_other):
    shape, spacing, z = (depth, 60, 90), (step, 1, 1), depth // 2
    target, other = (ball(shape, spacing, (z, 30, x), 12) for x in (25, 65))
    new = added(noisy(1.0 * (target | other)), other * int(has_other), (z, 33, 20), spacing=spacing)
    assert iou(new, target) > 0.9


def test_pixels_that_are_not_finite_stay_out():
    image = noisy(1.0 * ALL)
    holes = (np.random.default_rng(1).random(image.shape) < 0.03) | (X > 91)
    holes[CLICK] = False
    image[holes], image[20, 12] = np.nan, np.inf
    new = added(image, OTHERS, CLICK)
    assert not (new & holes).any()
    assert iou(new, TARGET & ~holes) > 0.9
    with pytest.raises(fs.InputError, match="not finite"):
        added(image, OTHERS, (90, 93))


@with_and_without_others
@pytest.mark.parametrize("image", [np.ones(ALL.shape), 1.0 * (OTHERS > 0)], ids=["blank", "empty"])
def test_a_click_on_nothing_is_refused(image, labels):
    with pytest.raises(fs.InputError, match="no edge"):
        added(image, labels, CLICK)


def test_only_a_window_of_a_lazy_image_is_read():
    read = set()

    def block(block_id=None):
        read.add(block_id)
        return np.pad(1.0 * ALL, (0, 840)) if block_id == (0, 0) else np.zeros((1000, 1000))

    image = da.map_blocks(block, chunks=((1000,) * 4,) * 2, meta=np.zeros((0, 0)))
    new = added(image, np.zeros(image.shape, np.uint8), CLICK)
    assert iou(new[:160, :160], TARGET) > 0.95
    assert read <= {(0, 0), (0, 1), (1, 0), (1, 1)}


def test_a_faint_object_is_not_taken_for_the_gap_between_bright_ones():
    angles = np.arange(8) * np.pi / 4
    ring = np.max(
        [n * disc(80 + 30 * np.sin(a), 80 + 30 * np.cos(a), 14) for n, a in enumerate(angles, 1)],
        axis=0,
    )
    faint = disc(80, 80, 7)
    assert iou(added(noisy((ring > 0) + 0.05 * faint, 0.01), ring, (80, 83)), faint) > 0.8


def test_the_first_click_on_a_dark_spot_gives_the_nucleus_around_it():
    nucleus = disc(80, 80, 45)
    image = noisy(ndi.gaussian_filter(nucleus - 0.8 * disc(90, 70, 5), 1))
    assert iou(added(image, NONE, (90, 70)), nucleus) > 0.9


def test_a_point_of_light_gets_a_dab_unless_the_others_are_as_small():
    points = disc(25, 25, 1) + 2 * disc(25, 130, 1) + 3 * disc(135, 25, 1)
    speck = disc(90, 80, 1)
    assert (
        iou(added(noisy(1.0 * (speck | (OTHERS > 0))), OTHERS, (90, 80)), disc(90, 80, 2.3)) > 0.7
    )
    assert iou(added(noisy(1.0 * (speck | (points > 0))), points, (90, 80)), speck) > 0.5


@pytest.mark.parametrize(("seed", "radius", "number"), [(9, 6, 9), (2, 6, 4), (9, 30, 4)])
def test_a_cell_takes_the_number_of_a_seed_within_it_that_has_none(seed, radius, number):
    editor = fs.Editor(fs.Image(noisy(ALL), seeds=seed * disc(90, 80, radius)), OTHERS)
    assert editor.add(CLICK) == number
    editor.undo()
    assert editor.outline((90, 66), (90, 94)) == number
