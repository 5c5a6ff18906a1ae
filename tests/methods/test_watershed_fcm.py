from itertools import pairwise

import numpy as np
import pytest
from scipy import ndimage as ndi
from skimage import data

import napari_fuzzyseg as fs
from napari_fuzzyseg.engine.apply import apply_model, halo_of
from napari_fuzzyseg.image.image import Image
from napari_fuzzyseg.kernels import threads
from napari_fuzzyseg.methods.watershed.objects.foreground import without_holes
from napari_fuzzyseg.scenes import touching_nuclei
from tests.object_scenes import matched
from tests.pictures import CENTRES, discs, grey, noisy, same_partition

NUCLEI, NUCLEI_TRUTH = touching_nuclei()
PAIR = discs((60, 90), [(30, 32), (30, 57)], 15)


def segment(image, facts=None, **parameters):
    return fs.segment(image, fs.WatershedFCM(**parameters), **facts or {})


def count(image, facts=None, **parameters):
    return segment(image, facts, **parameters).labels.max()


def marked(shape, points):
    scribbles = np.zeros(shape, np.uint16)
    for point, value in points.items():
        scribbles[point] = value
    return {"scribbles": scribbles}


@pytest.mark.parametrize(
    "image",
    [
        NUCLEI,
        255 - NUCLEI,
        NUCLEI + np.linspace(0, 250, NUCLEI.shape[1]),
        NUCLEI_TRUTH > 0,
        NUCLEI_TRUTH == 0,
        np.dstack([250 - NUCLEI // 3, 240 - NUCLEI // 2, np.full_like(NUCLEI, 230)]),
    ],
    ids=["bright", "dark", "ramp", "binary", "inverted binary", "stain"],
)
def test_separates_touching_nuclei(image):
    result = segment(image)
    assert result.labels.max() <= 60
    assert matched(result.labels, NUCLEI_TRUTH) >= 58
    assert result.model.object_size == pytest.approx(24, rel=0.15)


def test_counts_the_coins():
    assert count(data.coins()) == 24


@pytest.mark.parametrize("radius", [4, 11, 35, 110])
@pytest.mark.parametrize("noise", [0, 15])
def test_halves_a_slanted_pair_of_any_size(radius, noise):
    centres = np.array([(1.5, 1.5), (2.5, 2.9)]) * radius
    labels = segment(noisy(discs((4 * radius, 5 * radius), centres, radius), noise=noise)).labels
    areas = np.bincount(labels.ravel())[1:]
    assert areas == pytest.approx([0.97 * np.pi * radius**2] * 2, rel=0.2)
    assert areas[0] == pytest.approx(areas[1], rel=0.1)


def test_three_discs_with_no_gap_between_them():
    assert count(discs((110, 110), [(36, 55), (65, 38), (65, 72)], 20)) == 3


def test_long_objects_stay_whole():
    y, x = np.mgrid[-40:40, -40:40]
    rods = [
        np.hypot(y * np.cos(a) + x * np.sin(a), 4 * (x * np.cos(a) - y * np.sin(a))) < 30
        for a in np.linspace(0, 1.5, 6)
    ]
    result = segment(np.hstack(rods))
    assert result.oversegmentation.max() > result.labels.max() == 6


def test_packed_discs_are_not_taken_for_their_gaps():
    assert count(np.tile(discs((21, 21), [(10, 10)], 11.2), (8, 8))) == 64


def test_objects_of_different_colours():
    palette = np.array([(10, 10, 10), (200, 20, 20), (20, 200, 20), (20, 20, 200)])
    truth = ndi.label(discs())[0]
    image = palette[np.where(truth, truth % 3 + 1, 0)] + grey()[..., None] % 5
    assert matched(segment(image).labels, truth) == 5


def test_a_few_small_objects_outweigh_a_vignette():
    y, x = np.mgrid[-150:150, -150:150]
    spots = discs((300, 300), [(40, 60), (150, 170), (260, 100)], 6)
    assert count(noisy(spots) + 300 * np.exp(-(y**2 + x**2) / 20_000)) == 3


def test_two_specks_in_a_large_image():
    specks = np.zeros((1200, 1200), bool)
    specks[50:55, 60:65] = specks[600:605, 1100:1105] = True
    assert count(noisy(specks)) == 2


@pytest.mark.parametrize("shape", [(200, 300), (20, 40, 40)])
def test_noise_holds_no_objects(shape):
    with pytest.warns(fs.SegmentationWarning, match="No objects stand out"):
        assert count(np.random.default_rng(0).normal(size=shape)) == 0


@pytest.mark.parametrize("noise", [0, 3])
def test_more_objects_than_uint16_holds(noise):
    image = noisy(np.tile(np.pad(np.ones((2, 2), bool), 1), (260, 260)), noise=noise)
    result = segment(image)
    assert result.labels.dtype == result.oversegmentation.dtype == np.uint32
    assert np.array_equal(result.labels[1::4, 1::4].ravel(), np.arange(1, 260 * 260 + 1))


def test_a_binary_image_keeps_every_pixel():
    mask = PAIR.copy()
    mask[2, 2], mask[30, 28] = True, False
    result = segment(mask)
    assert np.array_equal(result.labels > 0, mask)
    assert result.labels.max() == 3
    assert not result.uncertainty.any()


@pytest.mark.parametrize("axis", [0, 2])
def test_spheres_that_touch_across_thick_slices(axis):
    spheres = discs((18, 44, 44), [(21, 22, 22), (47, 22, 22)], 16, (4, 1, 1))
    spacing = tuple(np.roll((2, 0.5, 0.5), axis))
    result = segment(np.moveaxis(noisy(spheres), 0, axis), {"spacing": spacing})
    assert result.labels.max() == 2
    assert result.model.object_size == pytest.approx(32, rel=0.15)


def test_polarity_can_be_forced():
    assert count(~discs(), polarity="dark") == 5
    assert np.array_equal(segment(discs(), polarity="dark").labels > 0, ~discs())


def test_object_size_chooses_between_two_populations():
    large = discs((200, 300), [(60, 60), (130, 150)], 35)
    small = discs((200, 300), [(20 + 20 * i, 260) for i in range(9)], 3)
    image = noisy(large | small)
    assert count(image, object_size=70) == 2
    result = segment(image, object_size=6)
    assert result.model.object_size == 6
    assert len(np.unique(result.labels[20:181:20, 260])) == 9


def test_recut_gives_nested_results_equal_to_a_rerun():
    clumps = ndi.gaussian_filter(np.random.default_rng(0).normal(size=(200, 200)), 4)
    image = noisy(clumps > clumps.std() / 2)
    result = segment(image)
    cuts = [result.recut(split) for split in (0, 0.2, 0.5, 0.9, 1)]
    assert np.array_equal(cuts[0], ndi.label(result.labels)[0])
    assert np.array_equal(cuts[2], result.labels)
    assert np.array_equal(cuts[3], segment(image, split=0.9).labels)
    assert np.array_equal(cuts[4], result.oversegmentation)
    assert cuts[0].max() < cuts[2].max() < cuts[4].max()
    for coarse, fine in pairwise(cuts):
        assert np.unique([coarse.ravel(), fine.ravel()], axis=1).shape[1] == fine.max() + 1
    with pytest.raises(fs.InputError, match="from 0 to 1"):
        result.recut(2)


def test_boundary_strength_lies_on_the_neck():
    strength = segment(PAIR).maps["boundary strength"]
    assert set(np.nonzero(strength)[1]) == {44, 45}
    assert strength[30, 44] > 0.9


def test_memberships_agree_with_the_labels():
    result = segment(NUCLEI)
    assert np.array_equal(result.memberships[1] > 0.5, result.labels > 0)
    u = result.memberships.clip(1e-12).astype(float)
    np.testing.assert_allclose(result.uncertainty, -(u * np.log2(u)).sum(axis=0), atol=1e-5)


def test_border_objects_are_dropped_at_the_image_border_only():
    image = Image.of(noisy(discs(centres=[*CENTRES, (2, 90)])))
    model = fs.fit(image.data, fs.WatershedFCM(drop_border=True))
    labels = apply_model(model, image.frame()).labels
    assert (labels.max(), labels[2, 90]) == (5, 0)
    window = apply_model(model, image.frame(window=(slice(0, 64), slice(50, 96)))).labels
    assert window[18, 0] > 0 == window[2, 40]


def test_markers_split_and_merge_and_leave_the_rest():
    before = segment(grey()).labels
    points = {(16, 13): 1, (16, 23): 2, (46, 22): 900, (47, 58): 900}
    after = segment(grey(), marked(before.shape, points)).labels
    assert after[16, 13] != after[16, 23]
    assert after[46, 22] == after[47, 58]
    assert np.array_equal(after > 0, before > 0)
    assert np.array_equal(np.unique(after), np.arange(6))
    assert np.sum(after == after[16, 13]) == pytest.approx(np.sum(after == after[16, 23]), rel=0.2)
    for centre in (18, 50), (30, 78):
        assert np.array_equal(after == after[centre], before == before[centre])


def test_markers_split_at_the_neck_and_outlast_a_recut():
    result = segment(PAIR, marked(PAIR.shape, {(30, 20): 1, (30, 48): 2}))
    assert np.array_equal(result.recut(0), segment(PAIR).labels)


def test_a_marker_adds_a_missed_object():
    faint = discs(centres=[(54, 84)], radius=6)
    image = noisy(discs(), noise=0) + 12 * faint
    assert count(image) == 5
    labels = segment(image, marked(image.shape, {(54, 84): 1})).labels
    assert np.mean((labels == labels[54, 84]) != faint) < 0.003


@pytest.mark.parametrize("kind", ["grey", "binary", "masked", "volume", "coarse", "padded"])
def test_a_window_equals_the_whole_bit_for_bit(kind):
    rng = np.random.default_rng(0)
    shape, spacing = ((8, 60, 500), (2, 1, 1)) if kind == "volume" else ((460, 500), (1, 1))
    shape, size = ((300, 1300), 23) if kind == "coarse" else (shape, 11)
    clumps = ndi.gaussian_filter(rng.normal(size=shape), np.divide(3 * size / 11, spacing))
    clumps = clumps > clumps.std() / 2
    pixels = clumps if kind == "binary" else noisy(clumps, noise=15)
    if kind == "padded":
        pixels[:220] = 0
    mask = ~discs(shape, [(230, 240), (10, 10)], 14) if kind == "masked" else None
    image = Image.of(pixels, mask=mask, spacing=spacing)
    model = fs.fit(pixels, fs.WatershedFCM(object_size=size), mask=mask, spacing=spacing)
    core = (*[slice(0, n) for n in shape[:2]], slice(215, 280))
    core = core if kind == "volume" else (slice(201, 262), slice(215, 280))
    core = (core[0], slice(615, 680)) if kind == "coarse" else core
    window = tuple(
        slice(max(part.start - reach, 0), part.stop + reach)
        for part, reach in zip(core, halo_of(model, spacing), strict=True)
    )
    inner = tuple(
        slice(c.start - w.start, c.stop - w.start) for c, w in zip(core, window, strict=True)
    )
    whole, piece = (apply_model(model, image.frame(window=w)) for w in (None, window))
    assert 0 < window[-1].start < window[-1].stop < shape[-1]
    assert same_partition(piece.labels[inner], whole.labels[core])
    assert same_partition(piece.oversegmentation[inner], whole.oversegmentation[core])
    assert np.array_equal(piece.memberships[:, *inner], whole.memberships[:, *core])
    assert np.array_equal(
        *(r.maps["boundary strength"][w] for r, w in ((piece, inner), (whole, core)))
    )


def test_objects_move_with_the_image():
    result = segment(NUCLEI)
    assert same_partition(fs.segment(NUCLEI[::-1].T, result.model).labels.T[::-1], result.labels)
    refitted = segment(NUCLEI[::-1].T).labels.T[::-1]  # a fit samples other windows
    assert matched(refitted, result.labels) == refitted.max() == result.labels.max()


def test_a_long_series_is_fitted_on_its_lively_frames():
    frames = np.stack([noisy(discs() & (index == 7), seed=index) for index in range(30)])
    labels = segment(frames, {"frame_axis": 0}).labels
    assert labels.max() == labels[7].max() == 5


def test_a_sparse_mask_of_tiny_objects_is_not_inverted():
    mask = discs((100, 130), [(20, 20), (70, 90), (30, 100)], 2.9)
    assert np.array_equal(segment(mask).labels > 0, mask)


@pytest.mark.filterwarnings("ignore:Most of what stands out")  # the specks are few
@pytest.mark.parametrize(("radius", "bright"), [(2, 150), (7, 62), (40, 60)])
def test_a_few_objects_in_one_of_many_channels(radius, bright):
    shape = 600, 600
    stack = np.stack([noisy(np.zeros(shape), seed=seed) for seed in range(6)])
    stack[4] = noisy(discs(shape, [(70, 90), (330, 510), (520, 200)], radius), bright=bright)
    result = segment(stack, {"channel_axis": 0})
    assert (result.model.channel, result.labels.max()) == (4, 3)


@pytest.mark.filterwarnings("ignore::napari_fuzzyseg.SegmentationWarning")
@pytest.mark.parametrize("axes", ["YXS", "YXC"])
def test_threads_do_not_matter(monkeypatch, axes):
    image = fs.Image(data.immunohistochemistry(), axes=axes)  # it has rival readings
    results = []
    for n_threads in (1, 4):
        monkeypatch.setattr(threads, "n_threads", n_threads)
        results.append(segment(image))
    assert results[0].model.appearance == results[1].model.appearance
    assert np.array_equal(results[0].labels, results[1].labels)


@pytest.mark.parametrize(("shape", "share"), [((60, 70), 0.5), ((12, 20, 20), 0.72)])
def test_only_small_holes_that_are_shallow_throughout_are_filled(shape, share):
    rng = np.random.default_rng(0)
    mask, shallow = rng.random(shape) < share, rng.random(shape) < 0.9
    holes = ndi.label(~mask)[0]
    sizes, deep = np.bincount(holes.ravel()), np.bincount(holes.ravel(), ~shallow.ravel())
    expected = mask | ((sizes < 9) & (deep == 0))[holes]
    assert np.array_equal(without_holes(mask, shallow, None, 9), expected)
