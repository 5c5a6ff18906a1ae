"""Draws training batches from pools of pixels, with their contrast and brightness varied."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from napari_fuzzyseg.arrays import Array, Floats
from napari_fuzzyseg.image.encoder import Encoder
from napari_fuzzyseg.image.texture import Texture
from napari_fuzzyseg.methods.perceptron import Batches
from napari_fuzzyseg.methods.watershed.examples.lessons import Lesson
from napari_fuzzyseg.methods.watershed.examples.zones import Kind, Pixels

_POOL = 1500  # pixels of each kind
_BATCH = 256

# Standard deviations of the variations.
_CONTRAST = 0.5  # of the logarithm of all planes' contrast with the background
_COLOUR = 0.2  # of that of each plane by itself
_LEVEL = 0.1  # of the background, in contrasts
_EXPOSURE = 0.2  # of the background, in its own brightness


@dataclass(frozen=True, eq=False)
class Pool:
    """The features of a random sample, as (pixel, feature), and how many it was drawn from."""

    rows: Floats
    population: int


def draw_pools(
    lessons: Sequence[Lesson], pixels: Sequence[Pixels], rng: np.random.Generator
) -> dict[Kind, Pool]:
    """Sample each kind of pixel that there is, evenly over all windows."""
    by_kind = defaultdict(list)
    for lesson, kinds in zip(lessons, pixels, strict=True):
        for kind, positions in kinds.items():
            if len(positions):
                by_kind[kind].append((lesson.features, positions))
    pools = {}
    for kind, parts in by_kind.items():
        sizes = np.array([len(positions) for _, positions in parts])
        counts = rng.multinomial(_POOL, sizes / sizes.sum())
        drawn = [
            own.take(np.sort(rng.choice(positions, count)), axis=1)
            for (own, positions), count in zip(parts, counts, strict=True)
        ]
        pools[kind] = Pool(np.hstack(drawn).T, int(sizes.sum()))
    return pools


@dataclass(frozen=True, eq=False)
class Augmentation:
    """Imitates other images in the features, which all scale with their plane.

    So a few bright examples also teach dim objects, and a model suits a dimmer image.
    """

    centres: Floats
    """The features of a flat background."""
    spreads: Floats
    """The root mean square distance of each feature from those."""
    counts: Array
    """Of each plane's features. The first is its smoothed value."""
    black: Floats
    """Each plane's value without light."""

    @classmethod
    def of(
        cls, background: Pool, pools: Sequence[Pool], encoder: Encoder, texture: Texture
    ) -> Self:
        counts = np.array(texture.feature_counts(encoder.n_features))
        centres, levels = np.zeros(counts.sum(), np.float32), counts.cumsum() - counts
        centres[levels] = np.median(background.rows[:, levels], axis=0)
        spreads = np.sqrt(((np.vstack([pool.rows for pool in pools]) - centres) ** 2).mean(axis=0))
        black = encoder.encode(np.zeros((1, encoder.n_channels)), headroom=1)[:, 0]
        return cls(centres, spreads, counts, black)

    def batches(
        self,
        pools: Mapping[Kind, Pool],
        weights: Mapping[Kind, float],
        swapped: float,
        rng: np.random.Generator,
    ) -> Batches:
        """Return a source of batches, in which each kind of pixel has a share by its weight.

        A share of the features is `swapped` for another pixel's of the same kind. That keeps a
        classifier from learning a single example's noise by heart.
        """
        rows = np.vstack([pool.rows for pool in pools.values()]) - self.centres
        zones = np.array([zone for _, zone in pools])
        chances = np.cumsum([weights[kind] for kind in pools])
        levels = self.counts.cumsum() - self.counts
        drifts = _LEVEL * self.spreads[levels, None]
        exposures = _EXPOSURE * (self.centres[levels] - self.black)[:, None]

        def pixels_of(kinds: Array) -> Floats:
            return rows.take(kinds * _POOL + rng.integers(_POOL, size=_BATCH), axis=0).T

        def batch() -> tuple[Floats, Array]:
            kinds = chances.searchsorted(rng.random(_BATCH) * chances[-1])
            features = pixels_of(kinds).copy()
            if swapped:
                features = np.where(
                    rng.random(features.shape, np.float32) < swapped, pixels_of(kinds), features
                )
            contrast, drift, exposure, *colours = rng.standard_normal(
                (3 + len(levels), _BATCH), np.float32
            )
            features *= np.exp(_CONTRAST * contrast + _COLOUR * np.array(colours)).repeat(
                self.counts, 0
            )
            features += self.centres[:, None]
            features[levels] += drifts * drift + exposures * exposure
            return features, zones[kinds]

        return batch
