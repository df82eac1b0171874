// Features with few bins that share a byte, and so share one update of a histogram.
//
// A bundle's byte numbers the combinations of its features' bins. Rows are added to a table of
// those combinations, from which each feature's own sums are worked out afterwards.
#pragma once

#include <array>
#include <memory>
#include <vector>

#include "backend/cells.hpp"
#include "data/dataset.hpp"

namespace silvic::cpu {

// Of one dense group. Its first panels, whose features have the most bins, stay as they are.
class Bundles {
 public:
  // Null unless they would save enough updates.
  static std::unique_ptr<Bundles> of(const Dataset& data, std::size_t group, Threads threads);

  std::size_t n_plain_panels() const { return n_plain_ / kLanes; }
  std::size_t size() const { return members_.size(); }
  // On fewer rows, working out the features' sums would cost more than is saved.
  std::size_t least_rows() const { return least_rows_; }

  // A row has the bins of the plain panels, then a byte for each bundle.
  const std::uint8_t* rows() const { return rows_.data(); }
  std::size_t n_updates() const { return n_plain_ + size(); }
  std::size_t row_bytes() const { return (n_updates() + 3) / 4 * 4; }

  // Empties the tables, of kByteBins cells for each bundle, into the cells of the group's panels.
  using Panels = std::array<Cells, Group::kMaxDenseColumns / kLanes>;
  void spread(Word* tables, const Panels& panels) const;

 private:
  struct Member {
    std::size_t column;  // in the group
    std::size_t n_bins;
    std::size_t n_lanes;  // of its panel
  };
  // The first member's bin is the most significant digit of the byte.
  using Bundle = std::vector<Member>;

  static std::size_t count_combinations(const Bundle& bundle);
  static std::vector<Bundle> pack(std::vector<Member> members);
  void fill_rows(const Dataset& data, std::size_t group, Threads threads);

  std::size_t n_plain_ = 0;
  std::vector<Bundle> members_;
  std::size_t least_rows_ = 0;
  Buffer<std::uint8_t> rows_;
};

}  // namespace silvic::cpu
