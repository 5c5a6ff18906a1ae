"""`measure` beside scikit-image, and the per cent positive that `classify` finds.

`python -m benchmarks.tables DATA` prints the latter.
"""

import sys
from collections.abc import Iterator
from functools import partial
from itertools import product
from pathlib import Path

import numpy as np
from scipy import ndimage as ndi
from skimage import color, filters
from skimage.measure import regionprops_table

import napari_fuzzyseg as fs
from benchmarks.cases import SpeedCase, read_set
from napari_fuzzyseg.arrays import Array

Field = tuple[Array, Array, float]
"""Labels, their image, and the true per cent of positive objects."""

PROPERTIES = [
    *("label", "num_pixels", "area", "centroid", "equivalent_diameter_area", "bbox", "solidity"),
    *("axis_major_length", "axis_minor_length"),
    *(f"intensity_{kind}" for kind in ("mean", "std", "min", "max")),
]


def speed(_: Path) -> Iterator[SpeedCase]:
    plane, volume = _relief((2000, 2000), 4), _relief((40, 128, 128), 2.5)
    cases = {
        "objects, 4 MP": (ndi.label(plane > 1)[0], plane),
        "3 scattered classes, 4 MP": (np.digitize(plane, [-np.inf, -0.5, 0.5]), plane),
        "objects, 40 × 128 × 128": (ndi.label(ndi.binary_opening(volume > 1.5))[0], volume),
    }
    for name, (labels, image) in cases.items():
        columns = PROPERTIES + ["eccentricity", "perimeter_crofton"] * (labels.ndim == 2)
        peers = {"`regionprops_table`": partial(regionprops_table, labels, image, columns)}
        yield SpeedCase(f"`measure`, {name}", partial(fs.measure, labels, image), peers)


def main(data: Path) -> None:
    print("| Case | Fields | Truth, % | `classify`: mean error | worst | Otsu: mean error |")
    print("|---|---|---|---|---|---|")
    for name, fields in (*_ki67(data / "nuclei-ki67"), *_negative(data), *_fluorescent()):
        shares = [share for *_, share in fields]
        ours, otsu = (
            np.abs([100 * np.mean(find(*field[:2])) for field in fields] - np.array(shares))
            for find in (_by_classify, _by_otsu)
        )
        span = " to ".join(dict.fromkeys(f"{each(shares):.0f}" for each in (min, max)))
        errors = f"{ours.mean():.1f} | {ours.max():.1f} | {otsu.mean():.1f}"
        print(f"| {name} | {len(fields)} | {span} | {errors} |", flush=True)


def _by_classify(labels: Array, image: Array) -> Array:
    axis = None if image.ndim == 2 else -1
    return fs.classify(labels, image, channel_axis=axis)["class"].to_numpy() == 2


def _by_otsu(labels: Array, image: Array) -> Array:
    """Threshold the objects' mean DAB, or their last channel."""
    signal = color.rgb2hed(image) if image.shape[-1] == 3 else np.atleast_3d(image)
    means = fs.measure(labels, signal[..., -1])["mean_intensity"].to_numpy()
    return means > filters.threshold_otsu(means)


def _ki67(folder: Path) -> Iterator[tuple[str, list[Field]]]:
    crops = []
    for path in sorted((folder / "images").iterdir()):
        image, truth, kinds = (
            fs.read(folder / part / path.name).data for part in ("images", "truth", "kinds")
        )
        share = _per_cent(truth, kinds)
        found = fs.segment(image, fs.WatershedFCM()).labels
        yield f"nuclei-ki67 {path.stem}, `WatershedFCM`", [(found, image, share)]
        yield f"nuclei-ki67 {path.stem}, true outlines", [(truth, image, share)]
        for box in product([slice(start, start + 256) for start in (0, 128, 256)], repeat=2):
            crops.append((truth[box], image[box], _per_cent(truth[box], kinds[box])))
        crops += [(truth * (kinds == kind), image, 100.0 * (kind - 1)) for kind in (1, 2)]
    yield "nuclei-ki67, true outlines in crops or of one kind", crops


def _per_cent(truth: Array, kinds: Array) -> float:
    return float(100 * np.mean(fs.measure(truth, kinds)["mean_intensity"] > 1.5))


def _negative(data: Path) -> Iterator[tuple[str, list[Field]]]:
    for name in ("nuclei-monuseg", "nuclei-u2os"):
        fields = [(each.truth, each.image, 0.0) for each in read_set(data / name)]
        yield f"{name}, true outlines", [field for field in fields if field[0].any()]


def _fluorescent() -> Iterator[tuple[str, list[Field]]]:
    """Positive objects are eight times as bright. Each kind varies by a log-normal 0.3."""
    rng = np.random.default_rng(0)

    def field(side: int, share: float, n_channels: int) -> Field:
        n = side**2
        labels = np.kron(np.arange(1, n + 1).reshape(side, side), np.pad(np.ones((6, 6), int), 3))
        is_positive = np.arange(n) < round(share * n)
        signals = [np.full(n, 800), np.where(is_positive, 800, 100)][-n_channels:]
        planes = [np.append(0, each * rng.lognormal(0, 0.3, n))[labels] for each in signals]
        image = rng.normal(np.dstack(planes).squeeze() + 100, 5)
        return labels, image, 100 * is_positive.mean()

    for (side, shares), n_channels in product(
        [(20, (0, 0.01, 0.1, 0.5, 0.9)), (4, (0, 0.1, 0.5, 0.9)), (20, (0.98, 1))], (2, 1)
    ):
        name = f"generated, {side**2} objects, marker {'and DNA' if n_channels == 2 else 'alone'}"
        yield name, [field(side, share, n_channels) for share in shares for _ in range(10)]


def _relief(shape: tuple[int, ...], size: float) -> Array:
    relief = ndi.gaussian_filter(np.random.default_rng(0).normal(size=shape), size)
    return (relief / relief.std()).astype(np.float32)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
