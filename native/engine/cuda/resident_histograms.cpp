#include "engine/cuda/resident_histograms.hpp"

namespace silvic::cuda {

static_assert(kByteBins * kStripLanes * sizeof(Word) <= Gpu::kMostSharedBytes);

ResidentHistograms::ResidentHistograms(Gpu& gpu, const Dataset& data, const ResidentBins& bins,
                                       std::size_t wanted_blocks)
    : gpu_(gpu),
      layout_(data.layout()),
      bins_(bins),
      wanted_blocks_(wanted_blocks),
      entries_{Array<Entry>(gpu), Array<Entry>(gpu)},
      partitions_(gpu),
      sides_(gpu),
      builds_(gpu) {
  for (Array<Entry>& entries : entries_) entries.reserve(data.n_rows());
}

void ResidentHistograms::start_tree(Precision precision, std::size_t n_rows) {
  format_ = CellFormat::for_blocks(precision);
  ranges_ = {{0, 0, n_rows}};
}

void ResidentHistograms::divide(std::span<const Expansion> batch, std::span<const Child> children) {
  std::vector<Partition> tasks;
  std::vector<std::uint8_t> sides;
  unsigned n_blocks = 0;
  for (std::size_t i = 0; i < batch.size(); ++i) {
    const Split& split = *batch[i].split;
    const Range parent = ranges_[batch[i].leaf];
    const auto n_left = static_cast<std::size_t>(split.left.count);
    if (n_left > parent.size) throw DeviceError("a split from the GPU has more rows than its leaf");
    const Range left = ranges_[batch[i].leaf] = {1 - parent.array, parent.begin, n_left};
    ranges_.push_back({left.array, parent.begin + n_left, parent.size - n_left});
    if (!children[2 * i].is_searched && !children[2 * i + 1].is_searched) continue;

    tasks.push_back({n_blocks, static_cast<unsigned>(parent.size), entries_of(parent),
                     entries_of(left), bins_.place(split.feature).column, sides.size()});
    split.append_sides(layout_.features[split.feature], sides);
    n_blocks += blocks_for(parent.size, kDealtRows);
  }
  gpu_.launch(PartitionRows{partitions_.assign(tasks), static_cast<unsigned>(tasks.size()),
                            sides_.assign(sides)},
              {.n_blocks = n_blocks});
}

void ResidentHistograms::build(std::span<const Child> children) {
  const std::size_t blocks_each = bins_.n_strips() * format_.n_words();
  std::size_t n_rows = 0;
  for (const Child& child : children) {
    if (child.to_build() != nullptr) n_rows += ranges_[child.leaf].size;
  }
  const std::size_t block_rows =
      rows_per_block(n_rows * blocks_each, wanted_blocks_, format_.row_limit());
  std::vector<Build> tasks;
  unsigned n_blocks = 0;
  for (const Child& child : children) {
    if (child.to_build() == nullptr) continue;
    const Range range = ranges_[child.leaf];
    tasks.push_back(
        {n_blocks, static_cast<unsigned>(range.size), entries_of(range), child.histogram->get()});
    n_blocks += blocks_for(range.size, block_rows) * blocks_each;
  }
  gpu_.launch(
      AddBlocks{builds_.assign(tasks), static_cast<unsigned>(tasks.size()), bins_.strips(),
                static_cast<unsigned>(bins_.n_strips()), static_cast<unsigned>(block_rows),
                format_},
      {.n_blocks = n_blocks, .shared_bytes = bins_.most_bins() * kStripLanes * sizeof(Word)});
}

}  // namespace silvic::cuda
