import importlib.util
import sys

import numpy as np
import pytest
from numba.core.caching import IndexDataCacheFile

SOURCE = """
from napari_fuzzyseg.kernels.jit import kernel

@kernel
def total(values):
    return values.sum()
"""


@pytest.fixture
def launch(tmp_path, monkeypatch):
    """Give a function that returns the kernel as a new process would find it."""
    (tmp_path / "summing.py").write_text(SOURCE)
    spec = importlib.util.spec_from_file_location("summing", tmp_path / "summing.py")

    def launch():
        module = importlib.util.module_from_spec(spec)
        monkeypatch.setitem(sys.modules, "summing", module)
        spec.loader.exec_module(module)
        return module.total

    return launch


def test_a_later_launch_loads_the_kernel(launch):
    assert launch()(np.arange(4)) == 6
    later = launch()
    assert later(np.arange(5)) == 10
    assert (len(later.stats.cache_hits), len(later.stats.cache_misses)) == (1, 0)


def test_writers_that_miss_each_other_keep_their_own_code(launch, monkeypatch):
    with monkeypatch.context() as racing:
        racing.setattr(IndexDataCacheFile, "_load_index", lambda self: {})
        launch()(np.ones(2, np.float32))
        racing.setattr(IndexDataCacheFile, "_save_index", lambda self, overloads: None)
        launch()(np.ones(2, np.uint8))
    later = launch()
    assert later(np.full(2, 0.25, np.float32)) == 0.5
    assert [str(types[0].dtype) for types in later.signatures] == ["float32"]
    assert len(later.stats.cache_hits) == 1
