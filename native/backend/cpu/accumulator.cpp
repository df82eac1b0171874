#include "backend/cpu/accumulator.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <utility>

#include "backend/cpu/histogram_kernels.hpp"

namespace silvic::cpu {
namespace {

// A block's bins and packed gradients, and those of the next block, stay in the L2 cache.
constexpr std::size_t kGatheredRows = 1024;
constexpr std::size_t kMostAddedWords = 2;

// Rows are added to the histogram's own cells if those are `Words` wide. Otherwise they go to the
// room's, which are emptied into the histogram before any field can overflow.
template <std::size_t Words>
class Accumulator {
 public:
  // NOLINTNEXTLINE(*-member-init): the short runs are written before they are read
  Accumulator(const PanelJob& job, std::size_t n_rows, const Histogram& out, AccumulatorRoom& room)
      : format_(out.precision(), Words),
        gradients_(job.gradients),
        panels_(job.panels),
        first_(*panels_.front().panel),
        group_(job.data.layout().groups[first_.group]),
        bins_(job.data.bins(first_.group)),
        bundles_(job.bundles && n_rows >= job.bundles->least_rows() ? job.bundles : nullptr),
        n_plain_(bundles_ == nullptr ? panels_.size() : bundles_->n_plain_panels()),
        room_(room),
        out_(out),
        is_direct_(out.cells(first_).format.n_words() == Words) {
    const Panel& last = *panels_.back().panel;
    const std::size_t n_words = (last.first_cell + last.n_cells() - first_.first_cell) * Words;
    if (!is_direct_ && room.cells.size() < n_words) room.cells = Buffer<Word>(n_words);
    if (bundles_ == nullptr) return;
    const std::size_t table_words = bundles_->size() * kByteBins * Words;
    if (room.tables.size() < table_words) room.tables = Buffer<Word>(table_words);
    for (const PanelUse& use : panels_.subspan(n_plain_)) open(*use.panel);
  }

  void run(RowRuns runs, std::size_t begin, std::size_t end) {
    std::size_t start = 0;
    for (const auto run : runs) {
      const std::size_t from = std::max(begin, start);
      const std::size_t to = std::min(end, start + run.size());
      if (from < to) add_run(run.subspan(from - start, to - from));
      start += run.size();
    }
    add_short_runs();
    flush();
  }

 private:
  // With many threads a small leaf has many short runs, which are joined into one block.
  void add_run(std::span<const Row> rows) {
    if (rows.size() > kShortRun) return add_blocks(rows);
    if (n_short_ + rows.size() > short_runs_.size()) add_short_runs();
    std::ranges::copy(rows, &short_runs_[n_short_]);
    n_short_ += rows.size();
  }

  void add_short_runs() { add_blocks({short_runs_.data(), std::exchange(n_short_, 0)}); }

  void add_blocks(std::span<const Row> rows) {
    while (!rows.empty()) {
      if (n_held_ == format_.row_limit()) flush();
      const std::size_t n = std::min({rows.size(), kGatheredRows, format_.row_limit() - n_held_});
      add(rows.first(n), rows.first(std::min(2 * n, rows.size())).subspan(n));
      n_held_ += n;
      rows = rows.subspan(n);
    }
  }

  void add(std::span<const Row> rows, std::span<const Row> next_rows) {
    // Consecutive rows, such as a root's, are read where they lie.
    const bool in_place = vectorized<are_consecutive>(rows);
    std::array<IntegerGradient, kGatheredRows> gathered;  // NOLINT(*-member-init): written next
    if (!in_place) gather_gradients(gradients_, rows, gathered.data());
    vectorized<pack_rows<Words>>(format_, in_place ? gradients_ + rows.front() : gathered.data(),
                                 rows.size(), room_.packed.data());
    if (group_.storage == Storage::dense) {
      add_dense(rows, next_rows, in_place);
    } else {
      add_wide_rows<Words>(bins_.wide.data(), rows, room_.packed.data(), open(first_).words);
    }
    if (is_direct_) must_clear_ = false;
  }

