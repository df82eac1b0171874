"""All that differs in Python between Windows and the other systems."""

import os
import sys


def physical_memory() -> int | None:
    """Return the machine's bytes, or None on Windows, which never grants more than it has."""
    if sys.platform == "win32":
        return None
    return os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")


def copy_owner(descriptor: int, old: os.stat_result) -> None:
    """On Windows a new file takes its rights from its folder."""
    if sys.platform != "win32":
        os.fchown(descriptor, old.st_uid, old.st_gid)
