#include "model/scores.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "numeric/isa.hpp"
#include "numeric/math.hpp"

namespace silvic {
namespace {

constexpr std::size_t kLinkedRows = 512;

template <class Function>
SILVIC_LOOP void transform(Scores scores, std::size_t first, std::size_t n, Function function) {
  for (std::size_t k = 0; k < scores.n_outputs; ++k) {
    double* score = scores.of(k) + first;
    for (std::size_t i = 0; i < n; ++i) score[i] = function(score[i]);
  }
}

SILVIC_LOOP void softmax(Scores scores, std::size_t first, std::size_t n) {
  std::array<double, kLinkedRows> top;  // NOLINT(*-member-init): written before it is read
  std::array<double, kLinkedRows> sum;  // NOLINT(*-member-init)
  softmax_terms(scores, first, n, top.data(), sum.data(),
                [&](auto k, auto i, double term) { scores.of(k)[first + i] = term; });
  for (std::size_t k = 0; k < scores.n_outputs; ++k) {
    double* score = scores.of(k) + first;
    for (std::size_t i = 0; i < n; ++i) score[i] /= sum[i];
  }
}

// An insertion sort without branches, on all the rows at once.
SILVIC_LOOP void sort_outputs(Scores scores, std::size_t first, std::size_t n) {
  for (std::size_t end = 1; end < scores.n_outputs; ++end) {
    for (std::size_t k = end; k > 0; --k) {
      double* __restrict lower = scores.of(k - 1) + first;
      double* __restrict upper = scores.of(k) + first;
      for (std::size_t i = 0; i < n; ++i) {
        const double a = lower[i];
        const double b = upper[i];
        lower[i] = b < a ? b : a;
        upper[i] = b < a ? a : b;
      }
    }
  }
}

SILVIC_LOOP void link_rows(const Link& link, double divisor, Scores scores, std::size_t first,
                           std::size_t n) {
  if (divisor != 1 || link.scale != 1) {
    transform(scores, first, n,
              [divisor, scale = link.scale](double x) { return x / divisor * scale; });
  }
  switch (link.curve) {
    case Curve::identity: return;
    case Curve::sigmoid: return transform(scores, first, n, [](double x) { return sigmoid(x); });
    case Curve::softmax: return softmax(scores, first, n);
    case Curve::sorted: return sort_outputs(scores, first, n);
    case Curve::exp: return transform(scores, first, n, [](double x) { return portable_exp(x); });
    case Curve::softplus: return transform(scores, first, n, [](double x) { return softplus(x); });
    case Curve::signed_square:
      return transform(scores, first, n, [](double x) { return x * std::abs(x); });
  }
}

}  // namespace

void apply_link(const Link& link, std::size_t n_iterations, const Scores& scores, Threads threads) {
  if (link == Link{}) return;
  for (std::size_t k = 0; k < link.curves.size() && k < scores.n_outputs; ++k)
    apply_link({link.curves[k]}, n_iterations, scores.only(k), threads);
  const auto divisor = static_cast<double>(link.averages ? n_iterations : 1);
  threads.for_work(scores.n_rows * scores.n_outputs)
      .run_blocks(scores.n_rows, kLinkedRows, [&](auto begin, auto end, auto) {
        vectorized<link_rows>(link, divisor, scores, begin, end - begin);
      });
}

}  // namespace silvic
