// What tells rows that were copied from rows that are equal by chance.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "data/table.hpp"

namespace silvic {

// Equal rows get equal hashes, from a dense table as from a sparse one.
std::vector<std::uint64_t> hash_rows(const Table& table, std::span<const Row> rows);

// The chance that two of these rows would be equal if the columns were independent.
double chance_of_equal_rows(const Table& table, std::span<const Row> rows);

}  // namespace silvic
