"""The derived features that ONNX can work out: pairs, sums, and the statistics of levels."""

from functools import partial, reduce

import numpy as np

from sklearn_silvic._formats.onnx.graph import Graph, Table
from sklearn_silvic._inputs.derived.kinds import LevelStatistics, Pair, Sum
from sklearn_silvic._inputs.schema import Schema

_OPERATORS = {"+": "Add", "-": "Sub", "*": "Mul", "/": "Div"}


def _add_statistics(graph: Graph, table: Table, statistics: LevelStatistics) -> str:
    (columns, factors, starts), (keys, values) = statistics.layout, statistics.table
    codes, missing = table.read(columns), graph.constant(-1)
    codes = graph.add("Where", graph.add("Greater", codes, missing), codes, missing)
    codes = graph.cast(graph.add("Sub", codes, missing), np.int64)
    given = graph.add("MatMul", codes, graph.constant(factors, np.int64))
    given = graph.add("Add", given, graph.constant(starts, np.int64))
    found = graph.add("Gather", graph.constant(values), graph.find(given, "int64s", keys.tolist()))
    return graph.reshape(found, 0, len(statistics.sets) * values.shape[1])


def _add_sum(graph: Graph, table: Table, own: Sum) -> str:
    terms = []
    for j, factor, centre in zip(own.columns, own.factors, own.centres, strict=True):
        given = table.read([j])
        filled = graph.add("Where", graph.add("Equal", given, given), given, graph.constant(centre))
        terms.append(graph.add("Mul", filled, graph.constant(factor)))
    return reduce(partial(graph.add, "Add"), terms)


def add_derived(graph: Graph, table: Table, schema: Schema) -> None:
    for own, features in schema.numbered:
        if isinstance(own, LevelStatistics):
            table.add(_add_statistics(graph, table, own), features)
        elif isinstance(own, Sum):
            table.add(_add_sum(graph, table, own), features)
        elif isinstance(own, Pair):
            first, second, zero = (
                table.read([own.first]),
                table.read([own.second]),
                graph.constant(0),
            )
            second = graph.add("Where", graph.add("Equal", second, zero), zero, second)  # no -0
            table.add(graph.add(_OPERATORS[own.operation], first, second), features)
