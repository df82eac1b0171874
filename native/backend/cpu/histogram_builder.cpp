#include "backend/cpu/histogram_builder.hpp"

#include <algorithm>
#include <array>
#include <bit>

#include "backend/cpu/histogram_kernels.hpp"

namespace silvic::cpu {
namespace {

// A block's bins and packed gradients, and those of the next block, stay in the L2 cache.
constexpr std::size_t kGatheredRows = 1024;
constexpr std::size_t kMostAddedWords = 2;
// If each thread gets at least this many feature groups, their shares are even enough without
// cutting groups into smaller tasks.
constexpr std::size_t kTasksPerThread = 4;

// Treats the runs as one list of rows, and calls `use` on each run's part of positions [begin,
// end).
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

// Runs one job. Rows are added to the histogram's own cells if those are `Words` wide. Otherwise
// they go to the worker's, which are emptied into the histogram before any field can overflow.
template <std::size_t Words>
class HistogramBuilder::Accumulator {
 public:
  Accumulator(const HistogramBuilder& builder, Job job, Worker& worker, const Histogram& out,
              bool replaces)
      : format_(out.precision(), Words),
        gradients_(builder.gradients_.data()),
        job_(job),
        first_(*job.front().panel),
        group_(builder.data_.layout().groups[first_.group]),
        bins_(builder.data_.bins(first_.group)),
        worker_(worker),
        out_(out),
        is_direct_(out.cells(first_).format.n_words() == Words),
        must_clear_(replaces) {
    const Panel& last = *job.back().panel;
    const std::size_t n_words = (last.first_cell + last.n_cells() - first_.first_cell) * Words;
    if (!is_direct_ && worker.cells.size() < n_words) worker.cells = Buffer<Word>(n_words);
  }

