#include "data/encoding.hpp"

#include <algorithm>
#include <array>
#include <cstring>
#include <numeric>

#include "numeric/math.hpp"
#include "numeric/rank_search.hpp"

namespace silvic {
namespace {

constexpr std::size_t kEncodedRows = 256;
constexpr std::size_t kSparseBlockValues = 1 << 18;

struct SparseValue {
  Row row;
  SparseBin place;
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
        searches_(layout.features.size()),
        pending_(layout.groups.size(), std::vector<std::vector<SparseValue>>(threads.count())) {
    const bool is_long = searches_.size() <= 128 && n_rows_ >= 10'000;
    const std::size_t buckets = is_long ? RankSearch::kManyBuckets : RankSearch::kFewBuckets;
    threads.run_blocks(searches_.size(), 1, [&](auto index, auto, auto) {
      const Feature& feature = layout.features[index];
      if (feature.n_bins <= kByteBins)
        searches_[index] = RankSearch(feature.mapper.upper_bounds(), buckets);
    });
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
    const bool is_sparse = selection_.table.is_sparse();
    const std::size_t block = is_sparse ? sparse_block_rows() : kEncodedRows;
    threads_.run_blocks(n_rows_, block, [&](auto begin, auto end, auto worker) {
      if (is_sparse) {
        encode_sparse_rows(begin, end, worker);
      } else {
        encode_dense_rows(begin, end, worker);
      }
      for (; begin < end; begin += kEncodedRows) {
        copy_columns_to_rows(begin, std::min(end, begin + kEncodedRows));
      }
    });
    threads_.run(bins_.size(), [&](auto g, auto) {
      if (layout_.groups[g].storage == Storage::sparse) index_sparse_group(g);
    });
  }

 private:
  // At most kEncodedRows values, of the rows `rows[0]`, `rows[1]` and so on.
  template <class Rows>
  void store(const Feature& feature, const Rows& rows, std::span<const double> values,
             std::size_t worker) {
    const Group& group = layout_.groups[feature.group];
    GroupBins& bins = bins_[feature.group];
    const std::size_t n = values.size();
    if (group.storage == Storage::wide) {
      for (std::size_t i = 0; i < n; ++i) bins.wide[rows[i]] = feature.mapper.bin_of(values[i]);
      return;
    }
    std::array<std::uint8_t, kEncodedRows> found;  // NOLINT(*-member-init): written next
    if (feature.mapper.is_categorical()) {
      for (std::size_t i = 0; i < n; ++i) found[i] = feature.mapper.bin_of_level(values[i]);
    } else {
      // Where training had no NaN, the model reads one as zero.
      const std::size_t nan_bin =
          feature.mapper.has_nan_bin() ? feature.n_bins - 1 : feature.zero_bin;
      searches_[&feature - layout_.features.data()].rank(values, nan_bin, found.data());
      for (std::size_t i = 0; i < n && feature.mapper.is_zero_missing(); ++i)
        found[i] = std::abs(values[i]) > kNearZero ? found[i] : static_cast<std::uint8_t>(nan_bin);
    }
    if (group.storage == Storage::dense) {
      std::uint8_t* column = &bins.dense.by_column[feature.column * n_rows_];
      for (std::size_t i = 0; i < n; ++i) column[rows[i]] = found[i];
      return;
    }
    for (std::size_t i = 0; i < n; ++i) {
      if (found[i] == feature.zero_bin) continue;
      pending_[feature.group][worker].push_back(
          {static_cast<Row>(rows[i]), {found[i], static_cast<std::uint32_t>(feature.column)}});
    }
  }

  void encode_dense_rows(std::size_t begin, std::size_t end, std::size_t worker) {
    struct Consecutive {
      std::size_t first;
      std::size_t operator[](std::size_t i) const { return first + i; }
    };
    const auto rows = selection_.rows.subspan(begin, end - begin);
    std::array<double, kEncodedRows> values{};
    for (const Feature& feature : layout_.features) {
      selection_.table.read(feature.source, rows, values.data());
      store(feature, Consecutive{begin}, {values.data(), rows.size()}, worker);
    }
  }

  // Sorts the values by column first, so that a feature's bounds are fetched once for many.
  void encode_sparse_rows(std::size_t begin, std::size_t end, std::size_t worker) {
    const Table& table = selection_.table;
    std::vector<std::size_t> starts(table.n_columns() + 1);
    for (const Row row : selection_.rows.subspan(begin, end - begin)) {
      table.for_each_stored(row, [&](std::size_t column, double) { ++starts[column]; });
    }
    std::partial_sum(starts.begin(), starts.end(), starts.begin());
    Buffer<Row> rows(starts.back());
    Buffer<double> values(starts.back());
    for (std::size_t row = end; row-- > begin;) {
      table.for_each_stored(selection_.rows[row], [&](std::size_t column, double value) {
        rows[--starts[column]] = static_cast<Row>(row);
        values[starts[column]] = value;
      });
    }
    for (const Feature& feature : layout_.features) {
      GroupBins& bins = bins_[feature.group];
      if (!bins.wide.empty()) std::fill_n(&bins.wide[begin], end - begin, feature.zero_bin);
      if (!bins.dense.by_column.empty()) {
        std::fill_n(&bins.dense.by_column[feature.column * n_rows_ + begin], end - begin,
                    feature.zero_bin);
      }
      const std::size_t last = starts[feature.source + 1];
      for (std::size_t at = starts[feature.source]; at < last; at += kEncodedRows) {
        store(feature, &rows[at], {&values[at], std::min(kEncodedRows, last - at)}, worker);
      }
    }
  }

