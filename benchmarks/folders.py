"""Folder runs: their overhead, their memory, and what is left after `kill -9`.

python -m benchmarks.folders
"""

import os
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import click
import numpy as np
import psutil
import tifffile
from scipy import ndimage as ndi

from benchmarks.first_run import OFFSCREEN

N_FILES = 1000
N_KILLS = 20
COMMAND = [sys.executable, "-m", "napari_fuzzyseg.cli", "run"]
METHOD = ["--method", "fcm", "--n-classes", "3"]
BARE_LOOP = """
import pathlib, sys, tifffile, napari_fuzzyseg as fs
images, out = map(pathlib.Path, sys.argv[1:])
segment, method = fs.segment, fs.FCM(n_classes=3)
def work():
    for path in sorted(images.iterdir()):
        tifffile.imwrite(out / path.name, segment(tifffile.imread(path), method).labels)
"""
WIDGET = """
import os, sys, time, napari_fuzzyseg as fs
from napari.components import ViewerModel
from qtpy.QtWidgets import QApplication
from napari_fuzzyseg.widgets.batch.widget import BatchWidget
from napari_fuzzyseg.widgets.warm_up.background import warm_up
application = QApplication([])
widget = BatchWidget(ViewerModel())
widget.images.value, widget.out.value = sys.argv[1:]
widget.recipe.parameters.value = fs.FCM(n_classes=3)
widget.runner.finished.connect(lambda: application.exit())
while warm_up.busy:
    time.sleep(0.1)
def work():
    widget.runner.run_button.native.click()
    application.exec()
    assert widget.summary.value.startswith(f"{len(os.listdir(sys.argv[1])):,} segmented.")
"""
TIMING_THE_WORK = """
import os
before = os.times()
work()
after = os.times()
print("Timed:", after.elapsed - before.elapsed, sum(after[:4]) - sum(before[:4]))
"""


@click.command()
@click.argument("parts", nargs=-1, type=click.Choice(["overhead", "memory", "kills"]))
def main(parts: tuple[str, ...]) -> None:
    """Print the tables for folder runs. PARTS limits the run to some of them."""
    for part in (overhead, memory, kills):
        if not parts or part.__name__ in parts:
            with TemporaryDirectory() as scratch:
                part(Path(scratch))


def overhead(scratch: Path) -> None:
    """Time the command as a whole process, and the widget from Run. So too the loop beside each.

    Unlike the loop, they also measure, take checksums and compress.
    """
    print(f"| {N_FILES:,} files of | Run | Seconds | Bare loop | Ratio | CPU ratio |")
    print("|---|---|---|---|---|---|")
    for side in (64, 256):
        images = write_images(scratch / str(side), N_FILES, side)
        command = [*COMMAND, images, *METHOD]
        loop, widget = (
            [sys.executable, "-c", c + TIMING_THE_WORK, images] for c in (BARE_LOOP, WIDGET)
        )
        commands = [loop, widget, [*command, "--out"], [*command, "--threads", "--out"]]
        times = np.min([[timed(each, scratch) for each in commands] for _ in range(2)], 0)
        (whole_loop, bare_work), (_, from_run), (by_default, _), (on_threads, _) = times
        for name, own, bare in (
            ("Batch widget", from_run, bare_work),
            ("`fuzzyseg run`", by_default, whole_loop),
            ("with `--threads`", on_threads, whole_loop),
        ):
            wall, cpu = own / bare
            cells = f"{own[0]:.1f} | {bare[0]:.1f} | {wall:.2f} | {cpu:.2f}"
            print(f"| {side} × {side} | {name} | {cells} |", flush=True)


