// What shards of one data set exchange while they fit one model.
//
// Every shard makes the same calls in the same order, from the thread that entered the core.
// Only integers are combined, so the result doesn't depend on how rows are spread.
//
// C++ leaves the order of an expression's operands to the compiler. So never put two calls that
// exchange anything in one expression.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <span>
#include <vector>

#include "parallel/threads.hpp"

namespace silvic {

// The base class is the single shard, for which every exchange changes nothing.
class Collective {
 public:
  virtual ~Collective() = default;

  virtual bool is_alone() const { return true; }
  // Element-wise over shards, in place. Several arrays take one exchange, and no values none.
  virtual void sum_each(std::span<const std::span<std::int64_t>> /*arrays*/) {}
  virtual void max(std::span<std::int64_t> /*values*/) {}
  // Every shard's bytes joined, in an order that callers must not rely on.
  virtual std::vector<std::byte> gather(std::span<const std::byte> bytes) {
    return {bytes.begin(), bytes.end()};
  }

  void sum(std::span<std::int64_t> values) { sum_each({&values, 1}); }

  std::int64_t total(std::int64_t value) {
    sum({&value, 1});
    return value;
  }

  template <class T>
  std::vector<T> gather_items(const std::vector<T>& items) {
    const auto bytes = gather(std::as_bytes(std::span(items)));
    std::vector<T> all(bytes.size() / sizeof(T));
    if (!all.empty())
      std::memcpy(static_cast<void*>(all.data()), bytes.data(), all.size() * sizeof(T));
    return all;
  }
};

// Where a computation over rows runs: this process's threads and the other shards.
struct Context {
  Threads threads;
  Collective& shards;
};

}  // namespace silvic
