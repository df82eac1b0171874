// The histograms of leaves that may yet be split, kept for sibling subtraction within a budget.
//
// When the budget is spent, the leaf with the least gain loses its histogram. If that leaf is split
// after all, both its children are built from their rows, with the same result.
#pragma once

#include <algorithm>
#include <map>
#include <memory>
#include <utility>
#include <vector>

#include "learner/grown_tree.hpp"

namespace silvic {

class HistogramCache {
 public:
  using Handle = std::unique_ptr<Histogram>;

  // Two histograms, which one split needs, are allowed whatever the budget.
  HistogramCache(const Dataset& data, std::size_t budget)
      : data_(data),
        capacity_(budget / std::max<std::size_t>(Histogram::bytes(data.layout()), 1)) {}

  // No histogram may be in use.
  void start_tree(Precision precision) {
    shrink_to(0);
    precision_ = precision;
    n_made_ = free_.size();
  }

  // Prepared for a leaf with this many rows.
  Handle acquire(std::size_t n_rows) {
    if (free_.empty() && n_made_ >= capacity_ && !kept_.empty()) drop_last();
    if (free_.empty()) {
      ++n_made_;
      free_.push_back(std::make_unique<Histogram>(data_));
    }
    Handle histogram = std::move(free_.back());
    free_.pop_back();
    histogram->prepare(precision_, n_rows);
    return histogram;
  }

  void release(Handle histogram) {
    if (histogram) free_.push_back(std::move(histogram));
  }

  void keep(LeafRank rank, Handle histogram) { kept_.emplace(rank, std::move(histogram)); }

  // Null if it was evicted.
  Handle take(LeafRank rank) {
    auto entry = kept_.extract(rank);
    return entry ? std::move(entry.mapped()) : nullptr;
  }

  // Keeps only the best `n` leaves' histograms.
  void shrink_to(std::size_t n) {
    while (kept_.size() > n) drop_last();
  }

 private:
  void drop_last() { release(take(kept_.rbegin()->first)); }

  const Dataset& data_;
  Precision precision_;
  std::size_t capacity_;
  std::size_t n_made_ = 0;
  std::map<LeafRank, Handle> kept_;
  std::vector<Handle> free_;
};

}  // namespace silvic
