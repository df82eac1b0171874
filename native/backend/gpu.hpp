// What Metal and CUDA have in common: their options, their errors and what they say of a GPU.
#pragma once

#include <algorithm>
#include <cstddef>
#include <stdexcept>
#include <string>

namespace silvic {

// The GPU failed, or gave a wrong result.
class DeviceError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

class NoDeviceError : public DeviceError {
 public:
  using DeviceError::DeviceError;
};

// None of them changes a result. Tests use them to reach every path on small data.
struct GpuOptions {
  std::string device;    // "metal" or "cuda"
  std::string stand_in;  // the path of a library to use in place of Apple's or NVIDIA's
  // Rows are cut into smaller blocks until a histogram kernel has about this many to work on.
  std::size_t wanted_blocks = 512;

  // The rest are for Metal. Below this many values for each of its threads, the CPU builds a
  // batch's histograms in less time than a wait for the GPU takes.
  std::size_t cpu_cutoff = 400'000;
  // The most that one buffer of bins holds, which keeps the index of a word within 32 bits.
  std::size_t shelf_bytes = std::size_t{1} << 33;
  // Limits the histogram updates in one command buffer, since macOS aborts one that keeps the GPU
  // from drawing the screen for long.
  std::size_t updates_per_command = std::size_t{1} << 30;
};

struct GpuFacts {
  std::string name;
  bool shares_memory = false;  // with the CPU
};

// How many rows a block of a histogram kernel adds up. `n_visits` counts each row once for each
// set of cells that it is added to, and the cells hold the sums of `row_limit` rows.
inline std::size_t rows_per_block(std::size_t n_visits, std::size_t wanted_blocks,
                                  std::size_t row_limit) {
  // With fewer, clearing and emptying the cells takes longer than filling them.
  constexpr std::size_t kLeast = 1024;
  constexpr std::size_t kMost = 1 << 20;
  return std::min({std::max(n_visits / wanted_blocks, kLeast), kMost, row_limit});
}

inline std::size_t blocks_for(std::size_t n, std::size_t block) { return (n + block - 1) / block; }

}  // namespace silvic
