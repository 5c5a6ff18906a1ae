import json
from functools import cache

import dask.array as da
import imageio.v3 as iio
import numpy as np
import pytest
from scipy import ndimage as ndi
from skimage.segmentation import find_boundaries

import napari_fuzzyseg as fs
from napari_fuzzyseg.engine import run
from napari_fuzzyseg.engine.apply import apply_model, halo_of
from napari_fuzzyseg.engine.recipe import Recipe
from napari_fuzzyseg.engine.tiles import fitting
from napari_fuzzyseg.kernels import threads
from napari_fuzzyseg.methods.watershed.examples.boundaries import anchored_priors
from napari_fuzzyseg.scenes import dividing_cells, outlines, touching_nuclei
from tests.pictures import discs, noisy, same_partition

NUCLEI, TRUTH = touching_nuclei()
EXAMPLES = outlines(TRUTH)


def segment(image, examples, facts=None, **parameters):
    return fs.segment(image, fs.WatershedFCM(**parameters), examples=examples, **facts or {})


@cache
def nuclei():
    return segment(NUCLEI, EXAMPLES)


def f1(labels, truth):
    overlap = np.zeros((int(truth.max()) + 1, int(labels.max()) + 1))
    np.add.at(overlap, (truth, labels), 1)
    union = overlap.sum(0) + overlap.sum(1)[:, None] - overlap
    n_objects = overlap.sum(0)[1:].astype(bool).sum() + overlap.sum(1)[1:].astype(bool).sum()
    return 2 * np.sum(overlap[1:, 1:] > 0.5 * union[1:, 1:]) / n_objects


def drawn_as_outlined(labels, examples):
    return same_partition(labels * np.isin(labels, labels[examples > 0]), examples)


def lattice(radius, count=5, pitch=3.2, seed=0):
    """Numbered discs that do not touch."""
    step = pitch * radius
    centres = np.argwhere(np.ones((count, count))) * step + step / 2
    centres += np.random.default_rng(seed).uniform(-0.3, 0.3, centres.shape) * radius
    return ndi.label(discs((int(count * step),) * 2, centres, radius))[0]


def grain(shape, seed=1):
    return np.random.default_rng(seed).normal(size=shape)


def hollow():
    return noisy(find_boundaries(TRUTH)), TRUTH


def only_rougher():
    truth = lattice(16)
    return 100 + grain(truth.shape) * np.where(truth, 20, 4), truth


def in_relief():
    """As in differential interference contrast: lit from one side, and as grey as the ground."""
    truth = lattice(12)
    dome = ndi.gaussian_filter(np.sqrt(ndi.distance_transform_edt(truth)), 1)
    return 100 + 80 * np.gradient(dome, axis=0) + 3 * grain(truth.shape), truth


def sheet():
    sites = np.argwhere(np.ones((10, 10))) * 22 + 11 + 3 * grain((100, 2))
    truth = ((np.indices((220, 220))[..., None] - sites.T[:, None, None]) ** 2).sum(0).argmin(-1)
    return noisy(~find_boundaries(truth), 110, 150, 12), truth + 1


def rods():
    truth = np.zeros((200, 260), int)
    for number, (row, column) in enumerate(np.ndindex(14, 4), 1):
        y, x = 30 + 10 * row, 20 + 52 * column + 9 * (row % 3)
        truth[y : y + 9, x : x + 50] = number
    truth = ndi.rotate(truth, 25, order=0)
    return ndi.gaussian_filter(noisy(truth == 0, 70, 150, 15), 1), truth


def foci():
    truth = lattice(2, 10, pitch=8)
    return 20 + 99 * ndi.gaussian_filter(1.0 * (truth > 0), 1) + 4 * grain(truth.shape), truth


def large():
    truth = lattice(60, 3)
    return noisy(truth > 0, 90, 110, 40), truth


def among_granules():
    truth = lattice(18, 3, pitch=6)
    granules = ndi.binary_dilation(grain(truth.shape, 2) > 2.7, iterations=3)
    return noisy(granules | (truth > 0), noise=15), truth


