from itertools import count, product

import numpy as np
import pytest
from scipy import ndimage as ndi

import napari_fuzzyseg as fs
from benchmarks.scores import object_f1
from napari_fuzzyseg import scenes
from napari_fuzzyseg.edit.learning.differences import Difference, corrections, differences
from napari_fuzzyseg.edit.learning.lesson import suits
from napari_fuzzyseg.edit.learning.proposal import Proposal, ReviewedFrame
from napari_fuzzyseg.edit.learning.support import ScoredProposal, mean_support
from napari_fuzzyseg.edit.review import Review


def lobes_of(editor, truth, cell):
    """Return a point in each of the machine's objects that lie in a true one."""
    return [place.point for place in editor.places() if place.number and truth[place.point] == cell]


def with_merges(image, labels, truth, **keywords):
    editor = fs.Editor(image, labels, **keywords)
    for cell in 3, 11, 19, 27, 35:
        editor.merge(*lobes_of(editor, truth, cell))
    return editor


@pytest.fixture(scope="module")
def dividing():
    image, truth = scenes.dividing_cells()
    return image, fs.segment(image, fs.WatershedFCM()).labels, truth


def test_a_few_merges_teach_the_rest_and_the_next_image(dividing):
    editor = with_merges(*dividing)
    before, counts = editor.labels.copy(), editor.review.counts(editor.labels)
    corrected = editor.review.tally(before, 0).corrected
    assert object_f1(before, dividing[2]) < 0.2

    model = editor.learn()
    assert object_f1(editor.labels, dividing[2]) > 0.95
    for number in corrected:
        assert np.array_equal(editor.labels == number, before == number)
    assert editor.review.tally(editor.labels, 0).corrected == corrected
    assert editor.review.removed(editor.labels) == []
    assert set(editor.doubtful()) == set(editor.labels.flat) - {0, *corrected}
    image, truth = scenes.dividing_cells(seed=1)
    assert object_f1(fs.segment(image, model).labels, truth) > 0.95

    editor.undo()
    assert np.array_equal(editor.labels, before)
    assert editor.review.counts(editor.labels) == counts


def test_removed_objects_stay_away_and_the_parameters_are_kept(dividing):
    editor, truth = with_merges(*dividing), dividing[2]
    for point in lobes_of(editor, truth, 7):
        editor.remove(point)
    method = fs.WatershedFCM(min_size=9)
    for _ in range(2):
        editor.learn(method)
        assert not editor.labels[truth == 7].any()
        assert len(editor.review.removed(editor.labels)) == 2
    assert object_f1(editor.labels, truth) > 0.9
    assert editor.lesson(fs.fit(dividing[0], method)).method == method
    assert editor.lesson(fs.Otsu()).method == fs.WatershedFCM()


def test_what_is_reviewed_while_it_learns_is_kept(dividing):
    editor, truth = with_merges(*dividing), dividing[2]
    lesson = editor.lesson()
    editor.accept(lobes_of(editor, truth, 1)[0])
    editor.remove(lobes_of(editor, truth, 2)[0])
    before, kept = editor.labels.copy(), np.isin(truth, [1, 2])
    learned = lesson.learn()
    assert np.array_equal(editor.labels, before)
    editor.adopt(learned)
    assert np.array_equal(editor.labels[kept], before[kept])
    assert object_f1(editor.labels * ~kept, truth * ~kept) > 0.9
    assert learned.summary.startswith("Learned: 35 merged")


def test_corrections_in_one_frame_improve_another(dividing):
    other = scenes.dividing_cells(seed=1)
    labels = np.stack([dividing[1], fs.segment(other.image, fs.WatershedFCM()).labels])
    truth = np.stack([dividing[2], 0 * other.truth])
    editor = with_merges(np.stack([dividing[0], other.image]), labels, truth, frame_axis=0)
    before = editor.labels.copy()
    editor.learn()
    assert object_f1(editor.labels[1], other.truth) > 0.95
    editor.undo()
    assert np.array_equal(editor.labels, before)


def test_in_a_colour_volume_a_few_removals_clear_the_debris():
    z, y, x = np.indices((16, 96, 96))
    truth = np.zeros(z.shape, np.uint8)
    for number, (row, column) in enumerate(product((16, 48, 80), repeat=2), 1):
        truth[(2 * z - 16) ** 2 + (y - row) ** 2 + (x - column) ** 2 <= 81] = number
    grey = ndi.gaussian_filter((truth > 0) * 1.0, 0.7)
    image = grey[..., None] * [0.6, 0.2, 0.5] + np.random.default_rng(0).normal(
        0.2, 0.03, (*z.shape, 3)
    )
    labels, specks = truth.copy(), list(product((3, 11), (31, 63), (31, 63)))
    for number, speck in enumerate(specks, 10):
        labels[tuple(slice(at, at + 3) for at in speck)] = number
    editor = fs.Editor(image, labels, spacing=(2, 1, 1))
    editor.remove(specks[0]), editor.remove(specks[1])
    editor.learn()
    assert np.array_equal(editor.labels, truth)