  void add_dense(std::span<const Row> rows, std::span<const Row> next_rows, bool in_place) {
    const std::size_t lowest = first_.first_column;
    const PanelUse& last = panels_.back();
    const bool is_plain = bundles_ == nullptr;
    const std::size_t width = is_plain ? last.panel->first_column + last.used().back() + 1 - lowest
                                       : bundles_->n_updates();
    const std::uint8_t* bins = is_plain ? &bins_.dense.by_row[lowest] : bundles_->rows();
    const std::size_t row_bytes = is_plain ? group_.row_bytes() : bundles_->row_bytes();
    const std::size_t stride = std::max(std::bit_ceil(width), kLanes);
    constexpr std::array kGathers{gather_rows<8>, gather_rows<16>, gather_rows<32>,
                                  gather_rows<64>};
    if (!in_place)
      kGathers[std::countr_zero(stride / kLanes)](bins, row_bytes, rows, room_.gathered.data());
    const std::uint8_t* block = in_place ? bins + rows.front() * row_bytes : room_.gathered.data();
    const std::array<Upcoming, 3> upcoming{
        {{bins, row_bytes}, {gradients_, sizeof(IntegerGradient)}, {bins + stride - 1, row_bytes}}};
    const std::size_t n_upcoming = !is_large_ ? 0 : in_place ? 2 : 3;

    std::size_t n_passes = 0;
    const auto pass = [&](std::size_t column, const std::uint8_t* lanes, Word* cells) {
      const std::size_t k = n_passes++;
      return DensePass{block + column,
                       in_place ? row_bytes : stride,
                       lanes,
                       room_.packed.data(),
                       cells,
                       rows.size(),
                       next_rows.first(k < n_upcoming ? next_rows.size() : 0),
                       upcoming[k % upcoming.size()]};
    };
    for (const PanelUse& use : panels_.first(n_plain_)) {
      const DensePass own =
          pass(use.panel->first_column - lowest, use.lanes.data(), open(*use.panel).words);
      if (use.panel->n_lanes == kLanes) {
        add_dense_rows<Words, kLanes>(own, use.n_used);
      } else {
        add_dense_rows<Words, kLanes / 2>(own, use.n_used);
      }
    }
    // Passes are about equally wide, since a narrow one would wait for its own updates.
    const std::size_t n_bundles = is_plain ? 0 : bundles_->size();
    for (std::size_t b = 0, n_left = (n_bundles + kLanes - 1) / kLanes; n_left > 0; --n_left) {
      const std::size_t n = (n_bundles - b) / n_left;
      add_bundled_rows<Words>(
          pass(n_plain_ * kLanes + b, nullptr, &room_.tables[b * kByteBins * Words]), n);
      b += n;
    }
  }

  // The cells to add a block to. Clearing them only now leaves them in the L1 cache.
  Cells open(const Panel& panel) const {
    if (!is_direct_) {
      return {format_, &room_.cells[(panel.first_cell - first_.first_cell) * Words],
              panel.n_cells()};
    }
    if (must_clear_) out_.cells(panel).clear();
    return out_.cells(panel);
  }

  void flush() {
    if (bundles_ != nullptr) {
      Bundles::Panels cells;
      for (std::size_t p = n_plain_; p < panels_.size(); ++p) cells[p] = open(*panels_[p].panel);
      bundles_->spread(room_.tables.data(), cells);
    }
    for (const PanelUse& use : panels_) {
      const Cells out = out_.cells(*use.panel);
      if (must_clear_) out.clear();
      if (is_direct_) continue;
      const Cells held = open(*use.panel);
      out.add(held);
      held.clear();
    }
    n_held_ = 0;
    must_clear_ = false;
  }

  static constexpr std::size_t kShortRun = 128;
  // Below this many bytes of bins and gradients, the rows stay in the cache.
  static constexpr std::size_t kCachedBytes = std::size_t{1} << 20;

  CellFormat format_;
  const IntegerGradient* gradients_;
  std::span<const PanelUse> panels_;
  const Panel& first_;
  const Group& group_;
  const GroupBins& bins_;
  const Bundles* bundles_;
  std::size_t n_plain_;  // the panels that are not bundled
  AccumulatorRoom& room_;
  const Histogram& out_;
  bool is_direct_;
  bool is_large_ = bins_.dense.by_row.size() * 2 > kCachedBytes;
  bool must_clear_ = true;
  std::size_t n_held_ = 0;
  std::array<Row, kGatheredRows> short_runs_;
  std::size_t n_short_ = 0;
};

}  // namespace

void accumulate(const PanelJob& job, RowRuns runs, std::size_t begin, std::size_t end,
                const Histogram& out, AccumulatorRoom& room) {
  if (room.packed.empty()) {
    room.packed = Buffer<Word>(kGatheredRows * kMostAddedWords);
    room.gathered = Buffer<std::uint8_t>((kGatheredRows + 1) * Group::kMaxDenseColumns);
  }
  // Cells of one word are quicker to update, unless they have to be emptied too often.
  const Panel& panel = *job.panels.front().panel;
  const std::size_t worthwhile = std::max(CellFormat::kLeastBlockRows, 2 * panel.n_bins);
  const bool is_narrow = out.cells(panel).format.n_words() == 1;
  if (is_narrow || CellFormat(out.precision(), 1).row_limit() >= worthwhile) {
    Accumulator<1>(job, end - begin, out, room).run(runs, begin, end);
  } else {
    Accumulator<2>(job, end - begin, out, room).run(runs, begin, end);
  }
}

}  // namespace silvic::cpu
