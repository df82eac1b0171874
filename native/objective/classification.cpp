#include "objective/classification.hpp"

#include <algorithm>
#include <cmath>
#include <functional>
#include <numeric>

#include "numeric/buffer.hpp"
#include "numeric/math.hpp"
#include "objective/best_constant.hpp"
#include "parallel/fixed_point.hpp"

namespace silvic {
namespace {

// Each class's total weight, over all shards.
std::vector<double> weigh_classes(const Targets& own, const Context& context) {
  const Threads threads = context.threads.for_work(own.n_rows() / own.n_classes);
  std::vector<std::vector<std::int64_t>> parts(threads.count());
  threads.run_blocks(own.n_rows(), 4096, [&](auto begin, auto end, auto worker) {
    parts[worker].resize(own.n_classes);
    for (const double label : own.y.subspan(begin, end - begin))
      ++parts[worker][static_cast<std::int32_t>(label)];
  });
  std::vector<std::int64_t> counts(own.n_classes);
  for (const auto& part : parts) std::ranges::transform(part, counts, counts.begin(), std::plus{});
  if (context.shards.total(std::ssize(own.weights)) == 0) {
    context.shards.sum(counts);
    return {counts.begin(), counts.end()};
  }
  std::vector<std::size_t> ends(own.n_classes);
  std::exclusive_scan(counts.begin(), counts.end(), ends.begin(), std::size_t{0});
  Buffer<double> by_class(own.n_rows());
  for (std::size_t row = 0; row < own.n_rows(); ++row)
    by_class[ends[static_cast<std::size_t>(own.y[row])]++] = own.weight(row);
  std::vector<double> totals;
  for (std::size_t k = 0, begin = 0; k < own.n_classes; begin = ends[k++])
    totals.push_back(reproducible_sum(by_class.span().subspan(begin, ends[k] - begin), context));
  return totals;
}

}  // namespace

std::vector<double> Classification::class_log_shares(const Context& context) const {
  const Targets& own = targets();
  std::vector<double> shares = weigh_classes(own, context);
  const double total = std::accumulate(shares.begin(), shares.end(), 0.0);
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
