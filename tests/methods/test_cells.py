import dask.array as da
import numpy as np
import pytest
import skimage
from scipy import ndimage as ndi
from skimage import graph, measure, segmentation

import napari_fuzzyseg as fs
from napari_fuzzyseg import scenes
from napari_fuzzyseg.engine.tiles.graph import TiledSegmentation
from napari_fuzzyseg.kernels.growth import geodesic_voronoi
from tests.pictures import discs, noisy

CELLS = fs.CellsFromNuclei()
STAINS = ("cytoplasm", "membrane")


def scene(stain="cytoplasm", seed=0, **options):
    return scenes.stained_cells(stain, seed, **{"shape": (200, 200)} | options)


def grown(image, nuclei, method=CELLS, **facts):
    return fs.segment(image, method, seeds=nuclei, channel_axis=0, **facts)


def overlaps(labels, truth):
    """Each true cell's intersection over union with the cell of its number."""
    numbers = np.unique(truth[truth > 0])
    both = [np.sum((labels == n) & (truth == n)) for n in numbers]
    return np.divide(both, [np.sum((labels == n) | (truth == n)) for n in numbers])


def assert_one_cell_per_seed(labels, nuclei):
    assert np.array_equal(labels[nuclei > 0], nuclei[nuclei > 0])
    pieces = measure.label(labels, connectivity=1)
    assert np.array_equal(np.unique(pieces[nuclei > 0]), np.unique(pieces[pieces > 0]))


def label_free(seed=0):
    """Cells that are only rougher than their background, with a dark outline."""
    _, truth, nuclei = scene(seed=seed, shape=(260, 260), crowding=0.8, size=3)
    truth, nuclei = (each * (truth % 3 > 0) for each in (truth, nuclei))
    rng = np.random.default_rng(seed)
    grain = 100 * ndi.gaussian_filter(rng.standard_normal(truth.shape), 1) * (truth > 0)
    lines = ndi.gaussian_filter(60.0 * segmentation.find_boundaries(truth), 1)
    phase = 1000 + grain - lines + rng.normal(0, 5, truth.shape)
    return np.stack([noisy(nuclei > 0, 20, 240) * 4.0, phase]), truth, nuclei


@pytest.mark.parametrize("stain", STAINS)
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"crowding": 3},
        {"crowding": 0.8, "size": 3.2},
        {"variation": 5, "lighting": 0.5},
        {"interior": 0, "off_centre": 0.5, "elongation": 2.2},
        {"noise": 0.2, "gaps": 0.2},
        {"radius": 4},
        {"shape": (24, 90, 90), "spacing": (3, 1, 1), "radius": 7},
    ],
    ids=str,
)
def test_it_tells_the_channel_and_its_stain_and_follows_it(stain, options):
    image, truth, nuclei = scene(stain, **options)
    result = grown(image[::-1], nuclei, spacing=options.get("spacing"))
    assert (result.model.channel, result.model.stain) == (0, stain)
    assert_one_cell_per_seed(result.labels, nuclei)
    assert np.median(overlaps(result.labels, truth)) > 0.78
    assert np.mean(overlaps(result.labels, truth) > 0.5) > 0.9


@pytest.mark.parametrize("stain", STAINS)
def test_a_cell_without_a_seed_is_not_shared_out(stain):
    truth = np.kron(np.arange(1, 10).reshape(3, 3), np.ones((40, 40), int))
    nuclei = truth * discs(truth.shape, 20 + 40 * np.argwhere(np.ones((3, 3))), 8)
    lines = segmentation.find_boundaries(truth)
    lines[39:41, 55:65] = False
    clean = 100.0 * lines if stain == "membrane" else 60.0 + 50 * (truth % 2)
    image = ndi.gaussian_filter(clean, 1) + np.random.default_rng(0).normal(0, 3, truth.shape)
    labels = fs.segment(image, CELLS, seeds=nuclei * ~np.isin(nuclei, (5, 9))).labels
    assert np.mean(labels[np.isin(truth, (5, 9))] > 0) < 0.15
    assert overlaps(labels, truth * ~np.isin(truth, (5, 9))).min() > 0.85


def test_a_cell_without_a_membrane_does_not_flood_the_background():
    cells = discs((150, 150), [(30, 30), (30, 90), (90, 30)], 18)
    nuclei = ndi.label(discs((150, 150), [(30, 30), (30, 90), (90, 30), (105, 105)], 8))[0]
    image = noisy(segmentation.find_boundaries(cells))
    areas = np.bincount(fs.segment(image, CELLS, seeds=nuclei).labels.ravel())
    assert areas[4] < 2 * areas[1]


