// Builds the sparse features' part of a leaf's histogram, a group to a thread.
#pragma once

#include <span>

#include "backend/backend.hpp"
#include "data/dataset.hpp"

namespace silvic::cpu {

class SparseBuilder {
 public:
  SparseBuilder(const Dataset& data, std::span<const IntegerGradient> gradients, Threads threads)
      : data_(data), gradients_(gradients), threads_(threads) {}

  void start_tree(std::span<const PanelUse> panels);
  void build(RowRuns runs, std::size_t n_rows, Histogram& out) const;

 private:
  template <class Use>
  void for_each_row(std::size_t group, RowRuns runs, const Use& use) const;
  bool suits_lists(RowRuns runs, std::size_t n_rows) const;
  void list_values(std::size_t group, RowRuns runs, Histogram::List& list) const;
  void add_values(std::size_t group, RowRuns runs, const Cells& cells) const;

  const Dataset& data_;
  std::span<const IntegerGradient> gradients_;
  Threads threads_;
  std::vector<std::size_t> groups_;  // those that the tree uses
  std::size_t values_per_row_ = 0;
  std::size_t n_other_features_ = 0;
};

}  // namespace silvic::cpu
