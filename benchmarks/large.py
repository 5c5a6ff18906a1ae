"""Time and peak memory for a Zarr image of a gigapixel, and for one of a tenth the size.

Run `python -m benchmarks.large`. It needs about 3 GB of temporary disk space.
"""

import math
import multiprocessing
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from pathlib import Path

import click
import numpy as np
import psutil
import skimage.data
import zarr

from napari_fuzzyseg.engine.recipe import Recipe
from napari_fuzzyseg.engine.run import by_tiles
from napari_fuzzyseg.image.image import Image
from napari_fuzzyseg.io.ome_zarr.reading import read_zarr
from napari_fuzzyseg.io.ome_zarr.writing import segment_to_zarr
from napari_fuzzyseg.methods.registry import comparable_methods, method_named

CHUNK = 1024
NOISE = 6  # grey levels; no two chunks are alike, and they compress as poorly as a real slide's
SAMPLING_SECONDS = 0.01


@click.command()
@click.option("--megapixels", default=1000, show_default=True, help="Of the larger image.")
@click.option("--method", "name", default="fcm", type=click.Choice(list(comparable_methods())))
def main(megapixels: int, name: str) -> None:
    """Fit, segment, measure and write multiscale labels, beside only reading the image."""
    print("| Pixels | Time | CPU time | Peak memory | Only reading it |\n|---|---|---|---|---|")
    in_new_process(run, name, 1)  # compiles the kernels
    rows = []
    for size in (megapixels / 10, megapixels):
        seconds, cpu, peak, floor = row = in_new_process(run, name, size)
        print(
            f"| {size:g} MP | {seconds:.1f} s | {cpu:.1f} s | {peak / 1e9:.2f} GB | {floor:.1f} s |"
        )
        rows.append(row)
    print("| Ratio | " + " | ".join(f"{ratio:.2f}" for ratio in np.divide(*rows)) + " |")


def in_new_process(function: Callable[..., tuple[float, ...]], *args: object) -> tuple[float, ...]:
    """Call a function where no earlier run has raised the memory in use."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(function, *args).result()


def run(name: str, megapixels: float) -> tuple[float, ...]:
    """Return a run's seconds, CPU seconds and peak bytes, and the seconds to read its input."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "slide.zarr")
        write_slide(path, math.isqrt(int(megapixels * 1e6)))
        start, cpu_start = time.perf_counter(), time.process_time()
        peak = peak_memory(lambda: segment(name, path, Path(folder, "labels.zarr")))
        stop, cpu_stop = time.perf_counter(), time.process_time()
        read_zarr(path).data.max().compute()
        return stop - start, cpu_stop - cpu_start, peak, time.perf_counter() - stop


def segment(name: str, path: Path, output: Path) -> None:
    image = Image.of(read_zarr(path).data)
    method_type = method_named(name)
    method = method_type(n_classes=4) if "n_classes" in method_type.model_fields else method_type()
    table, _ = segment_to_zarr(by_tiles(image, Recipe(method)), output)
    if not method.finds_objects and table["count"].sum() != math.prod(image.label_shape):
        raise click.ClickException("Some pixels have no class.")


def peak_memory(work: Callable[[], None]) -> int:
    """Return the most memory that the whole process, Python and libraries included, held."""
    process, peak = psutil.Process(), 0
    with ThreadPoolExecutor(1) as pool:
        running = pool.submit(work)
        while not running.done():
            peak = max(peak, process.memory_info().rss)
            time.sleep(SAMPLING_SECONDS)
        running.result()
    return peak


def write_slide(path: Path, side: int) -> None:
    """Fill an RGB array with mirrored copies of a stained tissue sample, plus noise."""
    tissue = skimage.data.immunohistochemistry()
    rest = CHUNK - len(tissue)
    tile = np.pad(tissue, ((0, rest), (0, rest), (0, 0)), "symmetric").clip(0, 255 - NOISE)
    slide = zarr.create_array(path, shape=(side, side, 3), chunks=(CHUNK, CHUNK, 3), dtype="uint8")
    rng = np.random.default_rng(0)
    for y, x in np.ndindex(slide.cdata_shape[:2]):
        noisy = tile + rng.integers(NOISE + 1, size=tile.shape, dtype=np.uint8)
        slide.blocks[y, x] = noisy[: side - y * CHUNK, : side - x * CHUNK]


if __name__ == "__main__":
    main()