def one_colour_of_two():
    both = lattice(10, 8)
    colours = np.array([(200, 200, 190), (170, 60, 60), (70, 120, 70)])
    image = colours[(both > 0) * (1 + both % 2)] + 5 * grain((*both.shape, 3))
    return image.clip(0, 255).astype(np.uint8), both * (both % 2 == 0)


def binary():
    return TRUTH > 0, TRUTH


KINDS = [touching_nuclei, dividing_cells, hollow, only_rougher, in_relief, sheet, rods, foci]


@pytest.mark.parametrize("count", [1, 3])
@pytest.mark.parametrize("scene", [*KINDS, large, among_granules, binary])
def test_examples_teach_objects_of_any_kind(scene, count):
    image, truth = scene()
    examples = outlines(truth, count=count)
    labels = segment(image, examples).labels
    assert f1(labels, truth) > 0.9
    assert drawn_as_outlined(labels, examples)


def test_strokes_teach_what_is_no_object():
    image, truth = one_colour_of_two()
    other = (image[..., 0] < 100) & (np.indices(truth.shape)[0] == 16)
    strokes = ndi.binary_dilation(other)
    assert f1(segment(image, outlines(truth), {"background": strokes}).labels, truth) == 1


def test_a_stroke_removes_the_object_under_it_with_or_without_examples():
    target = np.setdiff1d(TRUTH, EXAMPLES)[0]
    strokes = ndi.binary_erosion(target == TRUTH, iterations=5)
    for method in (fs.WatershedFCM(), nuclei().model):
        labels = fs.segment(NUCLEI, method, background=strokes).labels
        assert f1(labels, TRUTH * (target != TRUTH)) == 1


def test_a_mask_of_blobs_serves_as_well_as_numbers():
    assert np.array_equal(segment(NUCLEI, EXAMPLES > 0).labels, nuclei().labels)


def test_no_outline_means_unaided():
    result = segment(NUCLEI, np.zeros_like(TRUTH))
    assert not result.model.from_examples
    assert nuclei().model.from_examples
    assert np.array_equal(result.labels, fs.segment(NUCLEI, fs.WatershedFCM()).labels)


def test_the_size_and_polarity_are_the_examples():
    model = fs.fit(noisy(~discs()), fs.WatershedFCM(), examples=discs(centres=[(16, 18)]))
    assert (model.object_size, model.polarity) == (pytest.approx(18, abs=1), "dark")


def test_priors_shift_only_when_the_examples_contradict_them():
    def midpoint(inner, outer):
        priors = anchored_priors(np.array(inner), np.array(outer))
        return (priors.spurious + priors.real) / 2

    assert midpoint([], []) == midpoint([-3, -2], [4]) == pytest.approx(0)
    assert 3 < midpoint([2, 3, 3], [7]) < 7
    assert -7 < midpoint([-7], [-2, -3, -3]) < -3


def test_the_examples_say_whether_a_lobe_is_an_object():
    image, cells = dividing_cells()
    assert segment(image, outlines(cells)).labels.max() == 40
    rows, columns = np.indices(cells.shape)
    lobes = np.zeros_like(cells)
    for number in np.unique(outlines(cells))[1:]:
        points = np.column_stack([rows[cells == number], columns[cells == number]])
        points = points - points.mean(axis=0)
        lobes[cells == number] = 2 * number + (points @ np.linalg.svd(points, False).Vh[0] > 0)
    assert segment(image, lobes).labels.max() == 80


@pytest.mark.parametrize("channel", ["auto", 4])
def test_objects_in_one_of_many_channels(channel):
    image = 100 + 30 * grain((7, *TRUTH.shape))
    image[4] = NUCLEI
    result = segment(image, EXAMPLES, {"channel_axis": 0}, channel=channel)
    assert f1(result.labels, TRUTH) > 0.95
    assert result.model.channel == ("all channels" if channel == "auto" else 4)
    assert "channel" not in result.model.chosen


