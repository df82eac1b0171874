// Exact SHAP interaction values, as defined in the paper that contributions.hpp cites.
//
// In that file's terms, let r_i(t) = (o_i - z_i) / f_i(t). The weights of the Shapley interaction
// index are beta integrals too, so a leaf of value v gives two different features i and j
//
//     v * integral from 0 to 1 of  r_i(t) * r_j(t) * product over k of f_k(t)  dt,
//
// half as (i, j) and half as (j, i). The diagonal takes what is left of each feature's SHAP value.
//
// Along a path, r_i * r_j changes only at an edge on i or j, by the change in that feature's ratio
// times the other's ratio so far. The walk for SHAP values has the sum over the leaves below each
// edge, so the same walk credits every pair, with one more integral for each feature above an edge.
#pragma once

#include <span>

#include "data/table.hpp"
#include "model/ensemble.hpp"

namespace silvic {

// Writes to `out`, of rows x features x features x outputs values.
void find_interactions(const Ensemble& model, const Table& table, std::span<const Row> rows,
                       double* out, Threads threads);

}  // namespace silvic