@pytest.mark.parametrize("stain", STAINS)
def test_seeds_smaller_than_the_nuclei(stain):
    image, truth, nuclei = scene(stain, interior=0.1)
    nuclei = nuclei * ndi.binary_erosion(nuclei, iterations=3)
    result = grown(image, nuclei)
    assert result.model.channel == 1
    assert np.median(overlaps(result.labels, truth * np.isin(truth, nuclei))) > 0.8


def test_the_edge_of_a_dark_nucleus_does_not_shut_its_seed_in():
    image, truth, nuclei = scene(size=4, crowding=3, texture=0, dome=0, noise=0.005, interior=0.2)
    nuclei = nuclei * ndi.binary_erosion(nuclei, iterations=2)
    assert overlaps(grown(image, nuclei).labels, truth * np.isin(truth, nuclei)).min() > 0.5


def test_a_thin_cytoplasm_is_not_taken_for_a_sheet():
    image, truth, nuclei = scene(radius=6, size=1.5, crowding=0.9, interior=1, dome=0, seams=0)
    assert np.median(overlaps(grown(image, nuclei).labels, truth)) > 0.8


def test_dark_cells_on_a_bright_ground():
    cells, nuclei = discs(radius=13), ndi.label(discs(radius=6))[0]
    assert (
        np.mean((fs.segment(noisy(cells, 200, 90), CELLS, seeds=nuclei).labels > 0) != cells) < 0.02
    )


@pytest.mark.parametrize("channels", [[0], [0, 2]])
def test_with_no_stain_it_grows_by_the_seeds_radius(channels):
    image, _, nuclei = scenes.cells_with_foci()[0]
    result = grown(image[channels], nuclei)
    assert result.model.chosen == {"stain": "none", "distance": pytest.approx(20, rel=0.1)}
    assert (
        np.mean(result.labels != segmentation.expand_labels(nuclei, result.model.distance)) < 2e-3
    )


def test_a_distance_is_in_the_finest_pixels():
    seeds = np.zeros((9, 21, 21), int)
    seeds[4, 10, 10] = 3
    method = fs.CellsFromNuclei(stain="none", distance=6)
    labels = fs.segment(noisy(seeds > 0), method, seeds=seeds, spacing=(1.5, 0.5, 0.5)).labels
    assert np.array_equal(labels, 3 * discs(seeds.shape, [(12, 10, 10)], 6, (3, 1, 1)))


def test_parameters_overrule_what_it_tells():
    image, _, nuclei = scene("membrane")
    assert grown(image, nuclei, fs.CellsFromNuclei(stain="cytoplasm")).model.stain == "cytoplasm"
    near = grown(image, nuclei, fs.CellsFromNuclei(distance=4)).labels
    assert ndi.distance_transform_edt(nuclei == 0)[near > 0].max() < 7
    with pytest.warns(fs.SegmentationWarning, match="only the nuclei"):
        assert grown(image, nuclei, fs.CellsFromNuclei(channel=0)).model.stain == "none"


def test_the_cytoplasm_is_the_cell_less_its_seed():
    image, _, nuclei = scene()
    cytoplasm = grown(image, nuclei, fs.CellsFromNuclei(compartment="cytoplasm")).labels
    assert np.array_equal(cytoplasm, grown(image, nuclei).labels * (nuclei == 0))


@pytest.mark.parametrize("stain", STAINS)
def test_frames_and_tiles_keep_the_seeds_numbers(stain):
    image, _, nuclei = scene(stain, shape=(100, 700), radius=4)
    numbers = np.where(nuclei > 0, 4_000_000_000 - 1000 * nuclei.astype(np.int64), 0)
    series = fs.Image(np.stack([image, image]), "TCYX", seeds=numbers)
    whole = fs.segment(series, CELLS)
    assert np.array_equal(whole.labels[1], whole.labels[0])
    assert_one_cell_per_seed(whole.labels[1], numbers)
    lazy = series.replace(data=da.from_array(series.data, 64), seeds=da.from_array(numbers, 50))
    tiled = TiledSegmentation(lazy, whole.model, tile_shape=(100, 120)).result()
    assert np.array_equal(tiled.labels.compute(), whole.labels)


def test_a_mask_parts_a_cell_from_what_lies_beyond():
    cells, nuclei = discs((60, 60), [(30, 30)], 25), discs((60, 60), [(30, 30)], 8)
    mask = np.ones(cells.shape, bool)
    mask[:, 44] = False
    for method in (CELLS, fs.CellsFromNuclei(stain="none", distance=20)):
        labels = fs.segment(noisy(cells), method, seeds=nuclei, mask=mask).labels
        assert labels[30, 43]
        assert not labels[:, 44:].any()


def test_empty_seeds_give_no_cells():
    image, _, nuclei = scene()
    with pytest.warns(fs.SegmentationWarning, match="no seed"):
        assert not grown(image, 0 * nuclei).labels.any()
    assert not grown(image, 0 * nuclei, grown(image, nuclei).model).labels.any()


