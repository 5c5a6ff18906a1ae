import dask.array as da
import numpy as np
import pytest
from scipy import ndimage as ndi

import napari_fuzzyseg as fs
from benchmarks.foci import counts_in, nuclei_with_foci
from tests.object_scenes import matched, photographed, scattered


def spots(places, shape=(96, 96), sigma=1.5, height=200, seed=0):
    grid = np.moveaxis(np.indices(shape), 0, -1)
    signal = sum(np.exp(-((grid - at) ** 2).sum(-1) / (2 * sigma**2)) for at in places)
    return np.random.default_rng(seed).normal(500 + height * signal, 20).astype(np.uint16)


@pytest.mark.parametrize("overshoot", [0, 2])
@pytest.mark.parametrize("scene", [{}, {"sigma": 2.2, "radius": 36}, {"glow": 10}, {"glow": 0}])
def test_foci_are_counted_within_a_mask_of_nuclei(scene, overshoot):
    image, nuclei, counts = nuclei_with_foci(11, across=4, **scene)
    mask = ndi.distance_transform_edt(nuclei == 0) <= overshoot
    result = fs.segment(image, fs.WatershedFCM(channel=1), channel_axis=0, mask=mask)
    found = counts_in(nuclei, result.labels)
    assert result.model.chosen["kind"] == "spots"
    assert np.mean(found == counts) >= 0.9
    assert (counts == 0).any()
    assert not found[counts == 0].any()


@pytest.mark.parametrize("scene", [{}, {"mottle": 0.15}, {"glow": 15}])
def test_a_control_without_foci_has_none(scene):
    image, nuclei, _ = nuclei_with_foci(12, across=4, most=0, **scene)
    mask = ndi.binary_dilation(nuclei, iterations=2)
    assert not fs.segment(image[1], fs.WatershedFCM(), mask=mask).labels.any()


def test_solid_objects_within_a_mask_of_cells_keep_their_outlines():
    nuclei = scattered([9] * 12)
    cells = ndi.distance_transform_edt(nuclei == 0) < 10
    result = fs.segment(photographed(400 * (nuclei > 0)), fs.WatershedFCM(), mask=cells)
    assert result.model.chosen["kind"] == "solid"
    assert matched(result.labels, nuclei, 0.8) == 12


@pytest.mark.parametrize("method", [fs.WatershedFCM(kind="spots"), fs.WatershedFCM(object_size=4)])
def test_without_a_mask_the_kind_or_the_size_asks_for_foci(method):
    image, nuclei, counts = nuclei_with_foci(13, across=4)
    assert np.mean(counts_in(nuclei, fs.segment(image[1], method).labels) == counts) >= 0.9


@pytest.mark.parametrize("dark", [False, True])
def test_close_spots_are_parted_and_split_joins_them(dark):
    places = [(y, x + gap) for y in (20, 45, 70) for x in (20, 60) for gap in (0, 5)]
    image = spots(places, height=-300 if dark else 300)
    result = fs.segment(image, fs.WatershedFCM(kind="spots", polarity="dark" if dark else "auto"))
    assert sorted(result.labels[tuple(np.transpose(places))]) == list(range(1, 13))
    assert result.labels.max() == 12
    assert result.recut(0).max() == 6


def test_spots_in_a_volume():
    places = [(5, 20, 20), (12, 20, 20), (8, 40, 25), (9, 15, 45)]
    image = spots(places, (18, 60, 60), height=100)
    labels = fs.segment(image, fs.WatershedFCM(kind="spots"), spacing=(3, 1, 1)).labels
    assert sorted(labels[tuple(np.transpose(places))]) == [1, 2, 3, 4]
    assert labels.max() == 4


def test_sensitivity_and_markers_add_a_faint_spot():
    image = spots([(20, 20), (70, 30), (40, 70)], height=300)
    faint = spots([(70, 70)], height=30, seed=1).astype(int) - spots([(70, 70)], height=0, seed=1)
    image, method = image + faint, fs.WatershedFCM(kind="spots")
    marker = np.zeros(image.shape, np.uint8)
    marker[70, 70] = 1
    assert fs.segment(image, method).labels.max() == 3
    assert fs.segment(image, method.replace(sensitivity=1)).labels[69:72, 69:72].any()
    assert fs.segment(image, method, scribbles=marker).labels.max() == 4


def test_a_stored_model_gives_the_same_foci_by_tiles(tmp_path):
    image, nuclei, _ = nuclei_with_foci(14, across=4)
    whole = fs.segment(image[1], fs.WatershedFCM(), mask=nuclei)
    fs.save_recipe(whole.model, tmp_path / "foci.json")
    model = fs.load_recipe(tmp_path / "foci.json")
    tiled = np.asarray(fs.segment(da.from_array(image[1], 110), model, mask=nuclei).labels)
    assert model == whole.model
    assert matched(tiled, whole.labels, 0.999) == whole.labels.max() == len(np.unique(tiled)) - 1


def test_foci_that_crowd_every_nucleus_are_not_taken_for_noise():
    image, nuclei, counts = nuclei_with_foci(20, radius=18)
    found = counts_in(nuclei, fs.segment(image[1], fs.WatershedFCM(), mask=nuclei).labels)
    assert np.mean(found == counts) >= 0.9


def test_blurred_noise_is_not_taken_for_foci():
    image, nuclei, _ = nuclei_with_foci(15, most=0, across=4)
    blurred = ndi.gaussian_filter(image[1].astype(float), 1)
    assert not fs.segment(blurred, fs.WatershedFCM(kind="spots"), mask=nuclei).labels.any()


def cells_around(nuclei):
    """They touch, and fill the image."""
    return nuclei[tuple(ndi.distance_transform_edt(nuclei == 0, return_indices=True)[1])]


def test_foci_are_counted_within_cells_whose_nuclei_glow():
    image, nuclei, counts = nuclei_with_foci(11, across=4, glow=10)
    found = fs.segment(image[1], fs.WatershedFCM(), mask=cells_around(nuclei)).labels
    assert np.mean(counts_in(nuclei, found) == counts) >= 0.9


def test_a_step_within_grown_cells_does_not_take_a_controls_nuclei_for_foci():
    image, nuclei, _ = nuclei_with_foci(12, across=4, most=0, glow=10)
    steps = [
        fs.Step(name="nuclei", method=fs.WatershedFCM(), channels=0),
        fs.Step(name="cells", method=fs.CellsFromNuclei(stain="none"), seeds="nuclei"),
        fs.Step(name="foci", method=fs.WatershedFCM(), channels=1, mask="cells"),
    ]
    table = fs.segment(image, steps, channel_axis=0)["cells"].table
    assert table["n_foci"].tolist() == [0] * nuclei.max()


def test_the_rim_of_a_small_bright_nucleus_holds_no_spots():
    nuclei = scattered([10] * 12, side=192)
    centres = ndi.center_of_mass(nuclei > 0, nuclei, range(1, 7))
    image = spots(centres, nuclei.shape, height=150) + ndi.gaussian_filter(200.0 * (nuclei > 0), 1)
    found = fs.segment(image, fs.WatershedFCM(), mask=cells_around(nuclei)).labels
    assert counts_in(nuclei, found).tolist() == [1] * 6 + [0] * 6