def test_masked_and_missing_pixels_are_left_out():
    image, mask = NUCLEI.astype(float), np.indices(TRUTH.shape)[1] < 240
    image[::17, ::13] = np.nan
    valid = mask & ~np.isnan(image)
    result = segment(np.where(mask, image, 1e30), outlines(TRUTH * mask, 1), {"mask": mask})
    assert not result.labels[~valid].any()
    assert f1(result.labels, TRUTH * valid) > 0.95


def test_the_scale_of_the_values_plays_no_part():
    assert f1(segment(NUCLEI * 1e-4 - 3, EXAMPLES).labels, nuclei().labels) == 1


def test_the_model_is_the_same_on_one_thread(monkeypatch):
    model = nuclei().model
    monkeypatch.setattr(threads, "n_threads", 1)
    assert segment(NUCLEI, EXAMPLES).model == model


def test_memberships_agree_with_the_labels():
    result = nuclei()
    assert (result.memberships[1][result.labels > 0] > 0.5).all()
    assert np.mean((result.memberships[1] > 0.5) != (result.labels > 0)) < 0.005


def test_recut_equals_a_rerun_and_spares_the_examples():
    counts = []
    for split in (0, 0.5, 1):
        labels = nuclei().recut(split)
        assert np.array_equal(labels, segment(NUCLEI, EXAMPLES, split=split).labels)
        assert drawn_as_outlined(labels, EXAMPLES)
        counts.append(labels.max())
    assert counts[0] < counts[1] <= counts[2]


def test_sensitivity_admits_objects_less_like_the_examples():
    truth = lattice(12)
    small = np.roll(discs(truth.shape, ndi.center_of_mass(truth, truth, [1, 7, 13]), 4), 19, (0, 1))
    image = noisy((truth > 0) | small)
    low, high = (segment(image, outlines(truth), sensitivity=s).labels.max() for s in (0.3, 1))
    assert (low, high) == (25, 28)


def test_size_limits_the_border_and_markers_still_apply():
    sizes = np.bincount(nuclei().labels.ravel())[1:]
    limited = segment(NUCLEI, EXAMPLES, min_size=380, max_size=520).labels
    assert 0 < limited.max() == np.sum((sizes >= 380) & (sizes <= 520)) < 50
    inner = segment(NUCLEI[:, 30:], EXAMPLES[:, 30:], drop_border=True).labels
    assert inner.max() > 40
    assert not inner[:, 0].any()
    y, x = map(round, ndi.center_of_mass(np.setdiff1d(TRUTH, EXAMPLES)[0] == TRUTH))
    markers = np.zeros_like(TRUTH)
    markers[y, x - 5], markers[y, x + 5] = 1, 2
    assert segment(NUCLEI, EXAMPLES, {"scribbles": markers}).labels.max() == len(sizes) + 1


