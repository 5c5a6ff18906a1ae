"""Seconds to a new process's first result, without and with compiled kernels on disk.

Run `python -m benchmarks.first_run`. The libraries that napari has loaded by then do not count.
"""

import os
import subprocess
import sys
import tempfile

from napari_fuzzyseg.methods.registry import comparable_methods

SCRIPT = """
import sys, time, dask.array, numba, pydantic, scipy.ndimage, skimage.data
image = skimage.data.retina()
strokes = 0 * image[..., 0]
strokes[700, 600:800], strokes[10, :200] = 2, 1
start = time.perf_counter()
import napari_fuzzyseg as fs
method = getattr(fs, sys.argv[1])()
fs.segment(image, method, scribbles=strokes if method.needs_scribbles else None)
print(time.perf_counter() - start)
"""


def main() -> None:
    print("| Method | First ever | Later launches |\n|---|---|---|")
    for method in comparable_methods().values():
        with tempfile.TemporaryDirectory() as cache:
            command = [sys.executable, "-c", SCRIPT, method.__name__]
            env = os.environ | {"NUMBA_CACHE_DIR": cache}
            first, later = (float(subprocess.check_output(command, env=env)) for _ in range(2))
        print(f"| {method.__name__} | {first:.1f} s | {later:.1f} s |", flush=True)


if __name__ == "__main__":
    main()
