#include "model/row_block.hpp"

namespace silvic {

const double* RowBlock::load(const Table& table, std::span<const Row> rows) {
  values_.resize(std::max<std::size_t>(used_.size(), 1) * stride_);
  for (const std::size_t at : written_) values_[at] = 0;
  written_.clear();
  bool has_sparse = false;
  for (std::size_t slot = 0; slot < used_.size(); ++slot) {
    const bool is_sparse = table.is_sparse(used_[slot]);
    if (!is_sparse) table.read(used_[slot], rows, &values_[slot * stride_]);
    has_sparse |= is_sparse;
  }
  for (std::size_t i = 0; has_sparse && i < rows.size(); ++i) {
    auto found = used_.begin();
    table.for_each_sparse(rows[i], [&](std::size_t column, double value) {
      found = std::lower_bound(found, used_.end(), column);
      if (found == used_.end() || *found != column) return;
      written_.push_back((found - used_.begin()) * stride_ + i);
      values_[written_.back()] = value;
    });
  }
  return values_.data();
}

}  // namespace silvic