def spheres(spacing, hollow=False):
    centres = [(14 + 17 * z, 14 + 26 * y, 14 + 17 * x + 3 * z) for z, y, x in np.ndindex(2, 2, 3)]
    shape = (46 // spacing[0], 56, 68)
    grid = np.indices(shape)[..., None] * np.reshape(spacing, (3, 1, 1, 1, 1))
    reach = np.linalg.norm(grid - np.transpose(centres)[:, None, None, None], axis=0)
    truth = (reach.argmin(axis=-1) + 1) * (reach.min(axis=-1) < 9)
    return noisy((truth > 0) & (reach.min(axis=-1) > 6.5 * hollow), noise=15), truth


@pytest.mark.parametrize("is_hollow", [False, True])
@pytest.mark.parametrize("spacing", [(1, 1, 1), (2, 1, 1)])
@pytest.mark.parametrize("outlined", ["whole", "one slice", "two slices apart"])
def test_an_example_in_a_volume(spacing, outlined, is_hollow):
    image, truth = spheres(spacing, is_hollow)
    examples, middle = truth == 1, 14 // spacing[0]
    if outlined != "whole":
        slices = [middle] if outlined == "one slice" else [middle - 1, middle + 1]
        examples[np.setdiff1d(range(len(truth)), slices)] = False
    labels = segment(image, examples, {"spacing": spacing}).labels
    assert f1(labels, truth) == 1
    (number,) = np.unique(labels[examples])
    drawn = examples.any(axis=(1, 2))
    assert np.array_equal(labels[drawn] == number, examples[drawn])


def test_sections_with_different_numbers_divide_their_object():
    image, truth = spheres((1, 1, 1))
    model = fs.fit(image, fs.WatershedFCM(), examples=truth == 2)
    examples = np.zeros_like(truth)
    examples[11], examples[18] = truth[11] == 1, 2 * (truth[18] == 1)
    labels = fs.segment(image, model, examples=examples).labels
    assert labels.max() == 13
    assert same_partition(labels[7:22, 14, 14], np.repeat([1, 2], [8, 7]))


def test_a_model_from_a_plane_serves_a_volume():
    image, truth = spheres((1, 1, 1))
    model = fs.fit(image[14], fs.WatershedFCM(), examples=truth[14] == 1)
    assert f1(fs.segment(image, model).labels, truth) == 1


@pytest.mark.parametrize("gain", [0.5, 1, 2])
def test_a_model_serves_a_dimmer_or_brighter_image(gain):
    image, truth = touching_nuclei(1)
    assert f1(fs.segment(image * float(gain), nuclei().model).labels, truth) > 0.95


@pytest.mark.parametrize("gain", [0.3, 4])
@pytest.mark.filterwarnings("ignore:The model was fitted on values")
def test_transmitted_light_may_have_any_exposure(gain):
    image, truth = rods()
    model = fs.fit(image, fs.WatershedFCM(), examples=outlines(truth))
    shading = np.linspace(1, gain, image.shape[1])
    assert f1(fs.segment(image * shading, model).labels, truth) > 0.9


@pytest.mark.parametrize("scene", [touching_nuclei, rods, large])
def test_a_model_finds_nothing_in_an_empty_field(scene):
    image, truth = scene()
    model = fs.fit(image, fs.WatershedFCM(), examples=outlines(truth))
    empty = np.random.default_rng(0).choice(image[ndi.maximum_filter(truth, 9) == 0], image.shape)
    assert not fs.segment(empty, model).labels.any()


def test_one_frame_or_image_teaches_the_others():
    other, truth = touching_nuclei(1)
    series = segment(np.stack([other, NUCLEI]), np.stack([0 * TRUTH, EXAMPLES]), {"frame_axis": 0})
    assert f1(series.labels[0], truth) > 0.95
    assert fs.fit([other, NUCLEI], fs.WatershedFCM(), examples=[None, EXAMPLES]) == series.model


def test_a_recipe_carries_the_model_to_a_folder(tmp_path):
    image, truth = touching_nuclei(1)
    (tmp_path / "in").mkdir()
    iio.imwrite(tmp_path / "in" / "a.png", image)
    fs.save_recipe(nuclei().model, tmp_path / "recipe.json")
    assert fs.load_recipe(tmp_path / "recipe.json") == nuclei().model
    assert len(fs.run(tmp_path / "in", tmp_path / "recipe.json", tmp_path / "out")) == truth.max()


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda look: look["classifier"]["hidden"][0].pop(), "a weight in each hidden unit"),
        (lambda look: look["classifier"]["output"].pop(), "4 outputs"),
        (lambda look: look["texture"]["scales"].pop(), "does not take the features"),
        (lambda look: look["texture"]["scales"].append(9000), "no scale may exceed"),
        (lambda look: look["form"].update(radius=-1), "radius"),
    ],
)
def test_a_damaged_recipe_is_refused(tmp_path, damage, cause):
    path = tmp_path / "recipe.json"
    fs.save_recipe(nuclei().model, path)
    recipe = json.loads(path.read_text())
    damage(recipe["model"]["appearance"])
    path.write_text(json.dumps(recipe))
    with pytest.raises(fs.InputError, match=cause):
        fs.load_recipe(path)


def test_a_model_follows_the_pixel_size():
    model = nuclei().model.rescaled((1, 1), (2, 2))
    assert f1(fs.segment(NUCLEI[::2, ::2], model).labels, TRUTH[::2, ::2]) > 0.95


