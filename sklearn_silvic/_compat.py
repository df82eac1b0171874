"""The version of scikit-learn, for the few places where those we support differ."""

import sklearn

SKLEARN = tuple(int(part) for part in sklearn.__version__.split(".")[:2])
