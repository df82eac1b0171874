// How one feature's values become bins.
//
// Numerical: the first bin whose upper bound is at least the value, and one more bin for NaN if
// training had any. With `zero_as_missing` that bin is always there, and has the zeros too.
// Categorical: a bin for each level that is frequent enough, in order of level code, after bin 0,
// which takes everything else.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "numeric/params.hpp"

namespace silvic {

using Bin = std::uint16_t;

#define SILVIC_BIN_PARAMS(PARAM)                                                                \
  /* These two are empty for "auto" */                                                          \
  PARAM(std::optional<int>, max_bin, {}, value.value_or(2) >= 2 && value.value_or(2) <= 65'535) \
  PARAM(std::optional<std::int64_t>, min_data_in_bin, {}, value.value_or(1) >= 1)               \
  PARAM(std::int64_t, min_child_samples, 0, value >= 0)                                         \
  /* The table's columns that are no features */                                                \
  PARAM(std::vector<std::size_t>, unused_columns, {}, true)                                     \
  /* Those whose bins get no narrower towards the ends */                                       \
  PARAM(std::vector<std::size_t>, even_columns, {}, true)                                       \
  PARAM(bool, zero_as_missing, false, true)                                                     \
  PARAM(std::int64_t, subsample_for_bin, 200'000, value >= 1)

struct BinParams {
  SILVIC_DECLARE_PARAMS(SILVIC_BIN_PARAMS)
};

// One numerical feature on the sampled rows.
struct FeatureSample {
  std::span<double> nonzero;  // NaN included, in any order; may be overwritten
  std::int64_t n_rows = 0;
  // Of the training rows, sampled or not:
  std::int64_t n_all_rows = 0;
  std::int64_t n_all_nan = 0;
  bool is_even = false;  // see `even_columns`
};

class BinMapper {
 public:
  static constexpr std::size_t kMaxLevels = 65'535;

  BinMapper() = default;  // a single bin
  static BinMapper numerical(FeatureSample sample, const BinParams& params);
  // `rows_of_code` counts all `n_rows` training rows, apart from those with a missing value.
  static BinMapper categorical(std::span<const std::int64_t> rows_of_code, std::int64_t n_rows,
                               const BinParams& params);

  bool is_categorical() const { return !codes_.empty(); }
  bool has_nan_bin() const { return has_nan_bin_; }
  bool is_zero_missing() const { return is_zero_missing_; }
  std::size_t n_bins() const { return n_bins_; }
  // About the share of rows outside the bin of zero.
  double density() const { return density_; }

  // The mean number of training rows in the levels that have a bin.
  double rows_per_level() const { return rows_per_level_; }

  // About the fewest training rows that have one level, or a missing value, or another number than
  // the most common one.
  double rarest_rows() const { return rarest_rows_; }

  std::span<const double> upper_bounds() const { return bounds_; }
  std::uint32_t code_of(Bin bin) const { return codes_[bin - 1]; }

  Bin bin_of(double value) const;
  // The first numerical bin whose upper bound is at least the value.
  Bin bin_up_to(double value) const;
  // The same, for a categorical feature.
  Bin bin_of_level(double value) const {
    const bool is_known = value >= 0 && value < static_cast<double>(std::ssize(bin_of_code_));
    return is_known ? bin_of_code_[static_cast<std::int32_t>(value)] : 0;
  }

 private:
  std::size_t n_bins_ = 1;
  bool has_nan_bin_ = false;
  bool is_zero_missing_ = false;
  double density_ = 0;
  double rows_per_level_ = 0;
  double rarest_rows_ = 0;
  std::vector<double> bounds_;
  std::vector<std::uint32_t> codes_;
  std::vector<Bin> bin_of_code_;
};

}  // namespace silvic
