"""A dock's first Run after installing, with and without the compiling in the background.

Run `python -m benchmarks.first_run`, which needs no display. Each launch is a new process, on 2 MP.
"""

import json
import os
import subprocess
import sys
import tempfile
import time

import click
import numpy as np

from napari_fuzzyseg.methods.registry import all_methods

COLUMNS = (
    "Method",
    "First Run, unaided",
    "Run at once",
    "Ready after",
    "Longest stall till then",
    "Run then",
    "Later launches",
)
OFFSCREEN = {"QT_QPA_PLATFORM": "offscreen", "QT_LOGGING_RULES": "default.warning=false"}
POLL_SECONDS = 0.005


@click.command()
@click.argument("names", nargs=-1, type=click.Choice(list(all_methods())))
def main(names: tuple[str, ...]) -> None:
    """Print a row for each of NAMES, or for every method."""
    print(f"| {' | '.join(COLUMNS)} |\n{'|---' * len(COLUMNS)}|")
    for name in names or all_methods():
        (unaided,), (at_once,) = launches(name, "unaided"), launches(name, "at once")
        ready, later = launches(name, "when ready", "at once")
        cells = [
            *(f"{seconds:.1f} s" for seconds in (unaided["run"], at_once["run"], ready["wait"])),
            f"{1000 * ready['stall']:.0f} ms",
            *(f"{seconds:.1f} s" for seconds in (ready["run"], later["run"])),
        ]
        print(f"| {all_methods()[name].__name__} | {' | '.join(cells)} |", flush=True)


def launches(name: str, *whens: str) -> list[dict[str, float]]:
    """Launch once for each moment of pressing Run, on one cache that starts empty."""
    script = f"import sys, {__spec__.name} as benchmark; benchmark.launch(*sys.argv[1:])"
    with tempfile.TemporaryDirectory() as cache:
        env = os.environ | OFFSCREEN | {"NUMBA_CACHE_DIR": cache}
        commands = ([sys.executable, "-c", script, name, when] for when in whens)
        return [json.loads(subprocess.check_output(each, env=env)) for each in commands]


def launch(name: str, when: str) -> None:
    """Open a dock and press Run. Print the seconds of the wait, its longest stall and the Run."""
    import skimage.data
    from napari.components import ViewerModel
    from qtpy.QtWidgets import QApplication

    from napari_fuzzyseg.widgets.methods import widget_type
    from napari_fuzzyseg.widgets.warm_up.background import warm_up

    def pauses_while(is_going_on):
        moments = [time.perf_counter()]
        while is_going_on():
            application.processEvents()
            time.sleep(POLL_SECONDS)
            moments.append(time.perf_counter())
        return np.diff(moments)

    application, viewer, method = QApplication([]), ViewerModel(), all_methods()[name]
    image = viewer.add_image(skimage.data.retina()).data
    if when == "unaided":
        warm_up.request = lambda *_: None
    dock = widget_type(method)(viewer)
    if method.needs_scribbles:
        strokes = 0 * image[..., 0]
        strokes[700, 600:800], strokes[10, :200] = 2, 1
        dock.inputs.scribbles.value = viewer.add_labels(strokes)
    if method.needs_seeds:
        seeds = np.zeros(image.shape[:2], bool)
        seeds[20::40, 20::40] = True
        dock.inputs.seeds.value = viewer.add_labels(seeds)
    application.processEvents()
    waiting = pauses_while(lambda: when == "when ready" and warm_up.busy)
    dock.run()
    running = pauses_while(lambda: dock.busy)
    if dock.results.segmentation is None:
        raise SystemExit(dock.runner.status.value)
    times = {"wait": waiting.sum(), "stall": waiting.max(initial=0), "run": running.sum()}
    print(json.dumps(times))


if __name__ == "__main__":
    main()
