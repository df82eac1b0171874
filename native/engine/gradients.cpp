#include "engine/gradients.hpp"

#include <algorithm>
#include <array>
#include <functional>
#include <utility>

#include "engine/row_kernels.hpp"
#include "learner/sampling.hpp"
#include "numeric/flags.hpp"

namespace silvic {
namespace {

constexpr std::size_t kGradientRows = AllOutputs::kMostRows;
constexpr std::size_t kCachedRows = 1 << 17;

// NOLINTBEGIN(*-member-init): every block is written before it is read
template <class T>
using Block = std::array<T, kGradientRows>;

struct alignas(64) Tally {
  Spread gradients;
  Spread hessians;
  std::size_t n_rounded = 0;
};

Tally merged(const std::vector<Tally>& parts) {
  Tally all;
  for (const Tally& part : parts) {
    all.gradients.merge(part.gradients);
    all.hessians.merge(part.hessians);
    all.n_rounded += part.n_rounded;
  }
  return all;
}

const double* data_or_null(std::span<const double> values) {
  return values.empty() ? nullptr : values.data();
}

}  // namespace

struct alignas(64) Gradients::Room {
  Block<double> gradients;
  Block<double> hessians;
};

Gradients::Gradients(const Dataset& data, Objective& objective, const AllOutputs* mixer,
                     const Context& context)
    : data_(data),
      objective_(objective),
      mixer_(mixer),
      threads_(
          context.threads.for_work(data.n_rows() * (mixer != nullptr ? objective.n_outputs() : 1))),
      shards_(context.shards),
      unit_hessian_(shards_.total(std::ssize(objective.targets().weights)) == 0 &&
                    objective.has_unit_hessian()),
      always_keeps_(mixer != nullptr || data.n_rows() <= kCachedRows) {}

void Gradients::make_room() {
  if (kept_.empty()) kept_ = Buffer<double>(data_.n_rows() * (unit_hessian_ ? 1 : 2));
}

Gradients::Values Gradients::place(std::size_t begin, std::size_t end, Room& room) {
  const std::size_t n = end - begin;
  const std::size_t n_hessians = unit_hessian_ ? 0 : n;
  if (!is_kept_) return {{room.gradients.data(), n}, {room.hessians.data(), n_hessians}};
  return {kept_.span().subspan(begin, n),
          kept_.span().last(data_.n_rows()).subspan(begin, n_hessians)};
}

void Gradients::differentiate(std::size_t begin, Values out) const {
  if (mixer_ != nullptr)
    return mixer_->mix(key_.mixture, scores_, begin, out.gradients, out.hessians);
  objective_.weighted_derivatives(key_.output, scores_, begin, out.gradients, out.hessians);
}

void Gradients::write_all(std::span<double> gradients, std::span<double> hessians) const {
  threads_.run_blocks(data_.n_rows(), kGradientRows, [&](auto begin, auto end, auto) {
    differentiate(begin,
                  {gradients.subspan(begin, end - begin), hessians.subspan(begin, end - begin)});
  });
}

std::vector<Derivatives> Gradients::pilot(TreeKey key, const Scores& scores) {
  if (!pilot_) pilot_ = pilot_rows(data_, key.seed);
  key_ = key;
  scores_ = scores;
  const std::vector<Row>& rows = *pilot_;
  std::vector<Derivatives> own(rows.size(), {0, 1});
  if (always_keeps_) {
    make_room();
    is_kept_ = has_values_ = true;
    threads_.run_blocks(data_.n_rows(), kGradientRows, [&](auto begin, auto end, auto) {
      Room unused;
      differentiate(begin, place(begin, end, unused));
    });
    for (std::size_t i = 0; i < rows.size(); ++i)
      own[i] = {kept_[rows[i]], unit_hessian_ ? 1 : kept_[data_.n_rows() + rows[i]]};
    return shards_.gather_items(own);
  }
  threads_.for_work(30 * rows.size()).run_blocks(rows.size(), 64, [&](auto begin, auto end, auto) {
    for (std::size_t i = begin; i < end; ++i) {
      differentiate(rows[i], {{&own[i].gradient, 1}, {&own[i].hessian, unit_hessian_ ? 0U : 1U}});
    }
  });
  return shards_.gather_items(own);
}

std::size_t Gradients::draw(std::size_t begin, Values values, Flags in_bag, Drawn& drawn) {
  const auto flags = is_drawn_.span().subspan(begin, values.gradients.size());
  vectorized<draw_rows>(data_.ids().subspan(begin, flags.size()), values.gradients.data(),
                        data_or_null(values.hessians), chances_, key_.draws(Purpose::split_sample),
                        flags.data());
  if (!in_bag.empty())
    std::ranges::transform(flags, in_bag.subspan(begin), flags.begin(), std::bit_and{});
  Block<Row> rows;
  const std::size_t n = vectorized<list_flagged>(flags, static_cast<Row>(begin), rows.data());
  Room own;
  Block<Row> ids;
  for (std::size_t i = 0; i < n; ++i) {
    ids[i] = data_.ids()[rows[i]];
    own.gradients[i] = values.gradients[rows[i] - begin];
    own.hessians[i] = unit_hessian_ ? 1 : values.hessians[rows[i] - begin];
  }
  vectorized<divide_by_chances>(n, chances_, own.gradients.data(), own.hessians.data());
  drawn.rows.insert(drawn.rows.end(), rows.begin(), rows.begin() + n);
  drawn.ids.insert(drawn.ids.end(), ids.begin(), ids.begin() + n);
  drawn.gradients.insert(drawn.gradients.end(), own.gradients.begin(), own.gradients.begin() + n);
  drawn.hessians.insert(drawn.hessians.end(), own.hessians.begin(), own.hessians.begin() + n);
  return n;
}

GradientSummary Gradients::compute(TreeKey key, const Scores& scores, double unit, Chances chances,
                                   Flags in_bag) {
  key_ = key;
  scores_ = scores;
  chances_ = chances;
  const bool samples = !chances.is_for_all;
  if (!samples && kept_.empty()) drawn_.clear();
  is_kept_ = !samples || always_keeps_;
  if (is_kept_) make_room();
  const bool has_values = std::exchange(has_values_, false);
  if (samples && is_drawn_.empty()) is_drawn_ = Buffer<std::uint8_t>(data_.n_rows());
  if (samples) drawn_.resize(threads_.count());
  for (auto& [rows, ids, gradients, hessians] : drawn_) {
    rows.clear();
    ids.clear();
    gradients.clear();
    hessians.clear();
  }

  const auto measure = [&](std::span<const double> values) {
    return samples ? Spread{vectorized<largest_bits>(values)}
                   : vectorized<spread_of>(values, 1 / unit);
  };
  std::vector<Tally> tallies(threads_.count());
  threads_.run_blocks(data_.n_rows(), kGradientRows, [&](auto begin, auto end, auto worker) {
    Room room;
    const Values values = place(begin, end, room);
    if (!has_values) differentiate(begin, values);
    Tally& tally = tallies[worker];
    tally.gradients.merge(measure(values.gradients));
    tally.hessians.merge(measure(values.hessians));
    tally.n_rounded += samples ? draw(begin, values, in_bag, drawn_[worker]) : end - begin;
  });

  const auto [g, h, n_rounded] = merged(shards_.gather_items(std::vector{merged(tallies)}));
  const GradientSummary summary = summarize(g, h, unit_hessian_, unit);
  largest_ = {summary.gradients.largest(), summary.hessians.largest()};
  n_rounded_ = n_rounded;
  return summary;
}

Flags Gradients::round(Scales scales, std::span<IntegerGradient> out) const {
  const Draws draws = key_.draws(Purpose::rounding);
  if (chances_.is_for_all) {
    threads_.run_blocks(data_.n_rows(), 4 * kGradientRows, [&](auto begin, auto end, auto) {
      const auto ids = data_.ids().subspan(begin, end - begin);
      if (unit_hessian_) {
        vectorized<round_rows<true>>(ids, &kept_[begin], nullptr, scales, draws, &out[begin]);
      } else {
        vectorized<round_rows<false>>(ids, &kept_[begin], &kept_[data_.n_rows() + begin], scales,
                                      draws, &out[begin]);
      }
    });
    return {};
  }
  threads_.run(drawn_.size(), [&](std::size_t part, auto) {
    const Drawn& drawn = drawn_[part];
    for (std::size_t begin = 0; begin < drawn.rows.size(); begin += kGradientRows) {
      const Row* rows = &drawn.rows[begin];
      const std::size_t n = std::min(kGradientRows, drawn.rows.size() - begin);
      Block<IntegerGradient> rounded;
      vectorized<round_rows<false>>(std::span(drawn.ids).subspan(begin, n), &drawn.gradients[begin],
                                    &drawn.hessians[begin], scales, draws, rounded.data());
      for (std::size_t i = 0; i < n; ++i) out[rows[i]] = rounded[i];
    }
  });
  return is_drawn_.span();
}

LeafSums Gradients::sum_by_leaf(RowPlaces places, std::size_t n_leaves) {
  LeafSums sums{FixedPoint(largest_.gradient, data_.n_global_rows()),
                FixedPoint(largest_.hessian, data_.n_global_rows()), std::vector<Sums>(n_leaves)};
  const std::size_t n_copies = n_leaves <= kFewLeaves ? kMostCopies : kMostCopies / 2;
  std::vector<Buffer<std::int64_t>> partial(threads_.count());
  threads_.run_blocks(data_.n_rows(), kGradientRows, [&](auto begin, auto end, auto worker) {
    // Rows outside the bag are added to a spare leaf, whose sums are ignored.
    if (partial[worker].empty())
      partial[worker] = Buffer<std::int64_t>((n_leaves + 1) * n_copies * kTotalWords);
    const std::size_t n = end - begin;
    Room room;
    const Values values = place(begin, end, room);
    if (!is_kept_) differentiate(begin, values);
    alignas(64) std::array<std::int64_t, 2 * kGradientRows> pairs;
    vectorized<encode_pairs>(n, values.gradients.data(), data_or_null(values.hessians),
                             sums.gradient_grid, sums.hessian_grid, pairs.data());
    const auto add = [&]<class Leaf>(std::span<const Leaf> leaves) {
      static constexpr Block<Leaf> kRoot{};
      const std::span own(leaves.empty() ? kRoot.data() : &leaves[begin], n);
      if (places.in_bag.empty()) {
        vectorized<add_to_totals<Leaf>>(own, n_copies, pairs.data(), partial[worker].data());
        return;
      }
      Block<LeafId> or_spare;
      for (std::size_t i = 0; i < n; ++i) {
        or_spare[i] =
            own[i] + (static_cast<LeafId>(n_leaves) - own[i]) * (1 - places.in_bag[begin + i]);
      }
      vectorized<add_to_totals<LeafId>>(std::span<const LeafId>(or_spare.data(), n), n_copies,
                                        pairs.data(), partial[worker].data());
    };
    std::visit(add, places.leaf);
  });
  for (const auto& totals : partial) {
    for (std::size_t i = 0; i < n_leaves * n_copies && !totals.empty(); ++i) {
      const std::int64_t* own = &totals[i * kTotalWords];
      Sums& sum = sums.of_leaf[i / n_copies];
      sum = sum + Sums{own[0], own[1], own[2]};
    }
  }
  shards_.sum({&sums.of_leaf.front().gradient, 3 * n_leaves});
  return sums;
}
// NOLINTEND(*-member-init)

}  // namespace silvic
