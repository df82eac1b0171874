"""LightGBM's exceptions, and the logger that gets this package's messages."""

from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from typing import Any

from sklearn_silvic._warnings import warn


class LightGBMError(ValueError):
    """Data, parameters or a model that cannot be used."""


class LGBMDeprecationWarning(FutureWarning):
    """Nothing here gives it. Scripts name it in their filters."""


_outlets: dict[str, Callable[[str], object]] = {"info": print, "warning": warn}


def register_logger(
    logger: Any, info_method_name: str = "info", warning_method_name: str = "warning"
) -> None:
    """Send the progress lines and the warnings of this module to two methods of a logger."""
    methods = [getattr(logger, name, None) for name in (info_method_name, warning_method_name)]
    usable = [method for method in methods if callable(method)]
    if len(usable) < 2:
        raise TypeError(
            f"The logger needs the methods {info_method_name!r} and {warning_method_name!r}."
        )
    _outlets.update(info=usable[0], warning=usable[1])


def log_info(message: str) -> None:
    _outlets["info"](message)


def log_warning(message: str) -> None:
    _outlets["warning"](message)


def refuse(lacking: Collection[str]) -> None:
    if lacking:
        raise LightGBMError(f"sklearn_silvic.lightgbm does not support: {', '.join(lacking)}.")


@contextmanager
def as_lightgbm_errors() -> Iterator[None]:
    try:
        yield
    except ValueError as error:
        if type(error) is not ValueError:
            raise
        raise LightGBMError(*error.args).with_traceback(error.__traceback__) from None
