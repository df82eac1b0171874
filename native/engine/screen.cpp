#include "engine/screen.hpp"

#include <algorithm>
#include <bit>

namespace silvic {
namespace {

// The bound may overstate the last term of the score (see screen_kernel.hpp) by twice this share.
// In return, one constant covers that term's rounding errors.
constexpr double kMargin = 0x1p-10;
// Keeps the fraction of every allowed threshold above 0.
constexpr double kLeastSlack = 1e-6;
// With more, noise alone makes the levels' own scores too high to rule a feature out.
constexpr std::size_t kFewLevels = 32;

// How many low bits are dropped from sums of up to `largest`, so that they fit the kernel.
int excess_bits(std::int64_t largest) {
  return std::max(static_cast<int>(std::bit_width(static_cast<Word>(largest))) - 31, 0);
}

}  // namespace

PanelWalk::PanelWalk(const Layout& layout, const PanelUse& use)
    : width(use.panel->n_lanes),
      first_down(use.panel->n_bins),
      is_sparse(layout.is_sparse(*use.panel)) {
  for (const std::size_t lane : use.used()) {
    const Feature& feature = layout.features[layout.feature_in(*use.panel, lane)];
    kinds[lane] = Kind::other;
    least_cut_bits = std::min(least_cut_bits, count_cut_bits(feature));
    if (feature.mapper.is_categorical() && !is_sparse && feature.n_bins <= kFewLevels) {
      kinds[lane] = Kind::few_levels;
      n_level_bins = std::max(n_level_bins, feature.n_bins);
    }
    if (feature.mapper.is_categorical() || feature.n_bins > kByteBins) continue;
    for (const std::size_t odd : {0, 1})
      cut_bits[Peaks::entry(lane, odd)] = static_cast<float>(count_cut_bits(feature));
    kinds[lane] = Kind::numerical;
    n_lanes = lane + 1;
    n_up = std::max<std::size_t>(n_up, is_sparse ? feature.zero_bin : feature.n_bins - 1);
    if (is_sparse) first_down = std::min<std::size_t>(first_down, feature.zero_bin + 1);
    // The missing values may then go either way, and are in no cell.
    if (is_sparse && feature.mapper.is_zero_missing()) first_down = 0;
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
            static_cast<float>(excess_error * excess_error / kMargin + kLeastSlack),
            static_cast<float>(plain_mean),
            static_cast<float>(strong(0) - strong_error),
            static_cast<float>(strong(1) - strong(0)),
            limits_for(limits.least),
            limits_for(limits.usual)};
  const double score_unit = gradient_unit * gradient_unit / hessian_unit;
  base_ = gradient * mean * score_unit;
  factor_ = (1 + 2 * kMargin) * curvature * score_unit;
}

void Screen::sweep(const Cells& panel, const PanelWalk& walk, Peaks& peaks) const {
  const std::size_t n_words = panel.format.n_words();
  std::array<Word, kLanes * CellFormat::kMostWords> start{};
  const auto run = [&](const Word* first, std::ptrdiff_t step, std::size_t n_bins,
                       bool stays_small) {
    if (n_bins == 0 || base_ == kInfinity) return;
    const Sweep sweep{first, step, n_bins, start.data(), stays_small, walk.cut_bits.data()};
    if (n_words == 1 && panel.format.precision().unit_hessian)
      return in_widest_vectors<SweepBins<1, true>>(sweep, walk.n_lanes, panel.format, terms_,
                                                   &peaks);
    panel.format.with_words([&](auto words) {
      in_widest_vectors<SweepBins<words, false>>(sweep, walk.n_lanes, panel.format, terms_, &peaks);
    });
  };
  const auto up = static_cast<std::ptrdiff_t>(walk.width);
  const Word* top = panel.at(panel.size - walk.width);
  const std::size_t n_down = panel.size / walk.width - walk.first_down;
  run(panel.words, up, walk.n_up, walk.is_sparse);
  run(top, -up, n_down, walk.is_sparse);

  // Again with the missing values on the left.
  for (std::size_t lane = 0; walk.has_nan && lane < kLanes; ++lane) {
    if (walk.nan_bins[lane] == 0) continue;
    std::copy_n(panel.at(walk.nan_bins[lane] * walk.width + lane), n_words, &start[lane * n_words]);
  }
  if (walk.has_nan && start != decltype(start){}) {
    run(panel.words, up, walk.n_up, false);
    for (Word& word : start) word = 0 - word;
    run(top, -up, n_down, false);
  }
}

void Screen::bound(const Cells& panel, const PanelWalk& walk, PanelBounds& out) const {
  if (walk.n_lanes > 0) sweep(panel, walk, out.peaks);
  if (walk.n_level_bins > 0) {
    out.scores = panel.format.with_words([&](auto words) {
      return vectorized<score_levels_apart<words>>(panel, walk.width, walk.n_level_bins);
    });
  }
  const Peaks::Entries& values = out.peaks.value;
  for (std::size_t lane = 0; lane < kLanes; ++lane) {
    const auto peak = std::max(values[Peaks::entry(lane, 0)], values[Peaks::entry(lane, 1)]);
    const bool has_none = peak == 0 && base_ < kInfinity;
    const double numerical = has_none ? -kInfinity : base_ + factor_ * std::bit_cast<float>(peak);
    const std::array by_kind{-kInfinity, numerical, out.scores[lane] * (1 + 1e-12), kInfinity};
    out.scores[lane] = by_kind[static_cast<std::size_t>(walk.kinds[lane])];
  }
}

Screen::Shortlist Screen::shortlist(const Peaks& peaks, std::size_t lane) const {
  const std::array entries{Peaks::entry(lane, 0), Peaks::entry(lane, 1)};
  const auto value = [&](std::size_t entry) { return std::bit_cast<float>(peaks.value[entry]); };
  const float near = Peaks::kNear * std::max(value(entries[0]), value(entries[1]));
  BinRange bins{kByteBins, 0};
  for (const std::size_t entry : entries) {
    if (value(entry) < near) continue;
    bins = {std::min(bins.begin, peaks.first[entry] * Peaks::kChunkBins),
            std::max(bins.end, (peaks.last[entry] + 1) * Peaks::kChunkBins)};
  }
  return {bins, base_ + factor_ * near * (1 + kMargin)};
}

}  // namespace silvic
