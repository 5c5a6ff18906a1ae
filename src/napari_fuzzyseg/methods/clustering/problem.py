"""What is to be clustered, and how the classes that are found get their numbers."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import count

import numpy as np

from napari_fuzzyseg.arrays import Array, Floats
from napari_fuzzyseg.image.encoder import Encoder
from napari_fuzzyseg.image.frame import Frame
from napari_fuzzyseg.image.sample import Sample
from napari_fuzzyseg.kernels.clustering import nearest_centres
from napari_fuzzyseg.methods.clustering.loop import Step

_PULL = 0.5  # toward the scribbles: without it, a small painted class drifts into a large one


@dataclass(frozen=True, eq=False)
class Problem:
    """The sample's features, and the mean feature of each scribbled class by its number.

    In any array of centres, the scribbled classes come first, in this order.
    """

    frames: Sequence[Frame]
    encoder: Encoder
    sample: Sample
    features: Floats
    painted: dict[int, Array]

    @property
    def weights(self) -> Floats:
        return self.sample.weights

    @property
    def anchors(self) -> Array:
        return np.reshape(list(self.painted.values()), (len(self.painted), len(self.features)))

    def anchored(self, step: Step) -> Step:
        """Return a step that keeps the scribbled classes near their scribbles."""
        anchors = self.anchors

        def anchored_step(centres: Array) -> Array:
            moved = step(centres)
            moved[: len(anchors)] += _PULL * (anchors - moved[: len(anchors)])
            return moved

        return anchored_step

    def numbered(self, centres: Array) -> tuple[tuple[int, ...], Array]:
        """Return the class numbers, ascending, and the centres in their order."""
        members = nearest_centres(self.features, centres)[0]
        brightness = self.encoder.brightness(self.sample.values)
        numbers = class_numbers(
            mean_per_class(brightness, self.weights, members, len(centres)), list(self.painted)
        )
        return tuple(sorted(numbers)), centres[np.argsort(numbers)]


def class_numbers(brightness: Array, painted: Sequence[int] = ()) -> list[int]:
    """Number classes: the first as painted, the rest with the free numbers from dark to bright."""
    numbers = [*painted, *[0] * (len(brightness) - len(painted))]
    free = (number for number in count(1) if number not in painted)
    for index in np.argsort(brightness[len(painted) :], kind="stable"):
        numbers[len(painted) + index] = next(free)
    return numbers


def mean_per_class(values: Array, weights: Array, members: Array, n_classes: int) -> Array:
    """Return the weighted mean of each class's values; infinity for a class with none."""
    masses = np.bincount(members, weights, n_classes)
    totals = np.bincount(members, weights * values, n_classes)
    return np.divide(totals, masses, out=np.full(n_classes, np.inf), where=masses > 0)
