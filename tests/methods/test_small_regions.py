import numpy as np

from napari_fuzzyseg.methods.small_regions import absorb_small_regions

LABELS = np.array(
    [
        [1, 1, 1, 2, 2, 0, 3],
        [1, 3, 1, 2, 2, 0, 0],
        [1, 1, 3, 2, 2, 2, 2],
        [1, 1, 1, 2, 1, 1, 2],
    ],
    np.uint8,
)


def test_specks_join_their_surroundings_but_not_across_the_mask():
    assert absorb_small_regions(LABELS, 3).tolist() == [
        [1, 1, 1, 2, 2, 0, 3],
        [1, 1, 1, 2, 2, 0, 0],
        [1, 1, 1, 2, 2, 2, 2],
        [1, 1, 1, 2, 2, 2, 2],
    ]


def test_a_region_of_exactly_the_size_stays():
    assert absorb_small_regions(LABELS, 2)[3].tolist() == LABELS[3].tolist()


def test_a_painted_speck_stays():
    painted = np.zeros_like(LABELS)
    painted[1, 1] = 3
    assert absorb_small_regions(LABELS, 3, painted)[1, 1] == 3
