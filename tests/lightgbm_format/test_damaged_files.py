"""Files in other encodings, damaged files, and extreme ones."""

import locale
import os
import re
import shutil
import subprocess

import numpy as np
import pytest
from support import fuzz
from support.core import assert_close, model_bytes
from support.data import classes
from support.lightgbm_models import train, training_data

from sklearn_silvic import SilvicClassifier, SilvicRegressor, from_lightgbm, load_model

ROUNDS = int(os.environ.get("FUZZ_ROUNDS", 1500))
SEED = int(os.environ.get("FUZZ_SEED", 0))


@pytest.fixture(scope="module")
def text():
    X, y = training_data(as_frame=True)
    model = SilvicClassifier(n_estimators=2, num_leaves=6, min_data_per_group=20)
    return model.fit(X, classes(y, 2) + 5).model_to_string()


@pytest.mark.parametrize(("mark", "line_end"), [("\ufeff", "\n"), ("", "\r\n"), ("\ufeff", "\r")])
def test_line_ends_and_byte_order_marks(text, load_text, mark, line_end):
    assert load_text(mark + text.replace("\n", line_end)).model_to_string() == text


EDITS = {
    "trailing blanks": lambda text: text.replace("\n", " \t\r\n"),
    "trimmed lines": lambda text: re.sub(r" +\n", "\n", text).rstrip(),
    "doubled line ends": lambda text: text.replace("\n", "\r\r\n"),
    "no blank lines": lambda text: re.sub(r"\n+", "\n", text),
    "blank lines around": lambda text: f"\n{text}\n \n",
    "indented": lambda text: text.replace("\n", "\n  "),
}


@pytest.mark.parametrize("edit", EDITS)
def test_blanks_around_lines_change_nothing(text, load_text, edit):
    linear = train("linear", as_frame=True)
    for clean in (text, linear.model_to_string(), from_lightgbm(linear).model_to_string()):
        assert load_text(EDITS[edit](clean)).model_to_string() == load_text(clean).model_to_string()


@pytest.mark.parametrize("key", ["threshold", "leaf_value", "leaf_coeff", "tree_sizes"])
def test_a_lost_digit_is_noticed(load_text, key):
    text = from_lightgbm(train("linear")).model_to_string()
    at = list(re.finditer(rf"(?m)^{key}=.*?\d\d\d", text))[-1].end()
    for edit in (str, *EDITS.values()):
        with pytest.raises(ValueError, match=r"line \d+: tree_sizes: tree \d has"):
            load_text(edit(text[: at - 1] + text[at:]))


def test_trees_can_be_edited_without_their_sizes(text, load_text):
    edited = re.sub(r"tree_sizes=.*\n", "", text).replace("shrinkage=0.1", "shrinkage=0.25")
    assert "shrinkage=0.25" in load_text(edited).model_to_string()


@pytest.mark.parametrize("replacement", ["", "objective=regression\n"])
def test_a_lost_objective_is_noticed(load_text, replacement):
    X, y = training_data(as_frame=False)
    ours = SilvicRegressor(objective="poisson", n_estimators=1).fit(X, np.exp(y))
    for model in (ours, from_lightgbm(train("fair")), from_lightgbm(train("lambdarank"))):
        with pytest.raises(ValueError, match=r"line \d+: objective: the model was fitted with"):
            load_text(re.sub(r"(?m)^objective=.*\n", replacement, model.model_to_string()))


def test_one_output_of_a_loaded_model_needs_no_objective(load_text):
    X, y = training_data(as_frame=False)
    both = SilvicRegressor(n_estimators=1).fit(X, np.column_stack([y, -y]))
    one = load_text(both.model_to_string()).select_output(1)
    assert_close(load_text(one.model_to_string()).predict(X), both.predict(X)[:, 1])


def test_a_decimal_comma_changes_nothing(text, load_text, tmp_path, monkeypatch):
    if shutil.which("localedef"):
        # A bare machine has no such locale, nor the sources of one.
        characters = "".join(f"<U{code:04X}> \\x{code:02x}\n" for code in range(128))
        (tmp_path / "map").write_text(f"CHARMAP\n{characters}END CHARMAP\n")
        rules = 'LC_NUMERIC\ndecimal_point ","\nthousands_sep ""\ngrouping -1\nEND LC_NUMERIC\n'
        command = ["localedef", "-c", "-f", tmp_path / "map", tmp_path / "de_DE"]
        subprocess.run(command, input=rules.encode(), capture_output=True)
        monkeypatch.setenv("LOCPATH", str(tmp_path))
    expected = model_bytes(load_text(text))
    before = locale.setlocale(locale.LC_NUMERIC)
    locale.setlocale(locale.LC_NUMERIC, "de_DE")
    try:
        assert locale.localeconv()["decimal_point"] == ","
        assert model_bytes(load_text(text)) == expected
        assert load_text(text).model_to_string() == text
    finally:
        locale.setlocale(locale.LC_NUMERIC, before)


