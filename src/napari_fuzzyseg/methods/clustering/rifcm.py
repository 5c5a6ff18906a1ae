"""Intuitionistic fuzzy c-means with a structure function, for noisy images."""

import math
from collections.abc import Sequence
from functools import partial
from typing import Annotated, Literal

import numpy as np
from pydantic import Field

from napari_fuzzyseg.arrays import Array
from napari_fuzzyseg.image.encoder import Encoder
from napari_fuzzyseg.image.frame import Frame
from napari_fuzzyseg.image.neighbors import CENTRE, local_medians, neighborhoods, windows
from napari_fuzzyseg.image.sample import Sample, spread_positions
from napari_fuzzyseg.kernels.clustering import (
    distances,
    hesitations,
    nearest_centres,
    powered,
    weighted_sums,
)
from napari_fuzzyseg.kernels.threads import parallel_map
from napari_fuzzyseg.methods.clustering.ifcm import IFCM, IFCMModel
from napari_fuzzyseg.methods.clustering.loop import Step, means
from napari_fuzzyseg.methods.clustering.problem import Problem
from napari_fuzzyseg.methods.clustering.structure import Structure
from napari_fuzzyseg.methods.clustering.validity import denoised_features, silhouettes
from napari_fuzzyseg.methods.parameters import basic
from napari_fuzzyseg.methods.result import Result

Strength = Annotated[float, Field(ge=0, le=1)]

_SAMPLE_SIZE = 1 << 14
_WINDOW_BUDGET = 1 << 19  # neighbours that one iteration reads
_PIECE = 1 << 16  # of those, in one task
_FEW_CLASSES = 5
_DISTINCT = 0.8  # a silhouette; one cloud cut in two scores about 0.7
_HEAVY_NOISE = 0.15  # the share of wrongly classed pixels that calls for full strength


class RIFCM(IFCM):
    """Intuitionistic FCM in which neighbours outvote noise. On colour it clusters the hue.

    References
    ----------
    .. [1] Wang, Dong, Cheng, Zhao and Li. Paper on segmenting pork images by RIFCM_HSV.

    Examples
    --------
    >>> import napari_fuzzyseg as fs
    >>> from napari_fuzzyseg import scenes
    >>> image, truth = scenes.marbled_meat()
    >>> result = fs.segment(scenes.with_impulses(image, 0.2), fs.RIFCM(n_classes=2))
    >>> print((result.labels == truth).mean() > 0.98)
    True
    """

    name = "rifcm"
    title = "Noise-robust FCM"
    good_for = "Noisy or speckled images, and colours under uneven light."
    auto_color_space = "hue"
    working_bytes = 12

    strength: Annotated[
        Strength | Literal["auto"],
        basic(
            "Noise removal",
            "How strongly neighbours outvote a pixel: 0 keeps thin structures, 1 removes heavy "
            "speckle. Auto follows the noise in the image.",
        ),
    ] = "auto"

    def fit(self, frames: Sequence[Frame]) -> "RIFCMModel":
        problem = self.pose(frames)
        around = neighborhoods(frames, _SAMPLE_SIZE, self.seed)
        # Starting from medians, impulses cannot get a class of their own.
        start, chart = self.start(problem, problem.encoder.encode(local_medians(around)))
        strength = _strength(problem, around, start) if self.strength == "auto" else self.strength
        step = problem.anchored(self._structured_step(problem, strength))
        fields = self.solve(problem, step, start, chart)
        entropy = self.entropy(problem, np.array(fields["centres"]))
        return RIFCMModel(**fields, entropy=entropy, strength=strength)

    def encoder(self, frames: Sequence[Frame], sample: Sample) -> Encoder:
        """On "auto", give up hue for Lab if hue forms no classes, as among greys or tints."""
        hue = super().encoder(frames, sample)
        if self.color_space != "auto" or self.components or hue.color_space != "hue":
            return hue
        return hue if self._separation(frames, hue) >= _DISTINCT else hue.replace(color_space="lab")

    def _separation(self, frames: Sequence[Frame], encoder: Encoder) -> float:
        features = denoised_features(frames, encoder, self.seed)
        return max(silhouettes(features, _FEW_CLASSES, self.seed).values(), default=0)

    def _structured_step(self, problem: Problem, strength: float) -> Step:
        structure = Structure(strength)
        pieces = _sample_windows(problem, structure, self.seed)

        def sums(centres: Array, features: Array) -> Array:
            n_features, n_neighbors, _ = features.shape
            plain = self.scores(distances(features.reshape(n_features, -1), centres))
            plain = plain.reshape(len(centres), n_neighbors, -1)
            blended = structure.blend(plain[:, n_neighbors // 2], plain.mean(axis=1))
            blended += hesitations(blended, self.alpha)
            own = features[:, n_neighbors // 2].copy()
            return weighted_sums(powered(blended, self.fuzziness), own)

        return lambda centres: means(
            np.sum(parallel_map(partial(sums, centres), pieces), axis=0), centres
        )


class RIFCMModel(IFCMModel):
    """Centres, and the strength of the structure function that was used."""

    strength: Strength

    def apply(self, frame: Frame) -> Result:
        result = Structure(self.strength).classify(self, frame, partial(self.scores, frame))
        return self.with_hesitation(result)

    def halo(self, spacing: tuple[float, ...]) -> tuple[int, ...]:
        return Structure(self.strength).radii(spacing)


def _strength(problem: Problem, around: Array, centres: Array) -> float:
    """Return a strength from how often a pixel differs from neighbours that agree.

    Around edges and thin structures the neighbours disagree, so these do not count as noise.
    """
    values = np.moveaxis(around, -1, 0).reshape(-1, around.shape[1])
    classes = nearest_centres(problem.encoder.encode(values), centres)[0].reshape(-1, len(around))
    ring = np.sort(np.delete(classes, CENTRE, axis=0), axis=0)
    agreed = (ring[0] == ring[-2]) | (ring[1] == ring[-1])  # seven of the eight
    if not agreed.any():
        return 1.0
    wrong = np.mean(classes[CENTRE, agreed] != ring[1, agreed])
    return round(min(1.0, float(wrong) / _HEAVY_NOISE), 2)


def _sample_windows(problem: Problem, structure: Structure, seed: int) -> list[Array]:
    """Return the features around sampled pixels, in pieces of shape (feature, neighbour, pixel)."""
    frames, pieces = problem.frames, []
    n_neighbors = math.prod(2 * radius + 1 for radius in structure.radii(frames[0].spacing))
    positions = spread_positions(frames, min(_WINDOW_BUDGET // n_neighbors, _SAMPLE_SIZE), seed)
    length = _PIECE // n_neighbors
    for frame, at in zip(frames, positions, strict=True):
        for first in range(0, len(at), length):
            values = windows(frame, at[first : first + length], structure.radii(frame.spacing))
            features = problem.encoder.encode(values.reshape(-1, frame.n_channels))
            pieces.append(features.reshape(-1, *values.shape[:2]))
    return pieces
