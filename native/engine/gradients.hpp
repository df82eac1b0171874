// One tree's gradients and Hessians at full precision, and the passes over all rows that use them.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "data/dataset.hpp"
#include "engine/all_outputs.hpp"
#include "learner/engine.hpp"
#include "objective/objective.hpp"

namespace silvic {

using Flags = std::span<const std::uint8_t>;

// On many rows these passes are limited by the speed of memory. There a tree that samples keeps
// only its sample's values, and computes the others again for the leaves' sums. See Engine for the
// methods.
class Gradients {
 public:
  Gradients(const Dataset& data, Objective& objective, const AllOutputs* mixer,
            const Context& context);

  std::vector<Derivatives> pilot(TreeKey key, const Scores& scores);
  GradientSummary compute(TreeKey key, const Scores& scores, double unit, Chances chances,
                          Flags in_bag);
  // Writes the integers of all rows. Or, after a draw, writes those of the sample and flags them.
  Flags round(Scales scales, std::span<IntegerGradient> out) const;
  // On all shards.
  std::size_t n_rounded() const { return n_rounded_; }
  LeafSums sum_by_leaf(RowPlaces places, std::size_t n_leaves);
  // Of every row, with its weight.
  void write_all(std::span<double> gradients, std::span<double> hessians) const;

 private:
  // Of some consecutive rows. `hessians` is empty if all are 1.
  struct Values {
    std::span<double> gradients;
    std::span<double> hessians;
  };
  struct Room;

  // The rows that one thread drew, with their values divided by their chances.
  struct alignas(128) Drawn {
    std::vector<Row> rows;
    std::vector<Row> ids;
    std::vector<double> gradients;
    std::vector<double> hessians;
  };

  void make_room();
  Values place(std::size_t begin, std::size_t end, Room& room);
  void differentiate(std::size_t begin, Values out) const;
  std::size_t draw(std::size_t begin, Values values, Flags in_bag, Drawn& drawn);

  const Dataset& data_;
  Objective& objective_;
  const AllOutputs* mixer_;  // if the trees have vector leaves
  Threads threads_;
  Collective& shards_;
  bool unit_hessian_;
  bool always_keeps_;
  Buffer<double> kept_;  // all gradients, then all Hessians
  std::optional<std::vector<Row>> pilot_;
  Buffer<std::uint8_t> is_drawn_;
  std::vector<Drawn> drawn_;  // by thread; they hold no rows if the tree doesn't sample

  // The tree under way.
  TreeKey key_;
  Scores scores_{};
  Chances chances_;
  bool is_kept_ = false;
  bool has_values_ = false;  // in kept_, from the pilot
  Derivatives largest_;
  std::size_t n_rounded_ = 0;
};

}  // namespace silvic
