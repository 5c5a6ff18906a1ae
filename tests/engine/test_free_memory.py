"""Control groups are laid out in a temporary folder, as Linux shows them."""

import numpy as np
import pytest

import napari_fuzzyseg as fs
from napari_fuzzyseg.engine import cgroups
from napari_fuzzyseg.engine.memory import free_bytes

FILES = {
    1: ("memory.limit_in_bytes", "memory.usage_in_bytes"),
    2: ("memory.max", "memory.current"),
}
UNLIMITED = {1: 9223372036854771712, 2: "max"}


@pytest.fixture(params=[1, 2], ids=["v1", "v2"])
def confine(request, tmp_path, monkeypatch):
    version = request.param
    monkeypatch.setattr(cgroups, "_PROCESS", tmp_path)

    def confine(own, mounted, groups):
        kind = "cgroup cgroup rw,cpu,memory" if version == 1 else "cgroup2 cgroup2 rw"
        (tmp_path / "cgroup").write_text(f"4:cpu,memory:{own}\n" if version == 1 else f"0::{own}\n")
        (tmp_path / "mountinfo").write_text(
            f"1 0 8:1 / / rw - ext4  rw\n2 1 0:3 {mounted} {tmp_path}/fs rw shared:9 - {kind}\n"
        )
        for name, (limit, used) in groups.items():
            (folder := tmp_path / "fs" / name).mkdir(parents=True, exist_ok=True)
            for file, value in zip(
                FILES[version], (limit or UNLIMITED[version], used), strict=True
            ):
                (folder / file).write_text(f"{value}\n")
            total = "total_" * (version == 1)
            stats = f"{total}shmem 7\n{total}active_file 10\n{total}inactive_file 20\n"
            (folder / "memory.stat").write_text(stats)

    return confine


@pytest.mark.parametrize(
    ("own", "mounted", "groups", "left"),
    [
        ("/", "/", {"": (1000, 400)}, 630),
        ("/job/step", "/", {"job": (1000, 900), "job/step": (800, 100), "other": (50, 50)}, 130),
        ("/job/step", "/", {"job": (None, 900), "job/step": (800, 100)}, 730),
        ("/docker/a1/inner", "/docker/a1", {"": (1000, 400), "inner": (500, 300)}, 230),
        ("/", "/", {"": (1000, 1100)}, 0),
    ],
)
def test_the_tightest_limit_counts_and_the_page_cache_does_not(confine, own, mounted, groups, left):
    confine(own, mounted, groups)
    assert free_bytes() == left


def test_without_a_limit_the_machine_decides(confine):
    confine("/", "/", {"": (None, 400)})
    assert 10**6 < free_bytes() < 10**15


def test_a_job_past_the_limit_is_refused(confine):
    confine("/", "/", {"": (10**6, 400)})
    with pytest.raises(fs.InputError, match="chunk by chunk"):
        fs.segment(np.eye(2000), fs.FCM())
