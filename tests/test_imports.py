"""Imports are most of a short run, so each job loads only what it needs."""

import subprocess
import sys

import pytest

from napari_fuzzyseg.methods.registry import all_methods
from tests.batch.folders import fill

SCIPY = {f"scipy.{name}" for name in ("linalg", "ndimage", "optimize", "signal", "spatial")}
FOR_OTHER_FILES = {"dask", "matplotlib", "nibabel", "pint", "pydicom", "zarr"}
NUMBAS_COMPILER = "numba.np.linalg"


def modules_after(code):
    script = f"import sys\n{code}\nprint(*sys.modules)"
    output = subprocess.check_output([sys.executable, "-c", script], text=True)
    return set(output.splitlines()[-1].split())


def command(*words):
    return f"from napari_fuzzyseg.cli import main; main({words}, standalone_mode=False)"


def methods_among(modules):
    return {name for name, method in all_methods().items() if method.__module__ in modules}


def test_the_list_of_commands_loads_no_library():
    assert not modules_after(command("--help")) & {"numpy", "pydantic", "rich"}


@pytest.mark.parametrize("name", ["run", "compare"])
def test_a_commands_help_loads_only_the_methods(name):
    assert not modules_after(command(name, "--help")) & {"pandas", *SCIPY, *FOR_OTHER_FILES}


def test_a_run_loads_one_method_and_no_compiler(tmp_path):
    images = str(fill(tmp_path / "images", 1))
    for out in ("may compile", "out"):
        modules = modules_after(command("run", images, "-m", "otsu", "-o", str(tmp_path / out)))
    assert methods_among(modules) == {"otsu"}
    assert not modules & {NUMBAS_COMPILER, "scipy.linalg", "scipy.spatial", *FOR_OTHER_FILES}


def test_segmenting_an_array_loads_no_tables_and_no_formats():
    code = "import numpy, napari_fuzzyseg as fs; fs.segment(numpy.eye(9), fs.FCM())"
    assert not modules_after(code) & {"pandas", "tifffile", *FOR_OTHER_FILES}


@pytest.mark.parametrize("name", all_methods())
def test_a_method_is_in_the_module_of_its_name(name):
    assert all_methods()[name].__module__.endswith("." + name.replace("-", "_"))
