"""Microscope fields, with and without something in them, and what gets drawn over them."""

import io

import numpy as np
from PIL import Image, ImageDraw, ImageFont
from scipy import ndimage as ndi

from tests.pictures import discs

SHAPE = (200, 220)
CENTRES = [(25 + 40 * row + 3 * col, 25 + 42 * col) for row in range(3) for col in range(5)]
CELLS = discs(SHAPE, CENTRES, radius=10)
ABOVE_CAPTION = np.s_[:160]


def field(signal, ground=200, noise=15, seed=0):
    """A 16-bit image of a signal, slightly blurred."""
    grain = np.random.default_rng(seed).normal(0, noise, signal.shape)
    return np.rint(ndi.gaussian_filter(signal * 1.0, 0.8) + ground + grain).clip(0).astype("u2")


def painted(image, box, value):
    image = image.copy()
    image[box] = value
    return image


def lettered(image, value):
    """Write smoothed text near the bottom."""
    page = Image.new("L", image.shape[1::-1])
    ImageDraw.Draw(page).text((8, 168), "50 um  t=10", 255, ImageFont.load_default(26))
    cover = np.reshape(page, image.shape[:2] + (1,) * (image.ndim - 2)) / 255
    return np.rint(image + cover * (np.array(value) - image.astype(float))).astype(image.dtype)


def jpeg(image):
    Image.fromarray(image).save(file := io.BytesIO(), "JPEG", quality=75)
    return np.array(Image.open(file))


def empty_fields(shape, seed=0):
    """Nothing but noise, by its kind. A third axis is colour."""
    rng = np.random.default_rng(seed)
    noise, plain = rng.standard_normal(shape), len(shape) - 2
    quarter = noise[: shape[0] // 4, : shape[1] // 4]
    ramp = np.linspace(-1, 1, shape[0]).reshape(-1, 1, *[1] * plain)
    fields = {
        "white": 100 + 5 * noise,
        "vignetted": 150 - 15 * ramp**2 + 3 * noise,
        "quantised": 7 + 0.4 * noise,
        "clipped": 3 * noise - 2,
        "saturated": 256 + 3 * noise,
        "few photons": rng.poisson(0.3, shape),
        "hardly any photons": rng.poisson(0.01, shape),
        "blurred": 100 + 60 * ndi.gaussian_filter(noise, (1.2, 1.2, *[0] * plain)),
        "upsampled": 100 + 8 * ndi.zoom(quarter, (3, 3, *[1] * plain), order=1),
        "enlarged": 100 + 8 * quarter.repeat(4, 0).repeat(4, 1),
    }
    stored = {name: np.rint(x).clip(0, 255).astype(np.uint8) for name, x in fields.items()}
    return stored | {"compressed": jpeg(np.rint(20 + 3 * noise).astype(np.uint8))}
