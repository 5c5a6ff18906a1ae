import numpy as np
import pytest
from scipy import ndimage as ndi
from scipy.special import ellipe
from skimage.measure import regionprops_table

import napari_fuzzyseg as fs


def ragged(shape, seed=0):
    """Objects of every size down to a pixel, some in several parts."""
    noise = ndi.gaussian_filter(np.random.default_rng(seed).normal(size=shape), 1.2)
    return ndi.label(noise > noise.std())[0] % 40


def ellipsoid(radii, spacing):
    steps = [np.arange(-r - 1.23, r + 2, step) / r for r, step in zip(radii, spacing, strict=True)]
    return (sum(at**2 for at in np.meshgrid(*steps, indexing="ij")) <= 1).astype(int)


@pytest.mark.parametrize("shape", [(50, 60), (130, 140), (1, 90), (90, 1)])
def test_perimeter_and_solidity_agree_with_scikit_image(shape):
    labels = ragged(shape)
    expected = regionprops_table(labels, properties=["perimeter_crofton", "solidity"])
    table = fs.measure(labels)
    assert len(table) > 2
    np.testing.assert_allclose(table.perimeter, expected["perimeter_crofton"])
    np.testing.assert_allclose(table.solidity, expected["solidity"])


@pytest.mark.filterwarnings("ignore:Failed to get convex hull", "ignore:divide by zero")
def test_solidity_in_3d_agrees_with_scikit_image():
    labels = ndi.grey_dilation(ragged((16, 24, 28)), 2)
    expected = regionprops_table(labels, properties=["solidity"])["solidity"]
    is_solid = np.isfinite(expected)  # it has no hull for what is flat
    assert is_solid.sum() > 10
    np.testing.assert_allclose(fs.measure(labels).solidity[is_solid], expected[is_solid])


def test_a_voxel_a_line_and_a_sheet_are_convex():
    labels = np.zeros((5, 6, 7), int)
    labels[0, 0, 0], labels[1, 1, 1:5], labels[3, 1:5, 1:5] = 1, 2, 3
    assert fs.measure(labels).solidity.tolist() == [1, 1, 1]


@pytest.mark.parametrize("spacing", [(1, 1), (0.5, 1.5), (1, 0.25)])
@pytest.mark.parametrize("radii", [(40, 40), (30, 50), (50, 30)])
def test_the_perimeter_of_an_ellipse(radii, spacing):
    exact = 4 * max(radii) * ellipe(1 - (min(radii) / max(radii)) ** 2)
    table = fs.measure(ellipsoid(radii, spacing), spacing=spacing)
    # Four directions have no bias over all orientations, which a circle has in equal parts.
    assert table.perimeter[0] == pytest.approx(exact, rel=0.01 if radii[0] == radii[1] else 0.04)


@pytest.mark.parametrize("spacing", [(1, 1, 1), (2.5, 0.5, 0.5), (0.5, 1, 2)])
def test_the_surface_of_a_sphere_and_a_spheroid(spacing):
    sphere = fs.measure(ellipsoid((20, 20, 20), spacing), spacing=spacing)
    assert sphere.surface_area[0] == pytest.approx(4 * np.pi * 400, rel=0.01)
    eccentricity = np.sqrt(1 - (15 / 25) ** 2)
    exact = 2 * np.pi * 15**2 * (1 + 25 / (15 * eccentricity) * np.arcsin(eccentricity))
    prolate = fs.measure(ellipsoid((25, 15, 15), spacing), spacing=spacing)
    assert prolate.surface_area[0] == pytest.approx(exact, rel=0.04)


def test_every_end_of_every_axis_is_border():
    labels = np.zeros((5, 5, 5), int)
    for number, at in enumerate([(0, 2, 2), (4, 2, 2), (2, 0, 2), (2, 2, 4), (2, 2, 2)], 1):
        labels[at] = number
    assert fs.measure(labels).touches_border.tolist() == [True] * 4 + [False]
    assert fs.measure(labels[2:3]).touches_border.tolist() == [True, True, False]