@pytest.mark.parametrize("zoom", [1, 2])
@pytest.mark.parametrize("transmitted", [False, True])
def test_a_window_equals_the_whole_bit_for_bit(zoom, transmitted):
    image = ndi.zoom(255.0 - NUCLEI if transmitted else NUCLEI, zoom, order=1)
    model = fs.fit(image, fs.WatershedFCM(), examples=ndi.zoom(EXAMPLES, zoom, order=0))
    strip = np.tile(image[: 120 * zoom], 3) * np.linspace(0.6, 1.5, 960 * zoom)
    whole, (_, halo) = fs.segment(strip, model), halo_of(model, (1, 1))
    start, stop = 451 * zoom, 520 * zoom
    assert halo < start
    window = fs.Image(strip).frame(0, (slice(None), slice(start - halo, stop + halo)))
    part, core = apply_model(model, window), slice(halo, halo + stop - start)
    assert same_partition(part.labels[:, core], whole.labels[:, start:stop])
    assert np.array_equal(part.memberships[..., core], whole.memberships[..., start:stop])


def test_a_lazy_image_is_fitted_around_its_examples(monkeypatch):
    monkeypatch.setattr(fitting, "_READ_WHOLE", 1 << 16)
    cells, own = dividing_cells()
    image, truth = noisy(np.zeros((1400, 2200)), 25), np.zeros((1400, 2200), np.uint8)
    y, x = map(round, ndi.center_of_mass(outlines(own, count=1)))
    place = np.s_[1024 - y : 1344 - y, 1024 - x : 1344 - x]  # an example lies in four chunks
    image[place], truth[place] = cells, own
    examples = truth * np.isin(truth, outlines(own))
    strokes = np.zeros(truth.shape, bool)
    strokes[5:8, 2000:2100] = True
    lazy = [da.from_array(each, 512) for each in (image, examples, strokes)]
    result = segment(*lazy[:2], {"background": lazy[2]})
    labels = np.asarray(result.labels)
    assert result.model.object_size == segment(cells, outlines(own)).model.object_size
    assert f1(labels, truth) > 0.95
    assert drawn_as_outlined(labels, examples)
    in_memory = fs.segment(image, result.model, examples=examples, background=strokes)
    assert np.array_equal(labels, in_memory.labels)


def test_a_preview_learns_from_examples_outside_its_window():
    image = fs.Image(NUCLEI, examples=EXAMPLES)
    window = (slice(0, 40), slice(0, 40))
    assert not EXAMPLES[window].any()
    assert run.segment(image, Recipe(fs.WatershedFCM()), window).model == nuclei().model


@pytest.mark.parametrize(
    "examples",
    [np.pad([[1]], 9), np.pad(np.ones((1, 15)), ((9, 9), (2, 2))), np.eye(19), np.tri(19)],
)
@pytest.mark.filterwarnings("ignore:The image is constant")
def test_odd_outlines_on_a_blank_image_stay_as_they_are(examples):
    labels = segment(np.full((19, 19), 7), examples).labels
    assert drawn_as_outlined(labels, examples.astype(int))


@pytest.mark.parametrize(
    ("facts", "cause"),
    [
        ({"examples": EXAMPLES[1:]}, "shape of the examples"),
        ({"examples": EXAMPLES, "background": TRUTH[1:]}, "shape of the background"),
        ({"examples": EXAMPLES / 7}, "examples must be whole"),
        ({"examples": -1 * EXAMPLES.astype(int)}, "examples must be whole"),
        ({"examples": np.ones_like(TRUTH)}, "no outline"),
        ({"examples": EXAMPLES, "mask": EXAMPLES}, "no outline"),
    ],
)
def test_bad_paintings_are_refused(facts, cause):
    with pytest.raises(fs.InputError, match=cause):
        fs.segment(NUCLEI, fs.WatershedFCM(), **facts)


def test_examples_must_say_which_image_they_outline():
    with pytest.raises(fs.InputError, match="which of the 2 frames"):
        segment(np.stack([NUCLEI] * 2), EXAMPLES, {"frame_axis": 0})
    with pytest.raises(fs.InputError, match="which of the 2 images"):
        fs.fit([NUCLEI] * 2, fs.WatershedFCM(), examples=EXAMPLES)


