"""`WatershedFCM` on its defaults, whatever else is in the picture."""

import io

import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageFont
from scipy import ndimage as ndi
from scipy.spatial import KDTree

import napari_fuzzyseg as fs
from napari_fuzzyseg import scenes
from tests.object_scenes import matched, pairs, photographed, scattered, sheet, slide
from tests.pictures import same_partition

TRUTH = scattered([12] * 25)
PLAIN = photographed(500 * (TRUTH > 0))
NOISE = np.random.default_rng(1).normal(size=(300, 300))


def labels_of(image, **parameters):
    return fs.segment(image, fs.WatershedFCM(**parameters)).labels


def assert_finds(labels, truth, extra=0):
    assert matched(labels, truth) == truth.max()
    assert labels.max() <= truth.max() + extra


def painted(image, where, value):
    image = image.copy()
    image[where] = value
    return image


def lettering(shape):
    sign = Image.new("L", shape[::-1])
    ImageDraw.Draw(sign).text((200, shape[0] - 28), "DAPI 50 um", 255, ImageFont.load_default(24))
    return np.array(sign) > 127


def jpeg(image):
    Image.fromarray(image.astype(np.uint8)).save(file := io.BytesIO(), "JPEG", quality=75)
    return np.array(Image.open(file))


@pytest.mark.parametrize(
    "radii",
    [[50] * 2 + [5] * 30, [45] * 5 + [4.5] * 8, [40] + [4] * 50, np.geomspace(45, 4.5, 20)],
    ids=["mostly small", "mostly large", "one large", "every size"],
)
def test_objects_from_one_to_ten_times_as_wide(radii):
    truth = scattered(radii)
    assert_finds(labels_of(photographed(500 * (truth > 0))), truth)


@pytest.mark.parametrize("n_bright", [3, 12])
def test_some_objects_ten_times_as_bright(n_bright):
    heights = np.where(n_bright < TRUTH, 300, 3000) * (TRUTH > 0)
    assert_finds(labels_of(photographed(heights)), TRUTH)


def test_rods():
    truth = scattered([5] * 40, length=4)
    assert_finds(labels_of(1000 - photographed(500 * (truth > 0))), truth)


@pytest.mark.parametrize("radius", [8, 12])
def test_flat_discs_that_overlap_deeply(radius):
    truth = pairs(1.4, radius, n=4)
    assert_finds(labels_of(photographed(500 * (truth > 0))), truth)


def test_small_discs_that_fill_the_picture():
    rows, columns = np.indices((10, 9)).reshape(2, -1)
    centres = 12.3 * np.stack([0.866 * rows, columns + rows % 2 / 2], axis=1)
    distance, nearest = KDTree(centres).query(np.moveaxis(np.indices((96, 96)), 0, -1))
    truth = (nearest + 1) * (distance < 6)
    labels = labels_of(photographed(500 * (truth > 0)))
    assert matched(labels, truth, 0.5) >= 0.85 * len(np.unique(truth))


def test_one_object_that_fills_a_small_crop():
    truth = (np.hypot(*np.indices((40, 40)) - 20) < 16).astype(int)
    assert_finds(labels_of(photographed(500 * truth)), truth)


@pytest.mark.parametrize("contrast", [500, -500])
@pytest.mark.parametrize("n_solid", [0, 12])
def test_rings_are_found_whole(contrast, n_solid):
    cores = ndi.distance_transform_edt(n_solid < TRUTH) > 4
    assert_finds(labels_of(photographed(contrast * ((TRUTH > 0) & ~cores), ground=700)), TRUTH)


def test_binary_rings_stay_whole_and_keep_their_holes():
    rings = TRUTH * (ndi.distance_transform_edt(TRUTH) <= 4)
    assert same_partition(labels_of(rings > 0), rings)


def test_a_model_of_a_sheet_follows_a_dimmer_one():
    image, truth = sheet(n=300, texture=0.05)
    labels = fs.segment(400 + (image - 400.0) / 5, fs.fit(image, fs.WatershedFCM())).labels
    assert matched(labels, truth) >= 0.9 * truth.max()


