#include "data/bin_bounds.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>
#include <numeric>
#include <utility>

#include "numeric/isa.hpp"
#include "numeric/math.hpp"

namespace silvic {
namespace {

// Values of one sign that differ in the last bit count as equal, as 0.1 + 0.2 and 0.3 should.
bool nearly_equal(double a, double b) {
  return std::abs(std::bit_cast<std::int64_t>(a) - std::bit_cast<std::int64_t>(b)) <= 1;
}

// How much of the bins each stretch of the sorted values deserves. For dense tails, the mass below
// the quantile p is sqrt(p) - sqrt(1 - p) - 0.4 p. That is close to the arcsine distribution, and
// needs no function whose rounding depends on the machine.
class Measure {
 public:
  Measure(Spacing spacing, std::size_t n_values)
      : is_even_(spacing == Spacing::even), n_(static_cast<double>(n_values)) {}

  bool is_even() const { return is_even_; }
  // Up to a rank, plus a constant. It grows by at least 1 with each value.
  SILVIC_LOOP std::int64_t before(std::size_t rank) const {
    const double below = as_double(static_cast<std::int64_t>(rank));
    const double dense = 0x1p30 * (std::sqrt(below) - std::sqrt(n_ - below) - 0.4 * below / root_);
    return is_even_ ? static_cast<std::int64_t>(rank) : nearest_integer(dense);
  }

 private:
  bool is_even_;
  double n_;
  double root_ = std::sqrt(n_);
};

SILVIC_LOOP void measure_ranks(Measure measure, std::size_t first,
                               std::span<const std::uint32_t> ranks, std::int64_t* __restrict out) {
  for (std::size_t i = 0; i < ranks.size(); ++i) out[i] = measure.before(first + ranks[i]);
}

// Groups the sorted values of one sign into runs of equal ones. A bin can only end between two
// runs.
class Runs {
 public:
  // `rank` is that of the first value, among those of both signs.
  Runs(std::span<const double> sorted, std::size_t rank, Measure measure)
      : starts_(sorted.size() + 1) {
    std::size_t n = 1;
    for (std::size_t i = 1; i < sorted.size(); ++i) {
      starts_[n] = static_cast<std::uint32_t>(i);
      n += nearly_equal(sorted[i - 1], sorted[i]) ? 0 : 1;
    }
    starts_[n] = static_cast<std::uint32_t>(sorted.size());
    starts_.resize(n + 1);
    masses_.resize(n + 1);
    vectorized<measure_ranks>(measure, rank, std::span<const std::uint32_t>(starts_),
                              masses_.data());
  }

  std::size_t size() const { return starts_.size() - 1; }
  std::size_t end(std::size_t run) const { return starts_[run + 1]; }
  std::int64_t rows(std::size_t run) const { return starts_[run + 1] - starts_[run]; }
  std::int64_t mass(std::size_t run) const { return masses_[run + 1] - masses_[run]; }
  std::int64_t total_mass() const { return masses_.back() - masses_.front(); }

