#include "backend/sparse_sums.hpp"

#include <algorithm>

#include "backend/cells.hpp"
#include "numeric/isa.hpp"

namespace silvic {
namespace {

std::span<const SparseSums::Value> values_of(const SparseSums& sums, const Feature& feature) {
  const auto& [starts, values] = sums.lists[feature.group];
  return std::span(values).first(starts[feature.column + 1]).subspan(starts[feature.column]);
}

template <class Cell>
SILVIC_LOOP void subtract_cells(Cell* __restrict cells, const Cell* __restrict part,
                                std::size_t n) {
  for (std::size_t bin = 0; bin < n; ++bin) cells[bin] = cells[bin] - part[bin];
}

SILVIC_LOOP void unpack(NarrowCells format, const std::uint64_t* __restrict running,
                        const Feature& feature, Sums zeros, std::int64_t* __restrict gradient,
                        std::int64_t* __restrict hessian, std::int64_t* __restrict count,
                        bool unit_hessian) {
  const std::int64_t n_bins = feature.n_bins;
  const std::int64_t zero_bin = feature.zero_bin;
  for (std::int64_t bin = 0; bin < n_bins; ++bin) {
    const Sums sums = format.unpack(running, bin);
    const std::int64_t past = bin >= zero_bin ? -1 : 0;
    gradient[bin] = sums.gradient + (zeros.gradient & past);
    hessian[bin] = (unit_hessian ? sums.count : sums.hessian) + (zeros.hessian & past);
    count[bin] = sums.count + (zeros.count & past);
  }
}

bool expand_packed(const std::uint64_t* cells, Precision precision, const Feature& feature,
                   Sums leaf, std::int64_t min_rows, BinSums out) {
  const NarrowCells format(precision);
  alignas(64) std::array<std::uint64_t, kByteBins> running;  // NOLINT(*-member-init)
  std::uint64_t sum = 0;
  const std::size_t n_bins = feature.n_bins;
#pragma GCC unroll 8
  for (std::size_t bin = 0; bin < n_bins; ++bin) running[bin] = sum += cells[bin];
  Sums stored = format.unpack(&sum, 0);
  if (stored.count < min_rows) return false;
  if (precision.unit_hessian) stored.hessian = stored.count;
  vectorized<unpack>(format, running.data(), feature, leaf - stored, out.gradient, out.hessian,
                     out.count, precision.unit_hessian);
  return true;
}

bool expand_plain(const Sums* cells, const Feature& feature, Sums leaf, std::int64_t min_rows,
                  BinSums out) {
  Sums stored;
  for (std::size_t bin = 0; bin < feature.n_bins; ++bin) stored = stored + cells[bin];
  if (stored.count < min_rows) return false;
  Sums running;
  for (std::size_t bin = 0; bin < feature.n_bins; ++bin) {
    running = running + (bin == feature.zero_bin ? leaf - stored : cells[bin]);
    out.gradient[bin] = running.gradient;
    out.hessian[bin] = running.hessian;
    out.count[bin] = running.count;
  }
  return true;
}

}  // namespace

std::span<std::int64_t> SparseSums::flat() {
  if (form == Form::packed) return {reinterpret_cast<std::int64_t*>(packed.data()), packed.size()};
  if (form == Form::plain) return {reinterpret_cast<std::int64_t*>(plain.data()), 3 * plain.size()};
  return {};
}

void SparseSums::subtract(const SparseSums& part, const Feature& feature) {
  const std::size_t first = feature.offset - first_bin;
  if (part.form == Form::packed) {
    vectorized<subtract_cells<std::uint64_t>>(&packed[first], &part.packed[first], feature.n_bins);
  } else if (part.form == Form::plain) {
    vectorized<subtract_cells<Sums>>(&plain[first], &part.plain[first], feature.n_bins);
  } else if (form == Form::packed) {
    const NarrowCells format(precision);
    for (const auto [row, bin] : values_of(part, feature)) packed[first + bin] -= format.pack(row);
  } else {
    for (const auto [row, bin] : values_of(part, feature)) {
      plain[first + bin] = plain[first + bin] - Sums::of(row);
    }
  }
}

bool SparseSums::expand(const Feature& feature, Sums leaf, std::int64_t min_rows,
                        BinSums out) const {
  const std::size_t first = feature.offset - first_bin;
  if (form == Form::packed) {
    return expand_packed(&packed[first], precision, feature, leaf, min_rows, out);
  }
  if (form == Form::plain) return expand_plain(&plain[first], feature, leaf, min_rows, out);
  const auto values = values_of(*this, feature);
  if (std::ssize(values) < min_rows) return false;
  thread_local std::array<Sums, kByteBins> cells;
  std::fill_n(cells.begin(), feature.n_bins, Sums{});
  for (const auto [row, bin] : values) cells[bin] = cells[bin] + Sums::of(row);
  return expand_plain(cells.data(), feature, leaf, min_rows, out);
}

}  // namespace silvic
