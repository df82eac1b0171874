"""Warnings that reach the user's line, from deep in the package or from a worker's thread."""

import inspect
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import partial
from typing import Any

Caught = tuple[str, type[Warning]]

_PASSED_OVER = ("sklearn_silvic", "sklearn")
_collecting: ContextVar[list[Caught] | None] = ContextVar("collecting", default=None)


def warn(message: str, category: type[Warning] = UserWarning) -> None:
    frame, level = inspect.currentframe(), 1
    while frame and frame.f_globals.get("__name__", "").partition(".")[0] in _PASSED_OVER:
        frame, level = frame.f_back, level + 1
    warnings.warn(message, category, stacklevel=level)


def _collect_or_show(show: Callable[..., None], message: Any, category: Any, *where: Any) -> None:
    if (caught := _collecting.get()) is None:
        show(message, category, *where)
    else:
        caught.append((str(message), category))


@contextmanager
def collected() -> Iterator[list[Caught]]:
    """Collect this thread's warnings. `catch_warnings` would take those of all threads."""
    if getattr(warnings.showwarning, "func", None) is not _collect_or_show:
        warnings.showwarning = partial(_collect_or_show, warnings.showwarning)
    # This changes no filter's verdict, but Python forgets which warnings it has shown already.
    warnings.simplefilter("default", append=True)
    caught: list[Caught] = []
    token = _collecting.set(caught)
    try:
        yield caught
    finally:
        _collecting.reset(token)
