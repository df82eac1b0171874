// Exact SHAP values, with the trees' row counts as the background (Lundberg et al., "From local
// explanations to global understanding with explainable AI for trees", 2020).
//
// Take one leaf of value v. For each feature j on its path, let z_j be the share of training rows
// that pass the path's tests on j, and o_j be 1 if the explained row passes them, else 0. The
// Shapley weights are beta integrals, so with f_j(t) = z_j + (o_j - z_j) t, feature i gets
//
//     v * integral from 0 to 1 of  (o_i - z_i) / f_i(t) * product over j of f_j(t)  dt.
//
// That is a polynomial, which Gauss-Legendre quadrature integrates exactly. One walk of the tree
// carries the product down and its sum over leaves up, at a few values of t. The walk is the same
// for every row, so rows are vector lanes.
//
// A linear leaf counts as its constant value here. Predictor::add_linear_parts adds the rest.
#pragma once

#include <span>

#include "data/table.hpp"
#include "model/ensemble.hpp"

namespace silvic {

// Writes to `out`, of rows x outputs x (features + 1) values. The last of each is the mean score.
void find_contributions(const Ensemble& model, const Table& table, std::span<const Row> rows,
                        double* out, Threads threads);

}  // namespace silvic
