#include "data/bin_mapper.hpp"

#include <algorithm>
#include <cmath>
#include <functional>

#include "data/bin_bounds.hpp"
#include "numeric/sort.hpp"

namespace silvic {

BinMapper BinMapper::numerical(FeatureSample sample, const BinParams& params) {
  std::span<double> values = sample.nonzero;
  const bool has_zero = std::ssize(values) < sample.n_rows;
  BinMapper mapper;
  mapper.density_ = static_cast<double>(values.size()) / static_cast<double>(sample.n_rows);
  const auto is_nan = [](double value) { return std::isnan(value); };
  values = {values.begin(), std::remove_if(values.begin(), values.end(), is_nan)};
  sort_by_key(values, std::identity{});

  // No split can use a feature that is all NaN, or constant without NaN.
  const bool constant = values.empty() || (!has_zero && values.front() == values.back());
  if (constant && !(sample.has_nan && (has_zero || !values.empty()))) return {};

  const int nan_bins = sample.has_nan ? 1 : 0;
  mapper.bounds_ = find_upper_bounds(values, params.max_bin - nan_bins, params.min_data_in_bin);
  mapper.has_nan_bin_ = sample.has_nan;
  mapper.n_bins_ = mapper.bounds_.size() + nan_bins;
  return mapper;
}

BinMapper BinMapper::categorical(std::span<const std::int64_t> rows_of_code, std::int64_t n_rows,
                                 const BinParams& params) {
  BinMapper mapper;
  auto& codes = mapper.codes_;
  for (std::uint32_t code = 0; code < rows_of_code.size(); ++code) {
    if (rows_of_code[code] >= params.min_data_in_bin) codes.push_back(code);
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
  for (std::size_t i = 0; i < codes.size(); ++i) {
    mapper.bin_of_code_[codes[i]] = static_cast<Bin>(i + 1);
    n_binned += rows_of_code[codes[i]];
  }
  mapper.rows_per_level_ = static_cast<double>(n_binned) / static_cast<double>(codes.size());
  return mapper;
}

Bin BinMapper::bin_of(double value) const {
  if (is_categorical()) {
    const bool known = value >= 0 && value < static_cast<double>(bin_of_code_.size());
    return known ? bin_of_code_[static_cast<std::size_t>(value)] : 0;
  }
  if (std::isnan(value) && has_nan_bin_) return static_cast<Bin>(bounds_.size());
  return static_cast<Bin>(std::ranges::lower_bound(bounds_, value) - bounds_.begin());
}

}  // namespace silvic
