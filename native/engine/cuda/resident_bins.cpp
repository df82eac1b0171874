#include "engine/cuda/resident_bins.hpp"

#include <algorithm>

namespace silvic::cuda {
namespace {

bool is_wide(const Feature& feature) { return feature.n_bins > kByteBins; }

// Writes one feature's bins of some rows into its lane of a strip.
void fill_lane(const Dataset& data, const Feature& feature, std::size_t begin, std::size_t end,
               std::uint8_t* lane) {
  const GroupBins& bins = data.bins(feature.group);
  if (!data.layout().is_sparse(feature)) {
    const std::uint8_t* column = &bins.dense.by_column[feature.column * data.n_rows()];
    for (std::size_t row = begin; row < end; ++row) lane[row * kStripLanes] = column[row];
    return;
  }
  for (std::size_t row = begin; row < end; ++row) lane[row * kStripLanes] = feature.zero_bin;
  const Row* rows = bins.sparse.column_rows.data();
  const Row* last = rows + bins.sparse.column_starts[feature.column + 1];
  for (const Row* row =
           std::lower_bound(rows + bins.sparse.column_starts[feature.column], last, begin);
       row != last && *row < end; ++row) {
    lane[std::size_t{*row} * kStripLanes] = bins.sparse.column_bins[row - rows];
  }
}

// Refuses at once what would take long to fail: above all, sparse data with many columns.
void check_room(const Gpu& gpu, std::size_t n_rows, std::size_t n_features) {
  const std::size_t bytes = n_rows * blocks_for(n_features, kStripLanes) * kStripLanes;
  const std::size_t free = gpu.free_bytes();
  if (bytes <= free) return;
  throw DeviceError(
      "the GPU is out of memory: it stores a byte for every value, zeros too, which takes " +
      std::to_string(bytes) + " bytes, and " + std::to_string(free) + " are free");
}

}  // namespace

ResidentBins::ResidentBins(const Gpu& gpu, const Dataset& data, Threads threads)
    : places_(data.layout().features.size()), columns_(gpu), strips_(gpu) {
  const Layout& layout = data.layout();
  check_room(gpu, data.n_rows(), layout.features.size());
  std::vector<Strip> strips;
  std::vector<std::size_t> narrow;
  for (std::size_t index = 0; index < layout.features.size(); ++index) {
    const Feature& feature = layout.features[index];
    if (!is_wide(feature)) {
      narrow.push_back(index);
      continue;
    }
    const auto* bytes = reinterpret_cast<const std::uint8_t*>(data.bins(feature.group).wide.data());
    strips.push_back(add_strip(gpu, layout, {&index, 1}, {bytes, data.n_rows() * sizeof(Bin)}));
  }

  for (std::size_t first = 0; first < narrow.size(); first += kStripLanes) {
    const auto features =
        std::span(narrow).subspan(first, std::min<std::size_t>(kStripLanes, narrow.size() - first));
    Buffer<std::uint8_t> bytes(data.n_rows() * kStripLanes);
    threads.run_blocks(data.n_rows(), 1024, [&](std::size_t begin, std::size_t end, auto) {
      for (std::size_t lane = 0; lane < features.size(); ++lane)
        fill_lane(data, layout.features[features[lane]], begin, end, &bytes[lane]);
    });
    strips.push_back(add_strip(gpu, layout, features, bytes.span()));
  }
  strips_.assign(strips);
  std::vector<Column> columns(places_.size());
  std::ranges::transform(places_, columns.begin(), &Place::column);
  columns_.assign(columns);
}

Strip ResidentBins::add_strip(const Gpu& gpu, const Layout& layout,
                              std::span<const std::size_t> features,
                              std::span<const std::uint8_t> bytes) {
  const Column bins{memory_.emplace_back(gpu).assign(bytes), is_wide(layout.features[features[0]])};
  const std::size_t stride = bins.is_wide ? 1 : kStripLanes;
  Strip strip{bins, static_cast<unsigned>(features.size()), 0, n_cells_};
  for (std::size_t lane = 0; lane < features.size(); ++lane) {
    places_[features[lane]] = {{bins.first + lane, bins.is_wide}, n_cells_ + lane, stride};
    strip.n_bins = std::max<unsigned>(strip.n_bins, layout.features[features[lane]].n_bins);
  }
  n_cells_ += strip.n_bins * stride;
  if (!bins.is_wide) most_bins_ = std::max<std::size_t>(most_bins_, strip.n_bins);
  return strip;
}

}  // namespace silvic::cuda
