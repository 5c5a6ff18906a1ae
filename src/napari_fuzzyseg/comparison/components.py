"""An image's components in every colour space, and how well each separates the classes."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from napari_fuzzyseg import progress
from napari_fuzzyseg.arrays import Array, Floats
from napari_fuzzyseg.engine.checks import check_some_valid
from napari_fuzzyseg.image.color_spaces import RGB_SPACES, ColorSpaceName
from napari_fuzzyseg.image.encoder import Encoder, component_names
from napari_fuzzyseg.image.frame import Frame
from napari_fuzzyseg.image.sample import Sample, spread_values
from napari_fuzzyseg.image.scribbles import scribbled_values
from napari_fuzzyseg.kernels.clustering import nearest_centres
from napari_fuzzyseg.methods.clustering.starts import starting_centres

_SAMPLE_SIZE = 1 << 14


@dataclass(frozen=True, eq=False)
class Component:
    """One component, with its values on a sample of the image.

    `separation` is the share of its variance that lies between the classes, from 0 to 1.
    """

    name: str
    encoder: Encoder
    values: Floats
    separation: float

    @property
    def space(self) -> ColorSpaceName:
        return self.encoder.color_space

    def image(self, frame: Frame) -> Floats:
        """Return the component at every pixel of a frame. Hue is in degrees from red."""
        return _as_one_plane(self.encoder.encode_frame(frame))


def components_of(frames: Sequence[Frame], n_classes: int) -> list[Component]:
    """Return the components of every space that suits the image, space by space.

    The classes are the scribbled ones; a single one is set against the whole image. Without
    scribbles, each component is judged by its own best split into `n_classes`.
    """
    check_some_valid(frames)
    frames = [frame for frame in frames if frame.n_valid]
    values = spread_values(frames, _SAMPLE_SIZE, seed=0)
    sample, painted = Sample.of(values), scribbled_values(frames)
    groups = [*painted.values(), values] if len(painted) == 1 else [*painted.values()]

    def component(name: str, encoder: Encoder) -> Component:
        progress.report()
        features = encoder.encode(values)
        if groups:
            score = separation([encoder.encode(group) for group in groups], balanced=True)
        else:
            centres = starting_centres(features, sample.weights, n_classes, seed=0)
            members = nearest_centres(features, centres)[0]
            score = separation([features[:, members == n] for n in np.unique(members)])
        return Component(name, encoder, _as_one_plane(features), score)

    encoders = [Encoder.fit(frames, sample, space) for space in _spaces(frames[0])]
    return [
        component(name, encoder.only([name]))
        for space, encoder in {encoder.color_space: encoder for encoder in encoders}.items()
        for name in component_names(space, encoder.n_channels)
    ]


def separation(classes: Sequence[Floats], *, balanced: bool = False) -> float:
    """Return between-class over total variance. If balanced, each class counts equally."""
    weights = [1 if balanced else features.shape[1] for features in classes]
    means = np.array([features.mean(axis=1, dtype=float) for features in classes])
    within = np.average([features.var(axis=1).sum() for features in classes], weights=weights)
    offsets = means - np.average(means, axis=0, weights=weights)
    between = np.average((offsets**2).sum(axis=1), weights=weights)
    return float(between / (between + within)) if between > 1e-12 else 0.0


def _spaces(frame: Frame) -> list[ColorSpaceName]:
    if frame.rgb:
        return [*(space for space in RGB_SPACES if space != "hue"), "pca", "grey"]
    return ["grey"] if frame.n_channels == 1 else ["channels", "pca", "grey"]


def _as_one_plane(features: Array) -> Floats:
    return features[0] if len(features) == 1 else np.degrees(np.arctan2(features[1], features[0]))
