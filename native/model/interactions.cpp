#include "model/interactions.hpp"

#include <algorithm>
#include <vector>

#include "model/row_block.hpp"
#include "model/walk.hpp"
#include "numeric/require.hpp"

namespace silvic {
namespace {

using shapley::Edge, shapley::kTourRows, shapley::Lanes, shapley::Path, shapley::Plan,
    shapley::Tour;

// Totals for only those pairs of slots that share a path, which in a wide model are few.
class PairTotals {
 public:
  struct Pair {
    std::uint32_t low;
    std::uint32_t high;
    Lanes total;
  };

  void reset(std::size_t n_slots) {
    numbers_.resize(index_of(0, n_slots));
    for (const Pair& pair : pairs_) numbers_[index_of(pair.low, pair.high)] = 0;
    pairs_.clear();
  }

  Lanes& of(std::uint32_t one, std::uint32_t other) {
    const auto [low, high] = std::minmax(one, other);
    std::size_t& number = numbers_[index_of(low, high)];
    if (number == 0) {
      pairs_.push_back({low, high, {}});
      number = pairs_.size();
    }
    return pairs_[number - 1].total;
  }

  // In the order of first use, which depends only on the trees.
  std::span<const Pair> pairs() const { return pairs_; }

 private:
  static std::size_t index_of(std::size_t low, std::size_t high) {
    return high * (high - 1) / 2 + low;
  }

  std::vector<std::size_t> numbers_;  // a place in `pairs_` counted from 1, or 0 for none
  std::vector<Pair> pairs_;
};

// A distinct feature on the current path.
struct Tested {
  std::uint32_t slot;
  std::uint32_t depth;  // of the last edge on it
};

// One thread's memory for a walk.
struct Walker {
  Path path;
  PairTotals totals;
  std::vector<Tested> tested;  // by place
  std::vector<double> ratios;  // by place and point, for a row that passes
  std::vector<Lanes> changes;  // by point: the current edge's change, times the sum below it
};

// Records that the last edge on this edge's feature is now the one at `depth`, with this z.
SILVIC_LOOP void set_last(const Edge& edge, std::uint32_t depth, double z,
                          std::span<const QuadraturePoint> points, Walker& walker) {
  walker.tested[edge.place] = {edge.slot, depth};
  double* ratios = &walker.ratios[edge.place * points.size()];
  for (std::size_t q = 0; q < points.size(); ++q) {
    ratios[q] = shapley::ratio_if_passing(z, points[q].t);
  }
}

// Pairs the edge's feature with each other one above. Call it just before going up the edge.
SILVIC_LOOP void credit_pairs(const Edge& edge, std::span<const QuadraturePoint> points,
                              Walker& walker) {
  const Path& path = walker.path;
  const Lanes before = path.passes[edge.earlier];
  const Lanes now = path.passes[edge.depth];
  Lanes if_failing{};  // the same for every other feature
  for (std::size_t q = 0; q < points.size(); ++q) {
    const auto [passes, fails] = shapley::change_at(edge, points[q]);
    const double ratio = shapley::ratio_if_failing(points[q].t);
    const double* __restrict below = path.products[edge.depth * points.size() + q].data();
    double* __restrict change = walker.changes[q].data();
    for (std::size_t i = 0; i < kTourRows; ++i) {
      change[i] = before[i] * below[i] * (now[i] != 0 ? passes : fails);
      if_failing[i] += change[i] * ratio;
    }
  }
  for (std::size_t place = 0; place < edge.n_features; ++place) {
    if (place == edge.place) continue;
    Lanes if_passing{};
    for (std::size_t q = 0; q < points.size(); ++q) {
      const double ratio = walker.ratios[place * points.size() + q];
      for (std::size_t i = 0; i < kTourRows; ++i) if_passing[i] += walker.changes[q][i] * ratio;
    }
    const Tested other = walker.tested[place];
    const double* __restrict passes = path.passes[other.depth].data();
    double* __restrict total = walker.totals.of(edge.slot, other.slot).data();
    for (std::size_t i = 0; i < kTourRows; ++i) {
      total[i] += passes[i] * if_passing[i] + (1 - passes[i]) * if_failing[i];
    }
  }
}

SILVIC_LOOP void take_pair_tour(const Tour& tour, const double* values, Walker* walker) {
  walker->tested.resize(tour.most_features);
  walker->ratios.resize(tour.most_features * tour.points.size());
  walker->changes.resize(tour.points.size());
  start_at_root(tour, walker->path);
  for (const auto [index, is_down] : tour.moves) {
    const Edge& edge = tour.edges[index];
    if (is_down) {
      go_down(edge, tour.points, values, walker->path);
      set_last(edge, edge.depth, edge.z(), tour.points, *walker);
    } else {
      if (index % 16 == 0) check_interrupt();  // one very deep tree can take seconds
      credit_pairs(edge, tour.points, *walker);
      go_up(edge, tour.points, walker->path);
      set_last(edge, edge.earlier, edge.z_before, tour.points, *walker);
    }
  }
}

// Writes one lane's totals to a matrix of zeros, whose entries lie `stride` apart.
void write_matrix(const Walker& walker, std::size_t lane, std::span<const std::uint32_t> used,
                  std::size_t n_features, std::size_t stride, double* out) {
  const auto at = [&](std::size_t one, std::size_t other) -> double& {
    return out[(used[one] * n_features + used[other]) * stride];
  };
  for (std::size_t slot = 0; slot < used.size(); ++slot) {
    at(slot, slot) = walker.path.totals[slot][lane];
  }
  for (const auto& [low, high, total] : walker.totals.pairs()) {
    const double half = total[lane] / 2;
    at(low, high) = at(high, low) = half;
    at(low, low) -= half;
    at(high, high) -= half;
  }
}

// A block's matrices can take gigabytes.
void fill_zeros(double* out, std::size_t size) {
  constexpr std::size_t kPiece = std::size_t{1} << 20;
  for (std::size_t done = 0; done < size; done += kPiece) {
    check_interrupt();
    std::fill_n(out + done, std::min(kPiece, size - done), 0);
  }
}

}  // namespace

void find_interactions(const Ensemble& model, const Table& table, std::span<const Row> rows,
                       double* out, Threads threads) {
  require(table.n_columns() == model.n_features, "X has the wrong number of features");
  table.check(rows);
  const std::size_t n_outputs = model.n_outputs();
  const std::size_t width = model.n_features * model.n_features * n_outputs;
  threads = threads.for_work(rows.size() * (300 * model.n_iterations() + width));
  for (std::size_t k = 0; k < n_outputs; ++k) {
    const Plan plan(model, k);
    std::vector<RowBlock> blocks(threads.count(), RowBlock(plan.used, kTourRows));
    std::vector<Walker> walkers(threads.count());
    threads.run_blocks(rows.size(), kTourRows, [&](auto begin, auto end, auto worker) {
      const double* values = blocks[worker].load(table, rows.subspan(begin, end - begin));
      if (k == 0) fill_zeros(out + begin * width, (end - begin) * width);
      Walker& walker = walkers[worker];
      walker.path.reset(plan);
      walker.totals.reset(plan.used.size());
      for (const Tour& tour : plan.tours) vectorized<take_pair_tour>(tour, values, &walker);
      for (std::size_t row = begin; row < end; ++row) {
        check_interrupt();
        write_matrix(walker, row - begin, plan.used, model.n_features, n_outputs,
                     out + row * width + k);
      }
    });
  }
}

}  // namespace silvic
