// Ridge regression that chooses its own penalties: those under which the data is most likely
// (MacKay, "Bayesian interpolation", 1992).
#pragma once

#include <cstddef>
#include <vector>

namespace silvic {

// Sums over the rows, for inputs and targets that have a mean of 0 and a size of about 1.
struct NormalEquations {
  std::vector<double> products;     // of each two inputs, as a square
  std::vector<double> with_target;  // of each input with the target
  double squares = 0;               // of the target
  double n_rows = 0;
};

// Returns each input's coefficient. Inputs of the same kind, a small number, share a penalty.
std::vector<double> solve_ridge(const NormalEquations& sums, const std::vector<std::size_t>& kinds);

}  // namespace silvic
