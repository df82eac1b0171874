// Sends rows through a model's trees.
//
// Many rows go to ByteTrees, which are built when first needed. For few rows, and for trees that
// those can't hold, a block is copied into a small table of the features that the model uses.
// Several rows then walk each tree in lockstep, without branches, so their loads overlap.
#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <vector>

#include "data/table.hpp"
#include "model/byte_trees.hpp"

namespace silvic {

class Predictor {
 public:
  explicit Predictor(Ensemble model);

  const Ensemble& model() const { return model_; }

  // Adds the trees' outputs for these rows to `scores`, one iteration after another.
  void add_scores(const Table& table, std::span<const Row> rows, const Scores& scores,
                  Threads threads) const;
  // Writes rows x trees leaf numbers.
  void find_leaves(const Table& table, std::span<const Row> rows, std::int32_t* leaves,
                   Threads threads) const;

  // Adds to `out` what the rows' linear leaves give beyond their constant values. Each feature gets
  // its term's distance from the centre, and an equal part of anything that remains.
  struct Strides {
    std::size_t row, output, feature;
  };
  void add_linear_parts(const Table& table, std::span<const Row> rows, double* out, Strides strides,
                        Threads threads) const;

 private:
  // A branch or a leaf. Leaves come after a tree's branches and lead to themselves.
  struct Step {
    double threshold;
    std::uint32_t slot;                 // the feature's place among those used
    std::array<std::uint32_t, 3> next;  // for at most the threshold, above it, and NaN
    const Condition* special;           // null where the threshold decides
  };

  struct Walk {
    std::size_t first_step;
    std::uint32_t n_branches;
    bool has_special;
  };

  struct Lazy {
    std::once_flag built;
    std::optional<ByteTrees> trees;
  };

  // Checks the rows. Returns null if they should walk the trees instead.
  const ByteTrees* byte_trees_for(const Table& table, std::span<const Row> rows) const;
  template <class Use>
  void for_each_tree(const Table& table, std::span<const Row> rows, Threads threads,
                     const Use& use) const;
  template <std::size_t Lanes, bool HasSpecial>
  void walk(const Walk& tree, const double* values, std::size_t stride,
            std::uint32_t* leaves) const;

  // Returns a function from a feature to its value, for one row of a block.
  auto reader(const double* row, std::size_t stride) const;

  Ensemble model_;
  std::vector<std::uint32_t> slots_;          // by feature, for linear leaves on few features
  std::vector<std::uint32_t> used_features_;  // ascending
  std::vector<Step> steps_;
  std::vector<Walk> walks_;
  std::shared_ptr<Lazy> lazy_ = std::make_shared<Lazy>();
};

}  // namespace silvic