@pytest.mark.parametrize("borders", ["bright", "dark"])
def test_cells_that_tile_the_picture_share_their_borders(borders):
    image, truth = sheet()
    labels = labels_of(image if borders == "bright" else 1000 - image)
    assert matched(labels, truth) >= 0.95 * max(truth.max(), labels.max())
    assert np.mean(labels > 0) > 0.98


@pytest.mark.parametrize(
    ("where", "value", "extra"),
    [
        (np.s_[370:376, 280:360], 4095, 0),
        (np.s_[370:376, 280:360], 0, 0),
        (np.s_[370:373, 100:103], 65535, 1),
        (lettering(TRUTH.shape), 4095, 8),
        (np.random.default_rng(0).random(TRUTH.shape) < 0.004, 5000, 0),
    ],
    ids=["white bar", "black bar", "speck", "lettering", "hot pixels"],
)
def test_marks_leave_the_objects_as_they_were(where, value, extra):
    assert_finds(labels_of(painted(PLAIN, where, value)), TRUTH, extra)


def test_a_scale_bar_does_not_outvote_a_few_faint_objects():
    truth = scattered([12] * 6)
    image = painted(photographed(100 * (truth > 0), 5), np.s_[368:376, 280:360], 4095)
    assert_finds(labels_of(image), truth)


@pytest.mark.parametrize(
    "image",
    [
        np.rint(7 + 0.5 * NOISE).astype(np.uint8),
        np.rint(7 + 0.2 * NOISE).astype(np.uint8),
        np.random.default_rng(0).poisson(0.3, NOISE.shape).astype(np.uint8),
        np.random.default_rng(0).poisson(2, (20, 60, 60)).astype(np.uint16) * 16,
        (3 * NOISE - 2).clip(0).astype(np.uint8),
        (3 * NOISE - 6).clip(0).astype(np.uint8),
        ndi.gaussian_filter(NOISE, 0.7),
        ndi.gaussian_filter(NOISE, 4),
        jpeg(20 + 3 * NOISE),
        jpeg(20 + 1.5 * NOISE),
        ndi.zoom(NOISE[:100, :100], 4),
        np.kron(NOISE[:150, :150], np.ones((2, 2))),
        NOISE + 30 * np.exp(-((np.indices(NOISE.shape) - 150) ** 2).sum(0) / 150**2),
        NOISE + np.linspace(0, 40, 300),
        np.pad(100 + 5 * NOISE, 30),
        np.kron(NOISE[:100, :100], np.ones((5, 5))),
        ndi.zoom(NOISE[:60, :60], 8.5, order=0),
        NOISE - ((np.indices(NOISE.shape) - 150) ** 2).sum(0) / 400,
    ],
)
def test_an_empty_field_holds_no_objects(image):
    with pytest.warns(fs.SegmentationWarning, match="No objects stand out"):
        assert not labels_of(image).any()


def test_a_fit_that_drops_most_of_its_foreground_says_so():
    clouds = ndi.gaussian_filter(np.random.default_rng(0).normal(size=TRUTH.shape), 20)
    image = photographed(500 * (scattered([4] * 8) > 0) + 200 * clouds / clouds.std(), 25, 2000)
    with pytest.warns(fs.SegmentationWarning, match="unsure"):
        labels_of(image)


def test_objects_in_a_picture_that_was_enlarged_without_interpolation():
    blocks = np.ones((4, 4), int)
    assert_finds(labels_of(np.kron(PLAIN, blocks)), np.kron(TRUTH, blocks))


@pytest.mark.parametrize("value", [0, 4000])
@pytest.mark.parametrize("widths", [10, ((0, 150), (80, 0))])
def test_padding_changes_nothing_inside(value, widths):
    image = np.pad(PLAIN + 2000, widths, constant_values=value)
    assert_finds(labels_of(image), np.pad(TRUTH, widths))


def test_the_corners_of_a_rotated_picture_are_no_objects():
    image, truth = ndi.rotate(1000 - PLAIN, 30, order=1), ndi.rotate(TRUTH, 30, order=0)
    assert_finds(labels_of(image), truth)


