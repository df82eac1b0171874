#include "engine/screen.hpp"

#include <algorithm>
#include <bit>

namespace silvic {
namespace {

// The bound may overstate the last term of the score (see screen_kernel.hpp) by twice this share.
// In return, one constant covers that term's rounding errors.
constexpr double kMargin = 0x1p-10;

// How many low bits are dropped from sums of up to `largest`, so that they fit the kernel.
int excess_bits(std::int64_t largest) {
  return std::max(static_cast<int>(std::bit_width(static_cast<Word>(largest))) - 31, 0);
}

}  // namespace

PanelWalk::PanelWalk(const Layout& layout, const PanelUse& use)
    : width(use.panel->n_lanes), first_down(use.panel->n_bins) {
  const bool is_sparse = layout.is_sparse(*use.panel);
  for (const std::size_t lane : use.used()) {
    const Feature& feature = layout.features[layout.feature_in(*use.panel, lane)];
    if (feature.mapper.is_categorical() || feature.n_bins > kByteBins) continue;
    cut_bits = std::min(cut_bits, count_cut_bits(feature));
    is_numerical[lane] = true;
    n_lanes = lane + 1;
    n_up = std::max<std::size_t>(n_up, is_sparse ? feature.zero_bin : feature.n_bins - 1);
    if (is_sparse) first_down = std::min<std::size_t>(first_down, feature.zero_bin + 1);
    if (!feature.mapper.has_nan_bin()) continue;
    has_nan = true;
    nan_bins[lane] = static_cast<std::uint8_t>(feature.n_bins - 1);
  }
}

Screen::Screen(const NodeState& state, const LeafRule& rule, const SplitLimits& limits,
               Precision precision) {
  const Sums node = state.sums;
  const int gradient_shift = excess_bits(node.count << (precision.bits - 1));
  const int hessian_shift = excess_bits(node.hessian);
  const double gradient_unit = as_double(std::int64_t{1} << gradient_shift);
  const double hessian_unit = as_double(std::int64_t{1} << hessian_shift);
  const double gradient = as_double(node.gradient) / gradient_unit;
  const double lambda = rule.curvature(0) / hessian_unit;
  const double curvature = as_double(node.hessian) / hessian_unit + 2 * lambda;
  if (!(curvature < 1e15) || !limits.allow_split(node)) return;

  const auto limits_for = [&](ChildSize size) {
    const std::int64_t hessian = std::max(size.hessian, precision.unit_hessian ? size.count : 0);
    const double least = as_double(std::min(hessian, node.hessian / 2)) / hessian_unit + lambda;
    return ScreenTerms::Limits{static_cast<std::uint32_t>(std::min(size.count, node.count)),
                               static_cast<float>(least * (curvature - least))};
  };
  const double plain_mean = gradient / (as_double(node.hessian) / hessian_unit);
  const auto strong = [&](int bits) {
    return (1 - kMargin) * limits.strong_excess(state.share, bits) / gradient_unit;
  };
  const double strong_error = (gradient_shift > 0 ? 1 : 0) +
                              (hessian_shift > 0 ? std::abs(plain_mean) : 0) +
                              0x1p-20 * std::abs(gradient);
  strong_ = strong(0) - strong_error;
  strong_per_bit_ = strong(1) - strong(0);
  // To keep it an upper bound, the fraction's denominator is lowered by its largest rounding error,
  // and its numerator is raised by its own.
  const double curvature_error = (hessian_shift > 0 ? 1 : 0) + 0x1p-21 * curvature;
  const double mean = gradient / curvature;
  const double excess_error = (gradient_shift > 0 ? 1 : 0) + 4 * std::abs(mean) * curvature_error;
  terms_ = {static_cast<Word>(gradient_shift),
            static_cast<Word>(hessian_shift),
            static_cast<std::uint32_t>(node.count),
            static_cast<float>(lambda - curvature_error),
            static_cast<float>(curvature - 2 * curvature_error),
            static_cast<float>(mean),
            static_cast<float>(excess_error * excess_error / kMargin),
            static_cast<float>(plain_mean),
            0,
            limits_for(limits.least),
            limits_for(limits.usual)};
  const double score_unit = gradient_unit * gradient_unit / hessian_unit;
  base_ = gradient * mean * score_unit;
  factor_ = (1 + 2 * kMargin) * curvature * score_unit;
}

std::array<double, kLanes> Screen::bounds(const Cells& panel, const PanelWalk& walk) const {
  Peaks peaks{};
  ScreenTerms terms = terms_;
  terms.strong = static_cast<float>(strong_ + strong_per_bit_ * walk.cut_bits);
  const std::size_t n_words = panel.format.n_words();
  std::array<Word, kLanes * CellFormat::kMostWords> start{};
  const auto run = [&](const Word* first, std::ptrdiff_t step, std::size_t n_bins) {
    if (n_bins == 0 || base_ == kInfinity) return;
    const Peaks found = panel.format.with_words([&](auto words) {
      return in_widest_vectors<SweepBins<words>>(Sweep{first, step, n_bins, start.data()},
                                                 walk.n_lanes, panel.format, terms);
    });
    for (std::size_t lane = 0; lane < kLanes; ++lane)
      peaks[lane] = std::max(peaks[lane], found[lane]);
  };
  const auto up = static_cast<std::ptrdiff_t>(walk.width);
  const Word* top = panel.at(panel.size - walk.width);
  const std::size_t n_down = panel.size / walk.width - walk.first_down;
  run(panel.words, up, walk.n_up);
  run(top, -up, n_down);

  // Again with the missing values on the left.
  for (std::size_t lane = 0; walk.has_nan && lane < kLanes; ++lane) {
    if (walk.nan_bins[lane] == 0) continue;
    std::copy_n(panel.at(walk.nan_bins[lane] * walk.width + lane), n_words, &start[lane * n_words]);
  }
  if (walk.has_nan && start != decltype(start){}) {
    run(panel.words, up, walk.n_up);
    for (Word& word : start) word = 0 - word;
    run(top, -up, n_down);
  }
  std::array<double, kLanes> bounds{};
  for (std::size_t lane = 0; lane < kLanes; ++lane)
    bounds[lane] = base_ + factor_ * std::bit_cast<float>(peaks[lane]);
  return bounds;
}

}  // namespace silvic
