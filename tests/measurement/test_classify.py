import dask.array as da
import numpy as np
import pandas as pd
import pytest

import napari_fuzzyseg as fs
from napari_fuzzyseg.measurement.classes.candidates import Candidates
from napari_fuzzyseg.measurement.classes.classification import Classification
from tests.measurement.slides import brightfield, fluorescence

N = 300
SHARES = [0, 0.01, 0.1, 0.5, 0.9, 0.99, 1]


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def first(share, n=N):
    return np.arange(n) < round(share * n)


def classes(labels, image, **options):
    axes = {} if image.dtype == np.uint8 else {"channel_axis": 0}
    return fs.classify(labels, image, **axes, **options)["class"].to_numpy()


@pytest.mark.parametrize("share", SHARES)
@pytest.mark.parametrize(
    ("counterstain", "look"),
    [
        ((0.1, 0.4), {}),
        ((1, 2), {}),
        ((0.2, 1.5), {"white": (235, 215, 170)}),
        ((0.2, 1.5), {"white": (150, 170, 200)}),
        ((0.2, 1.5), {"blue": (0.62, 0.68, 0.4)}),
    ],
)
def test_brown_nuclei_are_positive_at_any_share(rng, share, counterstain, look):
    dab = np.where(first(share), rng.uniform(0.9, 2, N), rng.uniform(0, 0.08, N))
    found = classes(*brightfield(rng.uniform(*counterstain, N), dab, **look))
    np.testing.assert_array_equal(found, first(share) + 1)


@pytest.mark.parametrize("share", SHARES)
def test_the_marker_is_found_beside_dna_that_doubles(rng, share):
    dna = rng.choice([500, 1000], N) * rng.lognormal(0, 0.08, N)
    marker = np.where(first(share), 900, 30) * rng.lognormal(0, 0.3, N)
    np.testing.assert_array_equal(classes(*fluorescence(dna, marker)), first(share) + 1)


@pytest.mark.parametrize("n", [300, 3000])
@pytest.mark.parametrize(
    ("law", "parameters"),
    [("normal", (200, 30)), ("lognormal", (4, 0.7)), ("exponential", (30,)), ("uniform", (0, 90))],
)
def test_one_population_is_negative_however_skewed(rng, law, parameters, n):
    marker = getattr(rng, law)(*parameters, n)
    assert set(classes(*fluorescence(marker))) == {1}
    assert set(classes(*fluorescence(rng.normal(900, 90, n), marker))) == {1}


@pytest.mark.parametrize("n_channels", [1, 3])
def test_faint_debris_does_not_make_the_rest_positive(rng, n_channels):
    lit = np.where(first(0.02), 20, 800) * rng.lognormal(0, 0.1, (2, N))
    assert set(classes(*fluorescence(*[*lit, np.zeros(N)][:n_channels]))) == {1}


def test_a_few_objects_that_lack_the_only_channel_are_negative(rng):
    signal = 800 * first(0.98) * rng.lognormal(0, 0.2, N)
    np.testing.assert_array_equal(classes(*fluorescence(signal)), first(0.98) + 1)


def test_faint_slivers_do_not_make_the_rest_positive():
    labels, image = fluorescence([200] * 3 + [800] * 13)
    labels[3:9, 3:36][1:] = labels[3, 4:15] = labels[3, 16:27] = labels[3, 28:36] = 0
    assert fs.measure(labels)["count"].tolist()[:4] == [1, 1, 1, 36]
    assert set(classes(labels, image)) == {1}


@pytest.mark.parametrize("stain", ["Hoechst 33342", "A01_s1_w1DAPI"])
def test_a_channel_named_after_a_dna_stain_is_no_marker(rng, stain):
    labels, data = fluorescence(rng.normal(3000, 300, N), rng.normal(300, 30, N))
    image = fs.Image(data, "CYX", channel_names=["Ki67", stain])
    assert set(fs.classify(labels, image)["class"]) == {2}


def test_thirty_objects_of_one_population_seldom_lie_apart_by_chance(rng):
    fields = (fluorescence(rng.lognormal(4, 0.5, 30)) for _ in range(40))
    assert sum(classes(*field).max() == 2 for field in fields) <= 2


@pytest.mark.parametrize(
    ("dab", "expected"), [([], []), ([0], [1]), ([1], [2]), ([1, 0], [2, 1]), ([1, 2], [2, 2])]
)
def test_few_nuclei(dab, expected):
    assert classes(*brightfield([0.5] * len(dab), dab)).tolist() == expected


@pytest.mark.parametrize(
    ("signal", "expected"), [([], []), ([500], [1]), ([500, 30], [2, 1]), ([500, 550], [1, 1])]
)
def test_few_fluorescent_objects(signal, expected):
    assert classes(*fluorescence(signal)).tolist() == expected
    assert len(classes(*fluorescence(signal), measurements=[0, "area"])) == len(signal)


@pytest.mark.parametrize("counts", [(100, 100, 100), (280, 10, 10), (20, 20, 260), (300, 0, 0)])
def test_three_classes_go_from_weak_to_strong(rng, counts):
    kinds = np.repeat([0, 1, 2], counts)
    signal = np.array([50, 200, 900])[kinds] * rng.lognormal(0, 0.1, N)
    np.testing.assert_array_equal(classes(*fluorescence(signal), n_classes=3), kinds + 1)


def test_a_slide_is_known_without_its_background():
    labels, image = brightfield([0.4] * N, 1.2 * first(0.2))
    for found in (fs.classify(fs.measure(labels, image)), fs.classify(labels + 1, image)[1:]):
        np.testing.assert_array_equal(found["class"], first(0.2) + 1)


