#include "data/bin_bounds.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>
#include <numeric>
#include <utility>

#include "numeric/math.hpp"

namespace silvic {
namespace {

// Values of one sign that differ in the last bit count as equal, as 0.1 + 0.2 and 0.3 should.
bool nearly_equal(double a, double b) {
  return std::abs(std::bit_cast<std::int64_t>(a) - std::bit_cast<std::int64_t>(b)) <= 1;
}

// Groups the sorted values into runs of equal ones. A bin can only end between two runs.
class Runs {
 public:
  explicit Runs(std::span<const double> sorted) : starts_(sorted.size() + 1) {
    std::size_t n = 1;
    for (std::size_t i = 1; i < sorted.size(); ++i) {
      starts_[n] = static_cast<std::uint32_t>(i);
      n += nearly_equal(sorted[i - 1], sorted[i]) ? 0 : 1;
    }
    starts_[n] = static_cast<std::uint32_t>(sorted.size());
    starts_.resize(n + 1);
  }

  std::size_t size() const { return starts_.size() - 1; }
  std::size_t end(std::size_t run) const { return starts_[run + 1]; }
  std::int64_t rows(std::size_t run) const { return starts_[run + 1] - starts_[run]; }

 private:
  std::vector<std::uint32_t> starts_;
};

// A bound with `below <= bound < above`, for infinite values too.
double bound_between(double below, double above) {
  if (above == kInfinity) return std::numeric_limits<double>::max();
  const double middle = std::nextafter(std::midpoint(below, above), kInfinity);
  return middle < above ? middle : below;
}

// The cutting functions return the runs after which a bin ends; the last run is implied.
std::vector<std::size_t> cut_wherever_allowed(const Runs& runs, std::int64_t min_rows) {
  std::vector<std::size_t> cuts;
  std::int64_t filled = 0;
  for (std::size_t i = 0; i + 1 < runs.size(); ++i) {
    filled += runs.rows(i);
    if (filled < min_rows) continue;
    cuts.push_back(i);
    filled = 0;
  }
  return cuts;
}

// A run with at least an average bin's rows is "heavy", and always ends a bin. The other runs share
// the remaining bins, whose target size is worked out again after each cut.
std::vector<std::size_t> cut_evenly(const Runs& runs, std::int64_t n_bins) {
  const auto n_rows = static_cast<std::int64_t>(runs.end(runs.size() - 1));
  const double share = static_cast<double>(n_rows) / static_cast<double>(n_bins);
  const auto heavy_rows = static_cast<std::int64_t>(std::ceil(share));
  const auto heavy = [&](std::size_t i) { return runs.rows(i) >= heavy_rows; };
  std::int64_t light_rows = n_rows;
  std::int64_t light_bins = n_bins;
  for (std::size_t i = 0; i < runs.size(); ++i) {
    if (!heavy(i)) continue;
    light_rows -= runs.rows(i);
    --light_bins;
  }
  const auto light_share = [&] {
    return static_cast<double>(light_rows) / static_cast<double>(light_bins);
  };

  std::vector<std::size_t> cuts;
  double target = light_share();
  std::int64_t filled = 0;
  for (std::size_t i = 0; i + 1 < runs.size() && std::ssize(cuts) + 1 < n_bins; ++i) {
    filled += runs.rows(i);
    if (!heavy(i)) {
      light_rows -= runs.rows(i);
      const double size = as_double(filled);
      const bool full = size >= target || (heavy(i + 1) && size >= std::max(1.0, target / 2));
      if (!full) continue;
      --light_bins;
      target = light_share();
    }
    cuts.push_back(i);
    filled = 0;
  }
  return cuts;
}

// Appends the bounds that divide values of one sign into at most `max_bins` bins.
void append_inner_bounds(std::span<const double> sorted, std::int64_t max_bins,
                         std::int64_t min_rows, std::vector<double>& bounds) {
  const Runs runs(sorted);
  const auto n_bins = std::clamp<std::int64_t>(std::ssize(sorted) / min_rows, 1, max_bins);
  const auto cuts = std::cmp_less_equal(runs.size(), max_bins)
                        ? cut_wherever_allowed(runs, min_rows)
                        : cut_evenly(runs, n_bins);
  for (const std::size_t i : cuts) {
    bounds.push_back(bound_between(sorted[runs.end(i) - 1], sorted[runs.end(i)]));
  }
}

}  // namespace

std::vector<double> find_upper_bounds(std::span<const double> sorted, int max_bins,
                                      std::int64_t min_rows) {
  const auto first_positive = std::lower_bound(sorted.begin(), sorted.end(), 0.0);
  const auto negative = sorted.first(first_positive - sorted.begin());
  const auto positive = sorted.subspan(negative.size());

  std::vector<double> bounds;
  if (!negative.empty() && max_bins > 1) {
    const double share = static_cast<double>(negative.size()) / static_cast<double>(sorted.size());
    const int n_bins = std::max(1, static_cast<int>(share * (max_bins - 1)));
    append_inner_bounds(negative, n_bins, min_rows, bounds);
    const bool is_clear = negative.back() <= kBelowZero;
    bounds.push_back(is_clear ? kBelowZero : -std::numeric_limits<double>::denorm_min());
  }
  const std::int64_t spare_bins = max_bins - 1 - std::ssize(bounds);
  if (!positive.empty() && spare_bins > 0) {
    bounds.push_back(positive.front() > kNearZero ? kNearZero : 0);
    append_inner_bounds(positive, spare_bins, min_rows, bounds);
  }
  bounds.push_back(kInfinity);
  bounds.erase(std::unique(bounds.begin(), bounds.end()), bounds.end());
  return bounds;
}

}  // namespace silvic
