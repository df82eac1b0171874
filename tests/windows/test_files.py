"""Saving and loading model.txt, with only what every system's files can do."""

import locale
import os

import pytest
from support.data import numerical

from sklearn_silvic import SilvicRegressor, load_model

MODEL = SilvicRegressor(n_estimators=2).fit(*numerical(100))
TEXT = MODEL.model_to_string()


@pytest.mark.parametrize("old", [None, "old", "long and old" * 10_000], ids=range(3))
def test_a_file_gets_the_models_bytes(tmp_path, old):
    path = tmp_path / "mod\u00e8le \u6728.txt"
    if old:
        path.write_text(old)
    MODEL.save_model(path)
    assert (path.read_bytes(), os.listdir(tmp_path)) == (TEXT.encode(), [path.name])
    assert load_model(path).model_to_string() == TEXT


def test_a_file_that_is_held_open_is_saved_too(tmp_path):
    (path := tmp_path / "model.txt").write_text("long and old" * 10_000)
    with path.open():
        MODEL.save_model(path)
    assert (path.read_bytes(), os.listdir(tmp_path)) == (TEXT.encode(), [path.name])


def test_a_folder_is_refused_and_a_device_is_written_through(tmp_path):
    with pytest.raises(OSError, match=tmp_path.name):
        MODEL.save_model(tmp_path)
    MODEL.save_model(os.devnull)


def test_a_decimal_comma_changes_nothing(tmp_path):
    before = locale.setlocale(locale.LC_NUMERIC)
    locale.setlocale(locale.LC_NUMERIC, "German_Germany")
    try:
        MODEL.save_model(tmp_path / "model.txt")
        assert load_model(tmp_path / "model.txt").model_to_string() == TEXT
        assert locale.localeconv()["decimal_point"] == ","
    finally:
        locale.setlocale(locale.LC_NUMERIC, before)
