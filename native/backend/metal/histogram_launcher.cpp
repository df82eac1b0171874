#include "backend/metal/histogram_launcher.hpp"

#include <algorithm>
#include <bit>
#include <utility>

namespace silvic::metal {
namespace {

static_assert(Group::kMaxDenseColumns <= 4 * kMaxRowWords && Group::kMaxDenseBins < kNoCell);

std::size_t bytes_of_sums(const Layout& layout) {
  std::size_t n_bins = 1;
  for (const Group& group : layout.groups) {
    if (group.storage == Storage::dense) n_bins += group.n_bins;
  }
  return n_bins * sizeof(Sums);
}

std::size_t count_most_leaves(const Gpu& gpu, const Layout& layout) {
  const std::size_t budget = std::min(gpu.max_buffer_bytes(), std::size_t{64} << 20);
  return std::clamp<std::size_t>(budget / (2 * bytes_of_sums(layout)), 1, 128);
}

Packing packing_of(CellFormat format, std::size_t word) {
  Packing packing{};
  if (word == 0) packing = {1, static_cast<std::uint32_t>(format.gradient_shift()), 0, 0, 0, 0};
  if (word + 1 < format.n_words()) return packing;
  packing.has_hessian = format.precision().unit_hessian ? 0 : 1;
  packing.hessian_shift = format.hessian_shift();
  packing.hessian_bits = std::popcount(format.hessian_mask());
  packing.count_bits = std::popcount(format.row_limit());
  return packing;
}

}  // namespace

HistogramLauncher::HistogramLauncher(const Gpu& gpu, const Layout& layout, const Shelves& shelves,
                                     const GpuOptions& options)
    : layout_(layout),
      shelves_(shelves),
      options_(options),
      max_cells_(gpu.max_cells()),
      most_leaves_(count_most_leaves(gpu, layout)),
      passes_(gpu.allocate(layout.features.size() * sizeof(Pass))),
      children_(gpu.allocate(2 * most_leaves_ * sizeof(Child))),
      sums_(gpu.allocate(2 * most_leaves_ * bytes_of_sums(layout))),
      first_sum_(layout.features.size()) {}

void HistogramLauncher::start_tree(Precision precision, std::span<const std::size_t> features) {
  const CellFormat format = CellFormat::for_blocks(precision);
  job_ = {};
  job_.shelving = shelves_.shelving;
  job_.n_packings = format.n_words();
  for (std::size_t w = 0; w < format.n_words(); ++w) job_.packings[w] = packing_of(format, w);
  row_limit_ = format.row_limit();
  most_cells_ = n_sums_ = 0;
  panels_ = layout_.panels_of(features);
  std::size_t last_group = layout_.groups.size();
  for (const PanelUse& use : panels_) {
    for (const std::size_t lane : use.used()) {
      add_to_passes(layout_.feature_in(*use.panel, lane),
                    std::exchange(last_group, use.panel->group) != use.panel->group);
    }
  }
}

void HistogramLauncher::add_to_passes(std::size_t index, bool starts_group) {
  const Feature& feature = layout_.features[index];
  const auto passes = passes_.as<Pass>();
  if (starts_group || passes[job_.n_passes - 1].n_cells + feature.n_bins > max_cells_) {
    Pass& fresh = passes[job_.n_passes++] = {};
    fresh.words = shelves_.words[feature.group];
    fresh.first_word = feature.column / 4;
    fresh.first_sum = n_sums_;
    std::ranges::fill(fresh.first_cell, kNoCell);
  }
  Pass& pass = passes[job_.n_passes - 1];
  pass.first_cell[feature.column] = pass.n_cells;
  pass.end_word = feature.column / 4 + 1;
  pass.n_cells += feature.n_bins;
  most_cells_ = std::max<std::size_t>(most_cells_, pass.n_cells);
  first_sum_[index] = std::exchange(n_sums_, n_sums_ + feature.n_bins);
}

void HistogramLauncher::launch(Submission& submission, std::span<const Wanted> wanted,
                               const PartitionLauncher& partition, const SharedBuffer& gradients) {
  const std::size_t groups_per_block = job_.n_passes * job_.n_packings;
  std::size_t n_rows = 0;
  for (const Wanted& child : wanted) n_rows += child.most_rows;
  job_.block_rows = rows_per_block(n_rows * groups_per_block, options_.wanted_blocks, row_limit_);
  job_.n_slices = partition.n_slices();
  job_.n_children = wanted.size();
  std::size_t n_groups = 0;
  for (std::size_t c = 0; c < wanted.size(); ++c) {
    children_.as<Child>()[c] = {static_cast<std::uint32_t>(wanted[c].index * job_.n_slices),
                                wanted[c].is_right ? 1U : 0U, static_cast<std::uint32_t>(n_groups),
                                static_cast<std::uint32_t>(c * n_sums_)};
    n_groups += blocks_for(wanted[c].most_rows, job_.block_rows) * groups_per_block;
  }
  if (n_groups == 0) return;

  const std::size_t n_updates = n_rows * panels_.size() * kLanes * job_.n_packings;
  const std::size_t piece =
      blocks_for(n_groups, blocks_for(n_updates, options_.updates_per_command));
  for (std::size_t first = 0; first < n_groups; first += piece) {
    if (first > 0) submission.commit();
    job_.first_group = first;
    submission.dispatch(
        {Kernel::add_blocks, std::min(piece, n_groups - first), most_cells_ * sizeof(Word)}, job_,
        {&children_, &passes_, &partition.ranges(), &partition.moved(), &partition.rows(),
         &gradients, &sums_},
        shelves_.bound());
  }
}

void HistogramLauncher::read(std::span<const Wanted> wanted, Threads threads) const {
  const auto read_panel = [&](std::size_t task, auto) {
    const std::size_t child = task / panels_.size();
    const PanelUse& use = panels_[task % panels_.size()];
    const Cells cells = wanted[child].out->cells(*use.panel);
    cells.clear();
    for (const std::size_t lane : use.used()) {
      const std::size_t index = layout_.feature_in(*use.panel, lane);
      Sums* sums = &sums_.as<Sums>()[child * n_sums_ + first_sum_[index]];
      for (std::size_t bin = 0; bin < layout_.features[index].n_bins; ++bin) {
        cells.add(bin * use.panel->n_lanes + lane, std::exchange(sums[bin], Sums{}));
      }
    }
  };
  threads.for_work(3 * wanted.size() * n_sums_).run(wanted.size() * panels_.size(), read_panel);
}

}  // namespace silvic::metal
