// Raw scores, and the links that turn them into predictions.
#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "numeric/math.hpp"
#include "parallel/threads.hpp"

namespace silvic {

// A view of n_outputs x n_rows values.
struct Scores {
  double* values = nullptr;
  std::size_t n_outputs = 0;
  std::size_t n_rows = 0;

  SILVIC_ANYWHERE double* of(std::size_t output) const { return values + output * n_rows; }
  Scores only(std::size_t output) const { return {of(output), 1, n_rows}; }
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
  // If the outputs stand for different things, each has its own curve here. The first is then the
  // one that constraints apply to.
  std::vector<Curve> curves = {};

  friend bool operator==(const Link&, const Link&) = default;
};

// In place, for scores that add up `n_iterations`.
void apply_link(const Link& link, std::size_t n_iterations, const Scores& scores, Threads threads);

// For `n` rows from `first`: each row's top score, and its sum of exp(score - top).
// `use(output, i, term)` gets each term of that sum.
template <class Use>
SILVIC_LOOP void softmax_terms(Scores scores, std::size_t first, std::size_t n,
                               double* __restrict top, double* __restrict sum, const Use& use) {
  for (std::size_t i = 0; i < n; ++i) {
    top[i] = -kInfinity;
    sum[i] = 0;
  }
  for (std::size_t k = 0; k < scores.n_outputs; ++k) {
    const double* score = scores.of(k) + first;
    for (std::size_t i = 0; i < n; ++i) top[i] = score[i] > top[i] ? score[i] : top[i];
  }
  for (std::size_t k = 0; k < scores.n_outputs; ++k) {
    const double* score = scores.of(k) + first;
    for (std::size_t i = 0; i < n; ++i) {
      const double term = portable_exp(score[i] - top[i]);
      sum[i] += term;
      use(k, i, term);
    }
  }
}

SILVIC_LOOP void softmax_terms(Scores scores, std::size_t first, std::size_t n, double* top,
                               double* sum) {
  softmax_terms(scores, first, n, top, sum, [](std::size_t, std::size_t, double) {});
}

}  // namespace silvic
