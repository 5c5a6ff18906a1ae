"""Finds the outlined examples and background strokes in a large image, and reads around them."""

from dataclasses import replace

from scipy import ndimage as ndi

from napari_fuzzyseg.arrays import Window
from napari_fuzzyseg.engine.tiles.survey import marked_tiles, shrunk
from napari_fuzzyseg.engine.tiles.tiling import WORTH_A_TASK, Tiles
from napari_fuzzyseg.image.examples import covering_windows, grown, shifted, size_of, stroke_points
from napari_fuzzyseg.image.frame import Frame, window_radii
from napari_fuzzyseg.image.image import Image

_WINDOW = 1 << 19  # pixels
_MOST_PIXELS = 1 << 25  # around the examples, and again around the strokes
_MARGIN = 1.5  # lengths of an example, of which a tile may hold only half


def has_examples(image: Image) -> bool:
    """Tell whether anything is outlined, without reading the image."""
    tiles = Tiles.of(image, fewest_pixels=WORTH_A_TASK)
    return image.examples is not None and bool(marked_tiles(tiles, image.examples))


def read_around_examples(image: Image) -> list[Frame]:
    """Return windows that hold whole examples with their surroundings, and some with strokes."""
    shape, spacing = image.spatial_shape, image.spacing
    sides = shrunk(shape, spacing, _WINDOW)
    tiles = Tiles.of(image, sides, WORTH_A_TASK)
    chosen: list[tuple[int, Window]] = []
    for overlay, find in ((image.examples, _example_boxes), (image.background, _stroke_boxes)):
        places = [] if overlay is None else marked_tiles(tiles, overlay)
        found = tiles.map(find, [(place[0], tiles.window(place)) for place in places])
        boxes: dict[int, list[Window]] = {}
        for place, own in zip(places, found, strict=True):
            boxes.setdefault(place[0], []).extend(own)
        windows = [
            (frame, window)
            for frame, own in boxes.items()
            for window in covering_windows(sorted(own, key=size_of, reverse=True), sides, shape)
        ]
        total = sum(size_of(window) for _, window in windows)
        chosen += [each for each in windows[:: total // _MOST_PIXELS + 1] if each not in chosen]
    return tiles.map(_copied, chosen)


def _example_boxes(tile: Frame) -> list[Window]:
    if tile.examples is None:
        return []
    boxes = []
    for box in ndi.find_objects(ndi.label(tile.examples)[0]):
        length = max((s.stop - s.start) * step for s, step in zip(box, tile.spacing, strict=True))
        margins = window_radii(tile.spacing, _MARGIN * length / min(tile.spacing))
        boxes.append(grown(shifted(box, tile.origin), margins, tile.full_shape))
    return boxes


def _stroke_boxes(tile: Frame) -> list[Window]:
    return [shifted(point, tile.origin) for point in stroke_points(tile.background)]


def _copied(window: Frame) -> Frame:
    """A view would keep its whole chunk in memory."""
    return replace(window, pixels=window.pixels.copy(), scribbles=None)
