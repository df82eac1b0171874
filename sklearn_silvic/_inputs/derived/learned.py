"""Adds to a problem the features that its settings ask to be learnt from the targets."""

from dataclasses import replace

from sklearn_silvic import _core
from sklearn_silvic._inputs.derived.level_statistics import fit_level_statistics
from sklearn_silvic._inputs.derived.out_of_fold import Folds
from sklearn_silvic._inputs.derived.word_model import fit_word_models
from sklearn_silvic._inputs.problem import Problem
from sklearn_silvic._inputs.schema import Schema
from sklearn_silvic._settings.settings import Settings


def with_learned(problem: Problem, settings: Settings) -> Problem:
    if not (settings.level_statistics or settings.word_model):
        return problem
    schema, training = problem.schema, problem.source(problem.table)
    folds = Folds(problem, settings)
    found = fit_level_statistics(schema, training, folds) if settings.level_statistics else []
    if settings.word_model:
        found += fit_word_models(schema, training, folds, settings.min_level_rows)
    crossed = [_core.Table.from_matrix(values) for _, values in found]
    tables = {problem.table: _core.Table.beside([problem.table, *crossed])}
    for _, table in problem.validation.values():
        if table not in tables:
            added = [part for own, _ in found for part in own.tables(problem.source(table))]
            tables[table] = _core.Table.beside([table, *added])
    return replace(
        problem,
        schema=replace(schema, derived=(*schema.derived, *(own for own, _ in found))),
        table=tables[problem.table],
        validation={name: (rows, tables[own]) for name, (rows, own) in problem.validation.items()},
        bags={},
    )


def completed(problem: Problem, settings: Settings, earlier: Schema | None) -> Problem:
    """Take a problem as a `Reader` gives it. `earlier` is the schema of a warm start."""
    problem = with_learned(problem, settings).with_formulas(earlier.formulas if earlier else ())
    if earlier and problem.schema.derived != earlier.derived:
        raise ValueError(
            "With level_statistics or word_model, warm_start=True needs the rows and the settings "
            "of the earlier fit, since its trees read features that were learnt from those."
        )
    return problem
