"""One quick fit that uses most of a GPU's kernels."""

from functools import cache

from sklearn_silvic import SilvicClassifier
from support.core import model_bytes
from support.data import classes, numerical

X, Y = numerical(300, 3)
Y = classes(Y, 3)


def make(device):
    return SilvicClassifier(n_estimators=8, num_leaves=4, subsample=0.8, max_bin=31, device=device)


def fit(device, **arguments):
    return make(device).fit(X, Y, **arguments)


@cache
def _right_bytes():
    return model_bytes(fit("cpu"))


def is_right(model):
    return model_bytes(model) == _right_bytes()
