#include "model/row_block.hpp"

namespace silvic {

const double* RowBlock::load(const Table& table, std::span<const Row> rows) {
  values_.resize(std::max<std::size_t>(used_.size(), 1) * stride_);
  if (!table.is_sparse()) {
    for (std::size_t slot = 0; slot < used_.size(); ++slot) {
      table.read(used_[slot], rows, &values_[slot * stride_]);
    }
    return values_.data();
  }
  for (const std::size_t at : written_) values_[at] = 0;
  written_.clear();
  for (std::size_t i = 0; i < rows.size(); ++i) {
    auto found = used_.begin();
    table.for_each_stored(rows[i], [&](std::size_t column, double value) {
      found = std::lower_bound(found, used_.end(), column);
      if (found == used_.end() || *found != column) return;
      written_.push_back((found - used_.begin()) * stride_ + i);
      values_[written_.back()] = value;
    });
  }
  return values_.data();
}

}  // namespace silvic
