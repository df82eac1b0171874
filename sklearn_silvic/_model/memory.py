"""The refusal of a result that cannot fit in memory.

The system may grant such an array, and then end the process minutes later as it is filled.
"""

import math
import os


def check_room(what: str, shape: tuple[int, ...], bytes_each: int = 8) -> None:
    needed = math.prod(shape) * bytes_each
    present = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    if needed > present > 0:
        raise MemoryError(
            f"{what} of shape {shape} would take {needed / 1e9:,.1f} GB, and this machine has "
            f"{present / 1e9:,.1f} GB. Pass fewer rows at a time, or fit on fewer features."
        )
