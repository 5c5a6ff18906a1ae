"""Which methods suit a kind of image, and the number of classes that they share."""

from typing import Literal

from napari_fuzzyseg.comparison.overlap import values_in
from napari_fuzzyseg.comparison.subject import Subject
from napari_fuzzyseg.comparison.truth import Truth
from napari_fuzzyseg.image.encoder import Encoder
from napari_fuzzyseg.image.image import Image
from napari_fuzzyseg.image.sample import draw_sample
from napari_fuzzyseg.methods.base import Method
from napari_fuzzyseg.methods.clustering.validity import choose_class_count, denoised_features
from napari_fuzzyseg.methods.registry import all_methods

ClassCount = int | Literal["auto"]

# Each set takes one method per idea, so that the tiles differ, and fills a grid.
_COLOUR = ("otsu", "kmeans", "fcm", "rifcm", "pca-fcm", "superpixel-fcm")
_GREY = ("otsu", "fcm", "rifcm", "bias-fcm", "gmm-threshold", "watershed-fcm")
_GREY_VOLUME = ("otsu", "kmeans", "fcm", "rifcm", "bias-fcm", "gmm-threshold")
_CHANNELS = ("kmeans", "fcm", "rifcm", "superpixel-fcm")


def suggested_methods(image: Image, *, objects: bool = False) -> list[Method]:
    """Return methods that suit an image, which is not read. `objects` adds those that find any."""
    names: tuple[str, ...]
    if image.n_channels > 1:
        names = _COLOUR if image.rgb else _CHANNELS
    else:
        names = _GREY if len(image.spatial_shape) == 2 else _GREY_VOLUME
    methods = all_methods()
    more = [name for name, method in methods.items() if objects and method.finds_objects]
    return [methods[name]() for name in dict.fromkeys([*names, *more])]


def shared_class_count(subject: Subject, truth: Truth | None) -> int:
    """Return the number of classes in the truth, else in the scribbles, else in the image."""
    painted = 0 if subject.scribbles is None else len(values_in(subject.scribbles))
    if truth is not None:
        return max(truth.n_classes, painted, 2)
    if painted > 1:
        return painted
    frames = subject.filled_frames
    encoder = Encoder.fit(frames, draw_sample(frames, seed=0), "auto")
    return choose_class_count(denoised_features(frames, encoder, seed=0), seed=0)[0]


def with_class_count(method: Method, n_classes: int) -> Method:
    """Return the method with this number of classes, if it takes one."""
    takes_one = "n_classes" in type(method).model_fields
    return method.replace(n_classes=n_classes) if takes_one else method
