import numpy as np
import pytest
from scipy import ndimage as ndi

import napari_fuzzyseg as fs
from napari_fuzzyseg.edit.places import Ranking

MERGED, HALVES, FALSE, MISSED = (20, 64), ((60, 57), (60, 63)), (80, 80), (100, 20)


def faulty(depth=()):
    """Discs, or balls in so many slices, whose labels have one fault of each kind."""
    shape = (*depth, 120, 120)
    *z, y, x = np.indices(shape)
    height = (2 * (z[0] - depth[0] // 2)) ** 2 if depth else 0

    def ball(row, column):
        return height + (y - row) ** 2 + (x - column) ** 2 <= 64

    centres = [(row, column) for row in (20, 60, 100) for column in (20, 60, 100)]
    labels = sum(number * ball(*centre) for number, centre in enumerate(centres, 1))
    labels[ball(20, 75)] = 2
    image = ndi.gaussian_filter((labels > 0) * 1.0, 1)
    image += np.random.default_rng(0).normal(0, 0.03, shape)
    labels[ball(60, 60) & (x > 60)] = 10
    labels[ball(*FALSE)] = 11
    labels[ball(*MISSED)] = 0
    return image, labels


def check_faults_come_first(editor, middle=()):
    places = editor.places()
    kinds = {place.number: place.kind for place in places[:5]}
    assert kinds == {2: "merged", 5: "split", 10: "split", 11: "false", 0: "missed"}
    (miss,) = [place for place in places if place.kind == "missed"]
    assert np.abs(np.subtract(miss.point, (*middle, *MISSED))).max() <= 2
    for place in places:
        assert editor.labels[place.point] == place.number
        assert 0 < place.doubt < 1
        if place.number:
            own = editor.labels == place.number
            assert own[place.box].sum() == own.sum()


@pytest.mark.parametrize(
    ("dress", "keywords"),
    [
        (lambda image: image, {}),
        (lambda image: (40000 - 9000 * image).astype(np.uint16), {}),
        (lambda image: image * 1e-12, {}),
        (lambda image: np.dstack([0.5 + image / 4, 0.5 - image / 4, 0 * image]), {}),
        (
            lambda image: np.stack([np.random.default_rng(1).normal(size=image.shape), image]),
            {"channel_axis": 0},
        ),
        (lambda image: np.where(np.arange(120) > 112, np.nan, image), {}),
    ],
    ids=["bright", "dark", "tiny values", "hue alone", "a channel of noise", "not finite"],
)
def test_each_fault_is_found_and_named(dress, keywords):
    image, labels = faulty()
    check_faults_come_first(fs.Editor(dress(image), labels, **keywords))


def test_in_a_volume():
    check_faults_come_first(fs.Editor(*faulty([15]), spacing=(2, 1, 1)), middle=[7])


def test_a_split_is_seen_across_a_dividing_line():
    image, labels = faulty()
    labels[50:70, 60] = 0
    check_faults_come_first(fs.Editor(image, labels))


def test_the_numbers_of_the_objects_do_not_matter():
    image, labels = faulty()
    scattered = labels.astype(np.int64) * 2**33
    assert fs.Editor(image, scattered).doubtful() == [
        number * 2**33 for number in fs.Editor(image, labels).doubtful()
    ]


def test_frames_are_ranked_together_or_singly():
    image, labels = faulty()
    without_false = labels * (labels != 11)
    editor = fs.Editor(np.stack([image] * 2), np.stack([without_false, labels]), frame_axis=0)
    (false,) = [place for place in editor.places() if place.number == 11]
    assert (false.frame, false.point, false.box[0]) == (1, (1, *FALSE), slice(1, 2))
    assert 11 not in editor.doubtful(0)
    assert sorted(editor.doubtful()) == sorted(editor.doubtful(1))


def test_reviewed_places_drop_out_without_measuring_again(monkeypatch):
    editor = fs.Editor(*faulty())
    first = editor.places()
    monkeypatch.setattr(Ranking, "of", None)
    editor.merge(*HALVES), editor.remove(FALSE), editor.add(MISSED)
    editor.accept(MERGED)
    assert editor.places() == first[5:]
    editor.undo(), editor.undo(), editor.undo()
    assert editor.places() == [place for place in first if place.number != 2]


def test_neither_a_dismissed_miss_nor_a_removed_object_is_offered_again():
    image, labels = faulty()
    editor = fs.Editor(image, labels)
    assert editor.accept(MISSED) == 0
    editor.remove((20, 20))
    resumed = fs.Editor(image, editor.labels, review=editor.review)
    assert all(place.number for place in resumed.places())
    assert sum(place.kind == "missed" for place in fs.Editor(image, editor.labels).places()) == 2


def test_an_object_that_an_undo_brings_back_is_ranked():
    editor = fs.Editor(*faulty())
    editor.remove(FALSE)
    assert 11 not in editor.doubtful()
    editor.undo()
    assert 11 in editor.doubtful()[:4]


@pytest.mark.parametrize("shape", [(1, 1), (1, 12), (12, 12), (1, 12, 12), (5, 6, 7)])
@pytest.mark.parametrize("numbers", [[0], [1], [0, 1], [1, 2], [0, 1, 2]])
@pytest.mark.parametrize("content", ["flat", "noise", "not finite"])
def test_any_labels_on_any_image(shape, numbers, content):
    rng = np.random.default_rng(0)
    labels = np.sort(rng.choice(numbers, shape))
    image = {"flat": 0, "noise": 1, "not finite": np.nan}[content] * rng.random(shape)
    editor = fs.Editor(image, labels)
    assert set(editor.doubtful()) == set(labels.flat) - {0}
    assert all(0 <= place.doubt <= 1 for place in editor.places())


def test_blocks_that_are_all_alike_are_not_all_doubtful_in_a_volume():
    inside = np.tile(np.pad(np.ones((8, 8, 8), bool), 4), (1, 3, 3))
    editor = fs.Editor(ndi.gaussian_filter(inside * 1.0, 1), ndi.label(inside)[0])
    assert max(place.doubt for place in editor.places() if place.number) < 0.1
