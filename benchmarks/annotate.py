"""How soon a gesture in the Annotate dock reaches the updated layer, on 4 MP.

Run `python -m benchmarks.annotate`. It needs Qt and a display.
"""

import time
from collections.abc import Iterator

import numpy as np

from benchmarks.editing import click_in, large_field, touching_pairs

TRIALS = 12

Gesture = tuple[str, list[list[tuple[float, ...]]]]
"""A tool's key, and the points of each click or drag."""


def object_gestures(truth: np.ndarray, rng: np.random.Generator) -> Iterator[dict[str, Gesture]]:
    """Remove, add, merge and part again two touching nuclei at a time."""
    for pair in rng.permutation(touching_pairs(truth))[:TRIALS]:
        a, b = (click_in(truth == number, rng) for number in pair)
        centres = np.array([np.argwhere(truth == number).mean(axis=0) for number in pair])
        middle, across = centres.mean(axis=0), (centres[1] - centres[0])[::-1] * (0.7, -0.7)
        yield {
            "Remove": ("D", [[a]]),
            "Add": ("A", [[a]]),
            "Merge": ("G", [[a, b]]),
            "Split by two clicks": ("S", [[a], [b]]),
            "Merge by two clicks": ("G", [[a], [b]]),
            "Cut": ("S", [[tuple(middle - across), tuple(middle + across)]]),
        }


def class_gestures(truth: np.ndarray, rng: np.random.Generator) -> Iterator[dict[str, Gesture]]:
    """OpenImage on one island at a time, each of which has a hole."""
    for number in rng.permutation(np.unique(truth)[1:])[:TRIALS]:
        at = [[click_in((truth == number) & ~_specks(truth.shape), rng)]]
        keys = {"Fill holes": "H", "Smooth": "S", "Remove island": "D", "Basin": "A"}
        yield {name: (key, at) for name, key in keys.items()}
        yield {"Smooth the whole class": ("S", at), "Keep island": ("K", at)}


def _specks(shape: tuple[int, ...]) -> np.ndarray:
    specks = np.zeros(shape, bool)
    specks[::7, ::7] = True
    return specks


def main() -> None:
    import napari
    from napari.utils.key_bindings import coerce_keybinding
    from qtpy.QtCore import QCoreApplication, QThreadPool

    from napari_fuzzyseg.widgets.annotate.tools import Stroke
    from napari_fuzzyseg.widgets.annotate.widget import AnnotateWidget

    field, rng = large_field(), np.random.default_rng(0)
    classes = (1 + ((field.truth > 0) & ~_specks(field.truth.shape))).astype(np.uint8)
    viewer = napari.Viewer(show=False)  # painting the canvas would time the graphics card
    image, widget = viewer.add_image(field.image), AnnotateWidget(viewer)
    controller, times = widget.controller, {}
    for labels, gestures in (field.truth, object_gestures), (classes, class_gestures):
        controller.open(image, layer := viewer.add_labels(labels.copy()))
        layer.selected_label = 2
        for trial in gestures(field.truth, rng):
            for name, (key, (*first, last)) in trial.items():
                viewer.keymap[coerce_keybinding(key)](viewer)
                stroke = Stroke(last, False, "whole" in name, first[0][0] if first else None)
                start = time.process_time()
                widget.tools.tool.act(controller.target, stroke)
                times.setdefault(name, []).append(1000 * (time.process_time() - start))
                controller.flush()
                QThreadPool.globalInstance().waitForDone()
                QCoreApplication.processEvents()
            layer.data[:] = labels
    print("| Gesture | Median | Slowest after the first |\n|---|---|---|")
    for name, each in times.items():
        print(f"| {name} | {np.median(each):.0f} ms | {max(each[1:]):.0f} ms |")
    viewer.close()


if __name__ == "__main__":
    main()