 private:
  std::vector<std::uint32_t> starts_;
  std::vector<std::int64_t> masses_;  // before each run
};

// A bound with `below <= bound < above`, for infinite values too.
double bound_between(double below, double above) {
  if (above == kInfinity) return std::numeric_limits<double>::max();
  const double middle = std::nextafter(std::midpoint(below, above), kInfinity);
  return middle < above ? middle : below;
}

// The largest double that rounds to this float.
double last_rounding_to(float value) {
  const double edge =
      std::midpoint<double>(value, std::nextafter(value, std::numeric_limits<float>::infinity()));
  return static_cast<float>(edge) == value ? edge : std::nextafter(edge, -kInfinity);
}

// Moves the bound to where rounding to float32 changes its result, so that no value is rounded
// across it. That is impossible if both neighbours round to the same float.
double bound_between_floats(double below, double above) {
  const double middle = bound_between(below, above);
  if (!(std::abs(middle) < 1e38)) return middle;
  const auto nearest = static_cast<float>(middle);
  for (const float own :
       {nearest, std::nextafter(nearest, -std::numeric_limits<float>::infinity())}) {
    const double bound = last_rounding_to(own);
    if (below <= bound && bound < above) return bound;
  }
  return middle;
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

// Gives the bins about equal masses. A run with at least an average bin's mass is "heavy", and
// always ends a bin. The other runs share the remaining bins, whose target is worked out again
// after each cut.
std::vector<std::size_t> cut_evenly(const Runs& runs, std::int64_t n_bins, std::int64_t min_rows) {
  const double share = as_double(runs.total_mass()) / as_double(n_bins);
  const auto heavy_mass = static_cast<std::int64_t>(std::ceil(share));
  const auto heavy = [&](std::size_t i) { return runs.mass(i) >= heavy_mass; };
  std::int64_t light_mass = runs.total_mass();
  std::int64_t light_bins = n_bins;
  for (std::size_t i = 0; i < runs.size(); ++i) {
    if (!heavy(i)) continue;
    light_mass -= runs.mass(i);
    --light_bins;
  }
  const auto light_share = [&] { return as_double(light_mass) / as_double(light_bins); };

  std::vector<std::size_t> cuts;
  double target = light_share();
  std::int64_t filled = 0;
  std::int64_t rows = 0;
  for (std::size_t i = 0; i + 1 < runs.size() && std::ssize(cuts) + 1 < n_bins; ++i) {
    filled += runs.mass(i);
    rows += runs.rows(i);
    if (!heavy(i)) light_mass -= runs.mass(i);
    if (rows < min_rows) continue;
    if (!heavy(i)) {
      const double size = as_double(filled);
      const bool full = size >= target || (heavy(i + 1) && size >= std::max(1.0, target / 2));
      if (!full) continue;
      --light_bins;
      target = light_share();
    }
    cuts.push_back(i);
    filled = rows = 0;
  }
  return cuts;
}

// Appends the bounds that divide values of one sign into at most `max_bins` bins.
void append_inner_bounds(std::span<const double> sorted, std::size_t rank, Measure measure,
                         std::int64_t max_bins, std::int64_t min_rows,
                         std::vector<double>& bounds) {
  const Runs runs(sorted, rank, measure);
  // If bins are even, their number alone keeps them large enough.
  const auto n_bins = std::clamp<std::int64_t>(std::ssize(sorted) / min_rows, 1, max_bins);
  const auto cuts = std::cmp_less_equal(runs.size(), max_bins)
                        ? cut_wherever_allowed(runs, min_rows)
                        : cut_evenly(runs, n_bins, measure.is_even() ? 1 : min_rows);
  const auto between = measure.is_even() ? bound_between : bound_between_floats;
  for (const std::size_t i : cuts) {
    bounds.push_back(between(sorted[runs.end(i) - 1], sorted[runs.end(i)]));
  }
}

}  // namespace

std::vector<double> find_upper_bounds(std::span<const double> sorted, Spacing spacing, int max_bins,
                                      std::int64_t min_rows) {
  const auto first_positive = std::lower_bound(sorted.begin(), sorted.end(), 0.0);
  const auto negative = sorted.first(first_positive - sorted.begin());
  const auto positive = sorted.subspan(negative.size());

  const Measure measure(spacing, sorted.size());
  const auto mass_before = [&](std::size_t rank) {
    return as_double(measure.before(rank) - measure.before(0));
  };
  std::vector<double> bounds;
  if (!negative.empty() && max_bins > 1) {
    const double share = mass_before(negative.size()) / mass_before(sorted.size());
    const int n_bins = std::max(1, static_cast<int>(share * (max_bins - 1)));
    append_inner_bounds(negative, 0, measure, n_bins, min_rows, bounds);
    const bool is_clear = negative.back() <= kBelowZero;
    bounds.push_back(is_clear ? kBelowZero : -std::numeric_limits<double>::denorm_min());
  }
  const std::int64_t spare_bins = max_bins - 1 - std::ssize(bounds);
  if (!positive.empty() && spare_bins > 0) {
    bounds.push_back(positive.front() > kNearZero ? kNearZero : 0);
    append_inner_bounds(positive, negative.size(), measure, spare_bins, min_rows, bounds);
  }
  bounds.push_back(kInfinity);
  bounds.erase(std::unique(bounds.begin(), bounds.end()), bounds.end());
  return bounds;
}

}  // namespace silvic