def test_the_parts_of_a_plain_mask_are_the_seeds():
    image, _, nuclei = scene()
    parts = skimage.measure.label(nuclei > 0)
    expected = grown(image, parts).labels
    assert np.array_equal(grown(image, nuclei > 0).labels, expected)
    series = fs.Image(np.stack([image, image]), "TCYX", seeds=255 * np.stack([nuclei > 0] * 2))
    assert_one_cell_per_seed(fs.segment(series, fs.fit(series, CELLS)).labels[1], parts)


def test_bad_seeds_name_their_cause():
    image, _, nuclei = scene()
    for seeds, cause in [
        ((nuclei > 0) * (1 + nuclei % 2), "share 2 number"),
        (nuclei / 3, "whole object numbers"),
        (nuclei[1:], "shape of the seeds"),
        (nuclei.astype(np.int64) << 32, "exceed"),
    ]:
        with pytest.raises(fs.InputError, match=cause):
            grown(image, seeds)
    with pytest.raises(fs.InputError, match="does not grow from seeds"):
        grown(image, nuclei, fs.FCM())


def test_a_comparison_says_that_it_needs_seeds_and_goes_on():
    errors = fs.compare(noisy(discs()), [CELLS, fs.Otsu()]).table["error"]
    assert ["needs seeds" in error for error in errors] == [True, False]


def test_examples_teach_label_free_cells_and_carry_over(tmp_path):
    image, truth, nuclei = label_free()
    examples = scenes.outlines(truth)
    strokes = scenes.dabs(truth == 0, per_class=20)
    result = grown(image, nuclei, examples=examples > 0, background=strokes)
    assert (result.model.channel, result.model.from_examples) == (1, True)
    assert np.array_equal(result.labels * np.isin(result.labels, examples), examples)
    assert not result.labels[strokes > 0].any()
    assert_one_cell_per_seed(result.labels, nuclei)
    fs.save_recipe(result.model, tmp_path / "cells.json")
    model = fs.load_recipe(tmp_path / "cells.json")
    image, truth, nuclei = label_free(1)
    taught = grown(1.5 * image, nuclei, model).labels
    assert np.median(overlaps(taught, truth)) > 0.8
    with pytest.raises(fs.InputError, match="features"):
        model.replace(encoder=model.encoder.replace(projection=None))


def test_without_examples_label_free_cells_do_not_flood_the_image():
    image, truth, nuclei = label_free()
    with pytest.warns(fs.SegmentationWarning, match="No stain shows.*outline a few"):
        labels = grown(image, nuclei).labels
    assert np.median(overlaps(labels, truth)) > 0.5
    assert np.mean(labels[truth == 0] > 0) < 0.2


def test_an_outline_is_shared_by_its_seeds_and_without_one_is_no_cell():
    image, truth, nuclei = scene()
    model, examples = grown(image, nuclei).model, np.zeros_like(truth)
    pair, lone = truth[100, 100 + np.flatnonzero(truth[100, 100:])[0]], truth[truth > 0][-1]
    around = truth[ndi.binary_dilation(truth == pair)]
    other = np.bincount(around[(around != pair) & (around > 0)]).argmax()
    examples[np.isin(truth, (pair, other))], examples[truth == lone] = 1, 2
    labels = grown(image, nuclei * (nuclei != lone), model, examples=examples).labels
    assert np.array_equal(np.isin(labels, (pair, other)), examples == 1)
    assert not labels[examples == 2].any()


def test_an_outline_on_one_slice_leaves_the_others_to_grow():
    image, truth, nuclei = scene(shape=(24, 90, 90), spacing=(3, 1, 1), radius=7)
    number = np.bincount(nuclei[12].ravel())[1:].argmax() + 1
    examples = np.zeros_like(truth)
    examples[12] = truth[12] == number
    labels = grown(image, nuclei, examples=examples, spacing=(3, 1, 1)).labels
    assert np.array_equal(labels[12] == number, examples[12])
    assert overlaps(labels, truth * (truth == number)) > 0.6


@pytest.mark.parametrize("seed", range(3))
def test_growth_follows_the_cheapest_paths(seed):
    rng = np.random.default_rng(seed)
    costs = (1 + 300 * rng.random((30, 40)) ** 8).astype(np.float32)
    places = rng.integers(30, size=(4, 2))
    seeds = np.zeros(costs.shape, np.int32)
    seeds[tuple(places.T)] = 1, 2, 3, 4
    totals = [graph.MCP_Geometric(costs, sampling=(2, 1)).find_costs([at])[0] for at in places]
    owners, _ = geodesic_voronoi(seeds, costs, (2, 1), 1000)
    assert np.array_equal(owners, np.argmin(totals, axis=0) + 1)
