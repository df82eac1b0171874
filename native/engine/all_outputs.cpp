#include "engine/all_outputs.hpp"

#include <algorithm>
#include <array>

#include "numeric/blocks.hpp"
#include "numeric/buffer.hpp"
#include "numeric/isa.hpp"

namespace silvic {
namespace {

// So many outputs' gradients and Hessians are added to a leaf's totals at once.
constexpr std::size_t kOutputsTogether = 4;
constexpr std::size_t kSummedWords = 2 * kOutputsTogether;

// NOLINTBEGIN(*-member-init): every block is written before it is read
using OutputRun = std::array<double, AllOutputs::kMostRows>;

// Returns the values' largest magnitude_bits.
SILVIC_LOOP std::int64_t add_multiple(std::span<double> sums, const double* __restrict values,
                                      double factor) {
  std::int64_t largest = 0;
  for (std::size_t i = 0; i < sums.size(); ++i) {
    sums[i] += factor * values[i];
    largest = std::max(largest, magnitude_bits(values[i]));
  }
  return largest;
}

void raise_to(std::atomic<std::int64_t>& largest, std::int64_t value) {
  std::int64_t known = largest.load(std::memory_order_relaxed);
  while (known < value && !largest.compare_exchange_weak(known, value)) {
  }
}

SILVIC_LOOP void add_runs_to_leaves(std::span<const LeafId> leaves,
                                    const OutputRun* __restrict runs,
                                    const FixedPoint* __restrict grids,
                                    std::int64_t* __restrict totals) {
  alignas(64) std::array<std::int64_t, kSummedWords * AllOutputs::kMostRows> words;
  for (std::size_t i = 0; i < leaves.size(); ++i) {
#pragma GCC unroll 8
    for (std::size_t j = 0; j < kSummedWords; ++j)
      words[i * kSummedWords + j] = grids[j].encode(runs[j][i]);
  }
  for (std::size_t i = 0; i < leaves.size(); ++i) {
    std::int64_t* __restrict total = totals + leaves[i] * kSummedWords;
    for (std::size_t j = 0; j < kSummedWords; ++j) total[j] += words[i * kSummedWords + j];
  }
}

}  // namespace

AllOutputs::AllOutputs(const Dataset& data, Objective& objective, const Context& context)
    : data_(data),
      objective_(objective),
      context_{context.threads.for_work(data.n_rows() * objective.n_outputs()), context.shards},
      kept_(objective.keep_derivatives()),
      largest_(2 * objective.n_outputs()) {}

void AllOutputs::start_tree() {
  for (auto& own : largest_) own.store(0, std::memory_order_relaxed);
}

void AllOutputs::mix(std::span<const double> shares, const Scores& scores, std::size_t first,
                     std::span<double> gradients, std::span<double> hessians) const {
  std::ranges::fill(gradients, 0);
  std::ranges::fill(hessians, 0);
  alignas(64) OutputRun own_gradients;
  alignas(64) OutputRun own_hessians;
  for (std::size_t k = 0; k < shares.size(); ++k) {
    objective_.weighted_derivatives(k, scores, first, {own_gradients.data(), gradients.size()},
                                    {own_hessians.data(), hessians.size()});
    raise_to(largest_[2 * k], vectorized<add_multiple>(gradients, own_gradients.data(), shares[k]));
    raise_to(largest_[2 * k + 1],
             hessians.empty()
                 ? magnitude_bits(1)
                 : vectorized<add_multiple>(hessians, own_hessians.data(), shares[k] * shares[k]));
  }
}

std::vector<LeafSums> AllOutputs::sum_by_leaf(const Scores& scores, RowPlaces places,
                                              std::size_t n_leaves) const {
  const std::size_t n_outputs = objective_.n_outputs();
  const std::size_t n_groups = (n_outputs + kOutputsTogether - 1) / kOutputsTogether;
  std::vector<std::int64_t> largest(largest_.begin(), largest_.end());
  context_.shards.max(largest);
  largest.resize(n_groups * kSummedWords);
  std::vector<FixedPoint> grids;
  grids.reserve(largest.size());
  for (const auto bits : largest)
    grids.emplace_back(std::bit_cast<double>(bits), data_.n_global_rows());

  // Rows outside the bag are added to a spare leaf, whose sums are ignored.
  const std::size_t group_words = (n_leaves + 1) * kSummedWords;
  std::vector<Buffer<std::int64_t>> parts(context_.threads.count());
  parts[0] = Buffer<std::int64_t>(n_groups * group_words);
  context_.threads.run_blocks(data_.n_rows(), kMostRows, [&](auto begin, auto end, auto worker) {
    if (parts[worker].empty()) parts[worker] = Buffer<std::int64_t>(n_groups * group_words);
    const std::size_t n = end - begin;
    std::array<LeafId, kMostRows> leaves;
    const auto place = [&](auto ids) {
      for (std::size_t row = begin; row < end; ++row) {
        const bool is_out = !places.in_bag.empty() && places.in_bag[row] == 0;
        leaves[row - begin] = is_out ? static_cast<LeafId>(n_leaves) : ids.empty() ? 0 : ids[row];
      }
    };
    std::visit(place, places.leaf);
    alignas(64) std::array<OutputRun, kSummedWords> runs;
    for (std::size_t group = 0; group < n_groups; ++group) {
      for (std::size_t j = 0, k = group * kOutputsTogether; j < kSummedWords; j += 2, ++k) {
        if (k < n_outputs)
          objective_.weighted_derivatives(k, scores, begin, {runs[j].data(), n},
                                          {runs[j + 1].data(), n});
        if (k >= n_outputs) runs[j] = runs[j + 1] = {};
      }
      vectorized<add_runs_to_leaves>(std::span<const LeafId>(leaves.data(), n), runs.data(),
                                     &grids[group * kSummedWords],
                                     &parts[worker][group * group_words]);
    }
  });
  for (const auto& part : std::span(parts).subspan(1)) {
    for (std::size_t i = 0; i < part.size(); ++i) parts[0][i] += part[i];
  }
  context_.shards.sum(parts[0].span());

  std::vector<LeafSums> sums;
  for (std::size_t k = 0; k < n_outputs; ++k) {
    sums.push_back({grids[2 * k], grids[2 * k + 1], std::vector<Sums>(n_leaves)});
    const std::int64_t* own =
        &parts[0][k / kOutputsTogether * group_words + k % kOutputsTogether * 2];
    for (std::size_t leaf = 0; leaf < n_leaves; ++leaf, own += kSummedWords)
      sums[k].of_leaf[leaf] = {own[0], own[1], 0};
  }
  return sums;
}
// NOLINTEND(*-member-init)

}  // namespace silvic
