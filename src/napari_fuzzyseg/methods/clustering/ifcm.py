"""Intuitionistic fuzzy c-means."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Annotated

import numpy as np
from pydantic import SerializeAsAny

from napari_fuzzyseg.arrays import Array, Floats
from napari_fuzzyseg.image.frame import Frame
from napari_fuzzyseg.kernels.clustering import distances, hesitations
from napari_fuzzyseg.kernels.threads import map_chunks
from napari_fuzzyseg.methods.clustering.centres import CentreModel
from napari_fuzzyseg.methods.clustering.fcm import FCM
from napari_fuzzyseg.methods.clustering.loop import Step, c_means_step
from napari_fuzzyseg.methods.clustering.problem import Problem
from napari_fuzzyseg.methods.parameters import advanced
from napari_fuzzyseg.methods.result import Result

HESITATION = "hesitation"


class IFCM(FCM):
    """Fuzzy c-means whose centres also count each pixel's hesitation between the classes.

    References
    ----------
    .. [1] Chaira (2011). A novel intuitionistic fuzzy c means clustering algorithm and its
       application to medical images.

    Examples
    --------
    >>> import napari_fuzzyseg as fs
    >>> from napari_fuzzyseg import scenes
    >>> image, truth = scenes.patches(3)
    >>> result = fs.segment(image, fs.IFCM(n_classes=3, alpha=0.7))
    >>> result.maps["hesitation"].shape
    (200, 200)
    """

    name = "ifcm"
    title = "Intuitionistic FCM"
    good_for = "Overlapping classes, with a map of the hesitation between them."
    maps = (HESITATION,)

    alpha: Annotated[
        float,
        advanced("Alpha", "Lower values allow more hesitation. At 1 there is none.", ge=0.5, le=1),
    ] = 0.85

    def fit(self, frames: Sequence[Frame]) -> "IFCMModel":
        problem = self.pose(frames)
        fields = self.solve(problem, self.step(problem), *self.start(problem))
        return IFCMModel(**fields, entropy=self.entropy(problem, np.array(fields["centres"])))

    def step(self, problem: Problem) -> Step:
        step = c_means_step(problem.features, problem.weights, self.fuzziness, self.alpha)
        return problem.anchored(step)

    def entropy(self, problem: Problem, centres: Array) -> float:
        """Return the intuitionistic entropy Σ π̄·e^(1 - π̄), with π̄ a class's mean hesitation."""

        def totals(start: int, stop: int) -> Floats:
            squared = distances(problem.features[:, start:stop].copy(), centres)
            weights = problem.weights[start:stop]
            return (hesitations(self.scores(squared), self.alpha) * weights).sum(axis=1)

        mean = np.sum(map_chunks(totals, len(problem.weights)), axis=0) / problem.weights.sum()
        return float((mean * np.exp(1 - mean)).sum())


class IFCMModel(CentreModel):
    """Centres, and the intuitionistic entropy of the pixels that they were fitted on."""

    method: SerializeAsAny[IFCM]
    entropy: float

    def apply(self, frame: Frame) -> Result:
        return self.with_hesitation(super().apply(frame))

    def with_hesitation(self, result: Result) -> Result:
        """Add the map of each pixel's hesitation, summed over the classes."""
        memberships = np.reshape(result.memberships, (self.n_classes, -1))  # type: ignore[arg-type]
        total = np.zeros(result.labels.size, np.float32)

        def fill(start: int, stop: int) -> None:
            for row in hesitations(memberships[:, start:stop], self.method.alpha):
                total[start:stop] += row

        map_chunks(fill, len(total))
        return replace(result, maps={HESITATION: total.reshape(result.labels.shape)})
