"""Every parameter of the estimators, with its limits, its documentation and its default.

Those that the core lists, in native/learner/params.hpp and native/data/bin_mapper.hpp, reach it by
their names.
"""

from numbers import Integral, Real
from typing import Any

import numpy as np
from sklearn.metrics import get_scorer_names
from sklearn.utils._param_validation import Interval, Options, StrOptions

from sklearn_silvic import _core
from sklearn_silvic._settings.declaration import Declared, Parameter, parameter, with_parameters
from sklearn_silvic._settings.losses import AFT_ERRORS, REGRESSION_LOSSES, Differentiate, Task


def _integers(least: int, most: int = 2**31 - 1) -> Any:
    return Interval(Integral, least, most, closed="both")


_AUTO = StrOptions({"auto"})
_NON_NEGATIVE = Interval(Real, 0, None, closed="left")
_POSITIVE = Interval(Real, 0, None, closed="neither")
_SHARE = Interval(Real, 0, 1, closed="right")
_CHANCE = Interval(Real, 0, 1, closed="both")
_FRACTION = Interval(Real, 0, 1, closed="neither")


# fmt: off
@with_parameters
class RegressorParameters(Declared):
    objective: str | Differentiate = parameter(
        [StrOptions(set(REGRESSION_LOSSES)), callable], default="squared_error", doc="""
        The loss: "squared_error", "absolute_error", "huber", "quantile", "mape", "poisson",
        "gamma", "tweedie", "cross_entropy", "normal", or LightGBM's name for one of them. A
        callable `(y, raw) -> (gradient, hessian)` returns unweighted values in the shape of
        `raw`.""")
    quantile: Any = parameter([_FRACTION, "array-like"], default=0.5, doc="""
        For "quantile". With an ascending list, predictions have a column for each and never
        cross.""")
    huber_delta: float = parameter([_POSITIVE], default=1.0, doc="""
        For "huber": the error, in the units of y, beyond which the loss is linear.""")
    tweedie_variance_power: float = parameter(
        [Interval(Real, 1, 2, closed="left")], default=1.5, doc="""
        For "tweedie": from 1, which is Poisson, up to 2, which would be gamma.""")


@with_parameters
class ClassifierParameters(Declared):
    objective: str | Differentiate = parameter(
        [StrOptions({"log_loss", "binary", "multiclass"}), callable], default="log_loss", doc="""
        The loss. All three names mean log loss; "binary" refuses more than two classes. A callable
        `(y, raw) -> (gradient, hessian)` gets positions in `classes_` and `decision_function`'s
        scores, and returns unweighted values in the shape of `raw`.""")
    class_weight: dict[Any, float] | str | None = parameter(
        [dict, StrOptions({"balanced"}), None], default=None, doc="""
        Factors on the weights of each class's rows. "balanced" gives all classes the same
        total.""")
    scale_pos_weight: float = parameter([_POSITIVE], default=1.0, doc="""
        A further factor on the weights of `classes_[1]`, if there are two classes.""")


@with_parameters
class RankerParameters(Declared):
    objective: str | Differentiate = parameter(
        [StrOptions({"lambdarank"})], default="lambdarank", doc="""
        LambdaRank for NDCG, on the pairs that have a row among a query's top 30, or its top
        `ndcg_at` if that is more.""")
    label_gain: Any = parameter(
        [StrOptions({"exponential", "linear"}), "array-like"], default="exponential", doc="""
        What a row is worth in NDCG. "exponential" is `2**y - 1`, for y up to 31. "linear" is y
        itself. A list gives the worth of y = 0, 1, 2 and so on.""")
    ndcg_at: int = parameter([_integers(1)], default=10, doc="""
        How many of a query's top rows NDCG counts, in `score` and in validation.""")


@with_parameters
class SurvivalParameters(Declared):
    objective: str | Differentiate = parameter([StrOptions({"cox", "aft"})], default="cox", doc="""
        "cox" multiplies one hazard over time by each row's own factor. "aft", the accelerated
        failure time, multiplies each row's time, and takes bounds on it too.""")
    aft_error: str = parameter([StrOptions(set(AFT_ERRORS))], default="normal", doc="""
        For "aft": the distribution of the error in the time's logarithm. Its scale is fitted.
        "extreme" gives Weibull times.""")


