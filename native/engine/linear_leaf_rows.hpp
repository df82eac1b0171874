// The rows of a tree's leaves with their values of the leaves' features, for linear leaves.
#pragma once

#include <span>
#include <vector>

#include "engine/gradients.hpp"
#include "model/row_block.hpp"

namespace silvic {

// See LinearRows for the methods.
class LinearLeafRows {
 public:
  LinearLeafRows(const Dataset& data, const Context& context) : data_(data), context_(context) {}

  std::vector<LeafMoments> measure(std::vector<std::vector<std::uint32_t>> features,
                                   std::span<const std::size_t> tree_leaves, RowPlaces places,
                                   const Gradients& gradients);
  void add_to_scores(const Tree& tree, double* scores) const;

 private:
  // Some rows of one leaf.
  struct Piece {
    std::size_t leaf = 0;
    std::span<const Row> rows;
    RowBlock block;
    const double* values = nullptr;  // a run for each feature
    // Runs of the gradients, the Hessians, gradient^2 / Hessian, and 1 for a row that counts. All
    // are 0 for a row that doesn't.
    std::vector<double> factors = {};
    std::vector<Range> ranges = {};   // of each feature, then of the first three factors
    std::vector<Range> extents = {};  // see LeafMoments
    std::vector<std::int64_t> sums = {};
  };

  void cut_into_pieces(std::span<const std::size_t> tree_leaves, const RowLeaves& leaves);
  void load(Piece& piece, Flags in_bag) const;

  const Dataset& data_;
  Context context_;
  std::vector<std::vector<std::uint32_t>> features_;  // by leaf
  std::vector<Row> order_;
  std::vector<double> gradients_;
  std::vector<double> hessians_;
  std::vector<Piece> pieces_;
};

}  // namespace silvic