def test_other_methods_refuse_examples():
    with pytest.raises(fs.InputError, match="FCM does not learn from examples"):
        fs.segment(NUCLEI, fs.FCM(), examples=EXAMPLES)


def brown_and_blue():
    truth = lattice(10, 8)
    colours = np.array([(235, 232, 225), (70, 35, 15), (140, 165, 215)])
    image = colours[(truth > 0) * (1 + truth % 2)] + 3 * grain((*truth.shape, 3))
    return image.clip(0, 255).astype(np.uint8), truth, outlines(truth * (truth % 2 == 0))


def bright_and_faint():
    truth = lattice(10, 8)
    image = 10 + (truth > 0) * np.where(truth % 2, 35, 200) + 1.5 * grain(truth.shape)
    return image, truth, outlines(truth * (truth % 2 == 0))


def small_and_large():
    small = lattice(7, 12)
    big = discs(small.shape, [(60, 60), (70, 200), (200, 130)], 24)
    small *= ~np.isin(small, small[ndi.binary_dilation(big, iterations=4)])
    truth = ndi.label((small > 0) | big)[0]
    mottle = 1 + 0.9 * ndi.gaussian_filter(grain(truth.shape, 3), 2.5) * 2
    image = 10 + 100 * ndi.gaussian_filter(1.0 * (truth > 0), 1) * mottle + 3 * grain(truth.shape)
    return image, truth, outlines(truth * ~big)


@pytest.mark.parametrize("scene", [brown_and_blue, bright_and_faint, small_and_large])
def test_objects_unlike_every_example_are_not_lost(scene):
    image, truth, examples = scene()
    result = segment(image, examples)
    assert f1(result.labels, truth) == 1
    assert np.mean((result.memberships[1] > 0.5) != (result.labels > 0)) < 0.005
    assert f1(fs.segment(image, result.model.replace(complement=None)).labels, truth) < 1


def test_a_stroke_on_one_unlike_object_leaves_out_its_kind():
    image, truth, examples = brown_and_blue()
    strokes = ndi.binary_erosion(truth == 27, iterations=5)
    labels = segment(image, examples, {"background": strokes}).labels
    assert f1(labels, truth * (truth % 2 == 0)) == 1


def test_rods_are_not_joined_by_round_things():
    truth = np.zeros((200, 300), int)
    for number, (row, column) in enumerate(np.ndindex(7, 3), 1):
        truth[12 + 26 * row : 22 + 26 * row, 10 + 70 * column : 60 + 70 * column] = number
    pillars = discs(truth.shape, [(50, 260), (140, 260)], 11)
    image = ndi.gaussian_filter(10 + 200.0 * (truth > 0) + 35 * pillars, 1) + grain(truth.shape)
    assert fs.segment(image, fs.WatershedFCM()).labels[pillars].any()
    assert f1(segment(image, outlines(truth)).labels, truth) == 1


def test_sections_do_no_worse_than_no_examples():
    image, truth = spheres((1, 1, 1))
    examples = (truth == 1) & (np.indices(truth.shape)[0] == 7)  # a cap, far smaller than the whole
    result = segment(image, examples)
    assert f1(result.labels, truth) == 1
    assert result.model.complement.leads


def test_completed_objects_are_the_same_in_a_window_and_at_another_pixel_size():
    image, truth, examples = bright_and_faint()
    model = fs.fit(image, fs.WatershedFCM(), examples=examples)
    strip, (_, halo) = np.tile(image, 4), halo_of(model, (1, 1))
    window = fs.Image(strip).frame(0, (slice(None), slice(470 - halo, 560 + halo)))
    part, whole = apply_model(model, window), fs.segment(strip, model)
    assert same_partition(part.labels[:, halo:-halo], whole.labels[:, 470:560])
    halved = fs.segment(image[::2, ::2], model.rescaled((1, 1), (2, 2)))
    assert f1(halved.labels, truth[::2, ::2]) == 1
