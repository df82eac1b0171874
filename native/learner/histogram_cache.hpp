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

#include "backend/backend.hpp"

namespace silvic {

// A leaf's place in the queue: larger gains first, then lower ids.
struct LeafRank {
  double gain;
  LeafId leaf;

  friend bool operator<(LeafRank a, LeafRank b) {
    return a.gain > b.gain || (a.gain == b.gain && a.leaf < b.leaf);
  }
};

class HistogramCache {
 public:
  using Handle = std::unique_ptr<Histogram>;

  // Two histograms, which one split needs, are allowed whatever the budget.
  HistogramCache(const Layout& layout, bool unit_hessian, std::size_t budget)
      : layout_(layout),
        unit_hessian_(unit_hessian),
        capacity_(budget / std::max<std::size_t>(Histogram::bytes(layout), 1)) {}

  // Its contents are unspecified.
  Handle acquire() {
    if (free_.empty() && n_made_ >= capacity_ && !kept_.empty()) drop_last();
    if (free_.empty()) {
      ++n_made_;
      return std::make_unique<Histogram>(layout_, unit_hessian_);
    }
    Handle histogram = std::move(free_.back());
    free_.pop_back();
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

  const Layout& layout_;
  bool unit_hessian_;
  std::size_t capacity_;
  std::size_t n_made_ = 0;
  std::map<LeafRank, Handle> kept_;
  std::vector<Handle> free_;
};

}  // namespace silvic