  // The rows in a block: enough for a typical column to have several values in it.
  std::size_t sparse_block_rows() const {
    const Table& table = selection_.table;
    const std::size_t wanted = std::max<std::size_t>(kSparseBlockValues, table.n_columns());
    return kEncodedRows + wanted * table.n_rows() / std::max<std::size_t>(table.n_stored(), 1);
  }

  // Four columns at a time, as whole words.
  void copy_columns_to_rows(std::size_t begin, std::size_t end) {
    static constexpr std::array<std::uint8_t, kEncodedRows> kPadding{};
    const std::size_t n = end - begin;
    for (std::size_t g = 0; g < bins_.size() && layout_.groups[g].storage == Storage::dense; ++g) {
      const std::size_t n_columns = layout_.groups[g].features.size();
      const std::size_t stride = layout_.groups[g].row_bytes();
      GroupBins::Dense& dense = bins_[g].dense;
      for (std::size_t first = 0; first < n_columns; first += 4) {
        std::array<std::uint8_t, 4 * kEncodedRows> words;  // NOLINT(*-member-init): written next
        std::array<const std::uint8_t*, 4> columns{};
        for (std::size_t j = 0; j < 4; ++j) {
          columns[j] = first + j < n_columns ? &dense.by_column[(first + j) * n_rows_ + begin]
                                             : kPadding.data();
        }
        for (std::size_t i = 0; i < n; ++i) {
          for (std::size_t j = 0; j < 4; ++j) words[4 * i + j] = columns[j][i];
        }
        std::uint8_t* out = &dense.by_row[begin * stride + first];
        for (std::size_t i = 0; i < n; ++i) std::memcpy(out + i * stride, &words[4 * i], 4);
      }
    }
  }

  // Counting-sorts the group's values by row and by column. A column's are in the order of their
  // rows.
  void index_sparse_group(std::size_t g) {
    const Group& group = layout_.groups[g];
    GroupBins::Sparse& sparse = bins_[g].sparse;
    sparse.row_starts = Buffer<std::size_t>(n_rows_ + 1);
    sparse.column_starts.resize(group.features.size() + 1);
    for (const auto& values : pending_[g]) {
      for (const SparseValue& value : values) {
        check_interrupt(&value - values.data());
        ++sparse.row_starts[value.row];
        ++sparse.column_starts[value.place.column];
      }
    }
    // These are the ends for now; filling from the back turns them into the starts.
    for (const auto starts : {sparse.row_starts.span(), std::span(sparse.column_starts)}) {
      std::partial_sum(starts.begin(), starts.end(), starts.begin());
    }
    const std::size_t n_values = sparse.column_starts.back();
    for (const std::size_t index : group.features) {
      const Feature& feature = layout_.features[index];
      sparse.column_cells.push_back(layout_.panels[feature.panel].first_cell -
                                    layout_.first_sparse_cell + feature.lane());
    }
    sparse.row_values = Buffer<SparseBin>(n_values);
    sparse.column_rows = Buffer<Row>(n_values);
    sparse.column_bins = Buffer<std::uint8_t>(n_values);
    for (auto& values : pending_[g]) {
      for (const SparseValue& value : values) {
        check_interrupt(&value - values.data());
        sparse.row_values[--sparse.row_starts[value.row]] = value.place;
      }
      std::vector<SparseValue>().swap(values);
    }
    for (auto row = static_cast<Row>(n_rows_); row-- > 0;) {
      check_interrupt(row);
      for (std::size_t i = sparse.row_starts[row]; i < sparse.row_starts[row + 1]; ++i) {
        const std::size_t at = --sparse.column_starts[sparse.row_values[i].column];
        sparse.column_rows[at] = row;
        sparse.column_bins[at] = sparse.row_values[i].bin;
      }
    }
  }

  const Selection& selection_;
  const Layout& layout_;
  std::vector<GroupBins>& bins_;
  Threads threads_;
  std::size_t n_rows_;
  std::vector<RankSearch> searches_;                            // by feature
  std::vector<std::vector<std::vector<SparseValue>>> pending_;  // by group and worker
};

}  // namespace

std::vector<GroupBins> encode(const Selection& selection, const Layout& layout, Threads threads) {
  std::vector<GroupBins> bins(layout.groups.size());
  Encoder(selection, layout, bins, threads).run();
  return bins;
}

}  // namespace silvic
