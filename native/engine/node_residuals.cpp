#include "engine/node_residuals.hpp"

#include <utility>

namespace silvic {

NodeResiduals::NodeResiduals(const Objective& objective, const Context& context)
    : objective_(objective),
      context_(context),
      grid_(objective.refit_grid(context.shards)),
      residuals_(objective.n_rows()) {}

void NodeResiduals::collect(const GrownTree& grown, RowPlaces places, std::size_t output,
                            const Scores& scores) {
  location_ = objective_.refit(output).value_or(Location{});
  const Threads threads = context_.threads.for_work(residuals_.size());
  const auto for_each_row = [&](std::size_t part, const auto& use) {
    const std::size_t end = residuals_.size() * (part + 1) / threads.count();
    const auto visit_rows = [&](auto leaves) {
      for (std::size_t row = residuals_.size() * part / threads.count(); row < end; ++row) {
        if (!places.in_bag.empty() && places.in_bag[row] == 0) continue;
        use(row, grown.node_of_leaf[leaves.empty() ? 0 : leaves[row]]);
      }
    };
    std::visit(visit_rows, places.leaf);
  };
  // For each part and node: first its number of rows, then where its next row goes.
  const std::size_t n_nodes = grown.n_nodes();
  std::vector<std::vector<std::size_t>> next(threads.count(), std::vector<std::size_t>(n_nodes));
  threads.run(next.size(), [&](std::size_t part, auto) {
    for_each_row(part, [&](auto, std::size_t node) { ++next[part][node]; });
  });

  std::vector<std::size_t> sizes(n_nodes);
  for (const auto& counts : next) {
    for (std::size_t node = 0; node < n_nodes; ++node) sizes[node] += counts[node];
  }
  for (std::size_t k = grown.branches.size(); k-- > 0;) {
    sizes[grown.branches[k].node] = sizes[2 * k + 1] + sizes[2 * k + 2];
  }
  of_node_.assign(1, residuals_.span().first(sizes[0]));
  for (std::size_t k = 0; k < grown.branches.size(); ++k) {
    const auto parent = of_node_[grown.branches[k].node];
    of_node_.insert(of_node_.end(),
                    {parent.first(sizes[2 * k + 1]), parent.last(sizes[2 * k + 2])});
  }
  for (std::size_t node = 0; node < n_nodes; ++node) {
    auto at = static_cast<std::size_t>(of_node_[node].data() - residuals_.data());
    for (auto& counts : next) at += std::exchange(counts[node], at);
  }

  const std::span<const double> weights = objective_.refit_weights();
  const double* y = objective_.refit_targets(output);
  const double* score = scores.of(output);
  threads.run(next.size(), [&](std::size_t part, auto) {
    for_each_row(part, [&](std::size_t row, std::size_t node) {
      residuals_[next[part][node]++] = {y[row] - score[row],
                                        grid_.encode(weights.empty() ? 1 : weights[row])};
    });
  });
}

std::vector<double> NodeResiduals::locate(std::span<const std::size_t> nodes) const {
  std::vector<std::span<const Residual>> groups;
  groups.reserve(nodes.size());
  for (const std::size_t node : nodes) groups.push_back(of_node_[node]);
  return silvic::locate(groups, location_, context_);
}

}  // namespace silvic
