// Random subsets of rows that are the same however the rows are sharded.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "data/table.hpp"
#include "numeric/draws.hpp"
#include "parallel/collective.hpp"

namespace silvic {

// The positions in `ids`, ascending, of the rows whose hashes are among the `wanted[s]` smallest
// of their stratum s over all shards. With no `strata`, every row is in stratum 0.
std::vector<Row> sample_rows(std::span<const Row> ids, std::span<const std::uint32_t> strata,
                             std::span<const std::int64_t> wanted, Draws draws,
                             const Context& context);

}  // namespace silvic
