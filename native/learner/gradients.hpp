// One tree's gradients and Hessians at full precision, and their rounding to integers.
//
// Rounding is stochastic, so it is unbiased at any precision (Shi et al., "Quantized training of
// gradient boosting decision trees", 2022).
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "backend/backend.hpp"
#include "data/dataset.hpp"
#include "learner/leaf_rule.hpp"
#include "numeric/draws.hpp"
#include "objective/objective.hpp"
#include "parallel/fixed_point.hpp"

namespace silvic {

// How large some values are, in terms that add up over rows in any order.
struct Spread {
  std::int64_t largest_bits = 0;  // see magnitude_bits
  std::int64_t log_sum = 0;       // of the nonzero magnitudes times `per_unit`
  std::int64_t n_nonzero = 0;

  double largest() const { return std::bit_cast<double>(largest_bits); }
  // log2 of the largest magnitude over the geometric mean of the nonzero ones, rounded up.
  int octaves(double per_unit) const;
  void merge(const Spread& other);
};

struct Quantization {
  Precision precision;
  Scales scales;
};

// Full-precision sums over each leaf's rows in the bag, on grids that make them exact to add.
struct LeafSums {
  FixedPoint gradient_grid;
  FixedPoint hessian_grid;
  std::vector<std::int64_t> pairs;  // gradient, then Hessian, for each leaf
};

class Gradients {
 public:
  Gradients(const Dataset& data, Objective& objective, const Context& context);

  bool has_unit_hessian() const { return unit_hessian_; }

  // Throws if a value isn't finite. The spread's rough logarithms are taken in multiples of `unit`,
  // so that scaling the weights leaves the precision as it was.
  void compute(std::size_t output, const Scores& scores, double unit);
  // With `bits` of 0, the precision follows the number of rows and the spread of the values.
  Quantization choose_quantization(int bits) const;
  void round(const Quantization& quantization, Draws draws, std::span<IntegerGradient> out) const;
  // Empty `leaf_of_row` puts every row in leaf 0.
  LeafSums sum_by_leaf(std::span<const LeafId> leaf_of_row, std::size_t n_leaves,
                       std::span<const std::uint8_t> in_bag) const;

 private:
  const Dataset& data_;
  Objective& objective_;
  std::span<const double> weights_;
  Threads threads_;
  Collective& shards_;
  bool unit_hessian_;
  Buffer<double> gradients_;
  Buffer<double> hessians_;  // empty if all are 1
  double per_unit_ = 1;
  Spread gradient_spread_;
  Spread hessian_spread_;
};

}  // namespace silvic
