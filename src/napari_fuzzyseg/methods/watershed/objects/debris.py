"""What passes the threshold and yet is no object: specks, scratches and patches of glow."""

import numpy as np

from napari_fuzzyseg.arrays import Array, Mask
from napari_fuzzyseg.methods.watershed.objects.foreground import Appearance
from napari_fuzzyseg.methods.watershed.objects.graph import Regions
from napari_fuzzyseg.methods.watershed.objects.picture import Picture

_THIN = 0.46  # of the typical width
_THIN_IF_CLEAR = 0.2
_CLEAR_HEIGHT = 0.7  # of the typical contrast
_CLEAR_ELONGATION = 1.5  # volume over that of the largest ball inside
_SOFT_EDGE = 0.35  # of the typical sharpness
_FAINT_EDGE = 0.35  # added to an object's height, so that a faint one needs a sharper edge


def is_debris(
    objects: Regions, owners: Array, slopes: Array, look: Appearance, picture: Picture
) -> Mask:
    """Tell which objects have a soft edge, or are thin without being round and bright.

    `owners` and `slopes` describe the pixels of the outlines. A binary image has no debris.
    """
    if look.binary:
        return np.zeros(len(objects), bool)
    least_slope = _SOFT_EDGE * look.sharpness * (objects.height + _FAINT_EDGE) / look.radius
    edge_length = np.bincount(owners, minlength=len(objects))
    soft = np.bincount(owners, slopes, len(objects)) < least_slope * edge_length
    width = objects.radius / look.radius
    ball = picture.ball_volume(look.radius) * width**picture.n_dimensions
    clear = (objects.height > _CLEAR_HEIGHT) & (objects.volume < _CLEAR_ELONGATION * ball)
    debris = soft | (width < np.where(clear, _THIN_IF_CLEAR, _THIN))
    debris[0] = False
    return debris
