"""Interchange with LightGBM: model.txt and parameter names. See docs/lightgbm.md."""
