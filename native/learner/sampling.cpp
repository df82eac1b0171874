#include "learner/sampling.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

#include "numeric/flags.hpp"
#include "numeric/isa.hpp"

namespace silvic {
namespace {

SILVIC_LOOP void draw_flags(BagDraw bag, std::span<const Row> ids, std::uint8_t* __restrict flags) {
  for (std::size_t i = 0; i < ids.size(); ++i) flags[i] = bag.contains(ids[i]) ? 1 : 0;
}

SILVIC_LOOP void draw_flags_by_class(BagDraw of_zeros, BagDraw of_ones, std::span<const Row> ids,
                                     const double* __restrict y, std::uint8_t* __restrict flags) {
  for (std::size_t i = 0; i < ids.size(); ++i)
    flags[i] = (y[i] > 0 ? of_ones.contains(ids[i]) : of_zeros.contains(ids[i])) ? 1 : 0;
}

SILVIC_LOOP void flag_lowest(Draws draws, std::uint32_t most, std::span<const Row> ids,
                             std::uint8_t* __restrict flags) {
  for (std::size_t i = 0; i < ids.size(); ++i) flags[i] = draws.of_row(ids[i]) <= most ? 1 : 0;
}

}  // namespace

FeatureDraw::FeatureDraw(Draws draws, std::span<const std::size_t> candidates, double share)
    : draws_(draws) {
  const auto n_wanted = std::max<std::int64_t>(
      1,
      static_cast<std::int64_t>(std::floor(static_cast<double>(candidates.size()) * share + 0.5)));
  if (n_wanted >= std::ssize(candidates)) return;
  std::vector<std::uint32_t> hashes;
  hashes.reserve(candidates.size());
  for (const std::size_t feature : candidates) hashes.push_back(hash(feature));
  std::nth_element(hashes.begin(), hashes.begin() + n_wanted - 1, hashes.end());
  last_hash_ = hashes[n_wanted - 1];
}

std::vector<std::size_t> tree_features(Draws draws, const Layout& layout, double share) {
  std::vector<std::size_t> features(layout.features.size());
  std::iota(features.begin(), features.end(), 0);
  const FeatureDraw drawn(draws, features, share);
  std::erase_if(features, [&](std::size_t feature) { return !drawn.contains(feature); });
  return features;
}

NodeFeatures::NodeFeatures(const NodeState& node, std::span<const std::size_t> of_tree,
                           const Layout& layout, const TreeParams& params)
    : is_grouped_(!params.interaction_constraints.empty()),
      allowed_(is_grouped_ ? node.groups.filter(of_tree, layout) : std::vector<std::size_t>{}),
      drawn_(node.draws.of(2), is_grouped_ ? allowed_ : of_tree, params.colsample_bynode) {}

std::vector<Row> pilot_rows(const Dataset& data, std::uint64_t seed) {
  constexpr double kPilotRows = 1024;
  const Draws draws(seed, Purpose::pilot);
  const double cutoff = kPilotRows / static_cast<double>(data.n_global_rows()) * 0x1p32;
  const auto most = static_cast<std::uint32_t>(std::min(std::ceil(cutoff), 0x1p32) - 1);
  std::vector<Row> rows;
  std::vector<std::uint8_t> flags(4096);
  for (std::size_t first = 0; first < data.n_rows(); first += flags.size()) {
    flags.resize(std::min(flags.size(), data.n_rows() - first));
    vectorized<flag_lowest>(draws, most, data.ids().subspan(first, flags.size()), flags.data());
    std::array<Row, 4096> found;  // NOLINT(*-member-init): written next
    const std::size_t n = vectorized<list_flagged>(std::span<const std::uint8_t>(flags),
                                                   static_cast<Row>(first), found.data());
    rows.insert(rows.end(), found.data(), found.data() + n);
  }
  return rows;
}

BagDraw::BagDraw(const TreeParams& params, std::int64_t iteration) {
  if (params.subsample == 1 || params.subsample_freq == 0) return;
  period_ = iteration / params.subsample_freq;
  draws_ = Draws(params.seed, Purpose::bag).of(period_);
  cutoff_ = static_cast<std::uint32_t>(params.subsample * 0x1p32);
}

BagDraw BagDraw::with_share(double share) const {
  BagDraw other = *this;
  other.cutoff_ = static_cast<std::uint32_t>(clamp(share * 0x1p32, 0, 0x1p32 - 1));
  return other;
}

Bag::Bag(const Dataset& data, std::span<const double> y, const TreeParams& params, Threads threads)
    : ids_(data.ids()),
      y_(y),
      params_(params),
      threads_(threads.for_work(data.n_rows() / 4)),
      flags_(BagDraw(params, 0).is_for_all() ? 0 : data.n_rows()) {}

std::span<const std::uint8_t> Bag::at(std::int64_t iteration) {
  const BagDraw bag(params_, iteration);
  if (bag.period() != period_) {
    period_ = bag.period();
    threads_.run_blocks(ids_.size(), 4096, [&](auto begin, auto end, auto) {
      const auto ids = ids_.subspan(begin, end - begin);
      const std::vector<double>& shares = params_.subsample_by_class;
      if (shares.empty()) return vectorized<draw_flags>(bag, ids, &flags_[begin]);
      vectorized<draw_flags_by_class>(bag.with_share(shares[0]), bag.with_share(shares[1]), ids,
                                      &y_[begin], &flags_[begin]);
    });
  }
  return flags_.span();
}

}  // namespace silvic
