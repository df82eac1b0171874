"""Whole calls of `fit`, with every option and awkward data drawn together."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from hypothesis import strategies as st
from scipy import sparse
from sklearn.base import clone

from sklearn_silvic import SilvicClassifier, SilvicRanker
from support.data import classes, problems_of_every_kind

_OPTIONS = {
    "learning_rate": st.sampled_from([1e-3, 0.5, 1]),
    "min_split_gain": st.sampled_from([0.01, 2]),
    "subsample_freq": st.integers(1, 3),
    "split_sample": st.sampled_from([0.02, 0.3, 0.9]),
    "cat_l2": st.sampled_from([0, 1]),
    "max_cat_threshold": st.integers(1, 5),
    "max_cat_to_onehot": st.integers(1, 50),
    "early_stopping": st.booleans(),
    "n_iter_no_change": st.integers(1, 2),
    "score_training": st.booleans(),
    "time_ordered": st.booleans(),
    "level_statistics": st.booleans(),
    "unseen_missing": st.just("zero"),
}
_FORMS = [np.asarray, np.asfortranarray, sparse.csr_array, pd.DataFrame]


@dataclass(frozen=True)
class DrawnFit:
    model: Any
    X: np.ndarray
    form: Any  # turns X into what `fit` gets
    arguments: dict

    def run(self, arguments=(), **settings):
        model = clone(self.model).set_params(**settings)
        return model.fit(self.form(self.X), **self.arguments | dict(arguments))


def _weights(draw, rng, n_rows):
    spread, share_of_zeros = draw(st.sampled_from([1, 5])), draw(st.sampled_from([0, 0.3]))
    return rng.lognormal(0, spread, n_rows) * (rng.random(n_rows) >= share_of_zeros)


@st.composite
def drawn_fits(draw):
    model, X, y, weights = draw(problems_of_every_kind())
    rng = np.random.default_rng(draw(st.integers(0, 2**32)))
    arguments = {"y": y}
    if weights is not None:
        weights = arguments["sample_weight"] = _weights(draw, rng, len(y))
        # Every class and two queries keep two rows.
        weights[:4] += 1
        if isinstance(model, SilvicClassifier):
            weights[np.concatenate([np.flatnonzero(y == k)[:2] for k in set(y)])] += 1
    if isinstance(model, SilvicClassifier) and draw(st.integers(0, 2)) == 0:
        shared = SilvicRanker().get_params().keys() - {"objective", "label_gain", "ndcg_at"}
        model = SilvicRanker(**{name: getattr(model, name) for name in shared})
        gains = draw(st.sampled_from(["exponential", "linear", [0, 1, 1, 5, 9]]))
        model.set_params(label_gain=gains, ndcg_at=draw(st.sampled_from([1, 10, 50])))
        arguments["y"] = classes(y + rng.random(len(y)), 5)
        arguments["qid"] = np.arange(len(y)) % draw(st.integers(2, 30))
    elif isinstance(model, SilvicClassifier):
        model.set_params(class_weight=draw(st.sampled_from([None, "balanced", {0: 30}])))
        model.set_params(scale_pos_weight=draw(st.sampled_from([1, 0.2])) if y.max() == 1 else 1)
    if draw(st.integers(0, 3)) == 0:
        is_multiclass = isinstance(model, SilvicClassifier) and y.max() > 1
        arguments["init_score"] = rng.normal(size=(len(y), 3) if is_multiclass else len(y))
    model.set_params(**draw(st.fixed_dictionaries({}, optional=_OPTIONS)))
    is_refitted = model.objective in ("absolute_error", "huber", "quantile", "mape")
    if not (is_refitted or model.monotone_constraints):
        model.set_params(linear_tree=draw(st.sampled_from([False, False, True, "bounded"])))
        model.set_params(linear_lambda=draw(st.sampled_from(["auto", 0, 5])))
    is_free = not (model.linear_tree or model.monotone_constraints or "qid" in arguments)
    if is_free and draw(st.integers(0, 2)) == 0:
        model.set_params(multi_strategy="multi_output_tree")
    if model.early_stopping is not True and draw(st.integers(0, 4)) == 0:
        model.set_params(boosting_type="dart", drop_rate=0.5, skip_drop=0)
    return DrawnFit(model, X, draw(st.sampled_from(_FORMS)), arguments)
