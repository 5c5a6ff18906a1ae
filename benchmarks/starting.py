"""Seconds from a new process to help, to one small file's results, and to an open dock.

Run `python -m benchmarks.starting`. Python must be allowed to keep its compiled modules.
"""

import os
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import click
import numpy as np
import skimage.data
import tifffile

from benchmarks.first_run import OFFSCREEN

N_TRIES = 4  # of which the first may compile
METHODS = ("otsu", "fcm", "kmeans", "gmm-threshold", "watershed-fcm")
COMMAND = ["-m", "napari_fuzzyseg.cli"]
LIBRARIES = "import numba, pandas, pydantic, tifffile"
SEGMENT = "import tifffile, napari_fuzzyseg as fs; fs.segment(tifffile.imread('a.tif'), fs.FCM())"
DOCK = """
import time, napari.qt
from napari.components import ViewerModel
application, viewer = napari.qt.get_qapp(), ViewerModel()
start, cpu_start = time.perf_counter(), time.process_time()
from napari_fuzzyseg.widgets.methods import FCMWidget
dock = FCMWidget(viewer)
print("Timed:", time.perf_counter() - start, time.process_time() - cpu_start)
"""
JOBS = {
    "Only importing numba, pandas, pydantic and tifffile": ["-c", LIBRARIES],
    "`fuzzyseg --help`": [*COMMAND, "--help"],
    **{f"`fuzzyseg {name} --help`": [*COMMAND, name, "--help"] for name in ("run", "compare")},
    **{
        f"One file, `{name}`": [*COMMAND, "run", "a.tif", "-m", name, "-o", "out"]
        for name in METHODS
    },
    "`import` and a first `fs.segment`": ["-c", SEGMENT],
    "The first dock, once napari is imported": ["-c", DOCK],
}


@click.command()
@click.option("--beside", type=click.Path(exists=True), help="The src folder of another version.")
def main(beside: str | None) -> None:
    """Print the best time of each job. The file has 256 × 256 pixels."""
    versions = [{}, {"PYTHONPATH": str(Path(beside).resolve())}] if beside else [{}]
    print("| Job | Seconds (CPU) |" + " The other version |" * bool(beside))
    print("|---|---|" + "---|" * bool(beside))
    for job, arguments in JOBS.items():
        tries = [[timed(arguments, each) for each in versions] for _ in range(N_TRIES)]
        cells = (f"{wall:.2f} ({cpu:.2f})" for wall, cpu in np.min(tries, axis=0))
        print(f"| {job} | {' | '.join(cells)} |", flush=True)


def timed(arguments: list[str], variables: dict[str, str]) -> list[float]:
    """Return Python's seconds on the clock and on processors, unless it has timed a part itself."""
    with TemporaryDirectory() as folder:
        tifffile.imwrite(Path(folder, "a.tif"), skimage.data.coins()[:256, :256])
        env = os.environ | OFFSCREEN | variables
        start, before = time.perf_counter(), os.times()
        output = subprocess.check_output(
            [sys.executable, *arguments], cwd=folder, env=env, text=True
        )
        whole = [time.perf_counter() - start, sum(os.times()[2:4]) - sum(before[2:4])]
    return [float(each) for each in output.partition("Timed:")[2].split()] or whole


if __name__ == "__main__":
    main()
