"""Labels with faults, and what the truth says of them."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import ndimage as ndi
from skimage import segmentation

import napari_fuzzyseg as fs
from benchmarks.cases import Example
from benchmarks.editing import touching_pairs
from benchmarks.objects import SETS, distance_recipe
from napari_fuzzyseg.arrays import Array
from napari_fuzzyseg.engine import run
from napari_fuzzyseg.engine.recipe import Recipe

FAULTY_SHARE = 0.05  # of the objects, for each kind of fault


@dataclass(frozen=True, eq=False)
class Match:
    """The pixels that each object found (a row) shares with each true one. 0 is the background."""

    shared: Array

    @classmethod
    def of(cls, labels: Array, truth: Array) -> Self:
        shape = int(labels.max()) + 1, int(truth.max()) + 1
        codes = labels.astype(np.int64) * shape[1] + truth
        return cls(np.bincount(codes.ravel(), minlength=shape[0] * shape[1]).reshape(shape))

    @property
    def iou(self) -> Array:
        unions = np.add.outer(self.shared.sum(axis=1), self.shared.sum(axis=0)) - self.shared
        return self._of_objects(self.shared / unions.clip(1))

    @property
    def holds(self) -> Array:
        """Whether an object found holds most of a true one."""
        return self._of_objects(2 * self.shared > self.shared.sum(axis=0))

    @property
    def lies_in(self) -> Array:
        """Whether most of an object found lies in a true one."""
        return self._of_objects(2 * self.shared > self.shared.sum(axis=1, keepdims=True))

    @property
    def wrong(self) -> Array:
        """The objects found whose IoU with every true one is 0.5 or less."""
        return np.flatnonzero(self.shared.any(axis=1) & (self.iou.max(axis=1) <= 0.5))[1:]

    @property
    def unmatched(self) -> Array:
        """The same for the true objects."""
        return type(self)(self.shared.T).wrong

    def fault(self, number: int) -> str:
        """Return what is wrong with an object found, as `Place.kind` would name it."""
        if self.holds[number].sum() > 1:
            return "merged"
        return "split" if self.lies_in[:, self.lies_in[number]].sum() > 1 else "false"

    @staticmethod
    def _of_objects(table: Array) -> Array:
        return np.pad(table[1:, 1:], (1, 0))


def by_watershed_fcm(example: Example, name: str, seed: int) -> Array:
    image = fs.Image.of(example.image, **example.facts)
    return run.segment(image, Recipe(fs.WatershedFCM())).labels.astype(np.int32)


def by_scikit_image(example: Example, name: str, seed: int) -> Array:
    """Otsu's threshold and a distance watershed, with a plausible distance that is not tuned."""
    distances, dark = SETS[name]
    return distance_recipe(example, 1, distances[len(distances) // 2 * (len(distances) > 2)], dark)


def by_spoiling(example: Example, name: str, seed: int) -> Array:
    """The truth with neighbours merged, objects cut in two, and outlines on the background."""
    rng, truth = np.random.default_rng(seed), example.truth.astype(np.int32)
    labels, whole = truth.copy(), set(np.unique(truth).tolist()) - {0}
    count, fresh = max(int(FAULTY_SHARE * len(whole)), 1), int(truth.max()) + 1
    n_merged = 0
    for pair in rng.permutation(touching_pairs(segmentation.expand_labels(truth, 2))):
        if n_merged < count and whole.issuperset(pair):
            both = np.isin(truth, pair)
            seam = ndi.minimum_filter(ndi.maximum_filter(both, 5), 5) & (labels == 0)
            labels[both | seam] = pair[0]
            whole, n_merged = whole.difference(pair), n_merged + 1
    for number in rng.permutation(sorted(whole))[:count]:
        pixels = np.argwhere(truth == number)
        along = pixels @ rng.normal(size=truth.ndim)
        labels[tuple(pixels[along > np.quantile(along, rng.uniform(0.35, 0.65))].T)] = fresh
        fresh += 1
    boxes, last = ndi.find_objects(truth), fresh + count
    for number in rng.choice(np.unique(truth[truth > 0]), 20 * count):
        shape = truth[boxes[number - 1]] == number
        corner = rng.integers(np.subtract(truth.shape, shape.shape) + 1)
        place = labels[tuple(map(slice, corner, corner + shape.shape))]
        if fresh < last and not place[shape].any():
            place[shape], fresh = fresh, fresh + 1
    return labels


SOURCES = {
    "`WatershedFCM`": by_watershed_fcm,
    "scikit-image": by_scikit_image,
    "spoiled truth": by_spoiling,
}
