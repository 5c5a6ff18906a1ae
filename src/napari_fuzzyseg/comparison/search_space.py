"""The methods and settings that Find best tries."""

from collections.abc import Iterator

from napari_fuzzyseg.comparison.subject import Subject
from napari_fuzzyseg.comparison.suggestions import shared_class_count, with_class_count
from napari_fuzzyseg.comparison.truth import Truth
from napari_fuzzyseg.image.color_spaces import ColorSpaceName
from napari_fuzzyseg.image.image import Image
from napari_fuzzyseg.methods.base import Method
from napari_fuzzyseg.methods.clustering.bias_fcm import BiasFCM
from napari_fuzzyseg.methods.clustering.fcm import FCM
from napari_fuzzyseg.methods.clustering.kmeans import KMeans
from napari_fuzzyseg.methods.clustering.pca_fcm import PCAFCM
from napari_fuzzyseg.methods.clustering.rifcm import RIFCM
from napari_fuzzyseg.methods.threshold.gmm_threshold import GMMThreshold
from napari_fuzzyseg.methods.threshold.otsu import Otsu
from napari_fuzzyseg.methods.watershed.superpixel_fcm import SuperpixelFCM
from napari_fuzzyseg.methods.watershed.watershed_fcm import WatershedFCM

_SPLITS = (0.35, 0.65, 0.2, 0.8)


def search_space(subject: Subject, truth: Truth) -> list[Method]:
    """Return the candidates, the likeliest first, because time may run out."""
    n_classes = shared_class_count(subject, truth)
    methods = [with_class_count(method, n_classes) for method in _class_methods(subject.image)]
    if truth.objects:
        return [WatershedFCM(), *(WatershedFCM(split=split) for split in _SPLITS), *methods]
    return [*methods, WatershedFCM()] if n_classes == 2 else methods


def _class_methods(image: Image) -> Iterator[Method]:
    others = _other_color_spaces(image)
    lab: ColorSpaceName = "lab" if image.rgb else "auto"  # RIFCM's own choice is hue
    if image.n_channels > 1:
        yield PCAFCM()
    yield from (RIFCM(color_space=lab), FCM(), SuperpixelFCM())
    yield from (GMMThreshold(), BiasFCM(), KMeans(), Otsu())
    if image.n_channels > 1:
        yield from (PCAFCM(smoothing=7), PCAFCM(shadows=0), PCAFCM(shadows=1))
    for space in others:
        yield from (RIFCM(color_space=space), SuperpixelFCM(color_space=space))
    yield from (RIFCM(color_space=lab, strength=1), GMMThreshold(flatten=False))
    for space in others:
        yield from (FCM(color_space=space), KMeans(color_space=space))


def _other_color_spaces(image: Image) -> tuple[ColorSpaceName, ...]:
    """Return spaces that weigh colour against brightness differently, not mere rotations."""
    if image.rgb:
        return ("normalized_rgb", "hsv", "rgb", "hue")
    return ("balanced", "grey") if image.n_channels > 1 else ()
