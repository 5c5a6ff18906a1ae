import numpy as np
import pytest
from scipy import ndimage as ndi

from napari_fuzzyseg.kernels.nearest import nearest_distances


@pytest.mark.parametrize("shape", [(1, 9), (9, 1), (700, 410), (1, 8, 7), (6, 1, 7), (13, 21, 17)])
@pytest.mark.parametrize("share", [0, 0.002, 0.05, 0.6])
def test_distances_equal_scipys_transform(shape, share):
    rng = np.random.default_rng(0)
    points, targets = rng.random(shape) < 0.7, rng.random(shape) < share
    targets.flat[rng.integers(targets.size)] = True
    spacing = rng.uniform(0.2, 3, len(shape))
    expected = ndi.distance_transform_edt(~targets, spacing)[points]
    np.testing.assert_allclose(nearest_distances(points, targets, spacing), expected, rtol=1e-12)
