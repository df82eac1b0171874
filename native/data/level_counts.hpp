// How many training rows each level of the categorical columns has, over all shards.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "data/table.hpp"
#include "parallel/collective.hpp"

namespace silvic {

// By column, and then by level code. A numerical column's list is empty.
std::vector<std::vector<std::int64_t>> count_levels(const Table& table, std::span<const Row> rows,
                                                    const std::vector<bool>& is_categorical,
                                                    const Context& context);

}  // namespace silvic
