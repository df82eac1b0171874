// Turns the selected rows' values into bins, in the storage that the layout gives each group.
#pragma once

#include <vector>

#include "data/dataset.hpp"

namespace silvic {

std::vector<GroupBins> encode(const Selection& selection, const Layout& layout, Threads threads);

}  // namespace silvic
