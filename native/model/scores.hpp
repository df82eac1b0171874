// Raw scores, and the links that turn them into predictions.
#pragma once

#include <cstddef>
#include <cstdint>

#include "parallel/threads.hpp"

namespace silvic {

// A view of n_outputs x n_rows values.
struct Scores {
  double* values = nullptr;
  std::size_t n_outputs = 0;
  std::size_t n_rows = 0;

  double* of(std::size_t output) const { return values + output * n_rows; }
};

// The numbers are stored in model states.
enum class Curve : std::uint8_t {
  identity = 0,
  sigmoid = 1,
  softmax = 2,
  exp = 3,
  softplus = 4,
  signed_square = 5,
  sorted = 6,  // each row's outputs in ascending order
};

// A prediction is curve(scale * score). A random forest first divides by its iterations.
struct Link {
  Curve curve = Curve::identity;
  double scale = 1;
  bool averages = false;

  friend bool operator==(Link, Link) = default;
};

// In place, for scores that add up `n_iterations`.
void apply_link(Link link, std::size_t n_iterations, const Scores& scores, Threads threads);

// For `n` rows from `first`: each row's top score, and its sum of exp(score - top).
void softmax_terms(const Scores& scores, std::size_t first, std::size_t n, double* top,
                   double* sum);

}  // namespace silvic
