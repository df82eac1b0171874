// Prediction for many rows, by applying every split of a tree to all of them.
//
// Each row carries one byte, the slot of the node it has reached. The root has slot 0. Branch k
// moves the rows of its own slot that go right to slot k + 1, and leaves the others. That is a few
// vector instructions for up to 64 rows, with no load or branch that depends on a row.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "model/byte_columns.hpp"
#include "model/ensemble.hpp"
#include "numeric/buffer.hpp"

namespace silvic {

class ByteTrees {
 public:
  // Whether no leaf is linear, and every tree's slots fit a byte.
  static bool can_hold(const Ensemble& model);

  explicit ByteTrees(const Ensemble& model);

  // As in Predictor, which checks the arguments.
  void add_scores(const Table& table, std::span<const Row> rows, const Scores& scores,
                  Threads threads) const;
  void find_leaves(const Table& table, std::span<const Row> rows, std::int32_t* leaves,
                   Threads threads) const;

 private:
  struct Room;

  ByteColumns list_splits(const Ensemble& model);
  std::size_t n_trees() const { return starts_.size() - 1; }
  template <class Use>
  void for_each_block(const Table& table, std::span<const Row> rows, std::size_t most_rows,
                      Threads threads, const Use& use) const;
  void find_slots(std::size_t tree, const std::uint8_t* bytes, std::uint8_t* slots) const;
  template <std::size_t Trees>
  void add_trees(std::size_t first, std::size_t step, const std::uint8_t* bytes,
                 std::span<double> scores) const;
  void add_vectors(const std::uint8_t* bytes, const Scores& scores, std::size_t first,
                   std::size_t n, Room& room) const;

  // Where each tree starts in the vectors below, which have an entry for each of its slots. Slot 0
  // has no test and no origin.
  std::vector<std::size_t> starts_;
  std::vector<ByteTest> tests_;
  std::vector<std::uint8_t> origins_;  // the slot that the test takes rows from
  std::vector<std::int32_t> leaves_;
  Buffer<double> values_;  // with vector leaves: for each strip of outputs, that of every slot
  std::size_t n_strips_;   // 0 without vector leaves
  ByteColumns columns_;
};

}  // namespace silvic
