"""Regenerates docs/images by following the tutorials in a real viewer.

With no display: `xvfb-run -a -s "-screen 0 1600x1000x24" python scripts/screenshots.py`.
Run it twice on a new install, or the times in the pictures include compiling.
"""

import re
from collections.abc import Iterator
from contextlib import chdir, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import napari
import numpy as np
import PIL.Image
from qtpy.QtTest import QTest

import napari_fuzzyseg as fs
from napari_fuzzyseg import scenes
from napari_fuzzyseg.comparison.pictures import DisplayPlane
from napari_fuzzyseg.image.image import Image
from napari_fuzzyseg.widgets import samples
from napari_fuzzyseg.widgets.batch.recipe_choice import FROM_LAYER
from napari_fuzzyseg.widgets.demo import open_demo
from napari_fuzzyseg.widgets.parts.dock import PLUGIN

DOCS = Path(__file__).resolve().parents[1] / "docs"
WINDOW = (1440, 860)
STRIP_SIZE = 260


def main() -> None:
    with TemporaryDirectory() as folder, chdir(folder):
        for scene in (
            comparison,
            nuclei,
            foci,
            ki67,
            stain,
            brain,
            texture,
            growing,
            review,
            annotating,
        ):
            with window() as viewer:
                scene(viewer)
    strips()


def comparison(viewer: napari.Viewer) -> None:
    widget = open_demo(viewer)
    while widget.runner.busy or widget.results.grid.busy:
        QTest.qWait(50)
    shoot(viewer, "compare")


def nuclei(viewer: napari.Viewer) -> None:
    follow("count-nuclei")
    viewer.open("nuclei/well_0.tif")
    widget, truth = dock(viewer, fs.WatershedFCM.title), scenes.touching_nuclei(0).truth
    viewer.fit_to_view()
    widget.guides.outline_button.native.click()
    widget.guides.examples.value.data = truth * np.isin(truth, (10, 30))
    run(widget)
    shoot(viewer, "nuclei")
    batch = dock(viewer, "Batch")
    batch.images.value = "nuclei"
    batch.recipe.source.value = FROM_LAYER
    run(batch)
    batch.images.line_edit.value, batch.out.line_edit.value = "nuclei", "nuclei/results"
    shoot(viewer, "batch")


def ki67(viewer: napari.Viewer) -> None:
    follow("ki67")
    viewer.open("ki67/case_2.tif")
    run(dock(viewer, fs.WatershedFCM.title))
    run(dock(viewer, "Classify objects"))
    shoot(viewer, "classify")


def review(viewer: napari.Viewer) -> None:
    image, truth = scenes.touching_nuclei(0)
    viewer.add_image(image, name="nuclei")
    viewer.add_labels(np.where(truth == 39, 22, truth), name="objects")
    widget = dock(viewer, "Annotate")
    for key in "QW":
        QTest.keyClicks(widget.native, key.lower())
    while widget.review.runner.busy:
        QTest.qWait(50)
    QTest.qWait(500)
    save(viewer.screenshot(canvas_only=False, flash=False)[..., :3], "annotate")


def foci(viewer: napari.Viewer) -> None:
    viewer.open_sample(PLUGIN, "cells_with_foci")
    found: dict[str, Any] = {}
    for name, method, image in (
        ("nuclei", fs.WatershedFCM, "DNA"),
        ("cells", fs.CellsFromNuclei, "DNA"),
        ("spots", fs.WatershedFCM, "foci"),
    ):
        widget = dock(viewer, method.title)
        widget.inputs.image.value = viewer.layers[image]
        widget.inputs.mask.value = found["nuclei"] if name == "spots" else None
        run(widget)
        found[name] = widget.results.labels_layer()
        found[name].name = name
    found["nuclei"].visible, found["cells"].contour = False, 1
    widget = dock(viewer, "Measure")
    widget.layer.value, widget.parents.value = found["spots"], found["cells"]
    run(widget)
    shoot(viewer, "foci")


def stain(viewer: napari.Viewer) -> None:
    viewer.open_sample(PLUGIN, "stained_tissue")
    widget = dock(viewer, fs.PCAFCM.title)
    widget.guides.button.native.click()
    widget.guides.add_button.native.click()
    widget.inputs.scribbles.value.data = follow("stained-area")["strokes"]
    run(widget)
    shoot(viewer, "stain")


def brain(viewer: napari.Viewer) -> None:
    follow("brain-volumes")
    _, mask = viewer.open(["t1.nii.gz", "brain_mask.nii.gz"], plugin=PLUGIN)
    widget = dock(viewer, fs.BiasFCM.title)
    widget.inputs.mask.value, mask.visible = mask, False
    run(widget)
    shoot(viewer, "brain")
    run(dock(viewer, "Measure"))
    shoot(viewer, "measure")


