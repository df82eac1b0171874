// A block of rows reduced to the bytes that a model's splits ask about.
//
// A numerical column holds a value's rank among up to 255 of one feature's thresholds, for splits
// that treat missing values alike. A categorical column holds a bit for each of eight splits.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "data/table.hpp"
#include "model/tree.hpp"
#include "numeric/rank_search.hpp"

namespace silvic {

// A row goes right if its byte in the column, under the mask, is above the bound. Both count as
// signed, which processors compare in one step, so the columns are stored with the top bit flipped.
struct ByteTest {
  std::uint32_t column = 0;
  std::uint8_t mask = 0;
  std::int8_t bound = 0;
};

class ByteColumns {
 public:
  static constexpr std::size_t kRows = 256;
  static constexpr std::uint8_t kAllBits = 0xFF;

  // Writes the test that stands for each condition.
  ByteColumns(std::span<const Condition* const> conditions, std::span<ByteTest> tests);

  std::size_t size() const { return columns_.size(); }
  // Takes at most kRows rows. Row i of a column goes to out[column * kRows + i].
  void encode(const Table& table, std::span<const Row> rows, std::uint8_t* out) const;

 private:
  struct Column {
    RankSearch ranks;
    std::uint8_t missing_rank = 0;
    bool zero_is_missing = false;
    bool is_twin = false;  // it differs from the column before it only in missing_rank
    std::vector<std::uint8_t> bits_of_level;  // the last for any other value; empty if numerical
    std::uint8_t of_zero = 0;

    // Returns whether any value may be missing.
    bool encode(std::span<const double> values, std::uint8_t* out) const;
  };

  // Each takes conditions from the front for one column and its twin, and returns how many.
  std::size_t add_numerical(std::span<const Condition* const> sorted, std::span<ByteTest> tests);
  std::size_t add_categorical(std::span<const Condition* const> sorted, std::span<ByteTest> tests);
  void encode_dense(const Table& table, std::span<const Row> rows, std::uint8_t* out) const;
  void encode_sparse(const Table& table, std::span<const Row> rows, std::uint8_t* out) const;

  std::vector<Column> columns_;
  std::vector<std::uint32_t> features_;  // of each column, ascending
};

}  // namespace silvic
