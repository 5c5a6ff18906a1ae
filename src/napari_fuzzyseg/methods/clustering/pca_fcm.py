"""Fuzzy c-means in each colour's own eigenspace, which discounts shadows and highlights."""

from collections.abc import Sequence
from typing import Annotated, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from napari_fuzzyseg.arrays import Array, Floats, Matrix, as_matrix
from napari_fuzzyseg.image.encoder import HEADROOM, Encoder
from napari_fuzzyseg.image.frame import Frame, window_radii
from napari_fuzzyseg.image.sample import draw_sample
from napari_fuzzyseg.image.scribbles import scribbled_values
from napari_fuzzyseg.kernels import filters
from napari_fuzzyseg.kernels.clustering import normalized, powered, strongest
from napari_fuzzyseg.kernels.threads import map_chunks
from napari_fuzzyseg.methods import parameters
from napari_fuzzyseg.methods.base import ClassMethod, Model
from napari_fuzzyseg.methods.chart import Chart
from napari_fuzzyseg.methods.clustering.eigenspaces.clusters import (
    Lighting,
    class_memberships,
    directed_distances,
)
from napari_fuzzyseg.methods.clustering.eigenspaces.guidance import guided
from napari_fuzzyseg.methods.clustering.eigenspaces.search import Points, Search
from napari_fuzzyseg.methods.clustering.problem import class_numbers, mean_per_class
from napari_fuzzyseg.methods.clustering.starts import coreset
from napari_fuzzyseg.methods.clustering.validity import choose_class_count, denoised_features
from napari_fuzzyseg.methods.result import Result, classify

_SHADES = (0.0, 0.15, 0.45)  # that "auto" chooses among
_SURE = 8  # only a pixel that is nearly certain outvotes its neighbours


class PCAFCM(ClassMethod):
    """Fuzzy c-means with a Mahalanobis distance that discounts shadows and highlights.

    References
    ----------
    .. [1] Zhang Xiaoyun. MSc thesis on colour image segmentation, Chongqing University.

    Examples
    --------
    >>> import napari_fuzzyseg as fs
    >>> from napari_fuzzyseg import scenes
    >>> image, truth = scenes.shaded_objects()
    >>> result = fs.segment(image, fs.PCAFCM(), scribbles=scenes.dabs(truth))
    >>> print((result.labels == truth).mean() > 0.95)
    True
    """

    name = "pca-fcm"
    title = "Shadow-robust FCM"
    good_for = "Paint a few dabs on a colour and get all of it, through shadows and highlights."
    guided = True
    working_bytes = 48

    n_classes: parameters.NClasses = "auto"
    shadows: Annotated[
        Annotated[float, Field(ge=0, le=1)] | Literal["auto"],
        parameters.basic(
            "Shadows",
            "The share by which a colour's brightness may vary. At 0, darker counts as different. "
            "Auto takes what separates the classes most clearly.",
        ),
    ] = "auto"
    smoothing: parameters.SmoothingRadius = 5
    fuzziness: parameters.Fuzziness = 2.0
    max_iter: parameters.MaxIter = 300
    tol: parameters.Tol = 1e-3
    seed: parameters.Seed = 0

    def fit(self, frames: Sequence[Frame]) -> "PCAFCMModel":
        sample = draw_sample(frames, self.seed)
        encoder = Encoder.fit(frames, sample)
        points = Points(*coreset(encoder.encode(sample.values), sample.weights))
        painted = {n: encoder.encode(values) for n, values in scribbled_values(frames).items()}
        lightings, chart = self._lightings(encoder), None
        search = Search(self.fuzziness, self.max_iter, self.tol, self.seed)
        if painted:
            n_classes = self.n_classes if isinstance(self.n_classes, int) else 2
            best = guided(search, points, list(painted.values()), lightings, n_classes)
        else:
            n_classes, chart = self._class_count(frames, encoder)
            best = search.run(points, lightings[::2], n_classes)

        memberships = best.memberships(points)
        values = encoder.in_units(points.features.T)
        brightness = encoder.brightness(np.broadcast_to(values, (len(values), encoder.n_channels)))
        levels = mean_per_class(
            brightness, points.weights, strongest(memberships), len(memberships)
        )
        numbers = class_numbers(levels, list(painted))
        return PCAFCMModel(
            method=self,
            encoder=encoder,
            classes=tuple(sorted(numbers)),
            owners=tuple(numbers[owner] for owner in best.owners),
            centres=as_matrix(best.clusters.centres),
            whitenings=tuple(map(as_matrix, best.clusters.whitenings(best.lighting))),
            shadows=best.lighting.shade,
            converged=best.converged,
            n_iter=best.n_iter,
            chart=chart,
        )

    def _lightings(self, encoder: Encoder) -> list[Lighting]:
        """Return the lightings to try, by rising shade. Without colour, only brightness is left."""
        if encoder.n_features == 1:
            return [Lighting(0.0, np.zeros(1), 0.0)]
        black = -max(encoder.low, 0) / encoder.span
        white = np.full(encoder.n_features, encoder.rgb / np.sqrt(encoder.n_features))
        shades = _SHADES if isinstance(self.shadows, str) else (self.shadows,)
        return [Lighting(black, white, shade) for shade in shades]

    def _class_count(self, frames: Sequence[Frame], encoder: Encoder) -> tuple[int, Chart | None]:
        """Return the number asked for, or the clearer of those by colour and by chromaticity."""
        if isinstance(self.n_classes, int):
            return self.n_classes, None
        views = [encoder]
        if encoder.rgb and encoder.n_features > 1 and self.shadows != 0:
            views.append(encoder.replace(color_space="normalized_rgb", low=min(encoder.low, 0)))
        counts = [
            choose_class_count(denoised_features(frames, view, self.seed), self.seed)
            for view in views
        ]
        return max(counts, key=lambda count: max(count[1].curves[0].y, default=0))


