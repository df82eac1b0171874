// Builds a leaf's histogram on the CPU, sharing the work between threads.
//
// Large leaves are cut by rows, so that each row is fetched once, and the parts are then merged.
// Small leaves are cut by features only, since merging would cost more than it saves.
#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "backend/backend.hpp"
#include "backend/cpu/sparse_builder.hpp"
#include "parallel/threads.hpp"

namespace silvic::cpu {

class HistogramBuilder {
 public:
  HistogramBuilder(const Dataset& data, std::span<const IntegerGradient> gradients,
                   Threads threads);

  void start_tree(Precision precision, std::span<const std::size_t> features);
  void build(RowRuns runs, Histogram& out);

 private:
  // Features of one group that are built together, from one packed copy of the gradients.
  struct Job {
    std::size_t group;
    std::span<const Feature* const> features;
  };
  using Task = std::vector<Job>;

  // A worker's memory. The cells are all zero between jobs.
  struct Scratch {
    Buffer<std::uint64_t> cells;
    Buffer<std::uint64_t> packed;
    Buffer<std::uint8_t> gathered;
  };

  template <class Cells>
  class Accumulator;

  static Task make_jobs(std::span<const Feature* const> features);
  std::vector<Task> share_features() const;
  std::size_t count_row_parts(std::size_t n_rows, Threads threads) const;
  void run_job(const Job& job, RowRuns runs, std::size_t begin, std::size_t end, Histogram& out,
               Scratch& scratch) const;
  void merge_parts(std::size_t n_parts, Histogram& out, Threads threads);

  const Dataset& data_;
  std::span<const IntegerGradient> gradients_;
  Threads threads_;
  SparseBuilder sparse_;
  Precision precision_;
  std::vector<const Feature*> features_;  // the sparse ones aside
  std::vector<Task> by_group_;
  std::vector<Task> by_thread_;  // for leaves that have fewer parts than there are threads
  std::size_t updates_per_row_ = 0;
  std::size_t n_bins_ = 0;
  std::size_t scratch_cells_ = 0;
  std::vector<Scratch> scratch_;
  std::vector<Histogram> parts_;
};

}  // namespace silvic::cpu
