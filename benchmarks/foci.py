"""Foci in nuclei: `WatershedFCM` within the nuclei that it found, beside scikit-image."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
from scipy import ndimage as ndi
from skimage import feature

import napari_fuzzyseg as fs
from benchmarks.cases import Example, QualityCase, SpeedCase
from napari_fuzzyseg.arrays import Array

NOISE = 20
SCENES = {
    "sigma 1.5": {},
    "sigma 1": {"sigma": 1.0},
    "sigma 2.5": {"sigma": 2.5, "radius": 40},
    "in nuclei of radius 18": {"radius": 18},
    "3.3 sigmas apart": {"gap": 3.3},
    "heights of 3.5 to 6.5": {"spread": 0.3},
    "in bright, mottled nuclei": {"glow": 10, "mottle": 0.05},
}


def nuclei_with_foci(
    seed, sigma=1.5, radius=28, gap=4.0, spread=0.0, glow=3.0, mottle=0.0, most=20, across=5
):
    """Return a DNA and a foci channel, the nuclei, and the number of foci in each.

    A focus is 5 standard deviations of the noise high, and its nucleus `glow`.
    """
    rng, pitch = np.random.default_rng(seed), round(2.7 * radius)
    places = np.moveaxis(np.indices((pitch, pitch)), 0, -1) - pitch / 2
    tiles, counts = [], []
    for number in range(1, across**2 + 1):
        semi_axes = radius * rng.uniform(0.85, 1.15, 2)
        inside = np.linalg.norm(places / semi_axes, axis=-1) < 1
        wanted, foci = max(rng.integers(-4, most + 1), 0), np.empty((0, 2))
        for place in rng.uniform(-1, 1, (2000, 2)):
            at = place * (semi_axes - 2 * sigma)
            is_free = np.hypot(*place) < 1 and (np.hypot(*(foci - at).T) > gap * sigma).all()
            foci = np.vstack([foci, at]) if is_free and len(foci) < wanted else foci
        squares = ((places[..., None, :] - foci) ** 2).sum(axis=-1)
        heights = 5 * (1 + spread * rng.uniform(-1, 1, len(foci)))
        tiles.append([number * inside, np.exp(-squares / (2 * sigma**2)) @ heights])
        counts.append(len(foci))
    rows = [tiles[at : at + across] for at in range(0, len(tiles), across)]
    nuclei, signal = np.block([[np.array(tile) for tile in row] for row in rows])
    clouds = ndi.gaussian_filter(rng.normal(size=signal.shape), 5)
    body = ndi.gaussian_filter(1.0 * (nuclei > 0), 1.2)
    signal += glow * body * (1 + mottle * clouds / clouds.std())
    image = rng.normal(200 + NOISE * np.stack([30 * body, signal]), NOISE)
    return image.astype(np.uint16), nuclei.astype(int), np.array(counts)


def counts_in(nuclei: Array, foci: Array) -> Array:
    """Count the foci by the nucleus under their centres."""
    centres = ndi.center_of_mass(foci > 0, foci, np.unique(foci[foci > 0]))
    under = nuclei[tuple(np.reshape(centres, (-1, nuclei.ndim)).round().astype(int).T)]
    return np.bincount(under, minlength=nuclei.max() + 1)[1:]


def share_exact(foci: Array, truth: tuple[Array, Array]) -> float:
    return float(np.mean(counts_in(truth[0], foci) == truth[1]))


def invented(foci: Array, truth: tuple[Array, Array]) -> float:
    return float(counts_in(truth[0], foci)[truth[1] == 0].sum())


def laplacian_blobs(example: Example, sigma: float, threshold: float) -> Array:
    image, labels = example.image.astype(float), np.zeros(example.image.shape, int)
    blobs = feature.blob_log(image, sigma, sigma, 1, threshold * NOISE, overlap=1)
    labels[tuple(blobs[:, :2].astype(int).T)] = np.arange(1, len(blobs) + 1)
    return labels * (example.facts["mask"] > 0)


def example_of(seed: int, **scene: float) -> Example:
    (dna, foci), nuclei, counts = nuclei_with_foci(seed, **scene)
    return Example(foci, (nuclei, counts), {"mask": fs.segment(dna, fs.WatershedFCM()).labels})


def quality(data: Path) -> Iterator[QualityCase]:
    ours, every = {"WatershedFCM": fs.WatershedFCM()}, []
    for name, scene in SCENES.items():
        examples = [example_of(seed, **scene) for seed in range(30, 36)]
        every += examples
        settings = [
            partial(laplacian_blobs, sigma=scene.get("sigma", 1.5), threshold=threshold)
            for threshold in np.arange(1, 3, 0.2)
        ]
        best = max(settings, key=lambda f: sum(share_exact(f(e), e.truth) for e in examples[::2]))
        peer = {"scikit-image's blob_log, told the sigma and tuned": best}
        yield QualityCase(f"Foci, {name}: exact counts", examples, share_exact, ours | peer)
    yield QualityCase("Foci invented in an image's empty nuclei", every, invented, ours)


def speed(data: Path) -> Iterator[SpeedCase]:
    example = example_of(0, across=13)
    yield SpeedCase(
        "Foci on 1 MP",
        partial(fs.segment, example.image, fs.WatershedFCM(), **example.facts),
        {
            "scikit-image's blob_log, on six scales": partial(
                feature.blob_log, example.image.astype(float), 0.9, 3.6, 6, 2 * NOISE
            )
        },
    )