@with_parameters
class SharedParameters(Declared):
    n_estimators: int = parameter([_integers(1)], default=100, doc="""
        The most boosting iterations. Each adds a tree for each output, or each of over two
        classes, unless `multi_strategy` joins them.""")
    learning_rate: float = parameter([_POSITIVE], default=0.1, doc="""
        The factor on every leaf's output.""")
    num_leaves: int = parameter([_integers(2, _core.MAX_LEAVES)], default=31, doc="""
        The most leaves of a tree, from 2 to 131,072. The leaf with the largest gain splits
        next.""")
    max_depth: int | None = parameter(
        [_integers(1), Options(Integral, {-1}), None], default=None, doc="""
        The most splits from the root to a leaf. None and -1 set no limit.""")
    min_child_samples: int | str = parameter(
        [_AUTO, _integers(0)], default="auto", if_absent=20, doc="""
        The fewest training rows in a leaf, counted exactly and regardless of their weights. "auto"
        is 20, but allows a smaller leaf if the evidence for its split is strong.""")
    min_child_weight: float | str = parameter(
        [_AUTO, _NON_NEGATIVE], default="auto", if_absent=1e-3, doc="""
        The least sum of weighted Hessians in a leaf. On unweighted rows "auto" is 0.001, and up to
        1 for a rare class or event, but strong evidence lifts it. Like each "auto" penalty, it
        scales with the weights.""")
    min_split_gain: float = parameter([_NON_NEGATIVE], default=0.0, doc="""
        A split must gain more than this. With survival and the normal loss,
        0 stands for a limit above what noise gains.""")
    reg_alpha: float = parameter([_NON_NEGATIVE], default=0.0, doc="""
        L1 penalty on leaf outputs.""")
    reg_lambda: float | str = parameter(
        [_AUTO, _NON_NEGATIVE], default="auto", if_absent=0.0, doc="""
        L2 penalty on leaf outputs. Higher values draw small leaves towards 0. "auto" is 2.5 for two
        classes, and 0 for the squared error. For other losses, weights and learning rates, it
        follows the rules in the manual's page on the algorithm.""")
    max_delta_step: float | str = parameter(
        [_AUTO, _NON_NEGATIVE], default="auto", if_absent=0.0, doc="""
        The largest magnitude of a leaf's output before the learning rate. 0 sets no limit, and so
        does "auto" for the squared, absolute, Huber and quantile losses. For MAPE, "auto" keeps
        predictions from leaping. For the others it is 1 / learning_rate, and at most 10. It also
        steadies the gamma loss on heavy tails, and starts lower for vector leaves of many
        classes.""")
    extra_trees: bool = parameter(["boolean"], default=False, doc="""
        Try one random split for each feature in each node, within the range of the node's rows,
        instead of every split.""")
    extra_seed: int = parameter([_integers(-(2**63), 2**63 - 1)], default=6, doc="""
        Seeds `extra_trees`, together with `random_state`.""")
    path_smooth: float = parameter([_NON_NEGATIVE], default=0.0, doc="""
        Shrinks each node's output towards its parent's, which counts as this many rows.""")
    multi_strategy: str = parameter(
        [StrOptions({"one_output_per_tree", "multi_output_tree"})], default="one_output_per_tree",
        doc="""
        With several classes, labels, targets or quantiles: whether an iteration grows a tree for
        each, or one tree whose leaves have a value for each. With one output it has no effect.""")
    linear_tree: bool | str = parameter(
        ["boolean", StrOptions({"bounded"})], default=False, doc="""
        Give each leaf a linear model of the numerical features on its path. "bounded" also keeps
        each feature within the range of the leaf's training rows, so nothing is extrapolated.""")
    linear_lambda: float | str = parameter([_AUTO, _NON_NEGATIVE], default="auto", doc="""
        L2 penalty on the slopes of linear leaves, as if every column had a standard deviation of 1.
        "auto" is from 0 to 1, by the noise in the leaf, and up to 10 for a rare class. It is scaled
        to the weights and the loss.""")
    subsample: float = parameter([_SHARE], default=1.0, doc="""
        The chance that a row is used for a tree.""")
    subsample_freq: int = parameter([_integers(0)], default=1, doc="""
        Rows are drawn anew every this many iterations. 0 turns `subsample` off.""")
    boosting_type: str = parameter([StrOptions({"gbdt", "dart"})], default="gbdt", doc="""
        "dart" grows each iteration with some earlier ones left out at random, and then shrinks
        those to make room for it. It cannot stop early, be continued, or run on CUDA or Dask.""")
    drop_rate: float = parameter([_CHANCE], default=0.1, doc="""
        For "dart": the chance that an iteration of average weight is left out.""")
    max_drop: int = parameter([_integers(-(2**31))], default=50, doc="""
        For "dart": the most iterations that are left out at once. 0 and below set no limit.""")
    skip_drop: float = parameter([_CHANCE], default=0.5, doc="""
        For "dart": the chance that an iteration leaves nothing out.""")
    split_sample: float | str = parameter([_AUTO, _SHARE], default="auto", if_absent=1.0, doc="""
        The share of rows from which a tree's splits are chosen. Leaf outputs still come from all
        rows. 1 searches all rows. "auto" samples large data only, and takes more rows as soon as
        the splits gain less on all rows than they did in the sample.
        With the MAPE loss, "auto" always searches all rows.""")
    colsample_bytree: float = parameter([_SHARE], default=1.0, doc="""
        The share of features that a tree may use.""")
    colsample_bynode: float = parameter([_SHARE], default=1.0, doc="""
        The share of the tree's features that a node may use.""")
    max_bin: int | str = parameter(
        [_AUTO, _integers(2, 65_535)], default="auto", if_absent=255, doc="""
        The most bins of a numerical feature. "auto" is 255 bins that get narrower towards the
        lowest and the highest values. A number, up to 65,535, gives LightGBM's bins of about equal
        counts.""")
    min_data_in_bin: int | str = parameter(
        [_AUTO, _integers(1)], default="auto", if_absent=3, doc="""
        The fewest sampled rows in a numerical feature's bin. Levels of a categorical feature count
        as missing if they have fewer rows than this in all the training data. "auto" is 3, but sets
        no limit on the bins of `max_bin="auto"`.""")
    subsample_for_bin: int = parameter([_integers(1)], default=200_000, doc="""
        How many rows are sampled to place the bins of numerical features.""")
    unseen_missing: str = parameter(
        [StrOptions({"majority", "zero"})], default="majority", if_absent="zero", doc="""
        Where a missing value goes if its column had none in training. "majority" sends it to each
        split's child with more training rows. "zero" reads it as 0, as LightGBM does.""")
    categorical_features: Any = parameter(
        [StrOptions({"from_dtype"}), "array-like", None], default="from_dtype", doc="""
        "from_dtype" takes a data frame's category, enum and string columns, but leaves an ordered
        category to be split in its order. A list of column names or positions takes those, and a
        frame's columns of text. A boolean mask takes just its own. Levels are matched by value,
        and unseen ones are missing.""")
    derive_features: bool = parameter(["boolean"], default=True, if_absent=False, doc="""
        Give dates their calendar parts, and free text its common words. Read text that spells
        numbers or ISO dates as such. With False, all text is categorical.""")
    text_features: Any = parameter(["array-like", None], default=None, doc="""
        The names or positions of columns whose words are features, whether or not they look like
        free text.""")
    level_statistics: bool = parameter(["boolean"], default=False, doc="""
        Give categorical columns of over 32 levels, and pairs with them, two more kinds of feature:
        how many rows have the level, and their mean target. A row's own target is left out.""")
    word_model: bool = parameter(["boolean"], default=False, doc="""
        Give each column of free text one more feature, a linear model of its words. A row's own
        target is left out.""")
    time_ordered: bool = parameter(["boolean"], default=False, doc="""
        Whether the rows are in the order of time. If so, `level_statistics` and `word_model` give
        a training row only what earlier rows show. Early stopping then holds out the last rows,
        and the normal loss sizes its deviations on later rows.""")
    offset_column: str | int | None = parameter([str, _integers(0), None], default=None, doc="""
        The name or position of a column of X that is added to the raw score, such as the logarithm
        of an exposure. It is no feature. Unlike `init_score`, it reaches every prediction and
        scorer.""")
    cat_smooth: float | str = parameter(
        [_AUTO, _NON_NEGATIVE], default="auto", if_absent=10.0, doc="""
        Added to a level's Hessian when levels are ordered. Levels with fewer rows than this in a
        node stay with the missing values. "auto" is half the mean rows of the feature's levels, and
        at most 10. It lets a smaller level take part if its evidence is strong.""")
    cat_l2: float | str = parameter([_AUTO, _NON_NEGATIVE], default="auto", if_absent=10.0, doc="""
        Added to `reg_lambda` in splits on sets of levels. "auto" is 10, scaled to the weights and
        the loss, and 0 for a single level.""")
    max_cat_threshold: int | str = parameter(
        [_AUTO, _integers(1)], default="auto", if_absent=32, doc="""
        The most levels that a split sets apart from the rest. "auto" is 32, and down to 4 for a
        column of many levels that explain little of y, such as an id.""")
    max_cat_to_onehot: int = parameter([_integers(1)], default=4, doc="""
        Features with up to this many levels are split one level against the rest.""")
    min_data_per_group: int | str = parameter(
        [_AUTO, _integers(1)], default="auto", if_absent=100, doc="""
        The fewest rows on either side of a split on a set of levels, and between two candidates.
        "auto" is the least of 100, a twentieth of the rows, and the rows of 8 average levels.
        Strong evidence lifts it.""")
    monotone_constraints: Any = parameter([dict, "array-like", None], default=None, doc="""
        1 where raw scores may only rise with a numerical feature, -1 where they may only fall, else
        0. One entry a column, or a dict by column name or position.""")
    interaction_constraints: Any = parameter([list, tuple, np.ndarray, None], default=None, doc="""
        Groups, each a list of column names or positions. The features along a path all come from
        one group. As in LightGBM, a feature that is in no group is never used.""")
    gradient_bits: int | str = parameter([_AUTO, _integers(2, 24)], default="auto", doc="""
        The precision, 2 to 24 bits, of the gradients from which splits are chosen. "auto" follows
        their spread, tree by tree. Leaf outputs always come from unrounded gradients.""")
    early_stopping: bool | str = parameter([_AUTO, "boolean"], default="auto", doc="""
        Stop when the validation score no longer improves, and keep the best iteration. "auto" does
        so when `fit` is given `X_val`. True without `X_val` holds out `validation_fraction`.""")
    validation_fraction: float = parameter([_FRACTION], default=0.1, doc="""
        The share of rows held out, from each class alike. They are drawn at random, unless
        `time_ordered` is set.""")
    n_iter_no_change: int = parameter([_integers(1)], default=50, doc="""
        Stop after this many iterations without improvement.""")
    tol: float = parameter([_NON_NEGATIVE], default=1e-7, doc="""
        The least change that is an improvement, as a share of the score before the first tree.""")
    scoring: Any = parameter(
        [StrOptions({"loss", *get_scorer_names()}), callable, list, tuple, dict, None],
        default="loss", doc="""
        The validation score: "loss" for the training loss, any scikit-learn scorer, or None for the
        `score` method. A list, or a dict by name, records several, and the first decides when to
        stop. Rows are weighted by their sample weights, never by class weights. The loss is
        measured after taking the class weights' shift, or a part of it, off the raw scores.""")
    score_training: bool | str = parameter([_AUTO, "boolean"], default="auto", doc="""
        Record the scores on the training rows too. "auto" does so if there are validation rows.""")
    warm_start: bool = parameter(["boolean"], default=False, doc="""
        Let `fit` add iterations to the fitted model, up to `n_estimators` in all.""")
    importance_type: str = parameter([StrOptions({"gain", "split"})], default="gain", doc="""
        Whether `feature_importances_` adds up the gains of a feature's splits or counts them.""")
    device: str = parameter([StrOptions({"auto", "cpu", "metal", "cuda"})], default="auto", doc="""
        Where trees are grown. It never changes the model. On a Mac, "auto" times the first
        iterations of a large fit on the CPU and the GPU, and keeps the faster. "metal" insists on
        an Apple GPU, and "cuda" on an NVIDIA GPU.""")
    n_jobs: int | None = parameter(
        [_integers(1), _integers(-(2**31), -1), None], default=None, doc="""
        Threads. None means the physical cores available, lowered by threadpoolctl and by
        OMP_NUM_THREADS as it was at import. -1 means all logical cores, -2 all but one. It never
        changes the model.""")
    verbose: int = parameter([_integers(-(2**31))], default=0, doc="""
        1 prints the iteration, the scores and the time left about once a second, and 2 after
        every iteration. 0 and below are silent.""")
    random_state: int | np.random.RandomState | np.random.Generator | None = parameter(
        ["random_state", np.random.Generator], default=0, doc="""
        Seeds sampling, rounding and the validation split. An int gives the same model on any
        machine.""")
# fmt: on


DECLARED: dict[Task, dict[str, Parameter]] = {
    "regressor": RegressorParameters._declared | SharedParameters._declared,
    "classifier": ClassifierParameters._declared | SharedParameters._declared,
    "ranker": RankerParameters._declared | SharedParameters._declared,
    "survival": SurvivalParameters._declared | SharedParameters._declared,
}