def test_a_fluorescence_picture_in_rgb_is_no_slide(rng):
    labels, image = fluorescence(np.zeros(N), 10 + 150 * first(0.2), [180] * N, background=8)
    picture = np.moveaxis(image, 0, -1).clip(0, 255).astype(np.uint8)
    np.testing.assert_array_equal(classes(labels, picture), first(0.2) + 1)
    assert set(classes(labels, picture[..., [2, 2, 2]])) == {1}


@pytest.mark.parametrize("name", [1, "gfp 2", "mean_intensity_GFP_2", ["GFP 2"]])
def test_a_channel_is_chosen_by_index_name_or_column(name):
    labels, data = fluorescence(20 + 900 * first(0.5), 50 + 200 * first(0.2))
    image = fs.Image(data, "CYX", channel_names=["a", "GFP 2"])
    assert (fs.classify(labels, image)["class"] == 2).mean() == 0.5
    assert (fs.classify(labels, image, measurements=name)["class"] == 2).mean() == 0.2


def test_a_table_is_sorted_by_one_measurement_or_several():
    table = pd.DataFrame({"label": [1, 2, 3, 4], "area": [90, 10, 95, 12], "x": [9, 1, 8, 1]})
    for names in ("area", ["area", "x"]):
        assert fs.classify(table, measurements=names)["class"].tolist() == [2, 1, 2, 1]


def test_a_step_takes_one_measurement_and_one_cut_without_brackets():
    step = fs.Step(method=fs.WatershedFCM(), classify={"measurements": "area", "cuts": 20})
    assert (step.classify.measurements, step.classify.cuts) == (("area",), (20,))


def test_membership_is_a_half_on_the_cut_and_1_from_the_mean_on():
    table = pd.DataFrame({"label": range(1, 6), "area": [0, 2, 6, 8, 20]})
    found = fs.classify(table, measurements="area", cuts=8, class_names=["small", "large"])
    assert found.class_name.tolist() == ["small"] * 4 + ["large"]
    assert found.membership.tolist() == pytest.approx([1, 1, 0.9, 0.5, 1], abs=1e-4)


def test_examples_choose_the_channel_and_move_the_cut():
    rising = np.linspace(100, 160, N)
    labels, image = fluorescence(20 + 900 * first(0.5), rising, noise=0)
    found = classes(labels, image, examples={10: 1, 200: 1, 221: 2})
    assert np.flatnonzero(found == 2).tolist() == list(range(210, N))
    assert (classes(labels, image[1:], examples={291: 2}) == 2).sum() == 10


def test_a_series_has_one_cut_and_lazy_data_the_same_classes():
    labels, dim = fluorescence([30] * 16)
    movie = fs.Image(np.concatenate([dim, fluorescence([700] * 16)[1]]), "TYX")
    found = fs.classify(labels, movie)
    assert list(found) == ["frame", "label", "class", "membership"]
    assert (found["class"] == found.frame + 1).all()
    lazy = movie.replace(data=da.from_array(movie.data, 20))
    pd.testing.assert_frame_equal(fs.classify(labels, lazy, examples={}), found)
    assert fs.classify(labels, movie, examples={(0, 3): 2})["class"][2] == 2


@pytest.mark.parametrize("names", [["area"], ["area", "x"]])
def test_a_stored_classification_sorts_other_objects_alike(names):
    table = pd.DataFrame({"label": [1, 2, 3, 4], "area": [90, 10, 95, 12], "x": [9, 1, 8, 1]})
    fixed = Classification(measurements=names).apply(Candidates.of(table)).fixed
    stored = Classification.model_validate_json(fixed.model_dump_json())
    summary = stored.apply(Candidates.of(table[table.area < 50])).summary
    assert summary.to_dict("list") == {"class": [1, 2], "count": [2, 0], "percent": [100, 0]}


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"n_classes": 1}, "n_classes"),
        ({"measurements": "pH3"}, "no measurement 'pH3'. Choose from mean_intensity"),
        ({"measurements": 4}, "no measurement 4"),
        ({"cuts": [1, 2]}, "1 cut"),
        ({"class_names": ["one"]}, "2 class names"),
        ({"examples": {9: 1}}, "9 is no object"),
        ({"examples": {1: 3}}, "Use 1 to 2"),
        ({"examples": [1, 2]}, "by label"),
        ({"examples": {1: 2, 2: 1}}, "weak to strong"),
    ],
)
def test_bad_input(options, cause):
    with pytest.raises(fs.InputError, match=cause):
        classes(*fluorescence([10, 500]), **options)


@pytest.mark.parametrize(
    ("names", "order"), [([], [0, 1, 2]), (["Blue", "Green", "Red"], [2, 1, 0])]
)
def test_a_slide_that_is_stored_as_three_channels_is_sorted_by_dab(rng, names, order):
    labels, slide = brightfield(rng.uniform(0.2, 0.6, N), first(0.25) * rng.uniform(0.9, 2, N))
    image = fs.Image(np.moveaxis(slide, -1, 0)[order], "CYX", channel_names=names)
    np.testing.assert_array_equal(fs.classify(labels, image)["class"], first(0.25) + 1)


@pytest.mark.parametrize("names", [["c0", "c1"], ["ch00", "ch01"]])
def test_a_channel_whose_name_is_a_number_is_found_by_it(names):
    labels, data = fluorescence(first(0.5) * 900, first(0.1) * 900)
    image = fs.Image(data, "CYX", channel_names=names)
    found = fs.classify(labels, image, measurements=names[1])["class"]
    np.testing.assert_array_equal(found, first(0.1) + 1)