  void run(RowRuns runs, std::size_t begin, std::size_t end) {
    for_each_piece(runs, begin, end, [&](std::span<const Row> rows) {
      while (!rows.empty()) {
        if (n_held_ == format_.row_limit()) flush();
        const std::size_t n = std::min({rows.size(), kGatheredRows, format_.row_limit() - n_held_});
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
    std::array<IntegerGradient, kGatheredRows> gathered;  // NOLINT(*-member-init): written next
    if (!in_place) gather_gradients(gradients_, rows, gathered.data());
    vectorized<pack_rows<Words>>(format_, in_place ? gradients_ + rows.front() : gathered.data(),
                                 rows.size(), worker_.packed.data());
    if (group_.storage == Storage::dense) {
      add_dense(rows, next_rows, in_place);
    } else {
      add_wide_rows<Words>(bins_.wide.data(), rows, worker_.packed.data(), open(first_).words);
    }
    if (is_direct_) must_clear_ = false;
  }

  void add_dense(std::span<const Row> rows, std::span<const Row> next_rows, bool in_place) {
    const std::size_t lowest = first_.first_column;
    const std::size_t width =
        job_.back().panel->first_column + job_.back().used().back() + 1 - lowest;
    const std::uint8_t* bins = &bins_.dense.by_row[lowest];
    const std::size_t row_bytes = group_.row_bytes();
    const std::size_t stride = std::max<std::size_t>(std::bit_ceil(width), 16);
    const auto gather = stride == 16   ? gather_rows<16>
                        : stride == 32 ? gather_rows<32>
                                       : gather_rows<64>;
    if (!in_place) gather(bins, row_bytes, rows, worker_.gathered.data());
    const std::uint8_t* block =
        in_place ? bins + rows.front() * row_bytes : worker_.gathered.data();
    const std::array<Upcoming, 3> upcoming{
        {{bins, row_bytes}, {gradients_, sizeof(IntegerGradient)}, {bins + stride - 1, row_bytes}}};
    const std::size_t n_upcoming = in_place ? 2 : 3;

    for (std::size_t pass = 0; pass < job_.size(); ++pass) {
      const PanelUse& use = job_[pass];
      const DensePass updates{block + (use.panel->first_column - lowest),
                              in_place ? row_bytes : stride,
                              use.lanes.data(),
                              worker_.packed.data(),
                              open(*use.panel).words,
                              rows.size(),
                              next_rows.first(pass < n_upcoming ? next_rows.size() : 0),
                              upcoming[pass % upcoming.size()]};
      if (use.panel->n_lanes == kLanes) {
        add_dense_rows<Words, kLanes>(updates, use.n_used);
      } else {
        add_dense_rows<Words, kLanes / 2>(updates, use.n_used);
      }
    }
  }

  // The cells to add a block to. Clearing them only now leaves them in the L1 cache.
  Cells open(const Panel& panel) const {
    if (!is_direct_) {
      return {format_, &worker_.cells[(panel.first_cell - first_.first_cell) * Words],
              panel.n_cells()};
    }
    if (must_clear_) out_.cells(panel).clear();
    return out_.cells(panel);
  }

  void flush() {
    for (const PanelUse& use : job_) {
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

  CellFormat format_;
  const IntegerGradient* gradients_;
  Job job_;
  const Panel& first_;
  const Group& group_;
  const GroupBins& bins_;
  Worker& worker_;
  const Histogram& out_;
  bool is_direct_;
  bool must_clear_;
  std::size_t n_held_ = 0;
};

HistogramBuilder::HistogramBuilder(const Dataset& data, std::span<const IntegerGradient> gradients,
                                   Threads threads)
    : data_(data),
      gradients_(gradients),
      threads_(threads),
      sparse_(data, gradients, threads),
      workers_(threads.count()) {}

void HistogramBuilder::start_tree(std::span<const std::size_t> features) {
  const Layout& layout = data_.layout();
  panels_ = layout.panels_of(features);
  sparse_.start_tree(panels_);
  std::erase_if(panels_, [&](const PanelUse& use) { return layout.is_sparse(*use.panel); });

  by_group_.clear();
  for (const Job job : make_jobs(panels_)) by_group_.push_back({job});
  updates_per_row_ = 2 * by_group_.size();
  n_cells_ = 0;
  for (const PanelUse& use : panels_) {
    updates_per_row_ += use.n_used;
    n_cells_ += use.panel->n_cells();
  }
  by_thread_ = by_group_;
  if (by_group_.size() >= kTasksPerThread * threads_.count()) return;
  by_thread_.resize(std::min(threads_.count(), panels_.size()));
  for (std::size_t i = 0, n = by_thread_.size(); i < n; ++i) {
    by_thread_[i] = make_jobs(
        std::span(panels_).first(panels_.size() * (i + 1) / n).subspan(panels_.size() * i / n));
  }
}

HistogramBuilder::Task HistogramBuilder::make_jobs(std::span<const PanelUse> panels) {
  const auto group_of = [](const PanelUse& use) { return use.panel->group; };
  Task jobs;
  while (!panels.empty()) {
    const auto end = std::ranges::upper_bound(panels, group_of(panels.front()), {}, group_of);
    jobs.emplace_back(panels.begin(), end);
    panels = {end, panels.end()};
  }
  return jobs;
}

std::size_t HistogramBuilder::count_chunks(std::size_t n_rows, Threads threads) const {
  // A thread's own sums cost about this many updates a cell to clear and merge.
  constexpr std::size_t kUpdatesPerCell = 8;
  constexpr std::size_t kLeastChunkRows = 8000;
  constexpr std::size_t kMostPartBytes = std::size_t{128} << 20;
  const std::size_t n = threads.count();
  if (n == 1 || by_group_.size() >= kTasksPerThread * n ||
      n * n_cells_ * sizeof(Sums) > kMostPartBytes)
    return 1;
  const std::size_t affordable = n_rows * updates_per_row_ / (kUpdatesPerCell * n_cells_);
  if (affordable < n) return std::max<std::size_t>(affordable, 1);
  return n * std::clamp<std::size_t>(n_rows / (n * kLeastChunkRows), 1, 2 * kTasksPerThread);
}

void HistogramBuilder::run_job(Job job, RowRuns runs, std::size_t begin, std::size_t end,
                               const Histogram& out, bool replaces, Worker& worker) const {
  if (worker.packed.empty()) {
    worker.packed = Buffer<Word>(kGatheredRows * kMostAddedWords);
    worker.gathered = Buffer<std::uint8_t>((kGatheredRows + 1) * Group::kMaxDenseColumns);
  }
  // Cells of one word are quicker to update, unless they have to be emptied too often.
  const Panel& panel = *job.front().panel;
  const std::size_t worthwhile = std::max(CellFormat::kLeastBlockRows, 2 * panel.n_bins);
  const bool is_narrow = out.cells(panel).format.n_words() == 1;
  if (is_narrow || CellFormat(out.precision(), 1).row_limit() >= worthwhile) {
    Accumulator<1>(*this, job, worker, out, replaces).run(runs, begin, end);
  } else {
    Accumulator<2>(*this, job, worker, out, replaces).run(runs, begin, end);
  }
}

// Each thread adds up the chunks that it takes. The first does so in `out`.
void HistogramBuilder::build_in_chunks(RowRuns runs, std::size_t n_rows, std::size_t n_chunks,
                                       Histogram& out, Threads threads) {
  const auto workers = std::span(workers_).first(threads.count());
  for (Worker& worker : workers) worker.has_sums.assign(panels_.size(), 0);
  for (Worker& worker : workers.subspan(1)) {
    if (!worker.part) worker.part.emplace(data_);
    worker.part->prepare(out.precision(), out.n_rows());
  }
  const auto& tasks = n_chunks < threads.count() ? by_thread_ : by_group_;
  threads.run(tasks.size() * n_chunks, [&](std::size_t task, std::size_t w) {
    const std::size_t chunk = task / tasks.size();
    Worker& worker = workers[w];
    for (const Job job : tasks[task % tasks.size()]) {
      std::uint8_t* has_sums = &worker.has_sums[job.data() - panels_.data()];
      run_job(job, runs, n_rows * chunk / n_chunks, n_rows * (chunk + 1) / n_chunks,
              worker.part ? *worker.part : out, *has_sums == 0, worker);
      std::fill_n(has_sums, job.size(), 1);
    }
  });
  threads.for_work(workers.size() * n_cells_ / 2).run(panels_.size(), [&](std::size_t p, auto) {
    const Panel& panel = *panels_[p].panel;
    if (workers[0].has_sums[p] == 0) out.cells(panel).clear();
    for (const Worker& worker : workers) {
      if (worker.part && worker.has_sums[p] != 0) out.cells(panel).add(worker.part->cells(panel));
    }
  });
}

void HistogramBuilder::build(RowRuns runs, Histogram& out) {
  std::size_t n_rows = 0;
  for (const auto run : runs) n_rows += run.size();
  sparse_.build(runs, n_rows, out);
  if (panels_.empty()) return;
  const Threads threads = threads_.for_work(n_rows * updates_per_row_ / 2 + n_cells_);
  if (const std::size_t n_chunks = count_chunks(n_rows, threads); n_chunks > 1) {
    build_in_chunks(runs, n_rows, n_chunks, out, threads);
    return;
  }
  const auto& tasks = threads.count() > 1 ? by_thread_ : by_group_;
  threads.run(tasks.size(), [&](std::size_t task, std::size_t worker) {
    for (const Job job : tasks[task]) run_job(job, runs, 0, n_rows, out, true, workers_[worker]);
  });
}

}  // namespace silvic::cpu
