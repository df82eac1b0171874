#include "model/predictor.hpp"

#include <algorithm>
#include <limits>
#include <utility>

#include "numeric/require.hpp"

namespace silvic {
namespace {

constexpr std::size_t kBlockRows = 128;
constexpr std::size_t kLanes = 8;

}  // namespace

// The used features of some rows: used features x stride values.
class Predictor::Block {
 public:
  Block(std::span<const std::uint32_t> features, std::size_t stride)
      : features_(features), stride_(stride) {}

  const double* load(const Table& table, std::span<const Row> rows) {
    values_.resize(std::max<std::size_t>(features_.size(), 1) * stride_);
    if (!table.is_sparse()) {
      for (std::size_t slot = 0; slot < features_.size(); ++slot) {
        table.read(features_[slot], rows, &values_[slot * stride_]);
      }
      return values_.data();
    }
    for (const std::size_t at : written_) values_[at] = 0;
    written_.clear();
    for (std::size_t i = 0; i < rows.size(); ++i) {
      auto found = features_.begin();
      table.for_each_stored(rows[i], [&](std::size_t column, double value) {
        found = std::lower_bound(found, features_.end(), column);
        if (found == features_.end() || *found != column) return;
        written_.push_back((found - features_.begin()) * stride_ + i);
        values_[written_.back()] = value;
      });
    }
    return values_.data();
  }

 private:
  std::span<const std::uint32_t> features_;
  std::size_t stride_;
  std::vector<double> values_;
  std::vector<std::size_t> written_;
};

Predictor::Predictor(Model model) : model_(std::move(model)) {
  auto& used = used_features_;
  for (const auto& tree : model_.trees) {
    for (const Branch& branch : tree->branches) used.push_back(branch.condition.feature);
  }
  std::sort(used.begin(), used.end());
  used.erase(std::unique(used.begin(), used.end()), used.end());
  used.shrink_to_fit();

  for (const auto& tree : model_.trees) {
    const auto n_branches = static_cast<std::uint32_t>(tree->branches.size());
    walks_.push_back({steps_.size(), n_branches, false});
    const auto step_of = [&](std::int32_t child) -> std::uint32_t {
      return child < 0 ? n_branches + ~child : child;
    };
    for (const Branch& branch : tree->branches) {
      const Condition& condition = branch.condition;
      const auto slot = std::lower_bound(used.begin(), used.end(), condition.feature);
      const bool nan_left = condition.goes_left(std::numeric_limits<double>::quiet_NaN());
      steps_.push_back({condition.threshold,
                        static_cast<std::uint32_t>(slot - used.begin()),
                        {step_of(branch.left), step_of(branch.right),
                         step_of(nan_left ? branch.left : branch.right)},
                        condition.levels.empty() ? nullptr : &condition.levels});
      walks_.back().has_levels |= !condition.levels.empty();
    }
    for (std::uint32_t leaf = n_branches; leaf <= 2 * n_branches; ++leaf) {
      steps_.push_back({0, 0, {leaf, leaf, leaf}, nullptr});
    }
  }
}

template <std::size_t Lanes, bool HasLevels>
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
      if (HasLevels && step.levels != nullptr) way = step.levels->contains(value) ? 0 : 1;
      at[i] = step.next[way];
      lowest = std::min(lowest, at[i]);
    }
  }
  for (std::size_t i = 0; i < Lanes; ++i) leaves[i] = at[i] - tree.n_branches;
}

// Calls `use(tree, first, leaves)` for each block of rows, from position `first`, tree by tree.
template <class Use>
void Predictor::for_each_tree(const Table& table, std::span<const Row> rows, Threads threads,
                              const Use& use) const {
  require(table.n_columns() == model_.n_features, "X has the wrong number of features");
  table.check(rows);
  threads = threads.for_work(8 * rows.size() * walks_.size());
  const std::size_t stride = std::min(rows.size(), kBlockRows + kLanes);
  std::vector<Block> blocks(threads.count(), Block(used_features_, stride));
  threads.run_blocks(rows.size(), kBlockRows, [&](auto begin, auto end, auto worker) {
    const std::size_t n = end - begin;
    const double* values = blocks[worker].load(table, rows.subspan(begin, n));
    std::array<std::uint32_t, kBlockRows> leaves{};
    for (std::size_t t = 0; t < walks_.size(); ++t) {
      const auto walk_lanes =
          walks_[t].has_levels ? &Predictor::walk<kLanes, true> : &Predictor::walk<kLanes, false>;
      std::size_t i = 0;
      for (; i + kLanes <= n; i += kLanes) {
        (this->*walk_lanes)(walks_[t], values + i, stride, &leaves[i]);
      }
      for (; i < n; ++i) walk<1, true>(walks_[t], values + i, stride, &leaves[i]);
      use(t, begin, std::span(leaves).first(n));
    }
  });
}

void Predictor::add_scores(const Table& table, std::span<const Row> rows, const Scores& scores,
                           Threads threads) const {
  require(scores.n_outputs == model_.n_outputs() && scores.n_rows == rows.size(),
          "the scores have the wrong shape");
  for_each_tree(table, rows, threads, [&](std::size_t t, std::size_t first, auto leaves) {
    const NodeSummary* summaries = model_.trees[t]->leaves.data();
    double* score = scores.of(t % scores.n_outputs) + first;
    for (std::size_t i = 0; i < leaves.size(); ++i) score[i] += summaries[leaves[i]].value;
  });
}

void Predictor::find_leaves(const Table& table, std::span<const Row> rows, std::int32_t* leaves,
                            Threads threads) const {
  for_each_tree(table, rows, threads, [&](std::size_t t, std::size_t first, auto found) {
    for (std::size_t i = 0; i < found.size(); ++i) {
      leaves[(first + i) * walks_.size() + t] = static_cast<std::int32_t>(found[i]);
    }
  });
}

}  // namespace silvic
