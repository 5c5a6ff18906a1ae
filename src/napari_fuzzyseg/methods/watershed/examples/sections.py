"""Gives an example that was outlined on a single slice its depth, by the unaided threshold."""

import numpy as np
import scipy

from napari_fuzzyseg.arrays import Array
from napari_fuzzyseg.image.examples import Example, cropped, grown, shifted
from napari_fuzzyseg.image.frame import Frame, window_radii
from napari_fuzzyseg.methods.watershed.examples.outlines import REDRAWN, best_match, surroundings
from napari_fuzzyseg.methods.watershed.examples.planes import fit_planes
from napari_fuzzyseg.methods.watershed.examples.windows import form_of
from napari_fuzzyseg.methods.watershed.objects.appearance import Appearance
from napari_fuzzyseg.methods.watershed.objects.detection import detect
from napari_fuzzyseg.methods.watershed.objects.drawing import draw
from napari_fuzzyseg.methods.watershed.objects.noise import Noise
from napari_fuzzyseg.methods.watershed.objects.picture import Picture

_MARGIN = 3.0  # radii around a section
_FAINTEST = 0.4  # of the example's contrast
_LEAST_CONTRAST = 1e-4


def deepened(example: Example, frame: Frame, channel: int | str) -> Example:
    """Return an example on a few slices as the whole object, if the threshold can find that."""
    if (
        example.flat_axis is None
        or example.inside.shape[example.flat_axis] == frame.shape[example.flat_axis]
    ):
        return example
    radius = form_of(example, frame.spacing).radius
    window = grown(example.box, window_radii(frame.spacing, _MARGIN * radius), frame.shape)
    part, (section,) = frame.crop(window), cropped([example], window)
    picture = Picture.of(part, fit_planes([part], channel)[1])
    around = surroundings(section, part.shape)
    inside = np.median(picture.grey[section.box][section.inside])
    contrast = inside - np.quantile(picture.grey[around], (0.2, 0.8))
    labels = _unaided(picture, radius, float(max(contrast, key=abs)))
    label, overlap = best_match(section, labels)
    if overlap < REDRAWN:
        return example
    whole = labels == label
    whole[around] = False
    whole[section.box] |= section.inside
    (box,) = scipy.ndimage.find_objects(whole.view(np.uint8))
    return Example(shifted(box, [each.start for each in window]), whole[box], None, example.number)


def _unaided(picture: Picture, radius: float, contrast: float) -> Array:
    """Return the objects of a given size and signed contrast."""
    if abs(contrast) < _LEAST_CONTRAST:
        return np.zeros(picture.shape, int)
    look = Appearance(
        dark=contrast < 0,
        binary=False,
        radius=radius,
        smallest=radius,
        largest=radius,
        contrast=abs(contrast),
        faintest=_FAINTEST * abs(contrast),
        noise=Noise.of([picture], 0).deviation,
    )
    return draw(detect(picture, look, look.prior_clusters), look).hierarchy.objects()
