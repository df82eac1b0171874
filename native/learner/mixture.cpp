#include "learner/mixture.hpp"

#include <algorithm>
#include <cmath>

namespace silvic {

std::vector<double> draw_mixture(Draws draws, std::span<const Units> units,
                                 std::int64_t iteration) {
  constexpr double kPriorRows = 5;
  const std::int64_t turn = iteration % 3;
  std::vector<double> shares;
  shares.reserve(units.size());
  for (const Units& own : units) {
    double share = 1 / (turn == 1 ? own.typical_spread : own.spread);
    const double rows = own.total_hessian + kPriorRows;
    if (own.hessians_can_vanish() && turn != 1)
      share /= std::sqrt(rows * own.row * (turn == 0 ? rows : 1));
    shares.push_back(share);
  }
  const double largest = std::ranges::max(shares);
  double squares = 0;
  for (std::uint32_t k = 0; k < shares.size(); ++k) {
    // From 1 to 2 in size. Equal sizes could cancel, as between two equal targets.
    const double drawn = draws.of_row(k) * 0x1p-31 - 1;
    shares[k] = (drawn + (drawn < 0 ? -1 : 1)) * (largest > 0 ? shares[k] / largest : 1);
    squares += shares[k] * shares[k];
  }
  const double n = units[0].hessians_can_vanish() ? static_cast<double>(units.size()) : 1;
  for (double& share : shares) share *= std::sqrt(n / squares);
  return shares;
}

TreeParams mixed_limits(std::span<const double> shares, TreeParams params) {
  double least = 1;
  for (const double share : shares) least = share != 0 ? std::min(least, std::abs(share)) : least;
  params.reg_alpha *= least;
  params.min_split_gain *= least * least;
  return params;
}

Units mixed_units(std::span<const double> shares, std::span<const Units> units) {
  Units mixed = units[0];
  mixed.refit = {};
  if (!mixed.hessians_can_vanish()) return mixed;
  mixed.row = mixed.total_hessian = mixed.mean_hessian = 0;
  for (std::size_t k = 0; k < units.size(); ++k) {
    const double row = shares[k] * shares[k] * units[k].row;
    mixed.row += row / static_cast<double>(units.size());
    mixed.total_hessian += row * units[k].total_hessian;
    mixed.mean_hessian += row * units[k].mean_hessian;
    if (shares[k] != 0) mixed.reach = std::min(mixed.reach, units[k].reach / std::abs(shares[k]));
  }
  mixed.total_hessian /= mixed.row;
  mixed.mean_hessian /= mixed.row;
  mixed.n_classes = 0;
  return mixed;
}

}  // namespace silvic
