#include "engine/linear_leaf_rows.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>
#include <utility>

#include "numeric/isa.hpp"

namespace silvic {
namespace {

constexpr std::size_t kPieceRows = 512;
constexpr std::size_t kRowNanoseconds = 8;
constexpr std::size_t kSummedFactors = 3;  // see Piece::factors

SILVIC_LOOP void drop_unknown(std::size_t n, const double* __restrict values,
                              double* __restrict counts) {
  for (std::size_t i = 0; i < n; ++i) counts[i] = std::abs(values[i]) < kInfinity ? counts[i] : 0;
}

// Of the values whose count is not 0, or with `AllFinite` of all finite ones. Compares integers,
// since a loop over their minimum and maximum vectorizes.
template <bool AllFinite>
SILVIC_LOOP Range range_of(std::size_t n, const double* __restrict values,
                           const double* __restrict counts) {
  const auto key = [](double x) { return flip_order(std::bit_cast<std::int64_t>(x)); };
  std::int64_t low = key(kInfinity);
  std::int64_t high = key(-kInfinity);
  for (std::size_t i = 0; i < n; ++i) {
    const double value = values[i];
    const bool is_taken = AllFinite ? std::abs(value) < kInfinity : counts[i] != 0;
    low = std::min(low, key(is_taken ? value : kInfinity));
    high = std::max(high, key(is_taken ? value : -kInfinity));
  }
  return {std::bit_cast<double>(flip_order(low)), std::bit_cast<double>(flip_order(high))};
}

SILVIC_LOOP std::int64_t sum_products(std::size_t n, const double* __restrict a,
                                      const double* __restrict b, FixedPoint grid) {
  std::int64_t sum = 0;
  for (std::size_t i = 0; i < n; ++i) sum += grid.encode(a[i] * b[i]);
  return sum;
}

// One leaf's ranges, in the order of a piece's, and the grids of its sums.
struct Frame {
  std::span<const Range> ranges;
  FixedPoint gradient_grid;
  FixedPoint hessian_grid;
  FixedPoint square_grid;
};

// Writes LeafMoments::sums, the squares and the count. `z` has room for two more runs than there
// are features.
SILVIC_LOOP void sum_moments(std::size_t n, const double* values, const double* factors,
                             const Frame& frame, double* z, std::int64_t* sums) {
  const std::size_t width = frame.ranges.size() - kSummedFactors + 1;
  const double* __restrict counts = factors + kSummedFactors * n;
  for (std::size_t a = 0; a + 1 < width; ++a) {
    const Range range = frame.ranges[a].is_wide() ? frame.ranges[a] : Range{-kInfinity, kInfinity};
    const double middle = frame.ranges[a].is_wide() ? range.middle() : 0;
    const double scale = 1 / range.radius();
    const double* __restrict x = values + a * n;
    double* __restrict own = z + a * n;
    for (std::size_t i = 0; i < n; ++i) {
      const double moved = (x[i] - middle) * scale;
      own[i] = counts[i] != 0 ? moved : 0;
    }
  }
  std::copy_n(counts, n, z + (width - 1) * n);
  double* __restrict weighted = z + width * n;
  for (std::size_t a = 0; a < width; ++a, sums += width + 1) {
    for (std::size_t i = 0; i < n; ++i) weighted[i] = factors[n + i] * z[a * n + i];
    for (std::size_t b = a; b < width; ++b) {
      sums[b] = sum_products(n, weighted, z + b * n, frame.hessian_grid);
    }
    sums[width] = sum_products(n, factors, z + a * n, frame.gradient_grid);
  }
  sums[0] = sum_products(n, factors + 2 * n, counts, frame.square_grid);
  sums[1] = std::count(counts, counts + n, 1.0);
}

Frame frame_of(std::span<const Range> ranges, std::int64_t n_rows) {
  const auto grid = [&](Range range) {
    return FixedPoint(std::max({-range.low, range.high, 0.0}), n_rows);
  };
  const auto of_factors = ranges.last(kSummedFactors);
  return {ranges, grid(of_factors[0]), grid(of_factors[1]), grid(of_factors[2])};
}

LeafMoments decode(std::vector<std::uint32_t> features, const Frame& frame,
                   std::span<const Range> extents, std::span<const std::int64_t> sums) {
  const std::size_t line = features.size() + 2;
  LeafMoments moments{std::move(features),
                      {frame.ranges.begin(), frame.ranges.end() - kSummedFactors},
                      {extents.begin(), extents.end()},
                      sums.back(),
                      frame.square_grid.decode(sums[sums.size() - 2]),
                      std::vector<double>(sums.size() - 2)};
  for (std::size_t i = 0; i < moments.sums.size(); ++i) {
    const bool is_gradient = i % line == line - 1;
    moments.sums[i] = (is_gradient ? frame.gradient_grid : frame.hessian_grid).decode(sums[i]);
  }
  return moments;
}

}  // namespace

void LinearLeafRows::cut_into_pieces(std::span<const std::size_t> tree_leaves,
                                     const RowLeaves& leaves) {
  order_.resize(data_.n_rows());
  std::vector<std::size_t> next(features_.size());
  const auto for_each_row = [&](const auto& use) {
    const auto visit_rows = [&](auto ids) {
      for (Row row = 0; row < order_.size(); ++row)
        use(row, tree_leaves[ids.empty() ? 0 : ids[row]]);
    };
    std::visit(visit_rows, leaves);
  };
  for_each_row([&](Row, std::size_t leaf) { ++next[leaf]; });
  pieces_.clear();
  for (std::size_t leaf = 0, begin = 0; leaf < next.size(); ++leaf) {
    const std::size_t end = begin + std::exchange(next[leaf], begin);
    for (std::size_t n = 0; begin < end; begin += n) {
      n = std::min(kPieceRows, end - begin);
      pieces_.push_back({leaf, std::span(order_).subspan(begin, n), RowBlock(features_[leaf], n)});
    }
  }
  for_each_row([&](Row row, std::size_t leaf) { order_[next[leaf]++] = row; });
}

void LinearLeafRows::load(Piece& piece, Flags in_bag) const {
  const std::size_t n = piece.rows.size();
  const std::size_t n_features = features_[piece.leaf].size();
  std::array<Row, kPieceRows> in_table;  // NOLINT(*-member-init): written before it is read
  piece.factors.resize((kSummedFactors + 1) * n);
  double* counts = &piece.factors[kSummedFactors * n];
  for (std::size_t i = 0; i < n; ++i) {
    in_table[i] = data_.selection().rows[piece.rows[i]];
    counts[i] = in_bag.empty() ? 1 : in_bag[piece.rows[i]];
  }
  piece.values = piece.block.load(data_.selection().table, std::span(in_table).first(n));
  for (std::size_t a = 0; a < n_features; ++a)
    vectorized<drop_unknown>(n, piece.values + a * n, counts);
  for (std::size_t i = 0; i < n; ++i) {
    const double gradient = piece.factors[i] = counts[i] * gradients_[piece.rows[i]];
    const double hessian = piece.factors[n + i] = counts[i] * hessians_[piece.rows[i]];
    piece.factors[2 * n + i] = hessian > 0 ? std::min(gradient / hessian * gradient, 1e280) : 0;
  }
  piece.ranges.resize(n_features + kSummedFactors);
  for (std::size_t a = 0; a < piece.ranges.size(); ++a) {
    const double* run =
        a < n_features ? piece.values + a * n : &piece.factors[(a - n_features) * n];
    piece.ranges[a] = vectorized<range_of<false>>(n, run, counts);
    if (a < n_features) piece.extents.push_back(vectorized<range_of<true>>(n, run, counts));
  }
}

std::vector<LeafMoments> LinearLeafRows::measure(std::vector<std::vector<std::uint32_t>> features,
                                                 std::span<const std::size_t> tree_leaves,
                                                 RowPlaces places, const Gradients& gradients) {
  features_ = std::move(features);
  gradients_.resize(data_.n_rows());
  hessians_.resize(data_.n_rows());
  gradients.write_all(gradients_, hessians_);
  cut_into_pieces(tree_leaves, places.leaf);
  const Threads threads = context_.threads.for_work(kRowNanoseconds * data_.n_rows());
  threads.run(pieces_.size(), [&](std::size_t k, auto) { load(pieces_[k], places.in_bag); });

  // All leaves' ranges are kept in one list, and their sums in another, so that shards need only
  // one exchange for each.
  std::vector<std::size_t> first_range{0};
  std::vector<std::size_t> first_sum{0};
  for (const auto& own : features_) {
    first_range.push_back(first_range.back() + 2 * own.size() + kSummedFactors);
    first_sum.push_back(first_sum.back() + (own.size() + 1) * (own.size() + 2) + 2);
  }
  std::vector<Range> ranges(first_range.back());
  for (const Piece& piece : pieces_) {
    Range* total = &ranges[first_range[piece.leaf]];
    for (const Range range : piece.ranges) total++->merge(range);
    for (const Range range : piece.extents) total++->merge(range);
  }
  merge_over_shards(ranges, context_.shards);
  std::vector<Frame> frames;
  for (std::size_t leaf = 0; leaf < features_.size(); ++leaf) {
    const auto own =
        std::span(ranges).subspan(first_range[leaf], features_[leaf].size() + kSummedFactors);
    frames.push_back(frame_of(own, data_.n_global_rows()));
  }

  std::vector<std::vector<double>> room(threads.count());
  threads.run(pieces_.size(), [&](std::size_t k, std::size_t worker) {
    Piece& piece = pieces_[k];
    room[worker].resize(std::max(room[worker].size(), piece.ranges.size() * piece.rows.size()));
    piece.sums.resize(first_sum[piece.leaf + 1] - first_sum[piece.leaf]);
    vectorized<sum_moments>(piece.rows.size(), piece.values, piece.factors.data(),
                            frames[piece.leaf], room[worker].data(), piece.sums.data());
  });
  std::vector<std::int64_t> sums(first_sum.back());
  for (const Piece& piece : pieces_) {
    std::int64_t* total = &sums[first_sum[piece.leaf]];
    for (const std::int64_t sum : piece.sums) *total++ += sum;
  }
  context_.shards.sum(sums);

  std::vector<LeafMoments> moments;
  for (std::size_t leaf = 0; leaf < features_.size(); ++leaf) {
    const auto own = std::span(sums).first(first_sum[leaf + 1]).subspan(first_sum[leaf]);
    const auto extents =
        std::span(ranges).first(first_range[leaf + 1]).last(features_[leaf].size());
    moments.push_back(decode(features_[leaf], frames[leaf], extents, own));
  }
  return moments;
}

void LinearLeafRows::add_to_scores(const Tree& tree, double* scores) const {
  const Threads threads = context_.threads.for_work(kRowNanoseconds * data_.n_rows());
  threads.run(pieces_.size(), [&](std::size_t k, auto) {
    const Piece& piece = pieces_[k];
    const std::size_t n = piece.rows.size();
    const LinearLeaf& leaf = tree.linear_leaves[piece.leaf];
    // In this copy, each term names its feature by its position in the piece's values.
    LinearLeaf placed = leaf;
    for (auto& term : placed.terms) term.feature = slot_of(features_[piece.leaf], term.feature);
    for (std::size_t i = 0; i < n; ++i) {
      scores[piece.rows[i]] += placed.output(tree.leaves[piece.leaf].value,
                                             [&](auto slot) { return piece.values[slot * n + i]; });
    }
  });
}

}  // namespace silvic
