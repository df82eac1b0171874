"""From the graph's inputs to one float64 table, in which levels are replaced by their codes.

The time that skl2onnx takes grows with the square of the nodes. So inputs of one type are joined
first, and each step is then one node for all their columns.
"""

from collections import defaultdict
from dataclasses import dataclass
from itertools import accumulate
from typing import Any

import numpy as np

from sklearn_silvic._formats.onnx.graph import Graph, Table, refuse
from sklearn_silvic._formats.onnx.levels import Holds, add_codes, check_levels
from sklearn_silvic._inputs.columns import is_number
from sklearn_silvic._inputs.derived.kinds import Reading
from sklearn_silvic._inputs.levels import Levels
from sklearn_silvic._inputs.schema import Schema

_NUMBER = r"(?i)\s*[-+]?((\d+\.?\d*|\.\d+)(e[-+]?\d+)?|inf|infinity)\s*"


@dataclass(frozen=True)
class Input:
    """A tensor of two dimensions, with one or more of the model's columns."""

    tensor: str
    label: str  # the name that the user gave it
    kind: type  # skl2onnx's, which tells float32 from float64
    holds: Holds
    width: int


def _add_numbers(graph: Graph, block: str, holds: Holds) -> str:
    if holds == "text":
        graph.require_opset(20, "it reads numbers from text unless derive_features=False")
        is_plain = graph.add("RegexFullMatch", block, pattern=_NUMBER)
        block = graph.add("Where", is_plain, block, graph.constant("NaN", object))
    return graph.cast(block, np.float64)


def _codes_of_numbers(levels: Levels) -> dict[Any, int]:
    spelled = levels.spelled_codes.items()
    return {float(own): code for own, code in spelled if is_number(own) and float(own) == own}


def add_table(graph: Graph, schema: Schema, inputs: list[Input]) -> Table:
    """Return the columns' own features, and the numbers that categories spell."""
    _check_layout(schema, inputs)
    levels, table = _place_levels(schema, inputs), Table(graph)
    readings = {
        own.column: features[0]
        for own, features in schema.numbered
        if isinstance(own, Reading) and own.kind == "numbers"
    }
    by_kind = defaultdict(list)
    for own, end in zip(inputs, accumulate(own.width for own in inputs), strict=True):
        by_kind[own.kind].append((own, range(end - own.width, end)))
    for group in by_kind.values():
        holds, columns = group[0][0].holds, [j for _, own in group for j in own]
        block = graph.add("Concat", *(own.tensor for own, _ in group), axis=1)
        coded, numerical = {}, {}  # from a place in the block to its feature
        for i, j in enumerate(columns):
            if j in levels:
                check_levels(schema.label(j), levels[j], holds)
                coded[i] = j
            elif holds == "text" and j not in schema.spelled:
                refuse(f"column {schema.label(j)!r} holds numbers, but its input holds text")
            if j in readings or j not in levels:
                numerical[i] = readings.get(j, j)
        if coded:
            given, features = graph.columns(block, coded), coded.values()
            codes = add_codes(graph, given, holds, [levels[j].codes for j in features])
            if not readings.keys().isdisjoint(features):
                spelled = [_codes_of_numbers(levels[j]) if j in readings else {} for j in features]
                others = add_codes(graph, _add_numbers(graph, given, holds), "floats", spelled)
                codes = graph.add("Where", graph.add("Equal", codes, codes), codes, others)
            table.add(codes, features)
        if numerical:
            numbers = _add_numbers(graph, graph.columns(block, numerical), holds)
            table.add(numbers, numerical.values())
    return table


def _check_layout(schema: Schema, inputs: list[Input]) -> None:
    if (width := sum(own.width for own in inputs)) != schema.n_columns:
        refuse(f"it has {schema.n_columns} features, but its inputs have {width} columns")
    if schema.names is None or len(inputs) != width:
        return
    # LightGBM writes spaces as underscores.
    given = [own.label.replace(" ", "_") for own in inputs]
    known = [str(name).replace(" ", "_") for name in schema.names]
    for j, label in enumerate(given):
        if label != known[j] and label in known:
            refuse(f"the input {inputs[j].label!r} is not in the position that it had in fit")


def _place_levels(schema: Schema, inputs: list[Input]) -> dict[int, Levels]:
    """LightGBM's file lists the levels of pandas categories, but not which columns had them."""
    if (lists := schema.unplaced_levels) is None:
        return schema.levels
    holds = [own.holds for own in inputs for _ in range(own.width)]
    texts = [j for j, own in enumerate(holds) if own == "text"]
    if len(texts) == len(lists):
        return {j: Levels(own, "pandas") for j, own in zip(texts, lists, strict=True)}
    if len(inputs) == 1 and not texts and all(map(_leaves_codes_clear, lists)):
        return {}  # the inputs are codes, as in an array for `predict`
    if len(inputs) != schema.n_columns or len(schema.levels) != len(lists):
        refuse(
            f"LightGBM fitted it on {len(lists)} pandas category columns, and it is not clear "
            "which inputs hold their levels. Give each column an input of its own, with text "
            "levels as strings. If that fails too, fit with text levels or with integer codes"
        )
    return schema.levels


def _leaves_codes_clear(values: list[Any]) -> bool:
    """Whether numbers in place of these levels have only one meaning."""
    return all(isinstance(own, str) for own in values) or values == list(range(len(values)))
