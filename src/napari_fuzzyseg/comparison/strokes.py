"""Cross-validation by stroke, so that no pixel scores a method that it has guided."""

import numpy as np
from scipy import ndimage as ndi

from napari_fuzzyseg import progress
from napari_fuzzyseg.arrays import Array
from napari_fuzzyseg.comparison.loaded_image import LoadedImage
from napari_fuzzyseg.comparison.overlap import values_in
from napari_fuzzyseg.engine import run
from napari_fuzzyseg.engine.recipe import Recipe
from napari_fuzzyseg.engine.workspace import Workspace
from napari_fuzzyseg.errors import InputError
from napari_fuzzyseg.methods.base import Method

N_FOLDS = 3


def takes_strokes(method: Method) -> bool:
    """Tell whether strokes of classes guide a method. One for objects would read markers."""
    return method.guided and not method.finds_objects


def stroke_folds(scribbles: Array, loaded: LoadedImage) -> Array:
    """Deal each class's strokes out to the folds 1..`N_FOLDS`. Unpainted pixels get 0.

    Pixels of one stroke are too alike to test each other, so a stroke stays whole, unless it is
    its class's only one. Then it is cut across its length.
    """
    folds = np.zeros(scribbles.shape, np.uint8)
    for turn, number in enumerate(values_in(scribbles)):
        painted = scribbles == number
        strokes, n_strokes = _strokes(painted, loaded)
        parts = strokes if n_strokes > 1 else _cut_across(np.argwhere(painted), number)
        folds[painted] = 1 + (parts + turn) % N_FOLDS
    return folds


def held_out_labels(recipe: Recipe, loaded: LoadedImage, folds: Array) -> Array:
    """Label each painted pixel by a run that was guided by the other folds' strokes only."""
    scribbles = np.asarray(loaded.scribbles)
    labels, workspace = np.zeros(scribbles.shape, np.uint32), Workspace()

    def predict(fold: int) -> None:
        held_out = folds == fold
        image = loaded.image.replace(scribbles=scribbles * ~held_out)
        labels[held_out] = run.segment(image, recipe, workspace=workspace).labels[held_out]

    progress.staged_map(predict, values_in(folds).tolist())
    return labels


def _strokes(painted: Array, loaded: LoadedImage) -> tuple[Array, int]:
    """Return the stroke of each painted pixel. A thin brush joins pixels by their corners."""
    corners = ndi.iterate_structure(loaded.neighbors, painted.ndim)
    middle = (slice(painted.ndim - 1, painted.ndim + 2),) * painted.ndim
    strokes, count = ndi.label(painted, corners[middle])
    return strokes[painted], count


def _cut_across(points: Array, number: int) -> Array:
    if len(points) < 2:
        raise InputError(f"Class {number} has only one painted pixel. Paint a few strokes of it.")
    along = points[:, np.ptp(points, axis=0).argmax()]
    return np.argsort(np.argsort(along, kind="stable")) * N_FOLDS // len(points)
