"""The parts of the class docstrings that all estimators share."""

import inspect
import re
from collections.abc import Callable
from typing import TypeVar

_Class = TypeVar("_Class", bound=type)

_PARAMETERS = """\
n_estimators : int, default=100
    The most boosting iterations. Each adds a tree for each output, or each of over two classes.
learning_rate : float, default=0.1
    The factor on every leaf's output.
num_leaves : int, default=31
    The most leaves of a tree, from 2 to 131,072. The leaf with the largest gain splits next.
max_depth : int or None, default=None
    The most splits from the root to a leaf. None and -1 set no limit.
min_child_samples : int, default=20
    The fewest training rows in a leaf, counted exactly and regardless of their weights.
min_child_weight : "auto" or float, default="auto"
    The least sum of weighted Hessians in a leaf. On unweighted rows "auto" is 0.001, and up to 1
    for a rare class or event. Like each "auto" penalty, it scales with the weights.
min_split_gain : float, default=0.0
    A split must gain more than this.
reg_alpha : float, default=0.0
    L1 penalty on leaf outputs.
reg_lambda : "auto" or float, default="auto"
    L2 penalty on leaf outputs. "auto" is 0 for the squared, absolute, Huber and quantile losses.
    For the others it is 2.5 times what a typical row counts for, down to 0.3 times for a common
    class among many. Above a learning rate of 0.1 it grows in proportion to the rate.
max_delta_step : "auto" or float, default="auto"
    The largest magnitude of a leaf's output before the learning rate. 0 sets no limit, and so does
    "auto" for the squared, absolute, Huber and quantile losses. For the others "auto" is
    1 / learning_rate, and at most 10.
extra_trees : bool, default=False
    Try one random split for each feature in each node, within the range of the node's rows,
    instead of every split.
extra_seed : int, default=6
    Seeds `extra_trees`, together with `random_state`.
path_smooth : float, default=0.0
    Shrinks each node's output towards its parent's, which counts as this many rows.
subsample : float, default=1.0
    The chance that a row is used for a tree.
subsample_freq : int, default=1
    Rows are drawn anew every this many iterations. 0 turns `subsample` off.
colsample_bytree : float, default=1.0
    The share of features that a tree may use.
colsample_bynode : float, default=1.0
    The share of the tree's features that a node may use.
max_bin : int, default=255
    The most bins of a numerical feature, from 2 to 255.
min_data_in_bin : int, default=3
    The fewest sampled rows in a numerical feature's bin. Levels of a categorical feature count as
    missing if they have fewer rows than this in all the training data.
subsample_for_bin : int, default=200_000
    How many rows are sampled to place the bins of numerical features.
categorical_features : "from_dtype", array-like or None, default="from_dtype"
    "from_dtype" takes a data frame's category, enum and string columns. Otherwise column
    names, positions or a boolean mask. Levels are matched by value, and unseen ones are missing.
cat_smooth : "auto" or float, default="auto"
    Added to a level's Hessian when levels are ordered. Levels with fewer rows than this in a
    node stay with the missing values. "auto" is half the mean rows of the feature's levels, and at
    most 10.
cat_l2 : "auto" or float, default="auto"
    Added to `reg_lambda` in splits on sets of levels. "auto" is 10 times what a typical row counts
    for.
max_cat_threshold : int, default=32
    The most levels that a split sets apart from the rest.
max_cat_to_onehot : int, default=4
    Features with up to this many levels are split one level against the rest. If their levels are
    too small to be leaves and `min_data_per_group` is "auto", they are split into sets instead.
min_data_per_group : "auto" or int, default="auto"
    The fewest rows on either side of a split on a set of levels, and between two candidates. "auto"
    is the least of 100, a twentieth of the rows, and the rows of 8 average levels.
monotone_constraints : array-like, dict or None, default=None
    1 where raw scores may only rise with a numerical feature, -1 where they may only fall, else
    0. One entry a column, or a dict by column name or position.
interaction_constraints : list of lists or None, default=None
    Groups of column names or positions. The features along a path all come from one group. As
    in LightGBM, a feature that is in no group is never used.
gradient_bits : "auto" or int, default="auto"
    The precision, 2 to 24 bits, of the gradients from which splits are chosen. "auto" follows
    their spread, tree by tree. Leaf outputs always come from unrounded gradients.
early_stopping : "auto" or bool, default="auto"
    Stop when the validation score no longer improves, and keep the best iteration. "auto" does
    so when `fit` is given `X_val`. True without `X_val` holds out `validation_fraction`.
validation_fraction : float, default=0.1
    The share of rows held out, at random and from each class alike.
n_iter_no_change : int, default=50
    Stop after this many iterations without improvement.
tol : float, default=1e-7
    The least change that is an improvement, as a share of the score before the first tree.
scoring : str, callable or None, default="loss"
    The validation score: "loss" for the negated training loss, any scikit-learn scorer, or
    None for the `score` method. Rows are weighted by their sample weights, never by class weights.
warm_start : bool, default=False
    Let `fit` add iterations to the fitted model, up to `n_estimators` in all.
importance_type : {"gain", "split"}, default="gain"
    Whether `feature_importances_` adds up the gains of a feature's splits or counts them.
device : {"auto", "cpu", "metal"}, default="auto"
    Where trees are grown. It never changes the model. On a Mac, "auto" times the first iterations
    of a large fit on the CPU and the GPU, and keeps the faster. "metal" insists on the GPU.
n_jobs : int or None, default=None
    Threads. None means the physical cores available, lowered by OMP_NUM_THREADS and
    threadpoolctl. -1 means all logical cores, -2 all but one. It never changes the model.
verbose : int, default=0
    1 prints the iteration, the validation score and the time left about once a second, and 2
    after every iteration. 0 and below are silent.
random_state : int, RandomState or None, default=0
    Seeds sampling, rounding and the validation split. An int gives the same model on any machine.
"""

