"""model.txt as the nested dicts of LightGBM's `dump_model`."""

from typing import Any

from sklearn_silvic._formats.lightgbm.sections import PANDAS_LINE, Sections

Node = dict[str, Any]

_WHOLE = ("num_class", "num_tree_per_iteration", "label_index", "max_feature_idx")
_LARGEST = 1e300  # stands for infinity, which JSON lacks


def _number(text: str) -> float:
    return min(max(float(text), -_LARGEST), _LARGEST)


def _leaves(fields: dict[str, list[str]]) -> list[Node]:
    kinds = {"leaf_value": float, "leaf_weight": float, "leaf_count": int, "leaf_const": float}
    leaves: list[Node] = [{"leaf_index": i} for i in range(len(fields["leaf_value"]))]
    for key, kind in kinds.items():
        for leaf, text in zip(leaves, fields.get(key, ()), strict=False):
            leaf[key] = kind(text)
    features, slopes = (iter(fields.get(key, ())) for key in ("leaf_features", "leaf_coeff"))
    for leaf, n_terms in zip(leaves, map(int, fields.get("num_features", ())), strict=False):
        leaf["leaf_features"] = [int(next(features)) for _ in range(n_terms)]
        leaf["leaf_coeff"] = [float(next(slopes)) for _ in range(n_terms)]
    return leaves


def _levels(fields: dict[str, list[str]], index: int) -> str:
    begin, end = map(int, fields["cat_boundaries"][index : index + 2])
    words = enumerate(map(int, fields["cat_threshold"][begin:end]))
    codes = (32 * k + bit for k, word in words if word for bit in range(32) if word >> bit & 1)
    return "||".join(map(str, codes))


def _split(fields: dict[str, list[str]], index: int) -> Node:
    flags, threshold = int(fields["decision_type"][index]), _number(fields["threshold"][index])
    return {
        "split_index": index,
        "split_feature": int(fields["split_feature"][index]),
        "split_gain": _number(fields["split_gain"][index]),
        "threshold": _levels(fields, int(threshold)) if flags & 1 else threshold,
        "decision_type": "==" if flags & 1 else "<=",
        "default_left": bool(flags & 2),
        "missing_type": ("None", "Zero", "NaN")[flags >> 2],
        "internal_value": float(fields["internal_value"][index]),
        "internal_weight": float(fields["internal_weight"][index]),
        "internal_count": int(fields["internal_count"][index]),
    }


def _tree(index: int, block: str) -> Node:
    lines = (line.partition("=") for line in block.split("\n"))
    fields = {key: values.split() for key, _, values in lines}
    leaves = _leaves(fields)
    splits = [_split(fields, i) for i in range(len(leaves) - 1)]
    for side in ("left_child", "right_child"):
        for split, child in zip(splits, map(int, fields[side]), strict=True):
            split[side] = splits[child] if child >= 0 else leaves[~child]
    alone = {key: own for key, own in leaves[0].items() if key not in ("leaf_index", "leaf_weight")}
    return {
        "tree_index": index,
        "num_leaves": len(leaves),
        "num_cat": int(fields["num_cat"][0]),
        "shrinkage": float(fields["shrinkage"][0]),
        "tree_structure": splits[0] if splits else alone,
    }


def _range(info: str) -> Node:
    if info.startswith("["):
        low, high = map(_number, info[1:-1].split(":"))
        return {"min_value": low, "max_value": high, "values": []}
    codes = list(map(int, info.split(":")))
    return {"min_value": min(codes), "max_value": max(codes), "values": codes}


def dump_text(text: str, importances: list[float]) -> Node:
    """`text` is one that we wrote, and `importances` has one for each feature."""
    sections = Sections.of(text)
    header = sections.header
    names = header["feature_names"].split(" ")
    infos = zip(names, header["feature_infos"].split(" "), strict=True)
    return {
        "name": "tree",
        "version": header["version"],
        **{key: int(header[key]) for key in _WHOLE},
        **({"objective": header["objective"]} if "objective" in header else {}),
        "average_output": "average_output" in header,
        "feature_names": names,
        "monotone_constraints": list(map(int, header.get("monotone_constraints", "").split())),
        "feature_infos": {name: _range(info) for name, info in infos if info != "none"},
        "tree_info": [_tree(*own) for own in enumerate(sections.trees.split("Tree=")[1:])],
        "feature_importances": {
            name: int(own) for name, own in zip(names, importances, strict=True) if own >= 1
        },
        "pandas_categorical": sections.extras[PANDAS_LINE] or None,
    }
