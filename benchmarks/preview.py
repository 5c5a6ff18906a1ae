"""How soon live preview answers a change or a stroke on 1 MP, and how soon Cancel stops 16 MP.

Run `python -m benchmarks.preview [METHOD ...]`. It needs Qt and a display.
"""

import sys
import time
from collections.abc import Callable

import numpy as np
from scipy import ndimage as ndi
from skimage import data, measure

from napari_fuzzyseg import scenes
from napari_fuzzyseg.methods.registry import all_methods, method_named

CANCEL_AFTER = (0.02, 0.1, 0.2, 0.35, 0.5)  # seconds


def seeds(side: int) -> np.ndarray:
    """Return the middles of the scene's nuclei, repeated as the images repeat it."""
    nuclei = scenes.touching_nuclei().truth
    middles = np.where(ndi.minimum_filter(nuclei, 7) == ndi.maximum_filter(nuclei, 7), nuclei, 0)
    return measure.label(np.tile(middles, (16, 16))[:side, :side])


def main() -> None:
    import napari
    from qtpy.QtCore import QCoreApplication, QThreadPool

    from napari_fuzzyseg.widgets.methods import widget_type
    from napari_fuzzyseg.widgets.warm_up.background import warm_up

    def seconds_while(is_busy: Callable[[], object]) -> float:
        start = time.perf_counter()
        while is_busy():
            QCoreApplication.processEvents()
            time.sleep(0.002)
        return time.perf_counter() - start

    def preview(widget) -> float:
        widget.preview.request()
        return seconds_while(lambda: widget.busy)

    def stroke(widget, index: int) -> float:
        """Paint a line of class 1 or 2, and time from its end."""
        layer = widget.inputs.scribbles.value
        with layer.block_history():
            for column in range(300, 400, 5):
                layer.paint((60 + 110 * index, column), 1 + index % 2)
        return seconds_while(lambda: widget.busy)

    def cancel(widget, delay: float) -> float:
        widget.run()
        time.sleep(delay)
        widget.runner.cancel()
        return seconds_while(QThreadPool.globalInstance().activeThreadCount)

    grey = np.tile(scenes.touching_nuclei().image, (4, 4))[:1000, :1000].copy()
    colour = np.tile(data.immunohistochemistry(), (2, 2, 1))[:1000, :1000].copy()
    viewer = napari.Viewer(show=False)  # painting the canvas would time the graphics card
    print("| Method | Preview, grey | Preview, RGB | Slowest Cancel |\n|---|---|---|---|")
    for method in map(method_named, sys.argv[1:] or all_methods()):
        times = []
        for image in (grey, colour, np.tile(colour, (4, 4, 1))):
            viewer.add_image(image)
            if method.needs_seeds:
                viewer.add_labels(seeds(len(image)))
            widget = widget_type(method)(viewer)
            dock = viewer.window.add_dock_widget(widget)
            seconds_while(lambda: warm_up.busy)
            if method.needs_scribbles:
                widget.guides.button.native.click()
            if len(times) < 2 and method.needs_scribbles:
                times.append(np.median([stroke(widget, index) for index in range(8)][3:]))
            elif len(times) < 2:
                widget.preview.value = True
                times.append(np.median([preview(widget) for _ in range(6)][1:]))
            else:
                if method.needs_scribbles:
                    widget.inputs.scribbles.value.data[100:110, 100:200] = 1
                times.append(max(cancel(widget, delay) for delay in CANCEL_AFTER))
            viewer.window.remove_dock_widget(dock)
            viewer.layers.clear()
        print(f"| {method.__name__} |", *(f"{1000 * each:.0f} ms |" for each in times), flush=True)
    viewer.close()


if __name__ == "__main__":
    main()
