#include "data/bin_mapper.hpp"

#include <algorithm>
#include <cmath>
#include <functional>

#include "data/bin_bounds.hpp"
#include "numeric/math.hpp"
#include "numeric/sort.hpp"

namespace silvic {
namespace {

constexpr int kAutoBins = 255;
constexpr std::int64_t kUsualRowsInBin = 3;

// How many values differ from the most common one, if over half of them have it. `sorted` lacks the
// zeros.
std::int64_t count_uncommon(std::span<const double> sorted, std::int64_t n_zeros) {
  const std::int64_t n_middle =
      sorted.empty() ? 0 : std::ssize(std::ranges::equal_range(sorted, sorted[sorted.size() / 2]));
  return n_zeros + std::ssize(sorted) - std::max(n_zeros, n_middle);
}

}  // namespace

BinMapper BinMapper::numerical(FeatureSample sample, const BinParams& params) {
  std::span<double> values = sample.nonzero;
  const std::int64_t n_zeros = sample.n_rows - std::ssize(values);
  const bool has_zero = n_zeros > 0;
  const bool has_nan = sample.n_all_nan > 0;
  const bool has_nan_bin = has_nan || params.zero_as_missing;
  BinMapper mapper;
  mapper.density_ = static_cast<double>(values.size()) / static_cast<double>(sample.n_rows);
  const auto is_nan = [](double value) { return std::isnan(value); };
  values = {values.begin(), std::remove_if(values.begin(), values.end(), is_nan)};
  sort_by_key(values, std::identity{});

  // No split can use a feature that is all NaN, or constant without NaN.
  const bool constant = values.empty() || (!has_zero && values.front() == values.back());
  if (constant && !(has_nan && (has_zero || !values.empty()))) return {};

  const int nan_bins = has_nan_bin ? 1 : 0;
  const std::int64_t min_rows =
      params.min_data_in_bin.value_or(params.max_bin ? kUsualRowsInBin : 1);
  const Spacing spacing = params.max_bin || sample.is_even ? Spacing::even : Spacing::dense_tails;
  mapper.bounds_ =
      find_upper_bounds(values, spacing, params.max_bin.value_or(kAutoBins) - nan_bins, min_rows);
  mapper.has_nan_bin_ = has_nan_bin;
  mapper.is_zero_missing_ = params.zero_as_missing;
  mapper.n_bins_ = mapper.bounds_.size() + nan_bins;

  const double rows_per_sampled = as_double(sample.n_all_rows) / as_double(sample.n_rows);
  const double uncommon = rows_per_sampled * as_double(count_uncommon(values, n_zeros));
  const double missing =
      as_double(std::min(sample.n_all_nan, sample.n_all_rows - sample.n_all_nan));
  mapper.rarest_rows_ = std::min(constant ? kInfinity : uncommon, has_nan ? missing : kInfinity);
  return mapper;
}

BinMapper BinMapper::categorical(std::span<const std::int64_t> rows_of_code, std::int64_t n_rows,
                                 const BinParams& params) {
  BinMapper mapper;
  auto& codes = mapper.codes_;
  for (std::uint32_t code = 0; code < rows_of_code.size(); ++code) {
    if (rows_of_code[code] >= params.min_data_in_bin.value_or(kUsualRowsInBin))
      codes.push_back(code);
  }
  if (codes.size() > kMaxLevels) {
    std::ranges::sort(codes, {}, [&](auto code) { return std::pair(-rows_of_code[code], code); });
    codes.resize(kMaxLevels);
    std::sort(codes.begin(), codes.end());
  }
  if (codes.empty() || rows_of_code[codes.front()] == n_rows) return {};

  mapper.n_bins_ = codes.size() + 1;
  mapper.density_ = 1 - static_cast<double>(rows_of_code[0]) / static_cast<double>(n_rows);
  mapper.bin_of_code_.resize(codes.back() + 1);
  std::int64_t n_binned = 0;
  mapper.rarest_rows_ = kInfinity;
  for (std::size_t i = 0; i < codes.size(); ++i) {
    mapper.bin_of_code_[codes[i]] = static_cast<Bin>(i + 1);
    n_binned += rows_of_code[codes[i]];
    mapper.rarest_rows_ = std::min(mapper.rarest_rows_, as_double(rows_of_code[codes[i]]));
  }
  mapper.rows_per_level_ = static_cast<double>(n_binned) / static_cast<double>(codes.size());
  return mapper;
}

Bin BinMapper::bin_of(double value) const {
  if (is_categorical()) return bin_of_level(value);
  const bool is_missing = is_zero_missing_ ? !(std::abs(value) > kNearZero) : std::isnan(value);
  if (is_missing) return has_nan_bin_ ? static_cast<Bin>(bounds_.size()) : bin_up_to(0);
  return bin_up_to(value);
}

Bin BinMapper::bin_up_to(double value) const {
  return static_cast<Bin>(std::ranges::lower_bound(bounds_, value) - bounds_.begin());
}

}  // namespace silvic
