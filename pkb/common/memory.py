"""The memory limit of this process."""

from collections.abc import Iterator
from pathlib import Path, PurePosixPath

import psutil


def get_memory_limit(filesystem_root: Path = Path("/")) -> int:
    """Return the physical memory in bytes, or the lowest cgroup limit if that is smaller."""
    return min([int(psutil.virtual_memory().total), *_read_cgroup_limits(filesystem_root)])


def _read_cgroup_limits(filesystem_root: Path) -> Iterator[int]:
    """Yield the limits of this process's cgroup and its ancestors: Slurm sets one on the job."""
    mount = filesystem_root / "sys/fs/cgroup"
    for line in _read_text(filesystem_root / "proc/self/cgroup").splitlines():
        _, controllers, path = line.split(":", 2)
        if not controllers:
            hierarchy, filenames = mount, ["memory.max", "memory.high"]
        elif "memory" in controllers.split(","):
            hierarchy, filenames = mount / "memory", ["memory.limit_in_bytes"]
        else:
            continue
        cgroup = PurePosixPath(path.lstrip("/"))
        for directory in (cgroup, *cgroup.parents):
            for filename in filenames:
                if (value := _read_text(hierarchy / directory / filename).strip()).isdecimal():
                    yield int(value)


def _read_text(path: Path) -> str:
    try:
        return path.read_text()
    except OSError:  # The platform has no cgroups, or this level has no memory controller.
        return ""
