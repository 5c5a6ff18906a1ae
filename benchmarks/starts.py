"""The rough-set start against random starts: `python -m benchmarks.starts DATA`."""

import sys
from pathlib import Path

import numpy as np
from skimage import data as samples
from sklearn.cluster import KMeans

import napari_fuzzyseg as fs
from benchmarks.cases import read_set
from napari_fuzzyseg import scenes
from napari_fuzzyseg.arrays import Array
from napari_fuzzyseg.kernels.clustering import HARD
from napari_fuzzyseg.methods.clustering.loop import c_means_step, iterate

RANDOM_STARTS = 10


def inertia(points: Array, centres: Array) -> float:
    return ((points[:, None] - centres) ** 2).sum(axis=-1).min(axis=1).sum()


def contest(image: Array, k: int) -> list[float]:
    """Return iterations and inertia of the rough start, then the random starts' means.

    All stop by the same rule. Inertia is relative to scikit-learn's, of three k-means++ starts.
    """
    method = fs.RoughKMeans(n_classes=k, color_space="channels")
    model = fs.fit(image, method)
    features = model.encoder.encode(image.reshape(image.shape[0] * image.shape[1], -1))
    points, rng = features.T.astype(float), np.random.default_rng(0)
    reference = KMeans(k, n_init=3, random_state=0).fit(points).inertia_
    step = c_means_step(features, np.ones(len(points), np.float32), HARD)
    runs = [
        iterate(step, rng.choice(points, k, replace=False), method.max_iter, method.tol)
        for _ in range(RANDOM_STARTS)
    ]
    ours = fs.KMeans(n_classes=k, color_space="channels")
    return [
        model.n_iter,
        inertia(points, np.array(model.centres)) / reference,
        np.mean([run.n_iter for run in runs]),
        np.mean([inertia(points, run.centres) for run in runs]) / reference,
        inertia(points, np.array(fs.fit(image, ours).centres)) / reference,
    ]


def main(data: Path) -> None:
    cells = [example.image for example in read_set(data / "wbc-cellavision")][::5]
    groups = {
        "Patches, true k": [
            (scenes.patches(k, color=color).image, k)
            for k in range(2, 7)
            for color in (False, True)
        ],
        "Blood cells, k = 4": [(image, 4) for image in cells],
        "Retina, k = 4": [(samples.retina(), 4)],
    }
    print("| Images | Rough: steps | inertia | Random: steps | inertia | KMeans: inertia |")
    print("|---|---|---|---|---|---|")
    for name, images in groups.items():
        means = np.mean([contest(image, k) for image, k in images], axis=0)
        print("| {} | {:.1f} | {:.4f} | {:.1f} | {:.4f} | {:.4f} |".format(name, *means))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