def test_objects_that_the_padding_cuts_are_border_objects():
    image, truth = PLAIN[:, 100:], TRUTH[:, 100:]
    whole = np.setdiff1d(truth, truth[:, :3])
    assert 0 < len(whole) < len(np.unique(truth)) - 1
    assert labels_of(np.pad(image, ((0, 0), (60, 0))), drop_border=True).max() == len(whole)


def test_a_bleaching_series_keeps_its_objects():
    signal = ndi.gaussian_filter(1000.0 * (TRUTH > 0), 1)
    frames = np.random.default_rng(0).poisson([100 + f * signal for f in (1, 0.3, 0.05, 0)])
    *lit, empty = fs.segment(frames, fs.WatershedFCM(), frame_axis=0).labels
    assert [(matched(frame, TRUTH), len(np.unique(frame)) - 1) for frame in lit] == [(25, 25)] * 3
    assert not empty.any()


def test_a_fitted_model_finds_objects_ten_times_dimmer():
    model = fs.fit(photographed(3000 * (TRUTH > 0), 8), fs.WatershedFCM())
    assert_finds(fs.segment(photographed(300 * (TRUTH > 0), 8), model).labels, TRUTH)


def test_pale_blue_nuclei_beside_dark_brown_ones():
    image = slide(0.45 * (TRUTH > 0), dab=2.5 * (TRUTH % 3 == 1))
    assert_finds(labels_of(image), TRUTH)
    assert labels_of(image, channel="DAB").max() == 9


def test_nuclei_among_denser_patches_of_eosin():
    patches = scattered([16] * 20, seed=5) > 0
    result = fs.segment(slide(0.7 * (TRUTH > 0), 0.4 + patches), fs.WatershedFCM())
    assert result.model.chosen["channel"] == "haematoxylin"
    assert_finds(result.labels, TRUTH)
    assert labels_of(slide(0.7 * (TRUTH > 0), 0.4 + patches), channel="eosin").max() == 20


@pytest.fixture
def channels():
    """Fibres, many nuclei and a few spots."""
    fibres = ndi.gaussian_filter(np.random.default_rng(2).normal(size=TRUTH.shape), (12, 1)).clip(0)
    spots = scattered([10] * 8, seed=3) > 0
    planes = [photographed(20_000 * fibres), PLAIN, photographed(900 * spots, seed=4)]
    return fs.Image(np.stack(planes), axes="CYX", channel_names=("actin", "DNA", "PH3"))


def test_one_channel_is_chosen_and_named(channels):
    with pytest.warns(fs.SegmentationWarning, match="channel 'DNA'.*others.*'PH3'"):
        result = fs.segment(channels, fs.WatershedFCM())
    assert result.model.chosen == {
        "channel": "DNA",
        "object_size": pytest.approx(24, rel=0.1),
        "polarity": "bright",
        "kind": "solid",
    }
    assert_finds(result.labels, TRUTH)


@pytest.mark.parametrize("channel", [2, "2", "PH3", " ph3"])
def test_a_channel_by_index_or_name(channels, channel):
    labels = labels_of(channels, channel=channel)
    assert labels.max() == 8
    assert same_partition(labels, labels_of(channels.data[2]))


@pytest.mark.parametrize(
    ("channel", "cause"),
    [
        (3, "no channel 3. Choose from 0 to 2, 'actin', 'DNA', 'PH3'"),
        ("hematoxylin", "need an RGB image"),
        (-1, "greater than or equal to 0"),
    ],
)
def test_a_channel_that_is_not_there(channels, channel, cause):
    with pytest.raises(fs.InputError, match=cause):
        labels_of(channels, channel=channel)


def test_sensitivity_admits_fainter_objects():
    image = photographed(np.where(TRUTH > 8, 500, 40 + 12 * TRUTH) * (TRUTH > 0), 5)
    counts = [labels_of(image, sensitivity=value).max() for value in (0, 0.5, 1)]
    assert 17 <= counts[0] < counts[1] <= counts[2] == 25


