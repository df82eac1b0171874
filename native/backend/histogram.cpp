#include "backend/histogram.hpp"

#include <algorithm>

namespace silvic {
namespace {

Cells make_room(Buffer<Word>& words, CellFormat format, std::size_t n_cells) {
  if (words.size() < n_cells * format.n_words()) {
    words = {};
    words = Buffer<Word>(n_cells * format.n_words());
  }
  return {format, words.data(), n_cells};
}

// Calls `use(bin, sums)` with some running sums of one lane. They are added up while still packed.
template <class Use>
void accumulate(const Cells& cells, std::size_t n_lanes, const Feature& feature, BinRange bins,
                const Use& use) {
  const CellFormat format = cells.format;
  const std::size_t end = std::min(bins.end, feature.n_bins);
  const std::size_t begin = std::min(bins.begin, end);
  format.with_words([&](auto n_words) {
    std::array<Word, n_words> running{};
    const Word* cell = cells.at(feature.lane());
    const std::size_t step = n_lanes * n_words;
#pragma GCC unroll 8
    for (std::size_t bin = 0; bin < begin; ++bin) {
      for (std::size_t w = 0; w < n_words; ++w) running[w] += cell[bin * step + w];
    }
    for (std::size_t bin = begin; bin < end; ++bin) {
      for (std::size_t w = 0; w < n_words; ++w) running[w] += cell[bin * step + w];
      use(bin, format.unpack<n_words>(running.data()));
    }
  });
}

}  // namespace

void Histogram::prepare(Precision precision, std::size_t n_rows) {
  n_rows_ = n_rows;
  is_listed_ = false;
  others_ =
      make_room(other_words_, CellFormat::for_rows(precision, n_rows), layout_->first_sparse_cell);
}

Cells Histogram::use_sparse_cells() {
  const auto format = CellFormat::for_rows(precision(), std::min(n_rows_, most_sparse_values_));
  return sparse_ = make_room(sparse_words_, format, layout_->n_sparse_cells());
}

std::span<Histogram::List> Histogram::use_lists() {
  is_listed_ = true;
  lists_.resize(layout_->groups.size());
  return lists_;
}

Cells Histogram::cells(const Panel& panel) const {
  if (!layout_->is_sparse(panel))
    return {others_.format, others_.at(panel.first_cell), panel.n_cells()};
  return {sparse_.format, sparse_.at(panel.first_cell - layout_->first_sparse_cell),
          panel.n_cells()};
}

void Histogram::subtract(const Histogram& part, const PanelUse& use) {
  const Panel& panel = *use.panel;
  const Cells own = cells(panel);
  if (part.has_cells(panel)) {
    own.subtract(part.cells(panel));
    return;
  }
  for (const std::size_t lane : use.used()) {
    for (const auto [row, bin] : part.lists_[panel.group].of(panel.first_column + lane)) {
      own.add(bin * kLanes + lane, Sums{} - Sums::of(row));
    }
  }
}

BinSums Histogram::read(const Feature& feature, Sums leaf, BinRoom& room, BinRange wanted) const {
  const std::size_t n_bins = feature.n_bins;
  if (room.size() < 3 * n_bins) room.resize(3 * n_bins);
  std::int64_t* const first = room.data();
  const BinSums bins{first, first + n_bins, first + 2 * n_bins};
  const auto write = [=](std::size_t bin, Sums sums) {
    first[bin] = sums.gradient;
    first[n_bins + bin] = sums.hessian;
    first[2 * n_bins + bin] = sums.count;
  };
  const Panel& panel = layout_->panels[feature.panel];
  if (!layout_->is_sparse(panel)) {
    const Cells own = cells(panel);
    write(n_bins - 1, leaf);
    write(n_bins - 2, leaf - own.sums((n_bins - 1) * panel.n_lanes + feature.lane()));
    accumulate(own, panel.n_lanes, feature, wanted, write);
    return bins;
  }
  if (has_cells(panel)) {
    accumulate(cells(panel), panel.n_lanes, feature, {}, write);
  } else {
    std::fill_n(first, 3 * n_bins, 0);
    for (const auto [row, bin] : lists_[feature.group].of(feature.column))
      write(bin, bins.through(bin) + Sums::of(row));
    Sums running;
    for (std::size_t bin = 0; bin < n_bins; ++bin)
      write(bin, running = running + bins.through(bin));
  }
  const Sums zeros = leaf - bins.through(n_bins - 1);
  for (std::size_t bin = feature.zero_bin; bin < n_bins; ++bin)
    write(bin, bins.through(bin) + zeros);
  return bins;
}

template <std::size_t Words>
PackedSums<Words> Histogram::read_packed(const Feature& feature, BinRoom& room) const {
  const std::size_t n_bins = feature.n_bins;
  const Panel& panel = layout_->panels[feature.panel];
  const std::size_t step = panel.n_lanes * Words;
  if (room.size() < 3 * n_bins) room.resize(3 * n_bins);
  Word* __restrict out = reinterpret_cast<Word*>(room.data());
  const Word* __restrict cell = cells(panel).at(feature.lane());
  std::array<Word, Words> running{};
#pragma GCC unroll 8
  for (std::size_t bin = 0; bin < n_bins; ++bin) {
    for (std::size_t w = 0; w < Words; ++w)
      out[bin * Words + w] = running[w] += cell[bin * step + w];
  }
  return {others_.format, out};
}

template PackedSums<1> Histogram::read_packed(const Feature&, BinRoom&) const;
template PackedSums<2> Histogram::read_packed(const Feature&, BinRoom&) const;
template PackedSums<3> Histogram::read_packed(const Feature&, BinRoom&) const;

Sums Histogram::total(const Feature& feature) const {
  const Panel& panel = layout_->panels[feature.panel];
  Sums total;
  accumulate(cells(panel), panel.n_lanes, feature, {feature.n_bins - 1},
             [&](auto, Sums running) { total = running; });
  return total;
}

}  // namespace silvic
