#include "backend/metal/histogram_launcher.hpp"

#include <algorithm>
#include <utility>

namespace silvic::metal {
namespace {

constexpr int kLimbBits = 32 - kCountBits;
static_assert(Precision::kMaxBits <= 2 * kLimbBits - kCountBits, "a value has two limbs at most");
static_assert(Group::kMaxDenseColumns <= 4 * kMaxRowWords && Group::kMaxDenseBins < kNoCell);

HistogramJob job_without_columns(Precision precision) {
  HistogramJob job{};
  job.gradient_bias = 1U << (precision.bits - 1);
  for (std::uint32_t of_hessian = 0; of_hessian < (precision.unit_hessian ? 1 : 2); ++of_hessian) {
    for (int shift = 0; shift < precision.bits;) {
      const int width = job.n_planes == 0 ? kLimbBits - static_cast<int>(kCountBits) : kLimbBits;
      job.limbs[job.n_planes++] = {of_hessian, static_cast<std::uint32_t>(shift),
                                   (1U << width) - 1};
      shift += width;
    }
  }
  std::ranges::fill(job.first_cell, kNoCell);
  return job;
}

}  // namespace

void HistogramLauncher::start_tree(Precision precision, std::span<const std::size_t> features) {
  passes_.clear();
  for (const std::size_t index : features) {
    const Feature& feature = layout_.features[index];
    if (passes_.empty() || passes_.back().group != feature.group ||
        passes_.back().job.n_cells + feature.n_bins > max_cells_) {
      const Group& group = layout_.groups[feature.group];
      HistogramJob job = job_without_columns(precision);
      job.row_words = group.row_bytes() / 4;
      job.first_sum = feature.offset - group.offset;
      passes_.push_back({feature.group, {}, job});
    }
    Pass& pass = passes_.back();
    pass.features.push_back(&feature);
    pass.job.first_cell[feature.column] = pass.job.n_cells;
    pass.job.n_cells += feature.n_bins;
  }
}

void HistogramLauncher::launch(Submission& submission, const ResidentData::Slice& slice,
                               cpu::RowOrder::Range range, std::uint32_t part,
                               std::size_t child) const {
  if (range.size == 0) return;
  const std::size_t n_blocks = (range.size + kBlockRows - 1) / kBlockRows;
  for (const Pass& pass : passes_) {
    HistogramJob job = pass.job;
    job.range = {static_cast<std::uint32_t>(range.begin), static_cast<std::uint32_t>(range.size)};
    job.part = part;
    job.first_row = slice.first_row;
    job.first_sum += child * layout_.groups[pass.group].n_bins;
    submission.dispatch({.kernel = Kernel::add_blocks,
                         .n_groups = n_blocks * job.n_planes,
                         .threadgroup_bytes = job.n_cells * sizeof(std::uint32_t),
                         .n_updates = range.size * pass.features.size() * job.n_planes},
                        job,
                        {&slice.moved, &slice.order, &slice.bins[pass.group], &slice.gradients,
                         &resident_.partials});
    submission.dispatch({.kernel = Kernel::reduce_blocks, .n_threads = job.n_cells}, job,
                        {&slice.moved, &resident_.partials, &resident_.sums[pass.group]});
  }
}

void HistogramLauncher::read(std::size_t child, Histogram& out) const {
  const Panel* cleared = nullptr;
  for (const Pass& pass : passes_) {
    Sums* sums = resident_.sums[pass.group].as<Sums>().data() + pass.job.first_sum +
                 child * layout_.groups[pass.group].n_bins;
    for (const Feature* feature : pass.features) {
      const Panel& panel = layout_.panels[feature->panel];
      const Cells cells = out.cells(panel);
      if (std::exchange(cleared, &panel) != &panel) cells.clear();
      for (std::size_t bin = 0; bin < feature->n_bins; ++bin) {
        cells.add(bin * panel.n_lanes + feature->lane(), std::exchange(*sums++, Sums{}));
      }
    }
  }
}

}  // namespace silvic::metal
