// What one feature adds to an additive model: a value for each of its cells, and a tree of those.
//
// A numerical feature has a cell for each knot. The values above one knot, up to the next, are on
// the line between those two, and the line is flat beyond the outer ones. A categorical feature has
// a cell for each frequent level. Any rows that are left, such as missing ones, share a last cell.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "model/tree.hpp"

namespace silvic {

class Effect {
 public:
  // A row is in `cell`, and lies the share `back` of the way from its knot to the one before.
  struct Place {
    std::uint32_t cell = 0;
    double back = 0;
  };
  enum Kind : std::uint8_t { kLine, kBend, kStep };
  // An effect is a sum of such shapes. Each has a mean of 0.
  struct Shape {
    Kind kind;
    std::vector<double> by_cell;
  };

  // The values and the positive weights are by row.
  Effect(std::uint32_t feature, bool is_categorical, std::span<const double> values,
         std::span<const double> weights);

  std::size_t n_cells() const { return cells_.size(); }
  const Place& place(std::size_t row) const { return places_[row]; }
  std::vector<Shape> shapes() const;
  // If no row was missing, a missing value goes to the median, unless it is to be read as zero.
  // A missing category then counts as the most frequent one.
  Tree tree(std::span<const double> by_cell, double gain_factor, bool missing_is_zero) const;

 private:
  struct Cell {
    double weight = 0;
    double back = 0;  // times the weight
    std::int64_t count = 0;
  };

  Place place_of(double value) const;
  Shape centred(Kind kind, std::vector<double> values) const;
  // It sends the cells from `first` up to `middle` left.
  Condition condition(std::size_t first, std::size_t middle, bool missing_is_zero) const;
  LinearLeaf line(std::size_t cell, std::span<const double> by_cell) const;

  std::uint32_t feature_;
  bool is_categorical_;
  std::vector<double> knots_;  // ascending, or else level codes, the most frequent last
  std::vector<Place> places_;
  std::vector<Cell> cells_;
};

}  // namespace silvic
