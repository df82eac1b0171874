#include "objective/classification.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "numeric/buffer.hpp"
#include "numeric/math.hpp"
#include "objective/best_constant.hpp"
#include "parallel/fixed_point.hpp"

namespace silvic {

std::vector<double> Classification::class_log_shares(const Context& context) const {
  const Targets& own = targets();
  std::vector<std::size_t> ends(own.n_classes + 1);
  for (const double label : own.y) ++ends[static_cast<std::size_t>(label) + 1];
  std::partial_sum(ends.begin(), ends.end(), ends.begin());
  Buffer<double> by_class(n_rows());
  for (std::size_t row = 0; row < n_rows(); ++row) {
    by_class[ends[static_cast<std::size_t>(own.y[row])]++] = own.weight(row);
  }
  std::vector<double> shares;
  double total = 0;
  for (std::size_t k = 0, begin = 0; k < own.n_classes; begin = ends[k++]) {
    const auto weights = by_class.span().subspan(begin, ends[k] - begin);
    total += shares.emplace_back(reproducible_sum(weights, context));
  }
  for (double& share : shares) share = portable_log(std::max(share / total, 1e-15));
  return shares;
}

std::vector<double> Classification::intercept(const Scores& offsets, const Context& context) {
  std::vector<double> found = class_log_shares(context);
  if (n_outputs() == 1) found = {found[1] - found[0]};
  const std::span all(offsets.values, n_outputs() * n_rows());
  const auto n_zeros = std::count(all.begin(), all.end(), 0.0);
  if (context.shards.total(std::ssize(all) - n_zeros) == 0) return found;

  for (std::size_t k = 0; k < n_outputs(); ++k) {
    found[k] -= mean_of_rows(context, [&](std::size_t row) { return offsets.of(k)[row]; });
  }
  return find_best_constants(*this, offsets, found, context);
}

}  // namespace silvic
