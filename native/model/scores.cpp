#include "model/scores.hpp"

#include <algorithm>
#include <array>

#include "numeric/math.hpp"
#include "parallel/isa.hpp"

namespace silvic {
namespace {

constexpr std::size_t kBlockRows = 512;

SILVIC_LOOP void find_terms(Scores scores, std::size_t first, std::size_t n, double* __restrict top,
                            double* __restrict sum) {
  std::fill_n(top, n, -kInfinity);
  std::fill_n(sum, n, 0.0);
  for (std::size_t k = 0; k < scores.n_outputs; ++k) {
    const double* score = scores.of(k) + first;
    for (std::size_t i = 0; i < n; ++i) top[i] = score[i] > top[i] ? score[i] : top[i];
  }
  for (std::size_t k = 0; k < scores.n_outputs; ++k) {
    const double* score = scores.of(k) + first;
    for (std::size_t i = 0; i < n; ++i) sum[i] += portable_exp(score[i] - top[i]);
  }
}

SILVIC_LOOP void link_rows(Link link, Scores scores, std::size_t first, std::size_t n) {
  std::array<double, kBlockRows> top;  // NOLINT(*-member-init): written before it is read
  std::array<double, kBlockRows> sum;  // NOLINT(*-member-init)
  if (link == Link::softmax) find_terms(scores, first, n, top.data(), sum.data());
  for (std::size_t k = 0; k < scores.n_outputs; ++k) {
    double* score = scores.of(k) + first;
    if (link == Link::softmax) {
      for (std::size_t i = 0; i < n; ++i) score[i] = portable_exp(score[i] - top[i]) / sum[i];
    } else {
      for (std::size_t i = 0; i < n; ++i) score[i] = sigmoid(score[i]);
    }
  }
}

}  // namespace

void softmax_terms(const Scores& scores, std::size_t first, std::size_t n, double* top,
                   double* sum) {
  vectorized<find_terms>(scores, first, n, top, sum);
}

void apply_link(Link link, const Scores& scores, Threads threads) {
  if (link == Link::identity) return;
  threads.for_work(scores.n_rows * scores.n_outputs)
      .run_blocks(scores.n_rows, kBlockRows, [&](auto begin, auto end, auto) {
        vectorized<link_rows>(link, scores, begin, end - begin);
      });
}

}  // namespace silvic