def annotating(viewer: napari.Viewer) -> None:
    follow("training-data")
    widget = dock(viewer, "Annotate")
    folder = widget.folder
    folder.choice.folders.images.value = Path("cells")
    press(folder.choice.runner.run_button, folder)
    editor, truth = widget.controller.target.editor, scenes.dividing_cells(0).truth
    for cell in (1, 2, 3):
        pixels = np.argwhere((truth == cell) & (editor.labels > 0))
        lobes = [pixels[editor.labels[tuple(pixels.T)] == n] for n in np.unique(editor.labels)]
        editor.merge(*(tuple(lobe[0]) for lobe in sorted(lobes, key=len)[-2:]))
    press(widget.learning.run_button, widget.learning)
    press(folder.browser.next_button, folder)
    shoot(viewer, "annotate-folder")
    folder.close_folder()


def texture(viewer: napari.Viewer) -> None:
    viewer.open_sample(PLUGIN, "textured_tissue")
    run(dock(viewer, fs.TextureFCM.title))
    shoot(viewer, "texture-strokes")


def growing(viewer: napari.Viewer) -> None:
    viewer.open_sample(PLUGIN, "lookalike_organs")
    run(dock(viewer, fs.FuzzyConnectedness.title))
    shoot(viewer, "grow-strokes")


def strips() -> None:
    """Draw each kind of image, a method that fails on it, and the one that suits it."""
    balls, brain_scene = scenes.shaded_objects(), scenes.brain_phantom()
    cases = {
        "noise": ("noisy_meat", fs.FCM(n_classes=2), fs.RIFCM(n_classes=2), {}),
        "shadows": ("shaded_balls", fs.FCM(), fs.PCAFCM(), {"scribbles": scenes.dabs(balls.truth)}),
        "bias": ("brain_phantom", fs.FCM(n_classes=3), fs.BiasFCM(), {"mask": brain_scene.truth}),
        "tissues": ("blurred_tissues", fs.Otsu(n_classes=4), fs.GMMThreshold(n_classes=4), {}),
        "page": ("page", fs.Otsu(), fs.GMMThreshold(), {}),
        "objects": ("coins", fs.Otsu(), fs.WatershedFCM(), {}),
        "texture": ("coffee", fs.KMeans(n_classes=4), fs.SuperpixelFCM(n_classes=4), {}),
    }
    for name, (sample, *methods, facts) in cases.items():
        pixels = getattr(samples, sample)()[0][0]
        plane = DisplayPlane.of(Image.of(pixels, **facts), STRIP_SIZE)
        results = [fs.segment(pixels, method, **facts).labels for method in methods]
        panels = [plane.picture(), *(plane.with_labels(labels, 0.8) for labels in results)]
        gap = ((0, 0), (2, 2), (0, 0))
        save(np.hstack([np.pad(panel, gap, constant_values=255) for panel in panels]), name)


def follow(tutorial: str) -> dict[str, Any]:
    """Run a tutorial's Python, and return its variables."""
    text = (DOCS / "tutorials" / f"{tutorial}.md").read_text(encoding="utf-8")
    variables: dict[str, Any] = {}
    exec("\n".join(re.findall(r"```python\n(.*?)```", text, re.DOTALL)), variables)
    return variables


@contextmanager
def window() -> Iterator[napari.Viewer]:
    viewer = napari.Viewer()
    viewer.window.resize(*WINDOW)
    QTest.qWait(300)
    yield viewer
    viewer.close()


def dock(viewer: napari.Viewer, title: str) -> Any:
    viewer.window.remove_dock_widget("all")
    return viewer.window.add_plugin_dock_widget(PLUGIN, title)[1]


def run(widget: Any) -> None:
    press(widget.runner.run_button, widget.runner)


def press(button: Any, worker: Any) -> None:
    button.native.click()
    while worker.busy:
        QTest.qWait(50)


def shoot(viewer: napari.Viewer, name: str) -> None:
    for _ in range(60):  # plots are drawn in later turns of the event loop
        QTest.qWait(30)
    viewer.fit_to_view()
    save(viewer.screenshot(canvas_only=False, flash=False)[..., :3], name)


def save(picture: np.ndarray, name: str) -> None:
    """A palette makes the files several times smaller."""
    method = PIL.Image.Quantize.MAXCOVERAGE
    paletted = PIL.Image.fromarray(picture).quantize(method=method, kmeans=2)
    paletted.save(DOCS / "images" / f"{name}.png", optimize=True)


if __name__ == "__main__":
    main()
