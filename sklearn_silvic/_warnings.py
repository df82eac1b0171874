"""Warnings that point at the user's line, however deep in the package they arise."""

import inspect
import warnings

_PASSED_OVER = ("sklearn_silvic", "sklearn")


def warn(message: str, category: type[Warning] = UserWarning) -> None:
    frame, level = inspect.currentframe(), 1
    while frame and frame.f_globals.get("__name__", "").partition(".")[0] in _PASSED_OVER:
        frame, level = frame.f_back, level + 1
    warnings.warn(message, category, stacklevel=level)
