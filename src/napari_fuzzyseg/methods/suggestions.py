"""Which methods are likely to suit a kind of image. No pixel is read."""

from collections.abc import Iterator, Sequence

from napari_fuzzyseg.image.color_spaces import ColorSpaceName
from napari_fuzzyseg.image.image import Image
from napari_fuzzyseg.methods.base import Method
from napari_fuzzyseg.methods.clustering.bias_fcm import BiasFCM
from napari_fuzzyseg.methods.clustering.fcm import FCM
from napari_fuzzyseg.methods.clustering.kmeans import KMeans
from napari_fuzzyseg.methods.clustering.pca_fcm import PCAFCM
from napari_fuzzyseg.methods.clustering.rifcm import RIFCM
from napari_fuzzyseg.methods.strokes.fuzzy_connectedness import FuzzyConnectedness
from napari_fuzzyseg.methods.strokes.texture_fcm import TextureFCM
from napari_fuzzyseg.methods.threshold.gmm_threshold import GMMThreshold
from napari_fuzzyseg.methods.threshold.otsu import Otsu
from napari_fuzzyseg.methods.watershed.superpixel_fcm import SuperpixelFCM
from napari_fuzzyseg.methods.watershed.watershed_fcm import WatershedFCM

DEFAULT_METHOD = FCM
"""What a widget offers before it knows anything of the image."""

# Each set takes one method per idea, so that the tiles differ, and fills a grid.
_COLOUR = (Otsu, KMeans, FCM, RIFCM, PCAFCM, SuperpixelFCM)
_GREY = (Otsu, FCM, RIFCM, BiasFCM, GMMThreshold, WatershedFCM)
_GREY_VOLUME = (Otsu, KMeans, FCM, RIFCM, BiasFCM, GMMThreshold)
_CHANNELS = (KMeans, FCM, RIFCM, SuperpixelFCM)
_FROM_STROKES = (TextureFCM, FuzzyConnectedness)
_SPLITS = (0.35, 0.65, 0.2, 0.8)


def suggested_methods(
    image: Image, *, objects: bool = False, strokes: bool = False
) -> list[Method]:
    """Return a few methods to compare. With `objects`, one of them finds objects.

    With scribbles, or a truth of `strokes`, those that need them come in for the plainest.
    """
    methods: Sequence[type[Method]]
    if image.n_channels > 1:
        methods = _COLOUR if image.rgb else _CHANNELS
    else:
        methods = _GREY if len(image.spatial_shape) == 2 else _GREY_VOLUME
    if strokes or image.scribbles is not None:
        methods = [*_FROM_STROKES, *methods[-4:]]
    if objects and WatershedFCM not in methods:
        methods = [*methods, WatershedFCM]
    return [method() for method in methods]


def search_space(image: Image, n_classes: int, *, objects: bool = False) -> list[Method]:
    """Return the settings that Find best tries, the likeliest first, because time may run out."""
    methods = [method.with_class_count(n_classes) for method in _class_methods(image)]
    if objects:
        return [WatershedFCM(), *(WatershedFCM(split=split) for split in _SPLITS), *methods]
    return [*methods, WatershedFCM()] if n_classes == 2 else methods


def method_for_component(space: ColorSpaceName, component: str) -> Method:
    """Return the default method, set to cluster one component of a colour space."""
    return DEFAULT_METHOD(color_space=space, components=(component,))


def _class_methods(image: Image) -> Iterator[Method]:
    others = _other_color_spaces(image)
    lab: ColorSpaceName = "lab" if image.rgb else "auto"  # RIFCM's own choice is hue
    if image.n_channels > 1:
        yield PCAFCM()
    if image.scribbles is not None:
        yield from (method() for method in _FROM_STROKES)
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
