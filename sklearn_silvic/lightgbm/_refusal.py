"""The one error for what LightGBM can do and this layer cannot."""

from collections.abc import Collection


def refuse(lacking: Collection[str]) -> None:
    if lacking:
        raise ValueError(f"sklearn_silvic.lightgbm does not support: {', '.join(lacking)}.")
