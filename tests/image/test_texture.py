import numpy as np
import pytest
from scipy import ndimage as ndi

import napari_fuzzyseg as fs
from napari_fuzzyseg.image.texture import Texture

TEXTURE = Texture(scales=(1.0, 2.0), n_textured=1)


def features(planes, spacing, valid=None, texture=TEXTURE):
    space = texture.scale_space(np.asarray(planes, np.float32), spacing, valid)
    return space.features().reshape(-1, *planes[0].shape)


def random(*shape):
    return np.random.default_rng(0).random(shape, np.float32)


def reference(plane, spacing):
    """The same features from scipy's filters and LAPACK's eigenvalues."""

    def smooth(image, sigma):
        return ndi.gaussian_filter(image, np.divide(sigma, spacing), mode="reflect", truncate=3)

    def difference(image, axis, taps=(-0.5, 0, 0.5)):
        return ndi.correlate1d(image, taps, axis, mode="nearest") / spacing[axis]

    def second(image, a, b):
        if a == b:
            return difference(image, a, (1, -2, 1)) / spacing[a]
        return difference(difference(image, a), b)

    axes, (fine, coarse) = range(plane.ndim), (smooth(plane.astype(float), s) for s in (1, 2))
    expected = [fine, fine - coarse]
    for sigma, image in ((1, fine), (2, coarse)):
        hessian = np.array([[second(image, a, b) for a in axes] for b in axes])
        eigenvalues = sigma**2 * np.linalg.eigvalsh(np.moveaxis(hessian, (0, 1), (-2, -1)))
        slope = sigma * np.linalg.norm([difference(image, a) for a in axes], axis=0)
        expected += [slope, eigenvalues[..., -1], eigenvalues[..., 0]]
    return [*expected, smooth(np.abs(plane - fine), 2)]


@pytest.mark.parametrize(
    ("shape", "spacing"),
    [((150, 70), (1, 1)), ((9, 31), (1, 1.6)), ((12, 40, 23), (1, 1, 1)), ((7, 9, 8), (2.3, 1, 1))],
)
def test_features_match_scipy(shape, spacing):
    plane = random(*shape)
    np.testing.assert_allclose(features([plane], spacing), reference(plane, spacing), atol=1e-4)


def test_only_the_first_planes_are_textured():
    planes = random(3, 20, 30)
    found = features(planes, (1, 1))
    assert TEXTURE.feature_counts(3) == [9, 2, 2]
    np.testing.assert_allclose(found[11:], reference(planes[2], (1, 1))[:2], atol=1e-5)


def test_a_single_slice_is_a_plane():
    plane = random(20, 30)
    assert np.array_equal(features([plane[None]], (3, 1, 1))[:, 0], features([plane], (1, 1)))


def test_masked_pixels_have_no_influence():
    valid = random(30, 40) > 0.3
    valid[:, :9] = False
    flat = features([np.where(valid, 0.5, 9)], (1, 1), valid)[:, valid]
    np.testing.assert_allclose(flat[0], 0.5, atol=1e-4)
    np.testing.assert_allclose(flat[1:], 0, atol=1e-3)


@pytest.mark.parametrize("spacing", [(1, 1), (2, 1, 1)])
def test_a_window_with_the_halo_equals_the_whole(spacing):
    plane = random(*[36] * len(spacing))
    valid, halo = plane > 0.1, TEXTURE.halo(spacing)
    window = tuple(slice(14 - reach, 20 + reach) for reach in halo)
    part = features([plane[window]], spacing, valid[window])
    whole = features([plane], spacing, valid)[:, *[slice(14, 20)] * len(spacing)]
    assert np.array_equal(part[:, *(slice(reach, reach + 6) for reach in halo)], whole)


@pytest.mark.parametrize("scales", [(), (2.0, 1.0), (0.0,), (1e9,)])
def test_scales_are_checked(scales):
    with pytest.raises(fs.InputError, match="scales"):
        Texture(scales=scales, n_textured=1)
