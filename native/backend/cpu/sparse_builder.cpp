#include "backend/cpu/sparse_builder.hpp"

#include <algorithm>
#include <numeric>

namespace silvic::cpu {
namespace {

// How many rows ahead scattered memory is requested.
constexpr std::size_t kLookAhead = 32;
// Listing a value costs about as much as visiting this many bins.
constexpr std::size_t kBinsPerValue = 8;

}  // namespace

void SparseBuilder::start_tree(std::span<const PanelUse> panels) {
  groups_.clear();
  values_per_row_ = n_other_features_ = 0;
  for (const PanelUse& use : panels) {
    const std::size_t group = use.panel->group;
    if (!data_.layout().is_sparse(*use.panel)) {
      n_other_features_ += use.n_used;
    } else if (groups_.empty() || groups_.back() != group) {
      groups_.push_back(group);
      const std::size_t n_values = data_.bins(group).sparse.row_values.size();
      values_per_row_ += 1 + n_values / std::max<std::size_t>(data_.n_rows(), 1);
    }
  }
}

// Calls `use(gradient, values)`.
template <class Use>
void SparseBuilder::for_each_row(std::size_t group, RowRuns runs, const Use& use) const {
  const std::size_t* starts = data_.bins(group).sparse.row_starts.data();
  const SparseBin* values = data_.bins(group).sparse.row_values.data();
  for (const auto rows : runs) {
    for (std::size_t i = 0; i < rows.size(); ++i) {
      if (i + kLookAhead < rows.size()) {
        __builtin_prefetch(starts + rows[i + kLookAhead]);
        __builtin_prefetch(&gradients_[rows[i + kLookAhead]]);
        __builtin_prefetch(values + starts[rows[i + kLookAhead / 2]]);
      }
      use(gradients_[rows[i]], std::span(values + starts[rows[i]], values + starts[rows[i] + 1]));
    }
  }
}

// A counting sort by column. Filling from the back turns the ends into the starts.
void SparseBuilder::list_values(std::size_t group, RowRuns runs, Histogram::List& list) const {
  list.starts.assign(data_.layout().groups[group].features.size() + 1, 0);
  for_each_row(group, runs, [&](IntegerGradient, std::span<const SparseBin> values) {
    for (const SparseBin value : values) ++list.starts[value.column];
  });
  std::partial_sum(list.starts.begin(), list.starts.end(), list.starts.begin());
  if (list.values.size() < list.starts.back()) list.values.resize(list.starts.back());
  for_each_row(group, runs, [&](IntegerGradient row, std::span<const SparseBin> values) {
    for (const SparseBin value : values)
      list.values[--list.starts[value.column]] = {row, value.bin};
  });
}

void SparseBuilder::add_values(std::size_t group, RowRuns runs, const Cells& cells) const {
  const Layout& layout = data_.layout();
  const std::size_t* columns = data_.bins(group).sparse.column_cells.data();
  const Panel& last = layout.panels[layout.features[layout.groups[group].features.back()].panel];
  std::fill(cells.at(columns[0]),
            cells.at(last.first_cell + last.n_cells() - layout.first_sparse_cell), 0);
  cells.format.with_words([&](auto n_words) {
    for_each_row(group, runs, [&](IntegerGradient row, std::span<const SparseBin> values) {
      const auto packed = cells.format.pack<n_words>(Sums::of(row));
      for (const SparseBin value : values) {
        Word* cell = cells.words + (columns[value.column] + value.bin * kLanes) * n_words;
        for (std::size_t w = 0; w < n_words; ++w) cell[w] += packed[w];
      }
    });
  });
}

bool SparseBuilder::suits_lists(RowRuns runs, std::size_t n_rows) const {
  const auto is_few = [&](std::size_t n_values) {
    // A histogram that only lists its values can't be subtracted from. So both of its children must
    // be built from their rows, in all features, and that counts as part of its cost.
    return kBinsPerValue * n_values + n_rows * n_other_features_ < data_.layout().n_sparse_cells();
  };
  if (!data_.is_whole() || !is_few(n_rows * values_per_row_)) return false;
  // That estimate assumed average rows. These may store far more values, so count them.
  std::size_t n_values = 0;
  for (const std::size_t group : groups_) {
    for_each_row(group, runs, [&](auto, auto values) { n_values += values.size(); });
  }
  return is_few(n_values);
}

void SparseBuilder::build(RowRuns runs, std::size_t n_rows, Histogram& out) const {
  if (groups_.empty()) return;
  const auto lists = suits_lists(runs, n_rows) ? out.use_lists() : std::span<Histogram::List>{};
  const Cells cells = lists.empty() ? out.use_sparse_cells() : Cells{};
  threads_.for_work(kBinsPerValue * values_per_row_ * n_rows)
      .run(groups_.size(), [&](std::size_t task, auto) {
        const std::size_t group = groups_[task];
        if (lists.empty()) {
          add_values(group, runs, cells);
        } else {
          list_values(group, runs, lists[group]);
        }
        if (task > 0) return;
        Sums total;
        for (const auto rows : runs) {
          for (const Row row : rows) total = total + Sums::of(gradients_[row]);
        }
        out.sparse_total = total;
      });
}

}  // namespace silvic::cpu
