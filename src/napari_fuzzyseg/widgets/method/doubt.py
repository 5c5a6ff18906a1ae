"""Show where to paint: leads from one doubtful region of a result to the next smaller one."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import cycle

import numpy as np
from napari.viewer import Viewer
from scipy import ndimage as ndi

from napari_fuzzyseg.arrays import Array
from napari_fuzzyseg.image.image import Image
from napari_fuzzyseg.widgets.inputs.viewport import look_at
from napari_fuzzyseg.widgets.method.segmentation import Segmentation

_MOST_PIXELS = 1 << 21  # that are looked at
_MOST_REGIONS = 12
_DOUBTFUL = 0.6  # of the greatest uncertainty
_SURE = 0.1  # an uncertainty that is not worth a stroke
_DEPTHS_IN_VIEW = 16
_LEAST_VIEW = 0.25  # of the image's width


@dataclass(frozen=True)
class Region:
    """The pixel that lies deepest in a doubtful region, and how deep, in the image's unit."""

    centre: tuple[int, ...]
    depth: float


def doubtful_regions(uncertainty: Array, layout: Image) -> list[Region]:
    """Return the largest first. The thin seam along each outline counts only if no more is left."""
    frame_axis = layout.label_frame_axis
    frames = uncertainty[None] if frame_axis is None else np.moveaxis(uncertainty, frame_axis, 0)
    steps = np.ones(frames.ndim - 1, int)
    while frames.size > _MOST_PIXELS * steps.prod() and (steps < frames.shape[1:]).any():
        steps[np.where(steps < frames.shape[1:], steps * layout.spacing, np.inf).argmin()] += 1
    sample = frames[:, *(slice(None, None, step) for step in steps)]
    doubtful = sample >= max(_DOUBTFUL * sample.max(), _SURE)
    cores = ndi.binary_opening(doubtful, np.ones((1,) * (sample.ndim - 2) + (3, 3), bool))
    within_frame = ndi.generate_binary_structure(sample.ndim, 1)
    within_frame[::2] = False
    numbers = ndi.label(cores if cores.any() else doubtful, within_frame)[0]
    boxes, regions = ndi.find_objects(numbers), []
    for index in np.argsort(-np.bincount(numbers.ravel())[1:], stable=True)[:_MOST_REGIONS]:
        frame, *corner = (part.start for part in boxes[index])
        inside = np.pad(numbers[boxes[index]][0] == index + 1, 1)
        depths = ndi.distance_transform_edt(inside, steps * layout.spacing)
        deepest = np.argwhere(depths == depths.max())
        middle = deepest[np.linalg.norm(deepest - deepest.mean(axis=0), axis=1).argmin()]
        centre = ((middle - 1 + corner) * steps).tolist()
        regions.append(Region(layout.label_key(frame, centre), float(depths.max())))
    return regions


def tour(viewer: Viewer, segmentation: Segmentation) -> Iterator[str]:
    """Move the view to a further region at each step, and say which it is."""
    layout, uncertainty = segmentation.source.layout, segmentation.result.uncertainty
    regions = [] if uncertainty is None else doubtful_regions(uncertainty, layout)
    whole = max(np.multiply(layout.spatial_shape, layout.spacing)[-2:])
    for place, region in cycle(enumerate(regions, 1)):
        extent = min(max(_DEPTHS_IN_VIEW * region.depth, _LEAST_VIEW * whole), whole)
        look_at(viewer, segmentation.transform, region.centre, extent)
        yield f"Doubtful region {place} of {len(regions)} is in the middle. Paint what it is."
