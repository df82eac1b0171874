"""Damages model files and pickle states at random. Each must load and work, or raise ValueError.

`make fuzz` runs it for long under the sanitizers: FUZZ_ROUNDS and FUZZ_SEED set how long and where.
"""

import pickle
import random
import re
import warnings
from contextlib import suppress

import numpy as np

from sklearn_silvic import (
    SilvicAutoRegressor,
    SilvicClassifier,
    SilvicRegressor,
    SilvicSurvival,
    _core,
    from_lightgbm,
    load_model,
)
from sklearn_silvic._formats.pickles import checksum
from support.data import classes, mixed_frame, with_order_and_dates, with_raw_columns
from support.formulas import fit_with_formulas, sum_of
from support.lightgbm_models import train, training_data

WORDS = [
    *b"0 1 -1 2 -2 3 9 31 32 0.5 1e308 1e999 -inf nan 131072 2147483647 -2147483648".split(),
    *b'4294967295 4294967296 99999999999999999999 null true [] {} "" [[ x = \xff \x00'.split(),
    b"",
]
VALUES = [None, 0, -1, 2**40, 1.5, "", "x", b"", [], {}, {9: 9}, {0: ([], "")}, np.arange(3)]


def sample_models():
    X, y = training_data(as_frame=True)
    small = {"n_estimators": 2, "num_leaves": 5, "min_data_per_group": 20}
    labels = np.array(["a", "b", "c"])[classes(y, 3)]
    by_value = SilvicRegressor(**small, categorical_features=[3, 4])
    ours = [SilvicClassifier(**small).fit(X, labels), by_value.fit(*training_data(False))]
    ours.append(SilvicRegressor(**small, linear_tree=True).fit(X, y))
    frame, target = mixed_frame(300)
    ours.append(SilvicRegressor(**small).fit(with_order_and_dates(frame), target))
    ours.append(SilvicClassifier(**small, multi_strategy="multi_output_tree").fit(X, labels))
    learned = SilvicRegressor(**small, level_statistics=True, word_model=True)
    ours.append(learned.fit(with_raw_columns(frame), target))
    ours.append(fit_with_formulas(SilvicRegressor(**small), frame, target, sum_of({0: 1, 2: 3.5})))
    names = ("linear", "zero as missing", "forest of classes", "one leaf")
    return ours + [from_lightgbm(train(name, as_frame=i % 2)) for i, name in enumerate(names)]


def damage_text(text, rng):
    lines = text.split(b"\n")
    # The parameters are most of a small file's lines, and the least of its risks.
    i, j = rng.choices(range(len(lines)), [0.1 if line[:1] == b"[" else 1 for line in lines], k=2)
    tokens = list(re.finditer(rb"[\w.+-]+", lines[i]))
    action = rng.random()
    if action < 0.75 and tokens:
        old = rng.choice(tokens)
        new = rng.choice(WORDS) if action < 0.5 else rng.choice(tokens)[0]
        lines[i] = lines[i][: old.start()] + new + lines[i][old.end() :]
    elif action < 0.85:
        lines[i : i + 1] = rng.choice([[], [lines[j]], [lines[i], lines[j]]])
    elif action < 0.95:
        lines[i] = damage_bytes(lines[i], rng)
    else:
        return text[: rng.randrange(len(text) + 1)]
    return b"\n".join(lines)


def damage_bytes(data, rng):
    at, source = rng.randrange(len(data) + 1), rng.randrange(len(data) + 1)
    size = rng.choice([1, 1, 4, 8])
    new = rng.choice([rng.randbytes(size), b"\xff" * size, bytes(size), data[source:][:size], b""])
    return data[:at] + new + data[at + size :]


def use(model):
    """Go through all native code that reads a model."""
    if model.n_features > 100:
        return
    X = np.resize([0, 1, np.nan, -1, 3.5, np.inf, 33], (9, model.n_features))
    arguments = _core.Table.from_matrix(X), np.arange(9, dtype=np.uint32)
    scores = np.zeros((model.n_outputs, 9))
    _core.Predictor(model).add_scores(*arguments, scores, 1)
    model.link.apply(scores, model.n_iterations, 1)
    assert (_core.Predictor(model).find_leaves(*arguments, 1) >= 0).all()
    assert _core.Ensemble.from_bytes(model.to_bytes()).to_bytes() == model.to_bytes()
    with suppress(ValueError):
        model.contributions(*arguments, 1)
        model.interactions(*arguments, 1)
    with suppress(ValueError):
        model.to_lightgbm()


def fuzz_files(path, seed, n_rounds):
    """Return how many damaged files still loaded."""
    rng = random.Random(seed)
    with warnings.catch_warnings(action="ignore"):  # that LightGBM needs dates in seconds
        texts = [model.model_to_string().encode() for model in sample_models()]
    texts += [train(name, True).model_to_string().encode() for name in ("binary", "monotone")]
    n_loaded = 0
    for _ in range(n_rounds):
        text = rng.choice(texts)
        for _ in range(rng.choice([1, 1, 2, 5])):
            text = damage_text(text, rng)
        path.write_bytes(text)
        try:
            estimator = load_model(path)
        except ValueError as error:
            if not re.search(r"line \d+: ", str(error)):
                raise
            continue
        n_loaded += 1
        use(pickle.loads(pickle.dumps(estimator))._model.trees)
        with suppress(ValueError), warnings.catch_warnings(action="ignore"):
            estimator.predict(training_data(True)[0][:5])
    return n_loaded


def fuzz_states(seed, n_rounds):
    """Return how many damaged states still loaded."""
    rng = random.Random(seed)
    X, y = training_data(as_frame=False)
    wavy = y + 3 * np.sin(np.nan_to_num(X[:, 1] * X[:, 2]))  # which a pair feature suits
    blend = SilvicAutoRegressor(effort="high").fit(X[:300], wavy[:300]).best_estimator_
    assert blend._model.schema.formulas
    shaped = [
        SilvicRegressor(objective="normal", n_estimators=2).fit(X, y),
        SilvicSurvival(n_estimators=2).fit(X, np.c_[y > y.mean(), np.abs(y)]),
    ]
    models = [*sample_models(), blend.truncate(4), *shaped]
    n_loaded = 0
    for _ in range(n_rounds):
        model = rng.choice(models)
        state = model.__getstate__()
        if rng.random() < 0.9:
            for _ in range(rng.choice([1, 1, 3])):
                state["_model"] = damage_bytes(state["_model"], rng)
            state["_checksum"] = checksum(state)
        else:
            fitted = [key for key in state if key.startswith("_") or key.endswith("_")]
            state[rng.choice(fitted)] = rng.choice(VALUES)
        restored = type(model)()
        try:
            restored.__setstate__(state)
        except ValueError:
            continue
        n_loaded += 1
        use(restored._model.trees)
    return n_loaded
