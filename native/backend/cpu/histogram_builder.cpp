#include "backend/cpu/histogram_builder.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

namespace silvic::cpu {
namespace {

// If each thread gets this many tasks, a slow core doesn't hold up the others.
constexpr std::size_t kTasksPerThread = 4;
// But none is cut shorter than this many nanoseconds for that.
constexpr std::size_t kLongShare = 100'000;

constexpr double kUpdateCost = 0.35;
constexpr double kFetchCost = 1.5;  // of a row
constexpr double kCellCost = 0.4;
constexpr double kPieceCost = 200;
// Leaves are cut by panels until a share costs this many times as much as a piece's cells.
constexpr double kCellsPerShare = 6;

}  // namespace

GroupBundles bundle_features(const Dataset& data, Threads threads) {
  auto all = std::make_shared<std::vector<std::unique_ptr<Bundles>>>();
  for (std::size_t group = 0; group < data.layout().groups.size(); ++group)
    all->push_back(Bundles::of(data, group, threads));
  return all;
}

HistogramBuilder::HistogramBuilder(const Dataset& data, std::span<const IntegerGradient> gradients,
                                   Threads threads, GroupBundles bundles)
    : data_(data),
      gradients_(gradients),
      threads_(threads),
      bundles_(std::move(bundles)),
      sparse_(data, gradients, threads),
      rooms_(threads.count()) {}

void HistogramBuilder::start_tree(std::span<const std::size_t> features) {
  const Layout& layout = data_.layout();
  panels_ = layout.panels_of(features);
  sparse_.start_tree(panels_);
  std::erase_if(panels_, [&](const PanelUse& use) { return layout.is_sparse(*use.panel); });

  group_starts_.assign(1, 0);
  usable_.clear();
  costs_.assign(1, {});
  for (std::size_t first = 0, end = 0; first < panels_.size(); first = end) {
    const std::size_t group = panels_[first].panel->group;
    std::size_t n_used = 0;
    for (; end < panels_.size() && panels_[end].panel->group == group; ++end)
      n_used += panels_[end].n_used;
    const bool is_whole = n_used == layout.groups[group].features.size();
    const Bundles* own = is_whole && bundles_ ? (*bundles_)[group].get() : nullptr;
    group_starts_.push_back(end);
    usable_.push_back(own);
    const auto n_updates = static_cast<double>(own == nullptr ? n_used : own->n_updates());
    for (const PanelUse& use : std::span(panels_).first(end).subspan(first)) {
      const double part = static_cast<double>(use.n_used) / static_cast<double>(n_used);
      costs_.push_back(
          {costs_.back().per_row + kUpdateCost * n_updates * part,
           costs_.back().of_cells + kCellCost * static_cast<double>(use.panel->n_cells())});
    }
  }
}

HistogramBuilder::Costs HistogramBuilder::costs(const Piece& piece) const {
  const Costs& first = costs_[piece.first_panel];
  const Costs& end = costs_[piece.end_panel];
  return {kFetchCost + end.per_row - first.per_row, kPieceCost + end.of_cells - first.of_cells};
}

double HistogramBuilder::cost(const Piece& piece) const {
  const auto [per_row, of_cells] = costs(piece);
  return per_row * static_cast<double>(piece.end - piece.begin) + of_cells;
}

void HistogramBuilder::cut_by_panels(const Piece& whole, double share_cost) {
  const double n_shares = cost(whole) / share_cost;
  const double wanted = std::min(2 * n_shares, kCellsPerShare * costs(whole).of_cells / share_cost);
  const auto n_cuts = std::min(static_cast<std::size_t>(wanted) + 1, panels_.size());
  // Cutting between groups costs nothing.
  const bool by_group = usable_.size() >= n_cuts;
  const std::size_t n = by_group ? usable_.size() : n_cuts;
  const auto start_of = [&](std::size_t k) {
    return by_group ? group_starts_[k] : panels_.size() * k / n;
  };
  for (std::size_t k = 0; k < n; ++k)
    strips_.push_back({whole.leaf, whole.begin, whole.end, start_of(k), start_of(k + 1)});
}

// The piece has the stretch from `start` on, on a scale where share s runs from s to s + 1.
void HistogramBuilder::cut_by_rows(const Piece& whole, double start, double length) {
  // Histograms that are too large for this have enough groups to share out.
  const std::size_t most_bytes = threads_.count() << 20;
  const auto [per_row, of_cells] = costs(whole);
  const auto least_rows = static_cast<std::size_t>(2 * of_cells / per_row) + 1;
  const auto n_rows = static_cast<double>(whole.end);
  const std::size_t first_part = n_parts_;
  Piece piece = whole;
  double edge = std::floor(start);
  do {
    const bool has_room = (n_parts_ + 1) * Histogram::bytes(data_.layout()) < most_bytes;
    piece.end = has_room && whole.end >= piece.begin + 2 * least_rows ? piece.begin : whole.end;
    while (piece.end < std::min(piece.begin + least_rows, whole.end))
      piece.end = static_cast<std::size_t>((++edge - start) / length * n_rows);
    if (piece.end + least_rows > whole.end) piece.end = whole.end;
    if (piece.begin > 0) {
      if (n_parts_ == parts_.size()) parts_.emplace_back(data_);
      piece.leaf.out = &parts_[n_parts_++];
      piece.leaf.out->prepare(whole.leaf.out->precision(), piece.end - piece.begin);
    }
    const double middle = static_cast<double>(piece.begin + piece.end + 1) / (2 * n_rows + 2);
    piece.share = static_cast<std::size_t>(start + length * middle);
    pieces_.push_back(piece);
    piece.begin = piece.end;
  } while (piece.begin < whole.end);
  for (std::size_t p = whole.first_panel; p < whole.end_panel && n_parts_ > first_part; ++p)
    merges_.push_back({whole.leaf.out, panels_[p].panel, first_part, n_parts_});
}

void HistogramBuilder::run(const Piece& piece, AccumulatorRoom& room) const {
  std::size_t g =
      std::ranges::upper_bound(group_starts_, piece.first_panel) - group_starts_.begin();
  for (std::size_t first = piece.first_panel; first < piece.end_panel; ++g) {
    const std::size_t end = std::min(group_starts_[g], piece.end_panel);
    const bool is_whole = first == group_starts_[g - 1] && end == group_starts_[g];
    accumulate({data_, gradients_.data(), std::span(panels_).subspan(first, end - first),
                is_whole ? usable_[g - 1] : nullptr},
               piece.leaf.runs, piece.begin, piece.end, *piece.leaf.out, room);
    first = end;
  }
}

void HistogramBuilder::merge(Threads threads) {
  std::size_t n_cells = 0;
  for (const Merge& own : merges_)
    n_cells += (own.end_part - own.first_part) * own.panel->n_cells();
  threads = threads.for_work(n_cells / 3);
  const std::size_t n_cuts = 2 * (threads.count() - 1) / merges_.size() + 1;
  threads.run(merges_.size() * n_cuts, [&](std::size_t task, auto) {
    const auto [out, panel, first_part, end_part] = merges_[task / n_cuts];
    const std::size_t first = panel->n_cells() * (task % n_cuts) / n_cuts;
    const std::size_t n = panel->n_cells() * (task % n_cuts + 1) / n_cuts - first;
    for (std::size_t k = first_part; k < end_part; ++k)
      out->cells(*panel).part(first, n).add(parts_[k].cells(*panel).part(first, n));
  });
}

void HistogramBuilder::build(std::span<const Leaf> leaves) {
  wholes_.clear();
  double total = 0;
  for (const Leaf& leaf : leaves) {
    std::size_t n_rows = 0;
    for (const auto run : leaf.runs) n_rows += run.size();
    sparse_.build(leaf.runs, n_rows, *leaf.out);
    wholes_.push_back({leaf, 0, n_rows, 0, panels_.size()});
    total += cost(wholes_.back());
  }
  const Threads threads = threads_.for_work(static_cast<std::size_t>(total));
  if (threads.count() == 1 || panels_.empty()) {
    for (const Piece& whole : wholes_) run(whole, rooms_[0]);
    return;
  }
  const std::size_t n_long = static_cast<std::size_t>(total) / (threads.count() * kLongShare);
  const std::size_t n_shares =
      threads.count() * std::clamp<std::size_t>(n_long, 1, kTasksPerThread);
  strips_.clear();
  pieces_.clear();
  merges_.clear();
  n_parts_ = 0;
  for (const Piece& whole : wholes_) cut_by_panels(whole, total / static_cast<double>(n_shares));
  total = 1;  // keeps the last piece inside the last share
  for (const Piece& strip : strips_) total += cost(strip);
  double start = 0;
  for (const Piece& strip : strips_) {
    const double length = cost(strip) * static_cast<double>(n_shares) / total;
    cut_by_rows(strip, start, length);
    start += length;
  }
  threads.run(n_shares, [&](std::size_t share, std::size_t worker) {
    for (const Piece& piece : std::ranges::equal_range(pieces_, share, {}, &Piece::share))
      run(piece, rooms_[worker]);
  });
  if (!merges_.empty()) merge(threads);
}

}  // namespace silvic::cpu