def memory(scratch: Path) -> None:
    print("\n| Files of 256 × 256 | Peak memory, fitting each | Fitting once |\n|---|---|---|")
    for n_files in (3 * N_FILES // 10, N_FILES, 3 * N_FILES):
        images = write_images(scratch / str(n_files), n_files, 256)
        peaks = [
            peak_memory([*COMMAND, images, *METHOD, "--fit", fit, "--out", f"{images}-{fit}"])
            for fit in ("each", "once")
        ]
        print(f"| {n_files:,} | {peaks[0] / 1e6:.0f} MB | {peaks[1] / 1e6:.0f} MB |", flush=True)


def kills(scratch: Path) -> None:
    """Kill a fresh run each time, at a random moment after it has begun to write."""
    images = write_images(scratch / "images", 100, 128)
    command = [*COMMAND, images, *METHOD, "--memberships", "--out"]
    working = min(run_for([*command, scratch / f"unbroken{n}"], None) for n in range(2))
    expected = contents(scratch / "unbroken0")
    rng, n_same, n_whole, progress = np.random.default_rng(0), 0, 0, []
    while len(progress) < N_KILLS:
        with TemporaryDirectory(dir=scratch) as folder:
            out = Path(folder)
            if run_for([*command, out], rng.uniform(0, working)):
                continue  # it ended before the kill
            named = {name: data for name, data in contents(out).items() if name[0] != "."}
            n_whole += named.items() <= expected.items()
            progress.append(sum("_labels" in name for name in named))
            run_for([*command, out], None)
            n_same += contents(out) == expected
    print("\n| Kills | Images done by then, of 100 | Only whole files | Same bytes after a rerun |")
    print(f"|---|---|---|---|\n| {N_KILLS} | {min(progress)} to {max(progress)} ", end="")
    print(f"| {n_whole} | {n_same} |")
    if not n_whole == n_same == N_KILLS:
        raise SystemExit(1)


def write_images(folder: Path, n_files: int, side: int) -> Path:
    """Write 8-bit images of three noisy tissues."""
    folder.mkdir()
    rng = np.random.default_rng(0)
    field = ndi.gaussian_filter(rng.normal(size=(side, side)), 5, mode="wrap")
    tissues = 50 + 70 * np.digitize(field, np.quantile(field, [0.4, 0.75]))
    for index in range(n_files):
        image = np.roll(tissues, index, axis=1) + rng.normal(0, 10, tissues.shape)
        tifffile.imwrite(folder / f"{index:04}.tif", image.clip(0, 255).astype(np.uint8))
    return folder


def timed(command: list, scratch: Path) -> list[list[float]]:
    """Run a command on a new output folder.

    Return its seconds on the clock and on processors, in all and for the part that it timed itself.
    """
    with TemporaryDirectory(dir=scratch) as out:
        before = os.times()
        output = subprocess.check_output([*command, out], env=os.environ | OFFSCREEN, text=True)
        after = os.times()
    whole = [after.elapsed - before.elapsed, sum(after[2:4]) - sum(before[2:4])]
    return [whole, [float(each) for each in output.partition("Timed:")[2].split()] or whole]


def peak_memory(command: list) -> int:
    peak = 0
    with psutil.Popen(command, stdout=subprocess.DEVNULL) as process:
        while process.poll() is None:
            with suppress(psutil.NoSuchProcess):  # it has just ended
                family = [process, *process.children(recursive=True)]
                peak = max(peak, sum(member.memory_info().rss for member in family))
            time.sleep(0.02)
    if process.returncode:
        raise subprocess.CalledProcessError(process.returncode, command)
    return peak


def run_for(command: list, seconds: float | None) -> float:
    """Kill a run so long after its first write, and return 0; or else return how long it wrote."""
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as process:
        while process.poll() is None and not (command[-1] / ".fuzzyseg").exists():
            time.sleep(0.005)
        start = time.perf_counter()
        try:
            if process.wait(seconds):
                raise subprocess.CalledProcessError(process.returncode, command)
        except subprocess.TimeoutExpired:
            process.kill()
            return 0
    return time.perf_counter() - start


def contents(folder: Path) -> dict[str, bytes]:
    """Return every file's bytes, hidden ones too."""
    files = (path for path in folder.rglob("*") if path.is_file())
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in files}


if __name__ == "__main__":
    main()
