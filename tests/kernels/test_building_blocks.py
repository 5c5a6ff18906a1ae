import numba
import numpy as np
import pytest
from scipy import ndimage as ndi

from napari_fuzzyseg.kernels import threads
from napari_fuzzyseg.kernels.elementary import log2, power
from napari_fuzzyseg.kernels.jit import kernel
from napari_fuzzyseg.kernels.windows import window_sums

VALUES = np.geomspace(1e-8, 30, 300, dtype=np.float32)


def test_logarithm_and_powers_agree_with_numpy():
    np.testing.assert_allclose([log2(x) for x in VALUES], np.log2(VALUES), rtol=2e-7, atol=2e-7)
    for exponent in np.float32([0.2, 0.85, 2]):
        expected = VALUES.astype(float) ** exponent
        np.testing.assert_allclose([power(x, exponent) for x in VALUES], expected, rtol=5e-6)
        assert (power(np.float32(0), exponent), power(np.float32(1), exponent)) == (0, 1)


@pytest.mark.parametrize(("shape", "radii"), [((9, 11), (2, 1)), ((4, 5, 2), (1, 0, 3))])
def test_window_sums_agree_with_scipy(shape, radii):
    images = np.random.default_rng(0).random((2, *shape), np.float32)
    box = np.ones((1, *(2 * radius + 1 for radius in radii)))
    expected = ndi.convolve(images, box, mode="constant").reshape(2, -1)
    np.testing.assert_allclose(window_sums(images, radii, 3, 37), expected[:, 3:37], rtol=1e-5)


def test_the_pool_keeps_order_nests_and_passes_errors_on(monkeypatch):
    monkeypatch.setattr(threads, "n_threads", 3)
    sums = threads.parallel_map(lambda n: sum(threads.parallel_map(abs, range(n))), range(40))
    assert sums == [n * (n - 1) // 2 for n in range(40)]
    with pytest.raises(ZeroDivisionError):
        threads.parallel_map(lambda n: 1 / (n - 20), range(40))


@pytest.mark.parametrize("n_threads", [1, 3])
def test_two_calls_side_by_side(monkeypatch, n_threads):
    monkeypatch.setattr(threads, "n_threads", n_threads)
    pairs = threads.parallel_map(lambda n: threads.both(lambda: n, lambda: -n), range(40))
    assert pairs == [(n, -n) for n in range(40)]
    for calls in [(int, lambda: 1 / 0), (lambda: 1 / 0, int)]:
        with pytest.raises(ZeroDivisionError):
            threads.both(*calls)


def test_a_kernel_compiles_where_nothing_can_be_cached():
    namespace = {}
    exec("def double(x): return 2 * x", namespace)
    with pytest.raises(RuntimeError, match="cannot cache"):
        numba.njit(cache=True)(namespace["double"])
    assert kernel(namespace["double"])(4) == 8
