"""PNG, JPEG, BMP and WebP, read as the pictures that they show."""

from pathlib import Path

import imagecodecs
import numpy as np
import PIL.Image

from napari_fuzzyseg.arrays import Array
from napari_fuzzyseg.errors import InputError
from napari_fuzzyseg.image.image import Image
from napari_fuzzyseg.io.formats import Format, Series, check_size

_FORMATS = ("PNG", "JPEG", "BMP", "WEBP", "TIFF", "GIF")  # that these suffixes are found to hold
_PLAIN_MODES = ("1", "L", "LA", "I", "I;16", "I;16B", "F", "RGB", "RGBA")
_MOST_BYTES_PER_PIXEL = 8


def read(series: Series, as_labels: bool) -> Image:
    """Read a picture. Like napari, this ignores an EXIF rotation, so labels overlay it there."""
    path = series.path
    try:
        with PIL.Image.open(path, formats=_FORMATS) as picture:
            check_size(picture.size, _MOST_BYTES_PER_PIXEL)
            pixels = _decode(picture, path, as_labels)
            # A camera's further JPEG frames are previews.
            has_more = picture.format != "MPO" and getattr(picture, "is_animated", False)
    except PIL.Image.DecompressionBombError as error:
        raise InputError(
            f"It declares too large a size: {str(error).partition(', could be')[0]}. "
            "If that size is right, convert it to a tiled TIFF or to OME-Zarr."
        ) from None
    except PIL.UnidentifiedImageError:
        raise InputError("It is empty, damaged or not a picture. Export it again.") from None
    if pixels.shape[2:] == (2,):  # grey and alpha
        pixels = np.ma.masked_array(pixels[..., 0], pixels[..., 1] == 0)
    notes = ("The file holds several frames, and only the first was read.",) * has_more
    return Image(pixels, "YXS"[: pixels.ndim], notes=notes)


def _decode(picture: PIL.Image.Image, path: Path, as_labels: bool) -> Array:
    if as_labels and picture.mode in ("P", "1"):
        return np.asarray(picture).astype(np.uint8)
    if picture.format == "PNG":  # Pillow would cut 16-bit colour to 8 bits
        return imagecodecs.png_decode(path.read_bytes())
    if picture.mode not in _PLAIN_MODES:
        picture = picture.convert("RGBA" if picture.has_transparency_data else "RGB")
    return np.asarray(picture)


FORMAT = Format("PNG, JPEG, BMP, WebP", (".png", ".jpg", ".jpeg", ".bmp", ".webp"), read)
