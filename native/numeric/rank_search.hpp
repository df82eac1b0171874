// Where values fall among a few ascending bounds.
//
// A value's place in the bounds' range picks a bucket, which narrows the binary search to the
// bounds in that bucket. For smooth distributions that leaves one or two steps of eight.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

namespace silvic {

class RankSearch {
 public:
  static constexpr std::size_t kMaxBounds = 255;
  // For each bound. More are quicker, as long as all searches' buckets stay in the cache.
  static constexpr std::size_t kFewBuckets = 4;
  static constexpr std::size_t kManyBuckets = 16;

  RankSearch() = default;  // not to be used
  RankSearch(std::span<const double> bounds, std::size_t buckets_per_bound);

  // Writes the number of bounds below each value, and `nan_rank` for NaN. Returns whether there was
  // a NaN.
  bool rank(std::span<const double> values, std::uint8_t nan_rank, std::uint8_t* out) const;

  // Maps a value to its bucket. A higher value never gets a lower bucket, however the arithmetic
  // rounds or overflows.
  struct Buckets {
    double low = 0;
    double scale = 0;
    double last = 0;

    std::int32_t of(double value) const {
      const double place = (value - low) * scale;
      const double raised = place > 0 ? place : 0;
      return static_cast<std::int32_t>(raised < last ? raised : last);
    }
  };

 private:
  Buckets buckets_;
  std::size_t n_steps_ = 0;
  std::vector<std::uint8_t> bounds_before_;  // each bucket
  std::vector<double> bounds_;               // then infinity, as far as a search can reach
};

}  // namespace silvic