class PCAFCMModel(Model):
    """Clusters in the encoder's features. A class of several colours owns several."""

    method: PCAFCM
    owners: tuple[int, ...]
    centres: Matrix
    whitenings: tuple[Matrix, ...]
    shadows: float | None = Field(default=None, exclude=True)
    """What the fit chose, for display. The whitenings already hold it."""

    @model_validator(mode="after")
    def _check_shapes(self) -> Self:
        n, width = len(self.owners), self.encoder.n_features
        if tuple(sorted(set(self.owners))) != self.classes:
            raise ValueError("the owners must name every class and no other")
        rows = [[len(row) for row in matrix] for matrix in (self.centres, *self.whitenings)]
        if rows != [[width] * n, *[[width] * width] * n]:
            raise ValueError(f"each of the {n} clusters needs a centre and a whitening of {width}")
        return self

    def with_brightest_class(self, values: Array) -> Self:
        if self.shadows:  # then brightness makes no class
            return self
        number = self.classes[-1] + 1
        centre = np.median(self.encoder.encode(values, HEADROOM), axis=1)
        return self.replace(
            classes=(*self.classes, number),
            owners=(*self.owners, number),
            centres=(*self.centres, tuple(centre.tolist())),
            whitenings=(*self.whitenings, as_matrix(np.eye(len(centre)))),
        )

    def apply(self, frame: Frame) -> Result:
        centres, whitenings = np.array(self.centres), np.array(self.whitenings)
        owners = np.searchsorted(self.classes, self.owners)
        own = np.empty((self.n_classes, frame.size), np.float32)

        def fill(start: int, stop: int) -> None:
            features = self.encoder.encode_range(frame, start, stop)
            squared = directed_distances(features, centres, whitenings)
            own[:, start:stop] = class_memberships(squared, owners, self.method.fuzziness)

        map_chunks(fill, frame.size)
        if frame.valid is not None:
            own[:, ~frame.valid.reshape(-1)] = np.nan
        if not self.method.smoothing:
            return classify(self, frame, lambda start, stop: own[:, start:stop].copy())
        around = filters.triangle_blur(own.reshape(-1, *frame.shape), self.halo(frame.spacing))
        around = around.reshape(own.shape)

        def memberships(start: int, stop: int) -> Floats:
            block = powered(own[:, start:stop].copy(), _SURE)
            block += around[:, start:stop]
            return normalized(block)

        return classify(self, frame, memberships)

    def halo(self, spacing: tuple[float, ...]) -> tuple[int, ...]:
        return window_radii(spacing, self.method.smoothing)
