// One leaf's integer sums of gradients, Hessians and rows, for every bin of every feature.
//
// For sparse features, the bin of zero is left empty and follows from the leaf's totals. A split on
// such a feature usually sets few rows apart, which store far fewer values than there are bins. The
// histogram of such a leaf is "listed": it keeps a list of those values in place of cells, so its
// cost is in proportion to their number.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "backend/cells.hpp"
#include "data/dataset.hpp"
#include "numeric/buffer.hpp"

namespace silvic {

// Room for one feature's cumulative sums.
using BinRoom = std::vector<std::int64_t>;

// One feature's cumulative sums while still packed, for a search that looks at few of them.
template <std::size_t Words>
struct PackedSums {
  CellFormat format;
  const Word* running;

  Sums through(std::size_t bin) const { return format.unpack<Words>(running + bin * Words); }
};

class Histogram {
 public:
  // One sparse group's values.
  struct List {
    struct Value {
      IntegerGradient row;
      std::uint32_t bin;
    };

    std::span<const Value> of(std::size_t column) const {
      return std::span(values).first(starts[column + 1]).subspan(starts[column]);
    }

    std::vector<std::size_t> starts;  // of each column's values, then their end
    std::vector<Value> values;
  };

  explicit Histogram(const Dataset& data)
      : layout_(&data.layout()), most_sparse_values_(data.most_sparse_values()) {}

  // In the widest format.
  static std::size_t bytes(const Layout& layout) {
    return layout.n_cells * CellFormat::kMostWords * sizeof(Word);
  }

  // Call before it is built, with no fewer rows than the leaf has on all shards. The cells are then
  // undefined, and stay so for the panels that the tree doesn't use.
  void prepare(Precision precision, std::size_t n_rows);
  // The builder calls one of these, if the tree uses sparse features.
  Cells use_sparse_cells();
  std::span<List> use_lists();

  Precision precision() const { return others_.format.precision(); }
  std::size_t n_rows() const { return n_rows_; }
  // Lists cannot be subtracted from, and are never summed over shards.
  bool is_listed() const { return is_listed_; }
  bool has_cells(const Panel& panel) const { return !is_listed_ || !layout_->is_sparse(panel); }
  // Of a sparse feature, in a listed leaf.
  std::span<const List::Value> listed(const Panel& panel, std::size_t lane) const {
    return lists_[panel.group].of(panel.first_column + lane);
  }
  Cells cells(const Panel& panel) const;

  // `part` has some of this leaf's rows.
  void subtract(const Histogram& part, const PanelUse& use);
  // The feature's sums, in a leaf whose rows add up to `leaf`. Of a dense feature, only those of
  // the `wanted` bins and of the last two are defined.
  BinSums read(const Feature& feature, Sums leaf, BinRoom& room, BinRange wanted = {}) const;
  // For a dense feature, whose cells have `Words` words.
  template <std::size_t Words>
  PackedSums<Words> read_packed(const Feature& feature, BinRoom& room) const;
  // What a feature's cells add up to.
  Sums total(const Feature& feature) const;

  Sums sparse_total;  // of this shard's rows, if the tree uses sparse features

 private:
  const Layout* layout_;
  std::size_t most_sparse_values_;
  std::size_t n_rows_ = 0;
  bool is_listed_ = false;
  Cells others_;
  Cells sparse_;
  Buffer<Word> other_words_;
  Buffer<Word> sparse_words_;
  std::vector<List> lists_;  // by position in Layout::groups
};

}  // namespace silvic
