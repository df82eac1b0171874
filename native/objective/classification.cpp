#include "objective/classification.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "numeric/buffer.hpp"
#include "numeric/math.hpp"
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

double Classification::improve(std::span<double> intercept, const Scores& offsets,
                               const Context& context) {
  Buffer<double> values(n_outputs() * n_rows());
  const Scores scores{values.data(), n_outputs(), n_rows()};
  for (std::size_t k = 0; k < n_outputs(); ++k) {
    std::transform(offsets.of(k), offsets.of(k) + n_rows(), scores.of(k),
                   [&](double offset) { return offset + intercept[k]; });
  }
  start_iteration(scores, context.threads);
  // Each class steps on its own, so whole Newton steps of two classes would overshoot together.
  const double damping = n_outputs() == 1 ? 1 : 0.6;
  Buffer<double> hessians(n_rows());
  double largest = 0;
  for (std::size_t k = 0; k < n_outputs(); ++k) {
    const double gradient = mean_of(context, [&](std::size_t first, std::span<double> out) {
      derivatives(k, scores, first, out, hessians.span().subspan(first, out.size()));
    });
    const double hessian = mean_of(context, [&](std::size_t first, std::span<double> out) {
      std::copy_n(&hessians[first], out.size(), out.data());
    });
    const double step = clamp(-damping * gradient / std::max(hessian, 1e-300), -1, 1);
    intercept[k] += step;
    largest = std::max(largest, std::abs(step));
  }
  return largest;
}

std::vector<double> Classification::intercept(const Scores& offsets, const Context& context) {
  std::vector<double> found = class_log_shares(context);
  if (n_outputs() == 1) found = {found[1] - found[0]};
  const std::span all(offsets.values, n_outputs() * n_rows());
  const auto n_zeros = std::count(all.begin(), all.end(), 0.0);
  if (context.shards.total(std::ssize(all) - n_zeros) == 0) return found;

  for (std::size_t k = 0; k < n_outputs(); ++k) {
    found[k] -= mean_of(context, [&](std::size_t first, std::span<double> out) {
      std::copy_n(offsets.of(k) + first, out.size(), out.data());
    });
  }
  for (int step = 0; step < 50; ++step) {
    if (improve(found, offsets, context) < 1e-10) break;
  }
  return found;
}

}  // namespace silvic
