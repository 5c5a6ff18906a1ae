"""The family of methods that describe each class by a centre."""

from abc import abstractmethod
from collections.abc import Sequence
from typing import Any, ClassVar, Self

import numpy as np
from pydantic import SerializeAsAny, model_validator

from napari_fuzzyseg.arrays import Array, Floats, Matrix, as_matrix
from napari_fuzzyseg.image.color_spaces import ColorSpaceName
from napari_fuzzyseg.image.encoder import HEADROOM, Encoder
from napari_fuzzyseg.image.frame import Frame
from napari_fuzzyseg.image.sample import Sample, draw_sample
from napari_fuzzyseg.image.scribbles import scribbled_values
from napari_fuzzyseg.kernels.clustering import distances
from napari_fuzzyseg.methods import parameters
from napari_fuzzyseg.methods.base import ClassMethod, Model
from napari_fuzzyseg.methods.chart import Chart
from napari_fuzzyseg.methods.clustering.loop import Step, iterate
from napari_fuzzyseg.methods.clustering.problem import Problem
from napari_fuzzyseg.methods.clustering.starts import add_centres, starting_centres
from napari_fuzzyseg.methods.clustering.validity import choose_class_count, denoised_features
from napari_fuzzyseg.methods.result import Result, classify


class CentreMethod(ClassMethod):
    """Fits by posing the problem, starting, and iterating a step."""

    usual_classes: ClassVar[int | None] = None

    n_classes: parameters.NClasses = "auto"
    max_iter: parameters.MaxIter = 300
    tol: parameters.Tol = 1e-4
    seed: parameters.Seed = 0

    @abstractmethod
    def encoder(self, frames: Sequence[Frame], sample: Sample) -> Encoder:
        """Learn the features in which the centres lie."""

    @abstractmethod
    def scores(self, squared: Floats) -> Floats:
        """Turn squared distances to the centres into the scores that `classify` takes."""

    def pose(self, frames: Sequence[Frame]) -> Problem:
        """Sample the frames and learn how to encode them."""
        sample = draw_sample(frames, self.seed)
        encoder = self.encoder(frames, sample)
        scribbled = scribbled_values(frames) if self.guided else {}
        painted = {
            number: encoder.encode(values).mean(axis=1, dtype=float)
            for number, values in scribbled.items()
        }
        return Problem(frames, encoder, sample, encoder.encode(sample.values), painted)

    def start(self, problem: Problem, clean: Floats | None = None) -> tuple[Array, Chart | None]:
        """Return the starting centres, and a chart if it chose how many there are.

        `clean` is a sample of features with the image's faults taken out, to start from instead.
        """
        features, weights, chart = problem.features, problem.weights, None
        if clean is not None:
            features, weights = clean, np.ones(clean.shape[1], np.float32)
        if isinstance(self.n_classes, int):
            n_classes = self.n_classes
        elif len(problem.painted) > 1:
            n_classes = len(problem.painted)
        else:
            if clean is None:
                clean = denoised_features(problem.frames, problem.encoder, self.seed)
            n_classes, chart = choose_class_count(clean, self.seed, self.usual_classes)
        if problem.painted:
            rng = np.random.default_rng(self.seed)
            return add_centres(features, weights, problem.anchors, n_classes, rng), chart
        return starting_centres(features, weights, n_classes, self.seed), chart

    def solve(
        self, problem: Problem, step: Step, start: Array, chart: Chart | None
    ) -> dict[str, Any]:
        """Iterate from the start, and return the fields of a `CentreModel`."""
        solution = iterate(step, start, self.max_iter, self.tol)
        classes, centres = problem.numbered(solution.centres)
        return {
            "method": self,
            "encoder": problem.encoder,
            "classes": classes,
            "centres": as_matrix(centres),
            "converged": solution.converged,
            "n_iter": solution.n_iter,
            "chart": chart,
        }


class Clustering(CentreMethod):
    """Clusters in a colour space that the user chooses. Subclasses supply the step."""

    auto_color_space: ClassVar[ColorSpaceName] = "lab"

    color_space: parameters.ColorSpace = "auto"
    components: parameters.Components = ()

    def fit(self, frames: Sequence[Frame]) -> "CentreModel":
        problem = self.pose(frames)
        return CentreModel(**self.solve(problem, self.step(problem), *self.start(problem)))

    @abstractmethod
    def step(self, problem: Problem) -> Step:
        """Return the function that moves the centres once."""

    def encoder(self, frames: Sequence[Frame], sample: Sample) -> Encoder:
        auto = self.auto_color_space
        return Encoder.fit(frames, sample, self.color_space, self.components, auto=auto)


class CentreModel(Model):
    """One centre per class, in the encoder's features."""

    method: SerializeAsAny[CentreMethod]
    centres: Matrix

    @property
    def n_features(self) -> int:
        return self.encoder.n_features

    @model_validator(mode="after")
    def _check_centres(self) -> Self:
        # The kernels check no bounds, and a recipe may have been edited.
        if [len(centre) for centre in self.centres] != [self.n_features] * self.n_classes:
            raise ValueError(f"centres must be {self.n_classes} rows of {self.n_features} numbers")
        return self

    def with_brightest_class(self, values: Array) -> Self:
        centres = np.array(self.centres)
        added = centres[-1].copy()  # for any feature that is not the encoder's
        added[: self.encoder.n_features] = np.median(self.encoder.encode(values, HEADROOM), axis=1)
        if (
            np.linalg.norm(centres - added, axis=1).min()
            < np.linalg.norm(np.ptp(centres, axis=0)) / 2
        ):
            return self  # the features are blind to brightness
        classes = (*self.classes, self.classes[-1] + 1)
        return self.replace(classes=classes, centres=as_matrix(np.vstack([centres, added])))

    def scores(self, frame: Frame, start: int, stop: int) -> Floats:
        """Return the scores of a range of a frame's pixels, as (class, pixel)."""
        features = self.encoder.encode_range(frame, start, stop)
        return self.method.scores(distances(features, np.array(self.centres)))

    def apply(self, frame: Frame) -> Result:
        return classify(self, frame, lambda start, stop: self.scores(frame, start, stop))
