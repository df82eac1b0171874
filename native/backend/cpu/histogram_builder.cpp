#include "backend/cpu/histogram_builder.hpp"

#include <algorithm>
#include <array>
#include <bit>

#include "backend/cpu/histogram_kernels.hpp"

namespace silvic::cpu {
namespace {

// A block's bins and packed gradients, and those of the next block, stay in the L2 cache.
constexpr std::size_t kBlockRows = 1024;
constexpr std::size_t kWordsPerWideCell = 2;
// With this many groups a thread, sharing out whole groups is even enough.
constexpr std::size_t kTasksPerThread = 4;

std::size_t ceil_divide(std::size_t a, std::size_t b) { return (a + b - 1) / b; }

// Calls `use` on the pieces of positions [begin, end) in the runs joined end to end.
template <class Use>
void for_each_piece(RowRuns runs, std::size_t begin, std::size_t end, const Use& use) {
  std::size_t start = 0;
  for (const auto run : runs) {
    const std::size_t from = std::max(begin, start);
    const std::size_t to = std::min(end, start + run.size());
    if (from < to) use(run.subspan(from - start, to - from));
    start += run.size();
  }
}

}  // namespace

// Runs one job with one kind of cell, unpacking before any field can overflow.
template <class Cells>
class HistogramBuilder::Accumulator {
  using Cell = typename Cells::Cell;

 public:
  Accumulator(const HistogramBuilder& builder, const Job& job, Scratch& scratch, Histogram& out)
      : format_(builder.precision_),
        gradients_(builder.gradients_.data()),
        group_(builder.data_.layout().groups[job.group]),
        bins_(builder.data_.bins(job.group)),
        features_(job.features),
        cells_(reinterpret_cast<Cell*>(scratch.cells.data())),
        packed_(reinterpret_cast<Cell*>(scratch.packed.data())),
        gathered_(scratch.gathered.data()),
        out_(out) {}

  void run(RowRuns runs, std::size_t begin, std::size_t end) {
    for_each_piece(runs, begin, end, [&](std::span<const Row> rows) {
      while (!rows.empty()) {
        if (n_held_ == format_.row_limit()) flush();
        const std::size_t n = std::min({rows.size(), kBlockRows, format_.row_limit() - n_held_});
        add(rows.first(n), rows.first(std::min(2 * n, rows.size())).subspan(n));
        n_held_ += n;
        rows = rows.subspan(n);
      }
    });
    flush();
  }

 private:
  void add(std::span<const Row> rows, std::span<const Row> next_rows) {
    // Consecutive rows, such as a root's, are read where they lie.
    const bool in_place = vectorized<are_consecutive>(rows);
    std::array<IntegerGradient, kBlockRows> gathered;  // NOLINT(*-member-init): written next
    if (!in_place) gather_gradients(gradients_, rows, gathered.data());
    vectorized<pack_rows<Cells>>(format_, in_place ? gradients_ + rows.front() : gathered.data(),
                                 rows.size(), packed_);
    if (group_.storage == Storage::dense) {
      add_dense(rows, next_rows, in_place);
    } else {
      add_wide_rows(bins_.wide.data(), rows, packed_, cells_);
    }
  }

