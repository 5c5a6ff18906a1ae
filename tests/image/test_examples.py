import numpy as np
import pytest

from napari_fuzzyseg.image.examples import covering_windows, split_examples
from tests.pictures import discs


def sizes(painting, spacing=(1, 1)):
    return sorted(int(example.inside.sum()) for example in split_examples(painting, spacing))


def test_separate_blobs_and_touching_numbers_are_separate_examples():
    painting = np.zeros((20, 40), np.uint8)
    painting[2:8, 2:8] = painting[2:9, 12:18] = 7
    painting[2:9, 18:22] = 3
    assert sizes(painting) == [28, 36, 42]


def test_a_fragment_stays_with_its_object_but_a_far_speck_does_not():
    painting = np.zeros((20, 40), np.uint8)
    painting[2:10, 2:10] = painting[4, 11] = painting[15, 30:32] = 1
    assert sizes(painting) == [2, 65]


@pytest.mark.parametrize(("hole", "filled"), [(8, True), (3, False)])
def test_a_closed_line_is_filled_and_a_small_hole_is_kept(hole, filled):
    disc = discs((30, 30), [(15, 15)], 10)
    ring = disc & ~discs((30, 30), [(15, 15)], hole)
    assert sizes(ring.astype(np.uint8)) == [(disc if filled else ring).sum()]


@pytest.mark.parametrize(
    ("shape", "spacing", "axis"),
    [
        ((1, 12, 12), (1, 1, 1), 0),
        ((12, 1, 12), (1, 1, 1), 1),
        ((2, 12, 12), (1, 1, 1), 0),
        ((3, 12, 12), (4, 1, 1), None),
        ((8, 12, 12), (1, 1, 1), None),
    ],
)
def test_an_outline_on_few_slices_is_flat(shape, spacing, axis):
    (example,) = split_examples(np.pad(np.ones(shape, np.uint8), 2), spacing)
    assert example.flat_axis == axis


def test_windows_are_shared_and_stay_in_the_image():
    boxes = [(slice(0, 4),), (slice(6, 9),), (slice(40, 70),), (slice(98, 99),)]
    expected = [(slice(0, 10),), (slice(40, 70),), (slice(90, 100),)]
    assert covering_windows(boxes, [10], [100]) == expected
