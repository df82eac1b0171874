#include "data/layout.hpp"

#include <algorithm>
#include <utility>

namespace silvic {
namespace {

// A sparse value takes 9 bytes and a dense one 2.
constexpr double kMaxSparseDensity = 0.1;
// Visiting a sparse row costs about as much as this many dense values.
constexpr std::size_t kMinSparseFeatures = 24;
// See SparseBin.
constexpr std::size_t kMaxSparseColumns = std::size_t{1} << 23;

void pack(Layout& layout, const std::vector<std::size_t>& members, Storage storage,
          std::size_t max_columns, std::size_t max_bins) {
  for (const std::size_t index : members) {
    Feature& feature = layout.features[index];
    if (index == members.front() || layout.groups.back().features.size() == max_columns ||
        layout.groups.back().n_bins + feature.n_bins > max_bins) {
      layout.groups.push_back({storage, {}, layout.n_bins, 0});
    }
    Group& group = layout.groups.back();
    feature.group = layout.groups.size() - 1;
    feature.column = group.features.size();
    feature.offset = layout.n_bins;
    group.features.push_back(index);
    group.n_bins += feature.n_bins;
    layout.n_bins += feature.n_bins;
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
    const Bin zero_bin = mapper.bin_of(0);
    layout.features.push_back({std::move(mapper), source, n_bins, zero_bin});
  }
  if (sparse.size() < kMinSparseFeatures) {
    dense.insert(dense.end(), sparse.begin(), sparse.end());
    std::sort(dense.begin(), dense.end());
    sparse.clear();
  }
  const std::size_t sparse_columns =
      std::clamp((sparse.size() + n_sparse_groups - 1) / n_sparse_groups, kMinSparseFeatures,
                 kMaxSparseColumns);
  pack(layout, dense, Storage::dense, Group::kMaxDenseColumns, Group::kMaxDenseBins);
  pack(layout, wide, Storage::wide, 1, BinMapper::kMaxLevels + 1);
  pack(layout, sparse, Storage::sparse, sparse_columns, kMaxSparseColumns * kByteBins);
  for (const std::size_t index : sparse) layout.n_sparse_bins += layout.features[index].n_bins;
  return layout;
}

}  // namespace silvic
