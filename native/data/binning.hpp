// Fits every column's bin mapper: numerical ones on a sample of the training rows, and categorical
// ones on all of them.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "data/bin_mapper.hpp"
#include "data/table.hpp"
#include "parallel/collective.hpp"

namespace silvic {

// The rows of a table that one shard trains on, and their ids among the rows of all shards.
struct Selection {
  const Table& table;
  std::span<const Row> rows;
  std::span<const Row> ids;
};

// For each column, over all shards.
std::vector<std::int64_t> count_nan(const Selection& selection, const Context& context);

std::vector<BinMapper> fit_bin_mappers(const Selection& selection,
                                       const std::vector<bool>& is_categorical,
                                       const BinParams& params, std::uint64_t seed,
                                       const Context& context);

}  // namespace silvic
