#include "model/contributions.hpp"

#include <algorithm>
#include <vector>

#include "model/row_block.hpp"
#include "model/walk.hpp"
#include "numeric/require.hpp"

namespace silvic {
namespace {

using shapley::kTourRows, shapley::Path, shapley::Plan, shapley::Tour;

SILVIC_LOOP void take_tour(const Tour& tour, const double* values, Path* path) {
  start_at_root(tour, *path);
  for (const auto [edge, is_down] : tour.moves) {
    if (is_down) {
      go_down(tour.edges[edge], tour.points, values, *path);
    } else {
      go_up(tour.edges[edge], tour.points, *path);
    }
  }
}

}  // namespace

void find_contributions(const Ensemble& model, const Table& table, std::span<const Row> rows,
                        double* out, Threads threads) {
  require(table.n_columns() == model.n_features, "X has the wrong number of features");
  table.check(rows);
  const std::size_t width = model.n_features + 1;
  threads = threads.for_work(100 * rows.size() * model.n_iterations());
  for (std::size_t k = 0; k < model.n_outputs(); ++k) {
    const Plan plan(model, k);
    std::vector<RowBlock> blocks(threads.count(), RowBlock(plan.used, kTourRows));
    std::vector<Path> paths(threads.count());
    threads.run_blocks(rows.size(), kTourRows, [&](auto begin, auto end, auto worker) {
      const double* values = blocks[worker].load(table, rows.subspan(begin, end - begin));
      Path& path = paths[worker];
      path.reset(plan);
      for (std::size_t t = 0; t < plan.tours.size(); ++t) {
        if (t % 16 == 0) check_interrupt();
        vectorized<take_tour>(plan.tours[t], values, &path);
      }
      for (std::size_t row = begin; row < end; ++row) {
        double* own = out + (row * model.n_outputs() + k) * width;
        std::fill_n(own, width, 0);
        for (std::size_t slot = 0; slot < plan.used.size(); ++slot) {
          own[plan.used[slot]] += path.totals[slot][row - begin];
        }
        own[width - 1] += plan.mean;
      }
    });
  }
}

}  // namespace silvic
