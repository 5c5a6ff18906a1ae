"""The memory that Linux's control groups leave, in a container or a cluster's job."""

from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path

_PROCESS = Path("/proc/self")
_UNLIMITED = 1 << 62  # as the first version of control groups writes it
_NAMES = {  # by file system: the files of the limit and of the usage, and the statistics' prefix
    "cgroup": ("memory.limit_in_bytes", "memory.usage_in_bytes", "total_"),
    "cgroup2": ("memory.max", "memory.current", ""),
}


def headrooms() -> Iterator[int]:
    """Yield the bytes left under each limit. The page cache gives way, so it counts as free."""
    for folder, kind in _groups(_PROCESS):
        *files, prefix = _NAMES[kind]
        with suppress(OSError, ValueError):  # without a limit, the file is missing or says "max"
            limit, used = (int((folder / name).read_text()) for name in files)
            if limit >= _UNLIMITED:
                continue
            stats = dict(map(str.split, (folder / "memory.stat").read_text().splitlines()))
            cached = sum(int(stats.get(f"{prefix}{age}_file", 0)) for age in ("active", "inactive"))
            yield max(limit - used + cached, 0)


@cache
def _groups(process: Path) -> list[tuple[Path, str]]:
    """Return the folders of a process's own groups and of all above them, whose limits bind too."""
    try:
        memberships = (process / "cgroup").read_text(errors="replace").splitlines()
        mounts = (process / "mountinfo").read_text(errors="replace").splitlines()
    except OSError:  # not Linux
        return []
    own = {
        controller: Path(path)
        for _, controllers, path in (line.split(":", 2) for line in memberships)
        for controller in controllers.split(",")
    }
    groups = []
    for _, _, _, root, point, *_, kind, _, options in (line.split(" ") for line in mounts):
        if kind == "cgroup2" or (kind == "cgroup" and "memory" in options.split(",")):
            path = own.get("" if kind == "cgroup2" else "memory", Path(root))
            below = path.relative_to(root) if path.is_relative_to(root) else Path()
            groups += [(point / each, kind) for each in (below, *below.parents)]
    return groups
