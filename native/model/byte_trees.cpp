#include "model/byte_trees.hpp"

#include <algorithm>
#include <array>

#include "numeric/buffer.hpp"
#include "numeric/isa.hpp"

namespace silvic {
namespace {

constexpr std::size_t kRows = ByteColumns::kRows;
constexpr std::size_t kMaxSlots = 256;
// A level's code is looked up as a 32-bit integer.
constexpr std::size_t kMaxLevelWords = std::size_t{1} << 25;

// The slots stay in registers through all the tests.
SILVIC_LOOP void apply_tests(std::span<const ByteTest> tests, const std::uint8_t* origins,
                             const std::uint8_t* bytes, std::uint8_t* out) {
  std::array<std::uint8_t, kRows> slots{};
  for (std::size_t k = 1; k < tests.size(); ++k) {
    const auto [column, mask, bound] = tests[k];
    const std::uint8_t origin = origins[k];
    const std::uint8_t* own = bytes + column * kRows;
    const auto apply = [&, limit = bound](std::uint8_t bits) __attribute__((always_inline)) {
      for (std::size_t i = 0; i < kRows; ++i) {
        const auto masked = static_cast<std::int8_t>(own[i] & bits);
        const std::uint8_t slot = slots[i];
        slots[i] = slot == origin && masked > limit ? static_cast<std::uint8_t>(k) : slot;
      }
    };
    if (mask == ByteColumns::kAllBits) {
      apply(ByteColumns::kAllBits);
    } else {
      apply(mask);
    }
  }
  for (std::size_t i = 0; i < kRows; ++i) out[i] = slots[i];
}

// Vectors are cut into strips of so many outputs, so that several trees' strips fit the cache.
constexpr std::size_t kStrip = 16;
// A model's vectors may not fit any cache, so each is fetched once for so many rows.
constexpr std::size_t kRowsAFetch = 8 * kRows;

// `sums` has a strip for each row, `values` one for each slot of a tree, and `slots` has
// kRowsAFetch entries for each tree.
template <std::size_t Trees>
struct AddStrips {
  template <std::size_t Bytes>
  SILVIC_LOOP static void run(std::array<const double*, Trees> values, const std::uint8_t* slots,
                              std::size_t n_rows, double* sums) {
    using Vector = typename VectorOf<double, Bytes>::InMemory;
    constexpr std::size_t kVectors = kStrip * sizeof(double) / Bytes;
    for (std::size_t i = 0; i < n_rows; ++i) {
      typename VectorOf<double, Bytes>::Type sum[kVectors];  // NOLINT(*-c-arrays)
      auto* own = reinterpret_cast<Vector*>(sums + i * kStrip);
      for (std::size_t k = 0; k < kVectors; ++k) sum[k] = own[k];
#pragma GCC unroll 8
      for (std::size_t j = 0; j < Trees; ++j) {
        const auto* added =
            reinterpret_cast<const Vector*>(values[j] + slots[j * kRowsAFetch + i] * kStrip);
#pragma GCC unroll 8
        for (std::size_t k = 0; k < kVectors; ++k) sum[k] += added[k];
      }
      for (std::size_t k = 0; k < kVectors; ++k) own[k] = sum[k];
    }
  }
};

}  // namespace

bool ByteTrees::can_hold(const Ensemble& model) {
  return std::ranges::all_of(model.trees, [](const auto& tree) {
    return tree->linear_leaves.empty() && tree->leaves.size() <= kMaxSlots &&
           std::ranges::all_of(tree->branches, [](const Branch& branch) {
             return branch.condition.levels.words.size() <= kMaxLevelWords;
           });
  });
}

ByteTrees::ByteTrees(const Ensemble& model)
    : starts_{0},
      n_strips_(model.has_vector_leaves() ? (model.n_outputs() + kStrip - 1) / kStrip : 0),
      columns_(list_splits(model)) {
  values_ = Buffer<double>(starts_.back() * std::max<std::size_t>(n_strips_ * kStrip, 1));
  for (std::size_t t = 0; t < n_trees(); ++t) {
    const Tree& tree = *model.trees[t];
    const std::size_t width = tree.width();
    for (std::size_t slot = starts_[t]; slot < starts_[t + 1]; ++slot) {
      if (width == 0) values_[slot] = tree.leaves[leaves_[slot]].value;
      for (std::size_t k = 0; k < width; k += kStrip) {
        std::copy_n(&tree.vectors[leaves_[slot] * width + k], std::min(kStrip, width - k),
                    &values_[k * starts_.back() + slot * kStrip]);
      }
    }
  }
}

ByteColumns ByteTrees::list_splits(const Ensemble& model) {
  std::vector<const Condition*> conditions;
  for (const auto& tree : model.trees) {
    const std::size_t start = starts_.back();
    starts_.push_back(start + tree->leaves.size());
    origins_.resize(starts_.back());
    leaves_.resize(starts_.back());
    const auto place = [&](std::int32_t child, std::size_t slot) {
      if (child >= 0) origins_[start + child + 1] = static_cast<std::uint8_t>(slot);
      if (child < 0) leaves_[start + slot] = ~child;
    };
    for (std::size_t k = 0; k < tree->branches.size(); ++k) {
      conditions.push_back(&tree->branches[k].condition);
      place(tree->branches[k].left, origins_[start + k + 1]);
      place(tree->branches[k].right, k + 1);
    }
  }

  std::vector<ByteTest> tests(conditions.size());
  ByteColumns columns(conditions, tests);
  tests_.resize(starts_.back());
  for (std::size_t t = 0; t < n_trees(); ++t) {
    std::copy_n(tests.data() + starts_[t] - t, starts_[t + 1] - starts_[t] - 1,
                tests_.data() + starts_[t] + 1);
  }
  return columns;
}

// Calls `use(begin, end, bytes, worker)` for up to `most_rows` rows at a time. `bytes` has the
// columns of one block of kRows rows after another.
template <class Use>
void ByteTrees::for_each_block(const Table& table, std::span<const Row> rows, std::size_t most_rows,
                               Threads threads, const Use& use) const {
  threads = threads.for_work(rows.size() *
                             (2 * columns_.size() + tests_.size() / 32 + n_trees() * n_strips_));
  const std::size_t n = std::min(most_rows, (rows.size() / threads.count() / kRows + 1) * kRows);
  std::vector<Buffer<std::uint8_t>> blocks(threads.count());
  threads.run_blocks(rows.size(), n, [&](auto begin, auto end, auto worker) {
    if (blocks[worker].empty()) blocks[worker] = Buffer<std::uint8_t>(columns_.size() * n);
    for (std::size_t i = begin; i < end; i += kRows) {
      columns_.encode(table, rows.subspan(i, std::min(kRows, end - i)),
                      blocks[worker].data() + (i - begin) * columns_.size());
    }
    use(begin, end, blocks[worker].data(), worker);
  });
}

void ByteTrees::find_slots(std::size_t tree, const std::uint8_t* bytes, std::uint8_t* slots) const {
  const auto tests = std::span(tests_).first(starts_[tree + 1]).subspan(starts_[tree]);
  vectorized<apply_tests>(tests, &origins_[starts_[tree]], bytes, slots);
}

// Several trees share a score's load and store. They are still added one after another.
template <std::size_t Trees>
void ByteTrees::add_trees(std::size_t first, std::size_t step, const std::uint8_t* bytes,
                          std::span<double> scores) const {
  alignas(64) std::array<std::uint8_t, Trees * kRows> slots;  // NOLINT(*-member-init)
  std::array<const double*, Trees> values{};
  for (std::size_t j = 0; j < Trees; ++j) {
    find_slots(first + j * step, bytes, &slots[j * kRows]);
    values[j] = &values_[starts_[first + j * step]];
  }
  for (std::size_t i = 0; i < scores.size(); ++i) {
    double score = scores[i];
#pragma GCC unroll 8
    for (std::size_t j = 0; j < Trees; ++j) score += values[j][slots[j * kRows + i]];
    scores[i] = score;
  }
}

struct ByteTrees::Room {
  Buffer<double> sums;  // for each strip of outputs, that of every row
  Buffer<std::uint8_t> slots;
};

void ByteTrees::add_vectors(const std::uint8_t* bytes, const Scores& scores, std::size_t first,
                            std::size_t n, Room& room) const {
  constexpr std::size_t kTogether = 6;
  constexpr std::size_t kTreesAPass = 16 * kTogether;  // over the sums
  if (room.sums.size() < n_strips_ * n * kStrip) {
    room = {Buffer<double>(n_strips_ * n * kStrip),
            Buffer<std::uint8_t>(kTreesAPass * kRowsAFetch)};
  }
  const auto for_each_sum = [&](const auto& use) {
    for (std::size_t begin = 0; begin < n; begin += kStrip) {
      for (std::size_t k = 0; k < scores.n_outputs; ++k) {
        double* sums = &room.sums[k / kStrip * n * kStrip + k % kStrip];
        for (std::size_t i = begin; i < std::min(begin + kStrip, n); ++i)
          use(sums[i * kStrip], scores.of(k)[first + i]);
      }
    }
  };
  for_each_sum([](double& sum, double score) { sum = score; });
  for (std::size_t begin = 0; begin < n_trees(); begin += kTreesAPass) {
    const std::size_t end = std::min(begin + kTreesAPass, n_trees());
    const auto slots_of = [&](auto tree) { return &room.slots[(tree - begin) * kRowsAFetch]; };
    for (std::size_t i = 0; i < n; i += kRows) {
      for (std::size_t tree = begin; tree < end; ++tree)
        find_slots(tree, bytes + i * columns_.size(), slots_of(tree) + i);
    }
    for (std::size_t k = 0; k < scores.n_outputs; k += kStrip) {
      std::size_t tree = begin;
      const auto add = [&]<std::size_t Trees>(std::array<const double*, Trees> values) {
        for (std::size_t j = 0; j < Trees; ++j)
          values[j] = &values_[k * starts_.back() + starts_[tree + j] * kStrip];
        in_widest_vectors<AddStrips<Trees>>(values, slots_of(tree), n, &room.sums[k * n]);
        tree += Trees;
      };
      while (tree + kTogether <= end) add(std::array<const double*, kTogether>{});
      while (tree < end) add(std::array<const double*, 1>{});
    }
  }
  for_each_sum([](double sum, double& score) { score = sum; });
}

void ByteTrees::add_scores(const Table& table, std::span<const Row> rows, const Scores& scores,
                           Threads threads) const {
  if (n_strips_ > 0) {
    std::vector<Room> rooms(threads.count());
    const auto add = [&](auto begin, auto end, const std::uint8_t* bytes, auto worker) {
      add_vectors(bytes, scores, begin, end - begin, rooms[worker]);
    };
    return for_each_block(table, rows, kRowsAFetch, threads, add);
  }
  constexpr std::size_t kTogether = 5;
  const std::size_t step = scores.n_outputs;
  for_each_block(table, rows, kRows, threads, [&](auto begin, auto end, const auto* bytes, auto) {
    for (std::size_t output = 0; output < step; ++output) {
      const std::span<double> own(scores.of(output) + begin, end - begin);
      std::size_t tree = output;
      for (; tree + (kTogether - 1) * step < n_trees(); tree += kTogether * step)
        add_trees<kTogether>(tree, step, bytes, own);
      for (; tree < n_trees(); tree += step) add_trees<1>(tree, step, bytes, own);
    }
  });
}

void ByteTrees::find_leaves(const Table& table, std::span<const Row> rows, std::int32_t* leaves,
                            Threads threads) const {
  for_each_block(table, rows, kRows, threads, [&](auto begin, auto end, const auto* bytes, auto) {
    std::array<std::uint8_t, kRows> slots{};
    for (std::size_t tree = 0; tree < n_trees(); ++tree) {
      find_slots(tree, bytes, slots.data());
      for (std::size_t row = begin; row < end; ++row) {
        leaves[row * n_trees() + tree] = leaves_[starts_[tree] + slots[row - begin]];
      }
    }
  });
}

}  // namespace silvic
