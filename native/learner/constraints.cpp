#include "learner/constraints.hpp"

#include <algorithm>
#include <iterator>

namespace silvic {

OpenGroups::OpenGroups(const TreeParams& params)
    : groups_(params.interaction_constraints.begin(), params.interaction_constraints.end()) {}

OpenGroups OpenGroups::after_split_on(const Feature& feature) const {
  OpenGroups next;
  std::ranges::copy_if(groups_, std::back_inserter(next.groups_), [&](auto group) {
    return std::ranges::binary_search(group, feature.source);
  });
  return next;
}

std::vector<std::size_t> OpenGroups::filter(std::span<const std::size_t> features,
                                            const Layout& layout) const {
  std::vector<bool> is_open(layout.features.back().source + 1);
  for (const auto group : groups_) {
    for (const std::size_t column : group) {
      if (column < is_open.size()) is_open[column] = true;
    }
  }
  std::vector<std::size_t> kept;
  std::ranges::copy_if(features, std::back_inserter(kept),
                       [&](std::size_t index) { return is_open[layout.features[index].source]; });
  return kept;
}

}  // namespace silvic