  void add_dense(std::span<const Row> rows, std::span<const Row> next_rows, bool in_place) {
    const std::size_t lowest = features_.front()->column;
    const std::size_t width = features_.back()->column - lowest + 1;
    const std::uint8_t* bins = &bins_.dense.by_row[lowest];
    const std::size_t row_bytes = group_.row_bytes();
    const std::size_t stride = std::max<std::size_t>(std::bit_ceil(width), 16);
    const auto gather = stride == 16   ? gather_rows<16>
                        : stride == 32 ? gather_rows<32>
                                       : gather_rows<64>;
    if (!in_place) gather(bins, row_bytes, rows, gathered_);
    const std::uint8_t* block = in_place ? bins + rows.front() * row_bytes : gathered_;
    const std::array<Upcoming, 3> upcoming{
        {{bins, row_bytes}, {gradients_, sizeof(IntegerGradient)}, {bins + stride - 1, row_bytes}}};
    const std::size_t n_upcoming = in_place ? 2 : 3;

    const std::size_t n = features_.size();
    const std::size_t n_passes = ceil_divide(n, kMaxPassColumns);
    for (std::size_t pass = 0; pass < n_passes; ++pass) {
      const std::size_t first = n * pass / n_passes;
      const std::size_t n_columns = n * (pass + 1) / n_passes - first;
      const std::size_t base = features_[first]->column;
      std::array<std::uint8_t, kMaxPassColumns> columns{};
      for (std::size_t j = 0; j < n_columns; ++j) {
        columns[j] = static_cast<std::uint8_t>(features_[first + j]->column - base);
      }
      add_dense_rows<Cell>({block + (base - lowest), in_place ? row_bytes : stride, columns.data(),
                            packed_, cells_ + first * kColumnCells, rows.size(),
                            next_rows.first(pass < n_upcoming ? next_rows.size() : 0),
                            upcoming[pass % upcoming.size()]},
                           n_columns);
    }
  }

  void flush() {
    for (std::size_t j = 0; j < features_.size(); ++j) {
      const Feature& feature = *features_[j];
      Cell* first = cells_ + j * kColumnCells;
      const BinSums out = out_.at(feature.offset);
      if (flushed_) {
        vectorized<flush_cells<Cells, true>>(format_, first, feature.n_bins, out);
      } else {
        vectorized<flush_cells<Cells, false>>(format_, first, feature.n_bins, out);
      }
    }
    n_held_ = 0;
    flushed_ = true;
  }

