"""How a parameter is declared, and how declarations become a constructor and its documentation."""

import inspect
import textwrap
from dataclasses import dataclass, make_dataclass, replace
from numbers import Integral
from typing import Any, ClassVar, TypeVar, dataclass_transform

import numpy as np
from sklearn.utils._param_validation import Interval, Options, StrOptions

from sklearn_silvic._settings.other_names import explaining_other_names

_Class = TypeVar("_Class", bound=type["Declared"])

_TYPE_NAMES = {
    "boolean": "bool",
    "random_state": "int, RandomState, None",
    "cv_object": "int, splitter, iterable, None",
    np.ndarray: "ndarray",
}
_MOST_OPTIONS_SHOWN = 4


@dataclass(frozen=True)
class Parameter:
    default: Any
    limits: list[Any]
    doc: str
    if_absent: Any
    annotation: Any = None

    def describe(self, name: str) -> str:
        """Return the parameter's entry in a docstring."""
        kinds = ", ".join(dict.fromkeys(filter(None, map(_describe_limit, self.limits))))
        heading = f"{name} : {' or '.join(kinds.rsplit(', ', 1))}, default={self.default!r}"
        text = textwrap.indent(textwrap.fill(" ".join(self.doc.split()), 92), "    ")
        return heading.replace("'", '"') + "\n" + text


def _describe_limit(limit: Any) -> str:
    if isinstance(limit, StrOptions):
        is_short = len(limit.options) <= _MOST_OPTIONS_SHOWN
        return ", ".join(map(repr, sorted(limit.options))) if is_short else "str"
    if isinstance(limit, Interval | Options):
        return "int" if limit.type is Integral else "float"
    return _TYPE_NAMES.get(limit) or getattr(limit, "__name__", str(limit))


def parameter(limits: list[Any], *, default: Any, if_absent: Any = ..., doc: str) -> Any:
    """Declare a parameter. `limits` lists what it accepts, as scikit-learn's constraints.

    `if_absent` is the value of a stored model that doesn't list the parameter. Give it if the
    default has changed, or if a new parameter's default differs from how earlier releases behaved.
    """
    return Parameter(default, limits, doc, default if if_absent is ... else if_absent)


class Declared:
    _declared_here: ClassVar[dict[str, Parameter]]
    _declared: ClassVar[dict[str, Parameter]]  # with those of the bases
    _parameter_constraints: ClassVar[dict[str, list[Any]]]  # scikit-learn checks these
    _attribute_docs: ClassVar[str] = ""  # replaces the line `{attributes}` of a docstring


def same_as(owner: type[Declared], name: str) -> Any:
    """Declare a parameter as another class does."""
    return owner._declared[name]


@dataclass_transform(kw_only_default=True, eq_default=False, field_specifiers=(parameter,))
def with_parameters(cls: _Class) -> _Class:
    """Give a class a constructor that takes its own parameters, and then those of its bases.

    The line `{parameters}` of the docstring becomes their documentation. The class does not become
    a dataclass, since Dask and others would identify such an object by its parameters alone.
    """
    cls._declared_here = {}
    for name, annotation in inspect.get_annotations(cls).items():
        if isinstance(own := vars(cls).get(name), Parameter):
            cls._declared_here[name] = replace(own, annotation=annotation)
            delattr(cls, name)
    parts = (vars(base).get("_declared_here", {}) for base in cls.__mro__)
    declared = {name: own for part in parts for name, own in part.items()}
    cls._declared = declared
    cls._parameter_constraints = {name: own.limits for name, own in declared.items()}
    fields = [(name, own.annotation, own.default) for name, own in declared.items()]
    constructor = vars(make_dataclass(cls.__name__, fields, kw_only=True))["__init__"]
    cls.__init__ = explaining_other_names(constructor)  # type: ignore[method-assign]
    entries = "\n".join(own.describe(name) for name, own in declared.items())
    doc = inspect.cleandoc(cls.__doc__ or "").replace("{parameters}", entries)
    cls.__doc__ = doc.replace("{attributes}", cls._attribute_docs)
    return cls
