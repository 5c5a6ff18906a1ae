"""`fuzzyseg demo`: a comparison of methods on coloured balls in shadow, where one is right."""

import os
import sys
from pathlib import Path
from typing import TYPE_CHECKING

from napari_fuzzyseg import scenes
from napari_fuzzyseg.comparison.public import compare

if TYPE_CHECKING:
    from napari.viewer import Viewer

    from napari_fuzzyseg.widgets.compare.widget import CompareWidget

PICTURE = "fuzzyseg-demo.png"


def run_demo() -> None:
    """Open napari on the comparison or, with no display, write it as a picture."""
    if not has_display():
        path = Path(PICTURE).resolve()
        print("There is no display, so the comparison goes into a picture.", flush=True)
        image, truth = scenes.shaded_objects()
        compare(image, truth=truth).save(path)
        print(f"Wrote {path}")
        return
    import napari

    open_demo(napari.Viewer(title="napari-fuzzyseg"))
    napari.run()


def open_demo(viewer: "Viewer") -> "CompareWidget":
    """Open the sample with its truth and the Compare widget in a viewer, and press Run."""
    from napari_fuzzyseg.widgets.compare.tile_contents import OUTLINES
    from napari_fuzzyseg.widgets.parts.dock import PLUGIN

    image, truth, scribbles = viewer.open_sample(PLUGIN, "shaded_balls")
    viewer.layers.remove(scribbles)  # with their help, most methods would be right
    viewer.layers.selection.active = image
    _, widget = viewer.window.add_plugin_dock_widget(PLUGIN, "Compare methods")
    widget.truth.value = truth
    widget.results.mode.value = OUTLINES  # tints would mix with the balls' own colours
    widget.run()
    return widget


def has_display() -> bool:
    """Tell whether a window could be seen."""
    if os.environ.get("QT_QPA_PLATFORM", "").startswith(("offscreen", "minimal")):
        return False
    if sys.platform in ("win32", "darwin"):
        return True
    return bool(os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY"))
