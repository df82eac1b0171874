"""No column is lost or mistaken for another in silence. Any other warning fails a test."""

import pickle

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from scipy import sparse
from support.kinds import KINDS, for_each

from sklearn_silvic import SilvicRegressor, load_model

Y = np.random.default_rng(0).normal(size=300)
FEW = np.arange(300) % 12 + 1


def fit(X, **parameters):
    return SilvicRegressor(n_estimators=2, **parameters).fit(X, Y)


def only_warning(call, *arguments, **options):
    with pytest.warns(UserWarning, match=".") as caught:
        call(*arguments, **options)
    (warning,) = caught
    return str(warning.message)


@pytest.mark.parametrize(
    ("pattern", "kind"),
    [
        *(
            (text, "numbers")
            for text in (
                "{}",
                " -{}.5",
                "{},5",
                "1,{:03}.25",
                "${}",
                "{}%",
                "1e{}",
                "€ {},50",
                "\N{MINUS SIGN}{}",
            )
        ),
        *((text, "dates") for text in ("2024-{:02}-01", "1/{}/24", "2024-01-{:02}T10:00:00Z")),
        *(
            (text, "dates")
            for text in (
                "{} Mar 2024",
                "March {}, 2024",
                "{:02}:30",
                "2020/{:02}",
                "{:02}JAN2020",
                "{} days 03:00:00",
            )
        ),
    ],
)
@pytest.mark.parametrize("convert", [pd.DataFrame, pl.DataFrame, pa.table])
def test_text_that_is_mostly_numbers_or_dates(convert, pattern, kind):
    values = ["?", "#DIV/0!", *map(pattern.format, FEW[2:])]
    is_plain = pattern in ("{}", " -{}.5", "1e{}", "{:02}:30") or pattern.startswith("2024-")
    message = only_warning(fit, convert({"amount": values}), derive_features=not is_plain)
    assert (
        f"'amount' is text, but holds mostly {kind}, beside cells such as '#DIV/0!', '?'" in message
    )


def test_numbers_among_a_majority_of_gaps():
    X = pd.DataFrame({"amount": [value if value > 1 else "-" for value in Y]})
    assert "mostly numbers, beside cells such as '-'" in only_warning(fit, X, derive_features=False)


def test_codes_that_are_declared_and_ordinary_text_give_no_warning():
    X = pd.DataFrame({"zip": FEW.astype(str), "name": [f"room {k}" for k in FEW]})
    assert fit(X, categorical_features=["zip", "name"]).is_categorical_.all()
    X["sign"], X["version"] = ["+", "-", "0"] * 100, [f"1.2.{k}" for k in FEW]
    assert fit(X.astype({"zip": "category"})).is_categorical_.all()


@for_each(KINDS)
def test_one_warning_names_every_column(kind):
    X = pd.DataFrame(
        {"amount": [f"${own}" for own in Y], "x": Y, "id": [f"u{i // 2}" for i in range(300)]}
    )
    message = only_warning(kind.fit, X.astype({"amount": "category"}), kind.target(Y))
    assert "'amount' is text" in message
    assert "'id', most rows have a level that is too rare" in message
    assert "'x'" not in message


@pytest.mark.parametrize("convert", [np.array, sparse.csr_array])
def test_rare_levels_in_a_matrix(convert):
    X = convert(np.c_[FEW, np.arange(300)])
    assert "column 1, most rows" in only_warning(fit, X, categorical_features=[0, 1])


def test_a_sizeable_batch_of_only_unseen_levels():
    X = pd.DataFrame({"origin": ["EWR", "JFK", None] * 100, "to": ["A", "B"] * 150})
    model, lower = fit(X), X.assign(origin=X.origin.str.lower())
    for batch in (lower, pl.from_pandas(lower), lower.to_dict("records")):
        message = only_warning(model.predict, batch)
        assert "'origin' has only levels that the model doesn't know, such as 'ewr'" in message
    assert "columns of X_val" in only_warning(model.fit, X, Y, X_val=lower, y_val=Y)
    for quiet in (lower[:10], pd.concat([lower, X[:1]]), X.assign(origin=None)):
        assert len(model.predict(quiet)) == len(quiet)


def test_an_arrays_mark_for_missing_is_no_unseen_level():
    model = fit(FEW[:, None], categorical_features=[0])
    assert len(set(model.predict(np.full((40, 1), -1)))) == 1
    assert "only levels" in only_warning(model.predict, np.full((40, 1), 99))


NUMBERS = np.random.default_rng(1).normal(size=(300, 3))
LABELS = {
    "years": [2019, 2020, 2021],
    "default": pd.RangeIndex(3),
    "pairs": pd.MultiIndex.from_tuples([("a", 1), ("a", 2), ("b", 1)]),
    "periods": pd.period_range("2024-01", periods=3, freq="M"),
    "dates": pd.date_range("2024-01-01", periods=3),
}


@pytest.mark.parametrize("name", [*LABELS, "text"])
def test_labels_in_another_order_are_refused_by_name(name, tmp_path):
    X = pd.DataFrame(NUMBERS, columns=LABELS.get(name, list("abc")))
    model = fit(X)
    model.save_model(tmp_path / "model.txt")
    for own in (model, pickle.loads(pickle.dumps(model)), load_model(tmp_path / "model.txt")):
        assert len(own.predict(X)) == 300
        with pytest.raises(ValueError, match="order") as error:
            own.predict(X.iloc[:, ::-1])
        assert f"Column {X.columns.tolist()[2]!r} comes before" in str(error.value)


def test_other_labels_go_by_position_and_a_wrong_count_names_them():
    X = pd.DataFrame(NUMBERS, columns=LABELS["years"])
    model = fit(X)
    for other in (NUMBERS, pd.DataFrame(NUMBERS), X.set_axis([2020, 2021, 2022], axis=1)):
        np.testing.assert_array_equal(model.predict(other), model.predict(X))
    assert len(fit(X.set_axis([7, 1, 0], axis=1)).predict(pd.DataFrame(NUMBERS))) == 300
    with pytest.raises(ValueError, match="another order"):
        model.predict(X.set_axis(["2020", "2019", "2021"], axis=1))
    with pytest.raises(ValueError, match=r"It lacks \[2020\]"):
        model.predict(X.drop(columns=2020))


@pytest.mark.parametrize(
    "setting",
    [
        {"categorical_features": [1]},
        {"monotone_constraints": {1: 1}},
        {"interaction_constraints": [[1]]},
    ],
    ids=str,
)
def test_a_position_that_is_another_columns_label(setting):
    X = pd.DataFrame(np.c_[FEW, FEW, FEW])
    assert fit(X, **setting).n_iter_ == 2
    message = only_warning(fit, X.set_axis([1, 2, 3], axis=1), **setting)
    assert f"{next(iter(setting))} contains 1, which is taken as a position" in message