@pytest.mark.parametrize(
    ("pattern", "replacement", "cause"),
    [
        (r"^tree$", "{}", 'starts with the word "tree"'),
        (r"^num_class=1", "num_class=2000000000", "num_class"),
        (r"^objective=binary", "objective=ternary", "'ternary' is missing or unknown"),
        (r"sigmoid:1", "sigmoid:nan", "positive"),
        (r"^feature_names=a ", "feature_names=", "4 entries for 5 features"),
        (r"^silvic_format=\d", "silvic_format=4", "Upgrade"),
        (r"^tree_sizes=", "tree_sizes=1 ", "lists 3 trees"),
        (r"^Tree=1", "Tree=7", "should be number 1"),
        (r"^num_leaves=6", "num_leaves=2000000000", "out of range"),
        (r"^split_feature=\d", "split_feature=5", "out of range"),
        (r"^threshold=\S+", "threshold=nan", "out of range"),
        (r"^leaf_value=\S+", "leaf_value=0,5", "not a number"),
        (r"^leaf_value=\S+", "leaf_value=", "5 values, not 6"),
        (r"^left_child=\S+", "left_child=0", "form no tree"),
        (r"^cat_boundaries=0", "cat_boundaries=9", "does not ascend"),
        (r'"classes": \[5, 6\]', '"classes": [5, 5]', "classes are damaged"),
        (r"^pandas_categorical:", "pandas_categorical:" + "[" * 100_000, "pandas_categorical"),
    ],
    ids=lambda value: value[:24],
)
def test_damage_is_named_with_its_line(text, load_text, pattern, replacement, cause):
    found = re.search(pattern, text, re.MULTILINE)
    line = text.count("\n", 0, found.start()) + 1
    with pytest.raises(ValueError, match=f"model.txt.*line {line}: .*{cause}"):
        load_text(text[: found.start()] + replacement + text[found.end() :])


def test_every_truncation_is_refused(text, load_text):
    for length in range(len(text) - 1):
        with pytest.raises(ValueError, match="line"):
            load_text(text[:length])


def test_a_file_over_the_limit_is_refused_unread(tmp_path):
    with open(tmp_path / "huge", "wb") as file:
        file.truncate(2**31 + 1)
    with pytest.raises(ValueError, match="2 GiB"):
        load_model(tmp_path / "huge")


def test_the_deepest_tree_overflows_no_stack(load_text):
    n = 131_071
    fields = {
        "num_leaves": [n + 1],
        "num_cat": [0],
        **dict.fromkeys(["split_feature", "split_gain", "decision_type"], [0] * n),
        **dict.fromkeys(["internal_value", "internal_weight"], [0] * n),
        "threshold": range(1, n + 1),
        "left_child": range(-1, -n - 1, -1),
        "right_child": [*range(1, n), -n - 1],
        "leaf_value": range(n + 1),
        **dict.fromkeys(["leaf_weight", "leaf_count"], [1] * (n + 1)),
        "internal_count": range(n + 1, 1, -1),
        "shrinkage": [1],
    }
    tree = "".join(f"{key}={' '.join(map(str, values))}\n" for key, values in fields.items())
    small = train("one leaf").model_to_string()
    model = load_text(re.sub(r"(?s)(?<=Tree=0\n).*(?=end of trees)", lambda _: tree, small))
    X = np.full((2, 5), [[7.5], [np.inf]])
    np.testing.assert_array_equal(load_text(model.model_to_string()).predict(X), [7, n])
    assert_close(model.predict_contributions(X).sum(axis=1), [7, n], 1e-7)


def test_fuzzed_files(tmp_path):
    assert 0 < fuzz.fuzz_files(tmp_path / "model.txt", SEED, ROUNDS) < ROUNDS / 2


def test_fuzzed_pickle_states():
    assert 0 < fuzz.fuzz_states(SEED, ROUNDS) < ROUNDS
