#include "data/layout.hpp"

#include <algorithm>
#include <bit>
#include <tuple>
#include <utility>

namespace silvic {
namespace {

// A sparse value takes 9 bytes and a dense one 2.
constexpr double kMaxSparseDensity = 0.1;
// Visiting a sparse row costs about as much as this many dense values.
constexpr std::size_t kMinSparseFeatures = 24;
// See SparseBin.
constexpr std::size_t kMaxSparseColumns = std::size_t{1} << 23;

void add_to_panel(Layout& layout, Feature& feature, Storage storage, std::size_t n_left) {
  if (feature.lane() == 0) {
    const bool is_half = storage == Storage::dense && n_left <= kLanes / 2;
    const std::size_t n_lanes = storage == Storage::wide ? 1 : is_half ? kLanes / 2 : kLanes;
    layout.panels.push_back({feature.group, feature.column, layout.n_cells, n_lanes, 0});
  }
  Panel& panel = layout.panels.back();
  panel.n_bins = std::max(panel.n_bins, feature.n_bins);
  feature.panel = layout.panels.size() - 1;
  layout.n_cells = panel.first_cell + panel.n_cells();
}

void pack(Layout& layout, std::vector<std::size_t> members, Storage storage,
          std::size_t max_columns, std::size_t max_bins) {
  // Features of about one size share a panel, which leaves few of its cells empty. Missing
  // values make the search go through a panel twice, so features that have them stay together too.
  std::ranges::sort(members, {}, [&](std::size_t index) {
    const Feature& own = layout.features[index];
    return std::tuple(std::countl_zero(own.n_bins - 1), own.mapper.has_nan_bin(), index);
  });
  std::size_t n_left = members.size();
  for (const std::size_t index : members) {
    Feature& feature = layout.features[index];
    if (index == members.front() || layout.groups.back().features.size() == max_columns ||
        layout.groups.back().n_bins + feature.n_bins > max_bins) {
      layout.groups.push_back({storage, {}, 0});
    }
    Group& group = layout.groups.back();
    feature.group = layout.groups.size() - 1;
    feature.column = group.features.size();
    feature.offset = layout.n_bins;
    group.features.push_back(index);
    group.n_bins += feature.n_bins;
    layout.n_bins += feature.n_bins;
    add_to_panel(layout, feature, storage, n_left--);
  }
}

}  // namespace

Layout plan_layout(std::vector<BinMapper> mappers, std::size_t n_sparse_groups) {
  Layout layout;
  std::vector<std::size_t> dense;
  std::vector<std::size_t> wide;
  std::vector<std::size_t> sparse;
  for (std::size_t source = 0; source < mappers.size(); ++source) {
    BinMapper& mapper = mappers[source];
    const std::size_t n_bins = mapper.n_bins();
    if (n_bins == 1) continue;
    auto& narrow = mapper.density() <= kMaxSparseDensity ? sparse : dense;
    (n_bins > kByteBins ? wide : narrow).push_back(layout.features.size());
    layout.rarest_rows = std::min(layout.rarest_rows, mapper.rarest_rows());
    const Bin zero_bin = mapper.bin_of(0);
    layout.features.push_back({std::move(mapper), source, n_bins, zero_bin});
  }
  if (sparse.size() < kMinSparseFeatures) {
    dense.insert(dense.end(), sparse.begin(), sparse.end());
    std::sort(dense.begin(), dense.end());
    sparse.clear();
  }
  const std::size_t sparse_panels = sparse.size() / (kLanes * n_sparse_groups) + 1;
  const std::size_t sparse_columns =
      std::clamp(sparse_panels * kLanes, kMinSparseFeatures, kMaxSparseColumns);
  pack(layout, dense, Storage::dense, Group::kMaxDenseColumns, Group::kMaxDenseBins);
  pack(layout, wide, Storage::wide, 1, BinMapper::kMaxLevels + 1);
  layout.first_sparse_cell = layout.n_cells;
  pack(layout, sparse, Storage::sparse, sparse_columns, kMaxSparseColumns * kByteBins);
  return layout;
}

std::vector<PanelUse> Layout::panels_of(std::span<const std::size_t> used) const {
  std::vector<unsigned> lanes(panels.size());
  for (const std::size_t index : used) lanes[features[index].panel] |= 1U << features[index].lane();
  std::vector<PanelUse> uses;
  for (std::size_t p = 0; p < panels.size(); ++p) {
    if (lanes[p] == 0) continue;
    PanelUse& use = uses.emplace_back();
    use.panel = &panels[p];
    for (std::uint8_t lane = 0; lane < kLanes; ++lane) {
      if ((lanes[p] >> lane & 1) != 0) use.lanes[use.n_used++] = lane;
    }
  }
  return uses;
}

}  // namespace silvic
