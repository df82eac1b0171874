"""A pytest plugin that replaces the core by the build at SILVIC_CORE, such as a sanitized one."""

import os
import sys
from importlib.util import module_from_spec, spec_from_file_location

_spec = spec_from_file_location("sklearn_silvic._core", os.environ["SILVIC_CORE"])
sys.modules[_spec.name] = module_from_spec(_spec)
_spec.loader.exec_module(sys.modules[_spec.name])
