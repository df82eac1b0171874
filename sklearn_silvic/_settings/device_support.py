"""What each device lacks. In all else it gives the CPU's model, byte for byte."""

from typing import Literal

Feature = Literal["linear_tree", "dart", "multi_strategy", "a loss's shape", "a cluster"]

# With the reason.
_LACKS: dict[str, dict[Feature, str]] = {
    "cuda": {
        "linear_tree": "keeps only the bins of the values",
        "dart": "keeps the raw scores to itself",
        "multi_strategy": "works on one output at a time",
        "a loss's shape": "has not been tested with outputs or rows that depend on each other",
        "a cluster": "keeps its histograms to itself",
    }
}


def obstacle(device: str, feature: Feature) -> str:
    """Return "" if the device has the feature, and otherwise name the device and the reason."""
    reason = _LACKS.get(device, {}).get(feature)
    return f'device="{device}", which {reason}' if reason else ""
