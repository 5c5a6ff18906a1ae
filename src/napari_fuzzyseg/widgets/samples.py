"""File > Open Sample: images that ship with scikit-image, and generated scenes with their truth."""

from typing import Any

import numpy as np
from skimage import data

from napari_fuzzyseg import scenes
from napari_fuzzyseg.arrays import Array
from napari_fuzzyseg.widgets.layers.features import naming_options
from napari_fuzzyseg.widgets.layers.palette import class_colormap

Layers = list[tuple[Array, dict[str, Any], str]]

_SCAN_GRID = {"scale": (3.0, 2.0, 2.0), "units": "mm", "axis_labels": ("z", "y", "x")}


def stained_tissue() -> Layers:
    return [_image(data.immunohistochemistry(), "stained tissue")]


def retina() -> Layers:
    return [_image(data.retina(), "retina")]


def coins() -> Layers:
    return [_image(data.coins(), "coins")]


def cell() -> Layers:
    return [_image(data.cell(), "cell", scale=(0.107, 0.107), units="um")]


def page() -> Layers:
    return [_image(data.page(), "page")]


def coffee() -> Layers:
    return [_image(data.coffee(), "coffee")]


def colour_patches() -> Layers:
    return _with_truth(scenes.patches(5, color=True), "patches")


def blurred_tissues() -> Layers:
    return _with_truth(scenes.blurred_tissues(), "blurred tissues")


def noisy_meat() -> Layers:
    image, truth = scenes.marbled_meat()
    return _with_truth(scenes.Scene(scenes.with_impulses(image, 0.1), truth), "noisy meat")


def shaded_balls() -> Layers:
    scene = scenes.shaded_objects()
    return _with_strokes(scene, "shaded balls", scenes.dabs(scene.truth), {})


def textured_tissue() -> Layers:
    scene = scenes.textured_tissue()
    strokes = scenes.dabs(scene.truth, radius=6)
    return _with_strokes(
        scene, "textured tissue", strokes, {1: "smooth", 2: "grainy", 3: "fibrous"}
    )


def lookalike_organs() -> Layers:
    scene = scenes.lookalike_organs()
    strokes = np.zeros_like(scene.truth)
    middle = strokes[(len(strokes) - 1) // 2]  # the slice that napari opens on
    middle[40:85, 39:42], middle[30:105, 69:71] = 1, 2
    layers = _with_strokes(scene, "organs", strokes, {1: "organ", 2: "rest"})
    return [(array, options | _SCAN_GRID, kind) for array, options, kind in layers]


def brain_phantom() -> Layers:
    scene = scenes.brain_phantom()
    mask = _labels((scene.truth > 0).astype(np.uint8), "mask (brain phantom)", visible=False)
    layers = [*_with_truth(scene, "brain phantom"), mask]
    return [(array, options | _SCAN_GRID, kind) for array, options, kind in layers]


def touching_nuclei() -> Layers:
    return _with_truth(scenes.touching_nuclei(), "nuclei")


def ki67_slide() -> Layers:
    return [_image(scenes.ki67_slide().image, "Ki-67")]


def cells_with_foci() -> Layers:
    colours = {"DNA": "blue", "cytoplasm": "green", "foci": "red"}
    planes = zip(scenes.cells_with_foci()[0].image, colours.items(), strict=True)
    return [
        _image(
            plane,
            name,
            colormap=colour,
            blending="additive",
            contrast_limits=[float(np.quantile(plane, 0.1)), float(plane.max())],
        )
        for plane, (name, colour) in planes
    ]


def _with_strokes(scene: scenes.Scene, name: str, strokes: Array, names: dict[int, str]) -> Layers:
    scribbles = _labels(strokes, f"scribbles ({name})", opacity=1, **naming_options(names, {}))
    return [*_with_truth(scene, name), scribbles]


def _with_truth(scene: scenes.Scene, name: str) -> Layers:
    return [_image(scene.image, name), _labels(scene.truth, f"truth ({name})", visible=False)]


def _image(array: Array, name: str, **options: Any) -> tuple[Array, dict[str, Any], str]:
    return array, {"name": name, **options}, "image"


def _labels(array: Array, name: str, **options: Any) -> tuple[Array, dict[str, Any], str]:
    return array, {"name": name, "colormap": class_colormap(), **options}, "labels"
