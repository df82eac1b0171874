// Builds a leaf's histogram on the CPU, sharing the work between threads.
//
// Large leaves are cut by rows, so that each row is fetched once, and the threads' sums are then
// merged. Small leaves are cut by panels only, since merging would cost more than it saves.
#pragma once

#include <cstddef>
#include <optional>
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

  void start_tree(std::span<const std::size_t> features);
  void build(RowRuns runs, Histogram& out);

 private:
  // Panels of one group that are built together, from one packed copy of the gradients.
  using Job = std::span<const PanelUse>;
  using Task = std::vector<Job>;

  struct alignas(128) Worker {
    Buffer<Word> cells;  // all zero between jobs
    Buffer<Word> packed;
    Buffer<std::uint8_t> gathered;
    std::optional<Histogram> part;       // its sums of a leaf that is cut by rows
    std::vector<std::uint8_t> has_sums;  // there, for each of the tree's panels
  };

  template <std::size_t Words>
  class Accumulator;

  static Task make_jobs(std::span<const PanelUse> panels);
  std::size_t count_chunks(std::size_t n_rows, Threads threads) const;
  void run_job(Job job, RowRuns runs, std::size_t begin, std::size_t end, const Histogram& out,
               bool replaces, Worker& worker) const;
  void build_in_chunks(RowRuns runs, std::size_t n_rows, std::size_t n_chunks, Histogram& out,
                       Threads threads);

  const Dataset& data_;
  std::span<const IntegerGradient> gradients_;
  Threads threads_;
  SparseBuilder sparse_;
  std::vector<PanelUse> panels_;  // the sparse ones aside
  std::vector<Task> by_group_;
  std::vector<Task> by_thread_;  // for leaves that have fewer chunks than there are threads
  std::size_t updates_per_row_ = 0;
  std::size_t n_cells_ = 0;
  std::vector<Worker> workers_;
};

}  // namespace silvic::cpu
