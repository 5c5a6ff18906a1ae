"""How soon live preview answers on 1 MP in a real viewer, and how soon Cancel stops 16 MP.

Run `python -m benchmarks.preview`. It needs Qt and a display.
"""

import time
from collections.abc import Callable

import numpy as np
from skimage import data

from napari_fuzzyseg import scenes
from napari_fuzzyseg.methods.registry import all_methods

CANCEL_AFTER = (0.02, 0.1, 0.2, 0.35, 0.5)  # seconds


def main() -> None:
    import napari
    from qtpy.QtCore import QCoreApplication, QThreadPool

    from napari_fuzzyseg.widgets.methods import widget_type

    def seconds_while(is_busy: Callable[[], object]) -> float:
        start = time.perf_counter()
        while is_busy():
            QCoreApplication.processEvents()
            time.sleep(0.002)
        return time.perf_counter() - start

    def preview(widget) -> float:
        widget.preview.request()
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
    for method in all_methods().values():
        if method.needs_scribbles:
            continue
        times = []
        for image in (grey, colour, np.tile(colour, (4, 4, 1))):
            viewer.add_image(image)
            widget = widget_type(method)(viewer)
            dock = viewer.window.add_dock_widget(widget)
            if len(times) < 2:
                widget.preview.value = True
                times.append(np.median([preview(widget) for _ in range(6)][1:]))
            else:
                times.append(max(cancel(widget, delay) for delay in CANCEL_AFTER))
            viewer.window.remove_dock_widget(dock)
            viewer.layers.clear()
        print(f"| {method.__name__} |", *(f"{1000 * each:.0f} ms |" for each in times), flush=True)
    viewer.close()


if __name__ == "__main__":
    main()
