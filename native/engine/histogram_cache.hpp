// Which children's histograms to build, and which to get by subtraction from their parents'.
//
// The histograms of leaves that may yet be split are kept, within a budget. When that is spent, the
// leaf with the least gain loses its histogram. If it is split after all, both its children are
// built from their rows, with the same result.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <utility>
#include <vector>

#include "learner/engine.hpp"

namespace silvic {

// `Stored` is an engine's histogram, with the methods `prepare` and `is_listed` of Histogram.
template <class Stored>
class HistogramCache {
 public:
  using Handle = std::unique_ptr<Stored>;

  // A leaf and the histogram that is being prepared for it.
  struct Child {
    LeafId leaf = 0;
    const NodeState* state = nullptr;
    bool is_searched = false;
    Handle histogram;
    Stored* sibling = nullptr;  // if set, `histogram` is the parent's, and this is to be subtracted

    Stored* to_build() const { return sibling == nullptr ? histogram.get() : nullptr; }
  };

  // The histograms that one batch needs are allowed whatever the capacity.
  HistogramCache(std::size_t capacity, std::function<Handle()> make)
      : make_(std::move(make)), capacity_(capacity) {}

  std::size_t capacity() const { return capacity_; }

  // Returns the root, which has no more than `n_rows`. No histogram may be in use.
  Child start_tree(Precision precision, std::size_t n_rows) {
    shrink_to(0);
    precision_ = precision;
    n_made_ = free_.size();
    return {0, nullptr, true, acquire(n_rows)};
  }

  // Returns each leaf's left child and then its right one.
  std::vector<Child> plan(std::span<const Expansion> batch, std::size_t n_splits_left) {
    // With n splits left, keeps only the n best leaves' histograms. The others are unlikely to be
    // needed.
    shrink_to(n_splits_left);
    std::vector<Child> children;
    children.reserve(2 * batch.size());
    for (const auto& [leaf, right, split, states, is_searched] : batch) {
      children.push_back({leaf, states[0], is_searched[0], nullptr});
      children.push_back({right, states[1], is_searched[1], nullptr});
      plan(take({split->gain, leaf}), children.end()[-2], children.back());
    }
    return children;
  }

  // `found` has a split for each child that was searched. Returns one for every child, and keeps
  // the histograms of those where it exists.
  std::vector<Split> settle(std::span<Child> children, std::span<Split> found) {
    std::vector<Split> splits(children.size());
    for (std::size_t i = 0, n_searched = 0; i < children.size(); ++i) {
      Child& child = children[i];
      if (child.is_searched) splits[i] = std::move(found[n_searched++]);
      if (splits[i].exists()) {
        kept_.emplace(LeafRank{splits[i].gain, child.leaf}, std::move(child.histogram));
      } else {
        release(std::move(child.histogram));
      }
    }
    return splits;
  }

 private:
  void plan(Handle of_parent, Child& left, Child& right) {
    const bool left_is_smaller = left.state->sums.count <= right.state->sums.count;
    Child& smaller = left_is_smaller ? left : right;
    Child& larger = left_is_smaller ? right : left;
    if (of_parent && !of_parent->is_listed() && larger.is_searched) {
      smaller.histogram = acquire(smaller.state->sums.count);
      larger.histogram = std::move(of_parent);
      larger.sibling = smaller.histogram.get();
      return;
    }
    release(std::move(of_parent));
    if (smaller.is_searched) smaller.histogram = acquire(smaller.state->sums.count);
    if (larger.is_searched) larger.histogram = acquire(larger.state->sums.count);
  }

  // Prepared for a leaf with this many rows.
  Handle acquire(std::size_t n_rows) {
    if (free_.empty() && n_made_ >= capacity_ && !kept_.empty()) shrink_to(kept_.size() - 1);
    if (free_.empty()) {
      ++n_made_;
      free_.push_back(make_());
    }
    Handle histogram = std::move(free_.back());
    free_.pop_back();
    histogram->prepare(precision_, n_rows);
    return histogram;
  }

  void release(Handle histogram) {
    if (histogram) free_.push_back(std::move(histogram));
  }

  // Null if it was evicted.
  Handle take(LeafRank rank) {
    auto entry = kept_.extract(rank);
    return entry ? std::move(entry.mapped()) : nullptr;
  }

  // Keeps only the best `n` leaves' histograms.
  void shrink_to(std::size_t n) {
    while (kept_.size() > n) release(take(kept_.rbegin()->first));
  }

  std::function<Handle()> make_;
  Precision precision_;
  std::size_t capacity_;
  std::size_t n_made_ = 0;
  std::map<LeafRank, Handle> kept_;
  std::vector<Handle> free_;
};

}  // namespace silvic
