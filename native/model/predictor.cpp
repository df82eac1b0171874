#include "model/predictor.hpp"

#include <algorithm>
#include <limits>
#include <utility>

#include "model/row_block.hpp"
#include "numeric/require.hpp"

namespace silvic {
namespace {

constexpr std::size_t kWalkedRows = 128;
constexpr std::size_t kWalkers = 8;
constexpr std::size_t kMostSlots = 1 << 16;

std::size_t stride_for(std::size_t n_rows) { return std::min(n_rows, kWalkedRows + kWalkers); }

}  // namespace

Predictor::Predictor(Ensemble model)
    : model_(std::move(model)), used_features_(model_.used_features()) {
  if (model_.has_linear_leaves() && !used_features_.empty() && used_features_.back() < kMostSlots) {
    slots_.resize(used_features_.back() + 1);
    for (std::uint32_t slot = 0; slot < used_features_.size(); ++slot)
      slots_[used_features_[slot]] = slot;
  }
  for (const auto& tree : model_.trees) {
    const auto n_branches = static_cast<std::uint32_t>(tree->branches.size());
    walks_.push_back({steps_.size(), n_branches, false});
    const auto step_of = [&](std::int32_t child) -> std::uint32_t {
      return child < 0 ? n_branches + ~child : child;
    };
    for (const Branch& branch : tree->branches) {
      const Condition& condition = branch.condition;
      const bool nan_left = condition.goes_left(std::numeric_limits<double>::quiet_NaN());
      steps_.push_back({condition.threshold,
                        slot_of(used_features_, condition.feature),
                        {step_of(branch.left), step_of(branch.right),
                         step_of(nan_left ? branch.left : branch.right)},
                        condition.is_plain() ? nullptr : &condition});
      walks_.back().has_special |= !condition.is_plain();
    }
    for (std::uint32_t leaf = n_branches; leaf <= 2 * n_branches; ++leaf) {
      steps_.push_back({0, 0, {leaf, leaf, leaf}, nullptr});
    }
  }
}

template <std::size_t Lanes, bool HasSpecial>
void Predictor::walk(const Walk& tree, const double* values, std::size_t stride,
                     std::uint32_t* leaves) const {
  const Step* steps = &steps_[tree.first_step];
  std::array<std::uint32_t, Lanes> at{};
  for (std::uint32_t lowest = 0; lowest < tree.n_branches;) {
    lowest = std::numeric_limits<std::uint32_t>::max();
#pragma GCC unroll 8
    for (std::size_t i = 0; i < Lanes; ++i) {
      const Step& step = steps[at[i]];
      const double value = values[step.slot * stride + i];
      std::size_t way = (value <= step.threshold ? 0 : 1) + (std::isnan(value) ? 1 : 0);
      if (HasSpecial && step.special != nullptr) way = step.special->goes_left(value) ? 0 : 1;
      at[i] = step.next[way];
      lowest = std::min(lowest, at[i]);
    }
  }
  for (std::size_t i = 0; i < Lanes; ++i) leaves[i] = at[i] - tree.n_branches;
}

const ByteTrees* Predictor::byte_trees_for(const Table& table, std::span<const Row> rows) const {
  require(table.n_columns() == model_.n_features, "X has the wrong number of features");
  table.check(rows);
  // Building ByteTrees costs about as much as predicting two rows for each node of a tree, so fewer
  // rows than that are walked.
  if (rows.size() < ByteColumns::kRows || rows.size() * walks_.size() < 2 * steps_.size()) {
    return nullptr;
  }
  std::call_once(lazy_->built, [&] {
    if (ByteTrees::can_hold(model_)) lazy_->trees.emplace(model_);
  });
  return lazy_->trees ? &*lazy_->trees : nullptr;
}

auto Predictor::reader(const double* row, std::size_t stride) const {
  return [this, row, stride](std::uint32_t feature) {
    return row[(slots_.empty() ? slot_of(used_features_, feature) : slots_[feature]) * stride];
  };
}

// Calls `use(tree, first, leaves, values)` for each block of rows, from position `first`.
template <class Use>
void Predictor::for_each_tree(const Table& table, std::span<const Row> rows, Threads threads,
                              const Use& use) const {
  threads = threads.for_work(rows.size() *
                             (8 * walks_.size() + model_.n_iterations() * model_.n_outputs()));
  const std::size_t stride = stride_for(rows.size());
  std::vector<RowBlock> blocks(threads.count(), RowBlock(used_features_, stride));
  threads.run_blocks(rows.size(), kWalkedRows, [&](auto begin, auto end, auto worker) {
    const std::size_t n = end - begin;
    const double* values = blocks[worker].load(table, rows.subspan(begin, n));
    std::array<std::uint32_t, kWalkedRows> leaves{};
    for (std::size_t t = 0; t < walks_.size(); ++t) {
      const auto walk_lanes = walks_[t].has_special ? &Predictor::walk<kWalkers, true>
                                                    : &Predictor::walk<kWalkers, false>;
      std::size_t i = 0;
      for (; i + kWalkers <= n; i += kWalkers) {
        (this->*walk_lanes)(walks_[t], values + i, stride, &leaves[i]);
      }
      for (; i < n; ++i) walk<1, true>(walks_[t], values + i, stride, &leaves[i]);
      use(t, begin, std::span(leaves).first(n), values);
    }
  });
}

void Predictor::add_scores(const Table& table, std::span<const Row> rows, const Scores& scores,
                           Threads threads) const {
  require(scores.n_outputs == model_.n_outputs() && scores.n_rows == rows.size(),
          "the scores have the wrong shape");
  if (const ByteTrees* trees = byte_trees_for(table, rows)) {
    trees->add_scores(table, rows, scores, threads);
    return;
  }
  const std::size_t stride = stride_for(rows.size());
  for_each_tree(table, rows, threads, [&](auto t, auto first, auto leaves, const double* values) {
    const Tree& tree = *model_.trees[t];
    if (const std::size_t width = tree.width(); width > 0) {
      for (std::size_t i = 0; i < leaves.size(); ++i) {
        const double* own = &tree.vectors[leaves[i] * width];
        for (std::size_t k = 0; k < width; ++k) scores.of(k)[first + i] += own[k];
      }
      return;
    }
    double* score = scores.of(model_.output_of(t)) + first;
    if (tree.linear_leaves.empty()) {
      for (std::size_t i = 0; i < leaves.size(); ++i) score[i] += tree.leaves[leaves[i]].value;
      return;
    }
    for (std::size_t i = 0; i < leaves.size(); ++i) {
      score[i] += tree.linear_leaves[leaves[i]].output(tree.leaves[leaves[i]].value,
                                                       reader(values + i, stride));
    }
  });
}

void Predictor::add_linear_parts(const Table& table, std::span<const Row> rows, double* out,
                                 Strides strides, Threads threads) const {
  const std::size_t stride = stride_for(rows.size());
  for_each_tree(table, rows, threads, [&](auto t, auto first, auto leaves, const double* values) {
    const Tree& tree = *model_.trees[t];
    for (std::size_t i = 0; i < leaves.size() && !tree.linear_leaves.empty(); ++i) {
      const LinearLeaf& leaf = tree.linear_leaves[leaves[i]];
      const auto value_of = reader(values + i, stride);
      const auto is_known = [&](const auto& term) { return std::isfinite(value_of(term.feature)); };
      if (!std::ranges::all_of(leaf.terms, is_known)) continue;
      double* own = out + (first + i) * strides.row + model_.output_of(t) * strides.output;
      double rest = leaf.constant - tree.leaves[leaves[i]].value;
      for (const LinearLeaf::Term& term : leaf.terms) rest += term.coefficient * term.centre;
      for (const LinearLeaf::Term& term : leaf.terms) {
        const double distance = clamp(value_of(term.feature), term.low, term.high) - term.centre;
        own[term.feature * strides.feature] +=
            term.coefficient * distance + rest / static_cast<double>(leaf.terms.size());
      }
    }
  });
}

void Predictor::find_leaves(const Table& table, std::span<const Row> rows, std::int32_t* leaves,
                            Threads threads) const {
  if (const ByteTrees* trees = byte_trees_for(table, rows)) {
    trees->find_leaves(table, rows, leaves, threads);
    return;
  }
  for_each_tree(table, rows, threads, [&](std::size_t t, std::size_t first, auto found, auto) {
    for (std::size_t i = 0; i < found.size(); ++i) {
      leaves[(first + i) * walks_.size() + t] = static_cast<std::int32_t>(found[i]);
    }
  });
}

}  // namespace silvic