def test_least_and_greatest_size():
    truth = scattered([20] * 3 + [12] * 5 + [7] * 6)
    image = photographed(500 * (truth > 0))
    areas = np.sort(np.bincount(labels_of(image).ravel())[1:])
    labels = labels_of(image, min_size=int(areas[6]), max_size=int(areas[10]))
    assert np.array_equal(np.unique(labels), np.arange(6))
    assert matched(labels, truth * (truth > 3) * (truth <= 8)) == 5
    with pytest.raises(fs.InputError, match="below min_size"):
        fs.WatershedFCM(min_size=50, max_size=20)


def test_pale_nuclei_are_found_among_black_ones():
    truth = scattered([11] * 60)
    image = slide(0.05 + 0.25 * (truth > 0), dab=6 * ((truth > 0) & (truth % 2 == 0)))
    assert matched(fs.segment(image, fs.WatershedFCM()).labels, truth, 0.5) == 60


@pytest.mark.parametrize(
    "colours",
    [[(230, 110, 170)], [(130, 50, 160)], [(245, 140, 20), (30, 60, 200)]],
    ids=["pink", "violet", "orange and blue"],
)
def test_coloured_objects_on_white_are_not_taken_for_a_slide(colours):
    palette = np.array([(240, 240, 238), *(colours * TRUTH.max())], float)
    picture = np.random.default_rng(0).normal(ndi.gaussian_filter(palette[TRUTH], (1, 1, 0)), 3)
    assert_finds(labels_of(picture.clip(0, 255).astype(np.uint8)), TRUTH)


def test_a_few_nuclei_in_much_eosin():
    truth = scattered([8] * 4)
    assert_finds(labels_of(slide(1.0 * (truth > 0), 0.7 * (np.arange(len(truth)) > 30))), truth)


@pytest.mark.parametrize("n_slices", [1, 2, 3, 8, 20])
def test_a_stack_that_is_thinner_than_its_objects(n_slices):
    truth = np.stack([TRUTH] * n_slices)
    stack = np.stack([PLAIN] * n_slices) + np.random.default_rng(0).normal(0, 20, truth.shape)
    assert_finds(labels_of(fs.Image(stack, "ZYX")), truth)


def stained(*shown):
    """Return a channel for each mask, with photon noise."""
    return np.random.default_rng(0).poisson([100 + 600 * each for each in shown])


@pytest.mark.filterwarnings("ignore:The objects are those of channel")
@pytest.mark.parametrize("n_markers", [1, 3])
@pytest.mark.parametrize("n_positive", [8, 20, 40])
def test_a_counterstain_goes_before_a_marker_in_some_of_its_nuclei(n_markers, n_positive):
    truth = scattered([10] * 60)
    markers = [(truth > 5 * n) & (truth <= 5 * n + n_positive) for n in range(n_markers)]
    assert_finds(labels_of(fs.Image(stained(*markers, truth > 0), "CYX")), truth)


@pytest.mark.filterwarnings("ignore:The objects are those of channel")
def test_a_named_dna_stain_goes_before_other_objects_unless_spots_are_sought():
    few = scattered([8] * 5)
    image = fs.Image(stained(TRUTH > 0, few > 0), "CYX", channel_names=["GFP", "Hoechst 33342"])
    assert fs.fit(image.replace(channel_names=()), fs.WatershedFCM()).channel == 0
    assert fs.fit(image, fs.WatershedFCM()).channel == "Hoechst 33342"
    assert fs.fit(image, fs.WatershedFCM(kind="spots")).channel == "GFP"


def test_crowded_nuclei_out_of_focus_are_no_uneven_light():
    scene, crop = scenes.ki67_slide(), np.s_[60:220, 60:220]
    blurred = ndi.gaussian_filter(scene.image.astype(float), (3, 3, 0))[crop]
    picture = np.random.default_rng(0).normal(blurred, 1).clip(0, 255).astype(np.uint8)
    truth = scene.truth[crop]
    assert matched(labels_of(picture), truth, 0.5) > 0.7 * len(np.unique(truth[truth > 0]))