_ATTRIBUTES = """\
n_features_in_ : int
    The number of columns seen in `fit`.
feature_names_in_ : ndarray of shape (n_features_in_,)
    Their names, if X was a data frame whose column names are strings.
is_categorical_ : ndarray of shape (n_features_in_,)
    Which features are categorical.
feature_importances_ : ndarray of shape (n_features_in_,)
    Each feature's share of all splits or gains. All zero if no tree has a split.
device_ : {"cpu", "metal"}
    Where the last iteration was grown.
n_iter_ : int
    The iterations run.
best_iteration_ : int
    The iterations kept, usable as `n_estimators`.
best_score_ : float or None
    The validation score of the model kept, or None without validation.
validation_score_ : ndarray of shape (n_iter_ + 1,)
    The validation score before the first tree and after each iteration. Higher is better.
    Empty without validation.
train_score_ : ndarray of shape (n_iter_ + 1,)
    The same on the training rows: all for the loss, about 10,000 for other scorers.
"""


def _fill(cls: _Class, parts: dict[str, str]) -> _Class:
    lines = inspect.cleandoc(cls.__doc__ or "").splitlines()
    cls.__doc__ = "\n".join(parts.get(line, line).rstrip("\n") for line in lines)
    return cls


def with_shared_docs(cls: _Class) -> _Class:
    """Fill in the lines `{parameters}` and `{attributes}` of a class's docstring."""
    return _fill(cls, {"{parameters}": _PARAMETERS, "{attributes}": _ATTRIBUTES})


def with_docs_of(source: type) -> Callable[[_Class], _Class]:
    """Fill in the line `{parameters}` with what `source` says of the class's parameters."""
    entries = re.finditer(r"^(\w+) : .*\n(?: .*\n)+", source.__doc__ or "", re.MULTILINE)
    texts = {entry[1]: entry[0] for entry in entries}

    def decorate(cls: _Class) -> _Class:
        own = "".join(texts.get(name, "") for name in inspect.signature(cls).parameters)
        return _fill(cls, {"{parameters}": own})

    return decorate