def test_odd_examples_do_not_wreck_a_good_result():
    image, truth = scenes.touching_nuclei()
    labels = fs.segment(image, fs.WatershedFCM()).labels
    editor = fs.Editor(image, labels)
    speck = ndi.binary_dilation(ndi.distance_transform_edt(truth == 0) > 14.5) & (labels == 0)
    editor.labels[ndi.label(speck)[0] == 1] = 99
    before = editor.labels.copy()
    assert (
        object_f1(fs.segment(image, fs.WatershedFCM(), examples=before == 99).labels, truth) < 0.5
    )
    assert editor.learn() is None
    assert np.array_equal(editor.labels, before)
    assert not editor.undo()


def test_a_model_suits_its_own_kind_of_image_and_not_another(dividing):
    model = with_merges(*dividing).learn()
    assert suits(model, fs.Image(scenes.dividing_cells(seed=1).image))
    assert not suits(model, fs.Image(-scenes.touching_nuclei().image.astype(float)))


def test_without_a_review_there_is_nothing_to_learn(dividing):
    with pytest.raises(fs.InputError, match="Accept or correct"):
        fs.Editor(*dividing[:2]).learn()


OLD = np.array([[1, 1, 2, 2, 0, 3, 3, 3, 3, 0, 4, 0, 0, 0, 5, 5, 5, 0, 6, 6, 6, 6]])
NEW = np.array([[1, 1, 1, 1, 0, 3, 3, 8, 8, 0, 0, 0, 9, 0, 5, 5, 0, 0, 0, 6, 0, 0]])
FIXES = {
    ("merged", (1, 2), (1,)),
    ("split", (3,), (3, 8)),
    ("removed", (4,), ()),
    ("added", (), (9,)),
    ("redrawn", (5,), (5,)),
    ("redrawn", (6,), (6,)),
}


def test_differences_are_named_from_pixels_and_from_a_review_alike():
    found = differences(OLD, NEW)
    assert [each.old for each in found if each.is_slight] == [[5]]
    for listed in found, corrections(NEW, Review.of(OLD).tally(NEW, 0)):
        assert {(each.fix, tuple(each.old), tuple(each.new)) for each in listed} == FIXES


def test_new_objects_inherit_numbers_unless_theirs_have_a_meaning():
    old, found = np.array([[1, 1, 1, 1, 0, 2, 2, 0, 0]]), np.array([[7, 7, 8, 8, 0, 0, 0, 0, 2]])
    review = Review.of(old).frames[0].accepting(old, [2])
    frame = ReviewedFrame(old, review)
    proposal = Proposal.of(found, frame)
    assert proposal.drawn_on(frame, count(20)).tolist() == [[1, 1, 20, 20, 0, 2, 2, 0, 21]]
    assert proposal.drawn_on(frame, None).tolist() == [[7, 7, 8, 8, 0, 2, 2, 0, 0]]


def test_a_swarm_of_additions_does_not_outvote_the_harm_to_the_rest():
    supports = [(Difference([n], []), -0.3) for n in range(1, 16)]
    supports += [(Difference([], [n]), 0.1) for n in range(1, 201)]
    proposal = Proposal(np.zeros((1, 1), int), [each for each, _ in supports], {})
    assert mean_support([ScoredProposal(proposal, supports)]) == pytest.approx(
        (15 * -0.3 + 20 * 0.1) / 40
    )


def test_cells_learn_from_corrections_and_keep_their_nuclei():
    image, truth, nuclei = scenes.stained_cells()
    seeded = fs.Image(image, axes="CYX", seeds=nuclei)
    editor = fs.Editor(seeded, fs.segment(seeded, fs.CellsFromNuclei(distance=2.0)).labels)
    for number in editor.doubtful()[:5]:
        editor.labels[truth == number] = number
    assert object_f1(editor.labels, truth) < 0.2
    editor.learn(fs.CellsFromNuclei())
    assert object_f1(editor.labels, truth) > 0.9
    assert np.array_equal(editor.labels[nuclei > 0], nuclei[nuclei > 0])
