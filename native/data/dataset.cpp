#include "data/dataset.hpp"

#include <algorithm>
#include <array>
#include <numeric>

#include "numeric/require.hpp"

namespace silvic {
namespace {

constexpr std::size_t kBlockRows = 256;
// Each sparse group has its own row pointers, so their number stays small.
constexpr std::size_t kMaxSparseGroups = 8;

struct SparseValue {
  Row row;
  std::uint32_t column;
  std::uint8_t bin;
};

// Writes a table's values into the groups, a block of rows at a time.
class Encoder {
 public:
  Encoder(const Selection& selection, const Layout& layout, std::vector<GroupBins>& bins,
          Threads threads)
      : selection_(selection),
        layout_(layout),
        bins_(bins),
        threads_(threads),
        n_rows_(selection.rows.size()),
        feature_of_column_(selection.table.n_columns()),
        pending_(layout.groups.size(), std::vector<std::vector<SparseValue>>(threads.count())) {
    for (const Feature& feature : layout.features) feature_of_column_[feature.source] = &feature;
  }

  void run() {
    for (std::size_t g = 0; g < bins_.size(); ++g) {
      const Group& group = layout_.groups[g];
      if (group.storage == Storage::wide) bins_[g].wide = Buffer<Bin>(n_rows_);
      if (group.storage != Storage::dense) continue;
      bins_[g].dense.by_row =
          Buffer<std::uint8_t>(n_rows_ * group.row_bytes() + Group::kMaxDenseColumns);
      bins_[g].dense.by_column = Buffer<std::uint8_t>(n_rows_ * group.features.size());
    }
    threads_.run_blocks(n_rows_, kBlockRows, [&](auto begin, auto end, auto worker) {
      if (selection_.table.is_sparse()) {
        encode_sparse_rows(begin, end, worker);
      } else {
        encode_dense_rows(begin, end, worker);
      }
    });
    threads_.run(bins_.size(), [&](auto g, auto) {
      if (layout_.groups[g].storage == Storage::sparse) index_sparse_group(g);
    });
  }

 private:
  void store(const Feature& feature, std::size_t first_row, std::span<const Bin> values,
             std::size_t worker) {
    const Group& group = layout_.groups[feature.group];
    GroupBins& bins = bins_[feature.group];
    if (group.storage == Storage::dense) {
      const std::size_t stride = group.row_bytes();
      std::uint8_t* by_row = &bins.dense.by_row[first_row * stride + feature.column];
      std::uint8_t* by_column = &bins.dense.by_column[feature.column * n_rows_ + first_row];
      for (std::size_t i = 0; i < values.size(); ++i) {
        by_column[i] = by_row[i * stride] = static_cast<std::uint8_t>(values[i]);
      }
    } else if (group.storage == Storage::wide) {
      std::copy(values.begin(), values.end(), &bins.wide[first_row]);
    } else {
      for (std::size_t i = 0; i < values.size(); ++i) {
        if (values[i] == feature.zero_bin) continue;
        pending_[feature.group][worker].push_back({static_cast<Row>(first_row + i),
                                                   static_cast<std::uint32_t>(feature.column),
                                                   static_cast<std::uint8_t>(values[i])});
      }
    }
  }

  void encode_dense_rows(std::size_t begin, std::size_t end, std::size_t worker) {
    const auto rows = selection_.rows.subspan(begin, end - begin);
    std::array<double, kBlockRows> values{};
    std::array<Bin, kBlockRows> block{};
    for (const Feature& feature : layout_.features) {
      selection_.table.read(feature.source, rows, values.data());
      feature.mapper.map({values.data(), rows.size()}, block.data());
      store(feature, begin, {block.data(), rows.size()}, worker);
    }
  }

  void encode_sparse_rows(std::size_t begin, std::size_t end, std::size_t worker) {
    std::array<Bin, kBlockRows> zeros{};
    for (const Group& group : layout_.groups) {
      if (group.storage == Storage::sparse) continue;
      for (const std::size_t index : group.features) {
        zeros.fill(layout_.features[index].zero_bin);
        store(layout_.features[index], begin, {zeros.data(), end - begin}, worker);
      }
    }
    for (std::size_t row = begin; row < end; ++row) {
      selection_.table.for_each_stored(selection_.rows[row], [&](std::size_t column, double value) {
        const Feature* feature = feature_of_column_[column];
        if (feature == nullptr) return;
        const Bin bin = feature->mapper.bin_of(value);
        store(*feature, row, {&bin, 1}, worker);
      });
    }
  }

  // Counting-sorts the group's values by row and by column. Their order within either is free.
  void index_sparse_group(std::size_t g) {
    const Group& group = layout_.groups[g];
    GroupBins::Sparse& sparse = bins_[g].sparse;
    sparse.row_starts = Buffer<std::size_t>(n_rows_ + 1);
    sparse.column_starts.resize(group.features.size() + 1);
    for (const auto& values : pending_[g]) {
      for (const SparseValue& value : values) {
        ++sparse.row_starts[value.row];
        ++sparse.column_starts[value.column];
      }
    }
    // These are the ends for now; filling from the back turns them into the starts.
    for (const auto starts : {sparse.row_starts.span(), std::span(sparse.column_starts)}) {
      std::partial_sum(starts.begin(), starts.end(), starts.begin());
    }
    const std::size_t n_values = sparse.column_starts.back();
    sparse.row_cells = Buffer<std::uint32_t>(n_values);
    sparse.column_rows = Buffer<Row>(n_values);
    sparse.column_bins = Buffer<std::uint8_t>(n_values);
    for (auto& values : pending_[g]) {
      for (const SparseValue& value : values) {
        const std::size_t first = layout_.features[group.features[value.column]].offset;
        sparse.row_cells[--sparse.row_starts[value.row]] =
            static_cast<std::uint32_t>(first - group.offset + value.bin);
        const std::size_t at = --sparse.column_starts[value.column];
        sparse.column_rows[at] = value.row;
        sparse.column_bins[at] = value.bin;
      }
      std::vector<SparseValue>().swap(values);
    }
  }

  const Selection& selection_;
  const Layout& layout_;
  std::vector<GroupBins>& bins_;
  Threads threads_;
  std::size_t n_rows_;
  std::vector<const Feature*> feature_of_column_;
  std::vector<std::vector<std::vector<SparseValue>>> pending_;  // by group and worker
};

}  // namespace

Dataset::Dataset(const Selection& selection, const std::vector<bool>& is_categorical,
                 const BinParams& params, std::uint64_t seed, const Context& context)
    : ids_(selection.ids),
      n_global_rows_(context.shards.total(std::ssize(selection.ids))),
      n_columns_(selection.table.n_columns()) {
  require(selection.rows.size() == selection.ids.size(), "rows and ids differ in length");
  selection.table.check(selection.rows);
  require(n_global_rows_ > 0, "there are no rows to train on");
  require(static_cast<std::size_t>(n_global_rows_) <= kMaxRows,
          "there are more than 2,147,483,647 rows to train on");

  layout_ = plan_layout(fit_bin_mappers(selection, is_categorical, params, seed, context),
                        std::min(context.threads.count(), kMaxSparseGroups));
  bins_.resize(layout_.groups.size());
  const Threads threads = context.threads.for_work(2 * n_rows() * layout_.features.size());
  Encoder(selection, layout_, bins_, threads).run();
}

}  // namespace silvic
