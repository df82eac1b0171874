// One shard's training rows, binned.
//
// Every group is kept by row, for histograms, and by column, for partitioning rows on one feature.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "data/binning.hpp"
#include "data/layout.hpp"
#include "numeric/buffer.hpp"

namespace silvic {

struct SparseBin {
  std::uint32_t bin : 8;
  std::uint32_t column : 24;  // in the group
};

// Only the members for the group's kind of storage are filled.
struct GroupBins {
  struct Dense {
    Buffer<std::uint8_t> by_row;     // n_rows x Group::row_bytes(), then room for whole-line reads
    Buffer<std::uint8_t> by_column;  // n_columns x n_rows
  } dense;

  Buffer<Bin> wide;  // n_rows

  struct Sparse {
    Buffer<std::size_t> row_starts;  // n_rows + 1
    Buffer<SparseBin> row_values;
    std::vector<std::size_t> column_cells;  // that of bin 0, among a histogram's sparse cells
    std::vector<std::size_t> column_starts;
    Buffer<Row> column_rows;  // ascending in each column
    Buffer<std::uint8_t> column_bins;
  } sparse;
};

class Dataset {
 public:
  // Keeps references to the selection. Only linear leaves read its table and rows again.
  Dataset(const Selection& selection, const std::vector<bool>& is_categorical,
          const BinParams& params, std::uint64_t seed, const Context& context);
  // Any rows, in the bins of `other`. A tree sends them where it sends their values, provided that
  // `other` has bins for them.
  Dataset(const Selection& selection, const Dataset& other, const Context& context);

  Dataset(const Dataset&) = delete;
  Dataset(Dataset&&) = default;

  // False if the rows have NaN in a numerical feature that has none here.
  bool has_bins_for(const Selection& other, const Context& context) const;

  std::size_t n_rows() const { return selection_.ids.size(); }
  std::int64_t n_global_rows() const { return n_global_rows_; }
  // Whether there are no other shards.
  bool is_whole() const { return is_whole_; }
  // The most values that one sparse feature stores over all shards.
  std::size_t most_sparse_values() const { return most_sparse_values_; }
  std::size_t n_columns() const { return n_columns_; }
  std::span<const Row> ids() const { return selection_.ids; }
  const Selection& selection() const { return selection_; }
  const Layout& layout() const { return layout_; }
  const GroupBins& bins(std::size_t group) const { return bins_[group]; }
  const std::uint8_t* dense_column(const Feature& feature) const {
    return bins_[feature.group].dense.by_column.data() + feature.column * n_rows();
  }

 private:
  Dataset(const Selection& selection, const Context& context);
  void fill(Layout layout, const Context& context);

  Selection selection_;
  std::int64_t n_global_rows_;
  bool is_whole_;
  std::size_t most_sparse_values_ = 0;
  std::size_t n_columns_;
  Layout layout_;
  std::vector<GroupBins> bins_;
};

}  // namespace silvic