  Cells format_;
  const IntegerGradient* gradients_;
  const Group& group_;
  const GroupBins& bins_;
  std::span<const Feature* const> features_;
  Cell* cells_;
  Cell* packed_;
  std::uint8_t* gathered_;
  Histogram& out_;
  std::size_t n_held_ = 0;
  bool flushed_ = false;
};

HistogramBuilder::HistogramBuilder(const Dataset& data, std::span<const IntegerGradient> gradients,
                                   Threads threads)
    : data_(data),
      gradients_(gradients),
      threads_(threads),
      sparse_(data, gradients, threads),
      scratch_(threads.count()) {
  for (const Group& group : data.layout().groups) {
    if (group.storage == Storage::sparse) break;
    const bool dense = group.storage == Storage::dense;
    scratch_cells_ =
        std::max(scratch_cells_, dense ? group.features.size() * kColumnCells : group.n_bins);
  }
}

void HistogramBuilder::start_tree(Precision precision, std::span<const std::size_t> features) {
  const Layout& layout = data_.layout();
  if (precision.unit_hessian != precision_.unit_hessian) parts_.clear();
  precision_ = precision;
  sparse_.start_tree(precision, features);
  features_.clear();
  n_bins_ = 0;
  for (const std::size_t index : features) {
    const Feature& feature = layout.features[index];
    if (layout.is_sparse(feature)) continue;
    features_.push_back(&feature);
    n_bins_ += feature.n_bins;
  }
  std::ranges::sort(features_, {}, &Feature::offset);

  by_group_.clear();
  for (Job& job : make_jobs(features_)) by_group_.push_back({job});
  updates_per_row_ = features_.size() + 2 * by_group_.size();
  by_thread_ =
      by_group_.size() >= kTasksPerThread * threads_.count() ? by_group_ : share_features();
}

HistogramBuilder::Task HistogramBuilder::make_jobs(std::span<const Feature* const> features) {
  Task jobs;
  while (!features.empty()) {
    const std::size_t group = features.front()->group;
    const auto end = std::ranges::upper_bound(features, group, {}, &Feature::group);
    jobs.push_back({group, {features.begin(), end}});
    features = {end, features.end()};
  }
  return jobs;
}

// Equal shares, in which a feature's updates count as much as a byte's worth of bins.
std::vector<HistogramBuilder::Task> HistogramBuilder::share_features() const {
  const std::size_t n_shares = std::min(threads_.count(), ceil_divide(features_.size(), 4));
  const std::size_t total = n_bins_ + features_.size() * kByteBins;
  std::vector<Task> shares;
  for (std::size_t first = 0, end = 0, done = 0; end < features_.size(); first = end) {
    while (end < features_.size()) {
      const std::size_t cost = features_[end]->n_bins + kByteBins;
      if (end > first && (done + cost / 2) * n_shares > total * (shares.size() + 1)) break;
      done += cost;
      ++end;
    }
    shares.push_back(make_jobs(std::span(features_).subspan(first, end - first)));
  }
  return shares;
}

std::size_t HistogramBuilder::count_row_parts(std::size_t n_rows, Threads threads) const {
  // A part's own histogram costs about this many updates a bin to unpack and merge.
  constexpr std::size_t kUpdatesPerBin = 10;
  const std::size_t affordable = n_rows * updates_per_row_ / (kUpdatesPerBin * n_bins_);
  const std::size_t useful = ceil_divide(kTasksPerThread * threads.count(), by_group_.size());
  return std::max<std::size_t>(1, std::min({threads.count(), affordable, useful}));
}

void HistogramBuilder::run_job(const Job& job, RowRuns runs, std::size_t begin, std::size_t end,
                               Histogram& out, Scratch& scratch) const {
  if (scratch.cells.empty()) {
    scratch = {Buffer<std::uint64_t>(scratch_cells_ * kWordsPerWideCell),
               Buffer<std::uint64_t>(kBlockRows * kWordsPerWideCell),
               Buffer<std::uint8_t>((kBlockRows + 1) * Group::kMaxDenseColumns)};
  }
  // Narrow cells are quicker to update, unless they have to be unpacked too often.
  const Group& group = data_.layout().groups[job.group];
  const std::size_t worthwhile = group.storage == Storage::dense ? 2000 : 2 * group.n_bins;
  if (NarrowCells(precision_).row_limit() >= std::min(end - begin, worthwhile)) {
    Accumulator<NarrowCells>(*this, job, scratch, out).run(runs, begin, end);
  } else {
    Accumulator<WideCells>(*this, job, scratch, out).run(runs, begin, end);
  }
}

void HistogramBuilder::merge_parts(std::size_t n_parts, Histogram& out, Threads threads) {
  threads.run_blocks(features_.size(), 1, [&](auto j, auto, auto) {
    const Feature& feature = *features_[j];
    for (std::size_t part = 1; part < n_parts; ++part) {
      out.at(feature.offset).add(parts_[part - 1].at(feature.offset), feature.n_bins);
    }
  });
}

void HistogramBuilder::build(RowRuns runs, Histogram& out) {
  std::size_t n_rows = 0;
  for (const auto run : runs) n_rows += run.size();
  sparse_.build(runs, n_rows, out.sparse);
  if (features_.empty()) return;
  const Threads threads = threads_.for_work(n_rows * updates_per_row_ / 2 + n_bins_);
  const std::size_t n_parts = count_row_parts(n_rows, threads);
  while (parts_.size() + 1 < n_parts) {
    parts_.emplace_back(data_.layout(), precision_.unit_hessian);
  }

  const auto& tasks = n_parts < threads.count() ? by_thread_ : by_group_;
  threads.run(tasks.size() * n_parts, [&](std::size_t task, std::size_t worker) {
    const std::size_t part = task / tasks.size();
    for (const Job& job : tasks[task % tasks.size()]) {
      run_job(job, runs, n_rows * part / n_parts, n_rows * (part + 1) / n_parts,
              part == 0 ? out : parts_[part - 1], scratch_[worker]);
    }
  });
  if (n_parts > 1) merge_parts(n_parts, out, threads.for_work(n_parts * n_bins_));
}

}  // namespace silvic::cpu
