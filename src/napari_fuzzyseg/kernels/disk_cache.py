"""numba's cache of compiled kernels, made quick to open and safe to fill from several processes."""

import sys
import zlib
from functools import cache
from pathlib import Path
from typing import Any

import numba
from numba.core.caching import FunctionCache, IndexDataCacheFile
from numba.core.codegen import get_host_cpu_features
from numba.core.runtime.nrt import rtsys


class KernelCache(FunctionCache):
    """Raises `RuntimeError` if no folder can be written."""

    def __init__(self, function: Any) -> None:
        super().__init__(function)
        stamp = self._impl.locator.get_source_stamp()
        self._cache_file = _Files(self.cache_path, self._impl.filename_base, stamp)

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        """Start numba's runtime alone. numba would import its compiler too, and `scipy.linalg`."""
        rtsys.initialize(target_context)
        with self._guard_against_spurious_io_errors():
            return self._load_overload(sig, target_context)


class _Files(IndexDataCacheFile):
    def save(self, key: Any, data: Any) -> None:
        """Name the code after its types and processor, and list it only once it is written.

        numba takes the next free number and lists it first, so a second writer or a kill can leave
        one signature with another's code.
        """
        name = self._data_name(zlib.crc32(repr(key[:2]).encode()))
        self._save_data(name, data)
        self._save_index({**self._load_index(), key: name})


@cache
def cache_folder() -> Path | None:
    """Return where the kernels are kept, unless they cannot be."""
    try:
        return Path(KernelCache(cache_version).cache_path)
    except RuntimeError:
        return None


def cache_version() -> tuple[object, ...]:
    """Return what differs whenever kernels have to be compiled anew."""
    sources = sorted(Path(__file__).parent.glob("*.py"))
    checksums = [zlib.crc32(path.read_bytes()) for path in sources]
    return sys.version, numba.__version__, get_host_cpu_features(), checksums
