"""The refusal of a result that cannot fit in memory.

The system may grant such an array, and then end the process minutes later as it is filled.
"""

import math

from sklearn_silvic._platform import physical_memory


def check_room(what: str, shape: tuple[int, ...], bytes_each: int = 8) -> None:
    needed = math.prod(shape) * bytes_each
    present = physical_memory() or 0
    if needed > present > 0:
        raise MemoryError(
            f"{what} of shape {shape} would take {needed / 1e9:,.1f} GB, and this machine has "
            f"{present / 1e9:,.1f} GB. Pass fewer rows at a time, or fit on fewer features."
        )
