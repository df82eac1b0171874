#include "backend/cpu/sparse_builder.hpp"

#include <algorithm>
#include <numeric>

#include "backend/cells.hpp"

namespace silvic::cpu {
namespace {

// How many rows ahead scattered memory is requested.
constexpr std::size_t kLookAhead = 32;
// Listing a value costs about as much as visiting this many bins.
constexpr std::size_t kBinsPerValue = 8;

}  // namespace

void SparseBuilder::start_tree(Precision precision, std::span<const std::size_t> features) {
  precision_ = precision;
  groups_.clear();
  values_per_row_ = n_other_features_ = 0;
  for (const std::size_t index : features) {
    const Feature& feature = data_.layout().features[index];
    if (!data_.layout().is_sparse(feature)) {
      ++n_other_features_;
    } else if (groups_.empty() || groups_.back() != feature.group) {
      groups_.push_back(feature.group);
      const std::size_t n_values = data_.bins(feature.group).sparse.row_values.size();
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
void SparseBuilder::list_values(std::size_t group, RowRuns runs, SparseSums::List& list) const {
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

template <class Cell, class Pack>
void SparseBuilder::add_values(std::size_t group, RowRuns runs, Cell* first_cell,
                               const Pack& pack) const {
  const Layout& layout = data_.layout();
  Cell* cells = first_cell + (layout.groups[group].offset - layout.first_sparse_bin());
  const std::uint32_t* offsets = data_.bins(group).sparse.column_offsets.data();
  std::fill_n(cells, layout.groups[group].n_bins, Cell{});
  for_each_row(group, runs, [&](IntegerGradient row, std::span<const SparseBin> values) {
    const Cell packed = pack(row);
    for (const SparseBin value : values) {
      Cell& cell = cells[offsets[value.column] + value.bin];
      cell = cell + packed;
    }
  });
}

bool SparseBuilder::suits_lists(RowRuns runs, std::size_t n_rows) const {
  const auto is_few = [&](std::size_t n_values) {
    // A listed leaf's children are both built from their rows, in all features.
    return kBinsPerValue * n_values + n_rows * n_other_features_ < data_.layout().n_sparse_bins;
  };
  if (!data_.is_whole() || !is_few(n_rows * values_per_row_)) return false;
  // These rows may be far fuller than most.
  std::size_t n_values = 0;
  for (const std::size_t group : groups_) {
    for_each_row(group, runs, [&](auto, auto values) { n_values += values.size(); });
  }
  return is_few(n_values);
}

void SparseBuilder::build(RowRuns runs, std::size_t n_rows, SparseSums& out) const {
  using Form = SparseSums::Form;
  out.form = Form::none;
  if (groups_.empty()) return;
  const Layout& layout = data_.layout();
  const std::size_t n_bins = layout.n_sparse_bins;
  const NarrowCells format(precision_);
  const bool packs = data_.most_sparse_values() <= format.row_limit();
  out.form = suits_lists(runs, n_rows) ? Form::lists : packs ? Form::packed : Form::plain;
  out.precision = precision_;
  out.first_bin = layout.first_sparse_bin();
  out.lists.resize(layout.groups.size());
  if (out.form == Form::packed && out.packed.empty()) out.packed = Buffer<std::uint64_t>(n_bins);
  if (out.form == Form::plain && out.plain.empty()) out.plain = Buffer<Sums>(n_bins);

  threads_.for_work(kBinsPerValue * values_per_row_ * n_rows)
      .run(groups_.size(), [&](std::size_t task, auto) {
        const std::size_t group = groups_[task];
        if (out.form == Form::lists) {
          list_values(group, runs, out.lists[group]);
        } else if (out.form == Form::packed) {
          add_values(group, runs, out.packed.data(), [=](auto row) { return format.pack(row); });
        } else {
          add_values(group, runs, out.plain.data(), [](auto row) { return Sums::of(row); });
        }
        if (task > 0) return;
        Sums total;
        for (const auto rows : runs) {
          for (const Row row : rows) total = total + Sums::of(gradients_[row]);
        }
        out.total = total;
      });
}

}  // namespace silvic::cpu
