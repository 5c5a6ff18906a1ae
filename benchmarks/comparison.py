"""Find best against the best candidate in hindsight, and the time of a whole comparison.

`python -m benchmarks.comparison stalls` prints how long the window stands still in Compare.
With `endurance`, it runs comparisons over and over in a viewer and prints the memory.
"""

import gc
import math
import time
from collections.abc import Iterator
from pathlib import Path

import click
import numpy as np
import psutil
from scipy import ndimage as ndi
from skimage.data import immunohistochemistry

import napari_fuzzyseg as fs
from benchmarks.cases import Example, QualityCase, SpeedCase, read_set
from benchmarks.scores import mean_dice
from benchmarks.stalls import StallWatch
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

    scene = megapixel_scene()
    yield SpeedCase(
        "Compare the 6 suggested methods on 1 MP RGB with complete truth of 4 classes",
        lambda: fs.compare(scene.image, truth=scene.truth).table,
        {"scipy's distance transforms for those scores alone": lambda: _scipy_distances(scene)},
    )


def megapixel_scene() -> scenes.Scene:
    """Return shaded balls with a little impulse noise, which gives results specks, as in life."""
    image, truth = scenes.shaded_objects()
    image, truth = np.tile(image, (4, 3, 1))[:1000, :1000], np.tile(truth, (4, 3))[:1000, :1000]
    return scenes.Scene(scenes.with_impulses(image, 0.02), truth)


def _scipy_distances(scene: scenes.Scene) -> None:
    """Take one transform for each class of the truth and of six results, which is the least."""
    for number in np.tile(np.unique(scene.truth), 7):
        mask = scene.truth == number
        ndi.distance_transform_edt(~mask | ndi.binary_erosion(mask))


def _chosen(example: Example) -> Array:
    """Without a time limit, so that the score does not depend on the machine."""
    best = fs.find_best(example.image, example.facts["scribbles"], seconds=math.inf, top=1)
    return best.results[0].labels


def _best_in_hindsight(example: Example) -> Array:
    methods = search_space(fs.Image.of(example.image, **example.facts), int(example.truth.max()))
    labels = fs.compare(example.image, methods, stability=False, **example.facts).labels
    return labels[np.argmax([mean_dice(each, example.truth) for each in labels])]


@click.group()
def main() -> None:
    """Measure Compare in a real viewer."""


@main.command()
def stalls() -> None:
    """Print the longest turn of the event loop in each step on 1 MP, in CPU seconds."""
    import napari
    from qtpy.QtCore import QCoreApplication

    from napari_fuzzyseg.widgets.warm_up.background import warm_up

    warm_up.request = lambda *_: None  # its process would take a core
    viewer, scene = napari.Viewer(), megapixel_scene()
    viewer.window.resize(1366, 768)
    viewer.add_image(scene.image)
    truth = viewer.add_labels(scene.truth, visible=False)
    _, widget = viewer.window.add_plugin_dock_widget("napari-fuzzyseg", "Compare methods")
    widget.truth.value, results = truth, widget.results
    for _ in range(10):
        QCoreApplication.processEvents()

    def run_with_fewer() -> None:
        widget.ticks.boxes[fs.Otsu].value = False
        widget.run()

    steps = {
        "first Run": widget.run,
        "Run again": widget.run,
        "show outlines": lambda: setattr(results.mode, "value", "outlines"),
        "show uncertainty": lambda: setattr(results.mode, "value", "uncertainty"),
        "Leave": results.leave_button.native.click,
        "Show tiles": results.leave_button.native.click,
        "Run with fewer tiles": run_with_fewer,
        "close the dock": lambda: viewer.window.remove_dock_widget(widget.native),
    }
    for name, step in steps.items():
        with StallWatch() as watch:
            watch.turn(step)
            while widget.runner.busy or results.grid.busy:
                watch.turn(QCoreApplication.processEvents)
                time.sleep(0.005)
            watch.turn(QCoreApplication.processEvents)
        print(f"{name}: {watch.longest:.2f} s in all, {watch.longest_own:.2f} s outside napari")
    viewer.close()


@main.command()
@click.option("--runs", default=50, help="How many comparisons to run.")
@click.option("--forget", is_flag=True, help="Forget each, which removes all the tiles.")
def endurance(runs: int, forget: bool) -> None:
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
        if forget:
            widget.results.forget()
        # A running event loop would delete the removed layers' controls by itself.
        QCoreApplication.sendPostedEvents(None, QEvent.Type.DeferredDelete)
        if run % 5 == 0:
            gc.collect()
            print(f"run {run}: {psutil.Process().memory_info().rss / 1e6:.0f} MB", flush=True)
        widget.n_classes.value = 2 + run % 3
        widget.run()
    viewer.close()


if __name__ == "__main__":
    main()
