"""Colour spaces, each a function from RGB planes in 0..1 to feature planes of about that range."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Literal

import numpy as np

from napari_fuzzyseg.arrays import Floats
from napari_fuzzyseg.image.stains import STAINS, stain_amounts
from napari_fuzzyseg.kernels import color

ColorSpaceName = Literal[
    "auto",
    "rgb",
    "grey",
    "lab",
    "luv",
    "xyz",
    "hsv",
    "hsi",
    "hue",
    "yiq",
    "yuv",
    "i1i2i3",
    "normalized_rgb",
    "stains",
    "pca",
    "channels",
    "balanced",
]

LUMINANCE = np.array([0.2125, 0.7154, 0.0721])  # ITU-R BT.709, as in scikit-image
HUE = "H"  # the one component that takes two planes: see `color.hue_vectors`

_LUMA = [0.299, 0.587, 0.114]
_YIQ = np.array([_LUMA, [0.595901, -0.274557, -0.321344], [0.211537, -0.522736, 0.311200]])
_YUV = np.array([_LUMA, [-0.147141, -0.288869, 0.436010], [0.614975, -0.514965, -0.100010]])
_I1I2I3 = np.array([[1 / 3, 1 / 3, 1 / 3], [1 / 2, 0, -1 / 2], [-1 / 4, 1 / 2, -1 / 4]])
_XYZ = np.array(
    [[0.412453, 0.357580, 0.180423], [0.212671, 0.715160, 0.072169], [0.019334, 0.119193, 0.950227]]
)
LINEAR_RED = np.linalg.inv(_XYZ)[0]
"""The mix of X, Y and Z that is the red light, without its gamma."""
_D65 = np.array([0.95047, 1.0, 1.08883])
_LAB = np.array([[0, 1.16, 0], [5, -5, 0], [0, 2, -2]])  # L*, a* and b*, over 100
_UV = np.array([[4, 0, 0], [0, 9, 0], [1, 15, 3]])  # the numerators of u′ and v′, their denominator
_WHITE_UV = ((_UV[:2] @ _D65) / (_UV[2] @ _D65)).astype(np.float32)[:, None]

# Below these shares of white, hue and the ratios between channels are mostly noise.
_FULL_CHROMA = np.float32(0.02)
_DARK = np.float32(0.04)


@dataclass(frozen=True)
class ColorSpace:
    """A space's component names, and the conversion to it, which may overwrite its input."""

    components: tuple[str, ...]
    convert: Callable[[Floats], Floats]


def _xyz(rgb: Floats) -> Floats:
    color.linearize_srgb(rgb)
    return color.mix(_XYZ, rgb)


def _lab(rgb: Floats) -> Floats:
    color.linearize_srgb(rgb)
    relative = color.mix(_XYZ / _D65[:, None], rgb)
    color.compress_lightness(relative)
    return color.mix(_LAB, relative)


def _luv(rgb: Floats) -> Floats:
    xyz = _xyz(rgb)
    luv = color.mix(_UV[[2, 0, 1]], xyz)
    chromaticity = luv[1:] / np.maximum(luv[0], np.float32(1e-12)) - _WHITE_UV
    color.compress_lightness(xyz[1:2])
    luv[0] = np.float32(1.16) * xyz[1]
    luv[1:] = 13 * luv[0] * chromaticity
    return luv


def _hue(rgb: Floats) -> Floats:
    vectors = np.empty((2, rgb.shape[1]), np.float32)
    color.hue_vectors(rgb, _FULL_CHROMA, vectors)
    return vectors


def _cylinder(rgb: Floats, level: Floats) -> Floats:
    saturation = (level - rgb.min(axis=0)) / np.maximum(level, _DARK)
    return np.vstack([_hue(rgb), saturation, level])


def _normalized(rgb: Floats) -> Floats:
    total = rgb[0] + rgb[1] + rgb[2]
    return (rgb - total / 3) / np.maximum(total, 3 * _DARK) + np.float32(1 / 3)


RGB_SPACES: dict[ColorSpaceName, ColorSpace] = {
    "rgb": ColorSpace(("R", "G", "B"), lambda rgb: rgb),
    "lab": ColorSpace(("L", "a", "b"), _lab),
    "luv": ColorSpace(("L", "u", "v"), _luv),
    "xyz": ColorSpace(("X", "Y", "Z"), _xyz),
    "hsv": ColorSpace((HUE, "S", "V"), lambda rgb: _cylinder(rgb, rgb.max(axis=0))),
    "hsi": ColorSpace((HUE, "S", "I"), lambda rgb: _cylinder(rgb, (rgb[0] + rgb[1] + rgb[2]) / 3)),
    "hue": ColorSpace((HUE,), _hue),
    "yiq": ColorSpace(("Y", "I", "Q"), partial(color.mix, _YIQ)),
    "yuv": ColorSpace(("Y", "U", "V"), partial(color.mix, _YUV)),
    "i1i2i3": ColorSpace(("I1", "I2", "I3"), partial(color.mix, _I1I2I3)),
    "normalized_rgb": ColorSpace(("r", "g", "b"), _normalized),
    "stains": ColorSpace(STAINS, stain_amounts),
}
