"""Every method beside a peer and the floor, on four kinds of image at two sizes.

Run `python -m benchmarks.scaling`, or add the sizes in megapixels. It takes ten minutes or so.
"""

import math
import sys
import tracemalloc
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
from skimage import data as samples
from skimage import filters, segmentation

import napari_fuzzyseg as fs
from benchmarks import clustering_peers as peers
from benchmarks.cases import Example, best_time
from benchmarks.objects import distance_recipe
from napari_fuzzyseg import scenes
from napari_fuzzyseg.arrays import Array
from napari_fuzzyseg.methods.registry import comparable_methods


def images(n_pixels: float) -> Iterator[tuple[str, Array]]:
    """Yield images with a last axis of channels, mirrored out to about `n_pixels`."""
    rng = np.random.default_rng(0)
    side, edge = round(n_pixels ** (1 / 2)), round(n_pixels ** (1 / 3))
    nuclei = _grown(scenes.touching_nuclei().image, side)
    yield "2D grey", nuclei[..., None]
    yield "RGB", _grown(samples.immunohistochemistry(), side, side, 3)
    balls = np.linalg.norm(np.indices((24, 24, 24)) - 11.5, axis=0) < 10
    volume = 1000 + 2000 * _grown(balls, edge) + rng.normal(0, 150, (edge,) * 3)
    yield "3D 16-bit", volume.astype(np.uint16)[..., None]
    spectra = rng.uniform(0.2, 1, (5, 8)).astype(np.float32)
    stack = spectra[_grown(scenes.patches(4).truth, side)] * (
        1 + nuclei[..., None] / np.float32(99)
    )
    yield "8-channel float", stack + 0.03 * rng.standard_normal(stack.shape, np.float32)


def otsu(image: Array) -> Array:
    grey = _grey(image)
    return grey > filters.threshold_otsu(grey)


def mixture(image: Array) -> Array:
    from sklearn.mixture import GaussianMixture

    return GaussianMixture(7, random_state=0).fit_predict(_grey(image).reshape(-1, 1))


def distance_watershed(image: Array) -> Array:
    grey = _grey(image)
    return distance_recipe(Example(grey, grey), sigma=1, min_distance=8)


def slic(image: Array) -> Array:
    return segmentation.slic(image, n_segments=math.prod(image.shape[:-1]) // 400, max_num_iter=5)


K_MEANS = {"OpenCV": peers.opencv, "scikit-learn": peers.scikit_learn}
C_MEANS = {"scikit-fuzzy": peers.scikit_fuzzy}
PEERS: dict[str, dict[str, Callable[[Array], Any]]] = {
    "otsu": {"scikit-image": otsu},
    "kmeans": K_MEANS,
    "rough-kmeans": K_MEANS,
    "gmm-threshold": {"scikit-learn": mixture},
    "watershed-fcm": {"scikit-image": distance_watershed},
    "superpixel-fcm": {"SLIC alone": slic},
}


def floor(image: Array, result: fs.Result) -> None:
    """Read the input once, and write fresh outputs once."""
    image.max()
    for output in _outputs(result):
        np.ones_like(output)


def row(method: fs.Method, image: Array, timed: dict[Any, float]) -> str:
    run = partial(fs.segment, image, method, channel_axis=-1)
    seconds = best_time.__wrapped__(run)
    tracemalloc.start()
    result = run()
    extra = tracemalloc.get_traced_memory()[1] - sum(a.nbytes for a in _outputs(result))
    tracemalloc.stop()
    rivals = PEERS.get(method.name, C_MEANS)
    for peer in set(rivals.values()) - set(timed):
        timed[peer] = best_time.__wrapped__(partial(peer, image), least_runs=1)
    name = min(rivals, key=lambda name: timed[rivals[name]])
    least = best_time.__wrapped__(partial(floor, image, result))
    ratio = timed[rivals[name]] / seconds
    return f"{1000 * seconds:.0f} | {1000 * least:.1f} | {ratio:,.1f}× {name} | {extra / 1e6:.0f}"


def named_channel_row(image: Array) -> str:
    """Neither side has to choose a channel or to average them."""
    peer = best_time.__wrapped__(partial(distance_watershed, image[..., :1]))
    return row(fs.WatershedFCM(channel=0), image, {distance_watershed: peer})


def main(sizes: list[float]) -> None:
    methods = [
        method(n_classes=peers.K)
        if "tol" in method.model_fields and not method.finds_objects
        else method()
        for method in comparable_methods().values()
        if not method.needs_scribbles  # those are timed in strokes.py
    ]
    columns = "".join(f" {size:g} MP: ms | floor | against | MB |" for size in sizes)
    for sized in zip(*(images(size * 1e6) for size in sizes), strict=True):
        print(f"\n| {sized[0][0]} |{columns}\n|---|{'---|' * 4 * len(sizes)}")
        timings: list[dict[Any, float]] = [{} for _ in sizes]
        for method in methods:
            cells = [row(method, image, t) for (_, image), t in zip(sized, timings, strict=True)]
            print(f"| {type(method).__name__} | {' | '.join(cells)} |", flush=True)
        if sized[0][1].shape[-1] > 3:
            cells = [named_channel_row(image) for _, image in sized]
            print(f"| WatershedFCM, told the channel | {' | '.join(cells)} |", flush=True)


def _grown(image: Array, *shape: int) -> Array:
    lengths = np.broadcast_to(shape, image.ndim)
    padded = np.pad(image, [(0, extra) for extra in (lengths - image.shape).clip(0)], "symmetric")
    return np.ascontiguousarray(padded[tuple(slice(n) for n in lengths)])


def _grey(image: Array) -> Array:
    return image[..., 0] if image.shape[-1] == 1 else image.mean(axis=-1, dtype=np.float32)


def _outputs(result: fs.Result) -> list[Array]:
    arrays = result.labels, result.memberships, result.uncertainty, result.oversegmentation
    return [array for array in (*arrays, *result.maps.values()) if array is not None]


if __name__ == "__main__":
    main([float(size) for size in sys.argv[1:]] or [0.5, 5])
