#include "backend/sums.hpp"

#include "numeric/isa.hpp"

namespace silvic {
namespace {

template <int Sign>
SILVIC_LOOP void add_plane(std::int64_t* __restrict to, const std::int64_t* __restrict from,
                           std::size_t n) {
  for (std::size_t i = 0; i < n; ++i) to[i] += Sign * from[i];
}

template <int Sign>
SILVIC_LOOP void add_planes(BinSums to, BinSums from, std::size_t n) {
  add_plane<Sign>(to.gradient, from.gradient, n);
  add_plane<Sign>(to.count, from.count, n);
  if (!to.has_unit_hessian()) add_plane<Sign>(to.hessian, from.hessian, n);
}

}  // namespace

void BinSums::add(BinSums other, std::size_t n_bins) const {
  vectorized<add_planes<1>>(*this, other, n_bins);
}

void BinSums::subtract(BinSums other, std::size_t n_bins) const {
  vectorized<add_planes<-1>>(*this, other, n_bins);
}

}  // namespace silvic
