"""Find best against the best candidate in hindsight, and the time of a whole comparison.

`python -m benchmarks.comparison` runs comparisons over and over in a viewer and prints the memory.
"""

import gc
import math
import time
from collections.abc import Iterator
from pathlib import Path

import click
import numpy as np
import psutil
from skimage.data import immunohistochemistry

import napari_fuzzyseg as fs
from benchmarks.cases import Example, QualityCase, SpeedCase, read_set
from benchmarks.scores import mean_dice
from napari_fuzzyseg import scenes
from napari_fuzzyseg.arrays import Array
from napari_fuzzyseg.methods.registry import comparable_methods
from napari_fuzzyseg.methods.suggestions import search_space

N_CLASSES = 4


def quality(data: Path) -> Iterator[QualityCase]:
    sets = {
        name: [(example.image, example.truth + 1) for example in read_set(data / name)]
        for name in ("wbc-cellavision", "wbc-tecom")
    }
    sets["shaded objects"] = [scenes.shaded_objects(seed) for seed in range(10)]
    for name, pairs in sets.items():
        yield QualityCase(
            f"Find best from dabs, {name}, mean Dice",
            [
                Example(image, truth, {"scribbles": scenes.dabs(truth, seed)})
                for seed, (image, truth) in enumerate(pairs)
            ],
            mean_dice,
            {"Find best": _chosen, "the best candidate in hindsight": _best_in_hindsight},
        )


def speed(data: Path) -> Iterator[SpeedCase]:
    image = immunohistochemistry()
    methods = [method() for method in comparable_methods().values() if not method.needs_scribbles]

    def scikit_fuzzy() -> None:
        from skfuzzy import cmeans

        cmeans(image.reshape(-1, 3).T / 255, N_CLASSES, 2, error=0.005, maxiter=1000, seed=0)

    for stability, detail in ((False, ""), (True, ", and again under noise")):
        yield SpeedCase(
            f"Compare {len(methods)} methods on 512 × 512 RGB, k = {N_CLASSES}{detail}",
            lambda stability=stability: (
                fs.compare(image, methods, n_classes=N_CLASSES, stability=stability).table
            ),
            {"scikit-fuzzy, one run to convergence": scikit_fuzzy},
        )


def _chosen(example: Example) -> Array:
    """Without a time limit, so that the score does not depend on the machine."""
    best = fs.find_best(example.image, example.facts["scribbles"], seconds=math.inf, top=1)
    return best.results[0].labels


def _best_in_hindsight(example: Example) -> Array:
    methods = search_space(fs.Image.of(example.image, **example.facts), int(example.truth.max()))
    labels = fs.compare(example.image, methods, stability=False, **example.facts).labels
    return labels[np.argmax([mean_dice(each, example.truth) for each in labels])]


@click.command()
@click.option("--runs", default=50, help="How many comparisons to run.")
@click.option("--leave", is_flag=True, help="Leave after each, which removes all the tiles.")
def endurance(runs: int, leave: bool) -> None:
    """Run the demo's comparison over and over in a real viewer."""
    import napari
    from qtpy.QtCore import QCoreApplication, QEvent

    from napari_fuzzyseg.widgets.demo import open_demo

    viewer = napari.Viewer()
    widget = open_demo(viewer)
    for run in range(1, runs + 1):
        while widget.runner.busy or widget.results.grid.busy:
            QCoreApplication.processEvents()
            time.sleep(0.005)
        if leave:
            widget.results.grid.leave()
        # A running event loop would delete the removed layers' controls by itself.
        QCoreApplication.sendPostedEvents(None, QEvent.Type.DeferredDelete)
        if run % 5 == 0:
            gc.collect()
            print(f"run {run}: {psutil.Process().memory_info().rss / 1e6:.0f} MB", flush=True)
        widget.n_classes.value = 2 + run % 3
        widget.run()
    viewer.close()


if __name__ == "__main__":
    endurance()
