// Run-time choice of instruction set.
//
// A hot loop is an ordinary function. `vectorized<loop>(args...)` inlines it into one wrapper for
// each instruction set, where the compiler vectorizes it for that set, and calls the wrapper that
// suits this processor. Nothing is built with -mavx flags, so no wide instruction can leak into
// shared code. On arm64 the baseline is NEON.
#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "numeric/anywhere.hpp"

namespace silvic {

enum class Isa : std::uint8_t { baseline, avx2, avx512 };

// The names of the sets that this processor runs, slowest first.
std::vector<std::string> supported_isas();
std::string active_isa();
// For the whole process. Never changes a result.
void use_isa(const std::string& name);

namespace detail {

extern std::atomic<Isa> isa;

#ifdef __x86_64__
template <auto Loop, class... Args>
[[gnu::target("avx2,bmi,bmi2,popcnt"), gnu::flatten]] auto with_avx2(const Args&... args) {
  return Loop(args...);
}

template <auto Loop, class... Args>
[[gnu::target("avx512f,avx512bw,avx512dq,avx512vl,bmi,bmi2"), gnu::flatten]] auto with_avx512(
    const Args&... args) {
  return Loop(args...);
}
#endif

}  // namespace detail

inline Isa current_isa() { return detail::isa.load(std::memory_order_relaxed); }

template <auto Loop, class... Args>
auto vectorized(const Args&... args) {
#ifdef __x86_64__
  if (current_isa() == Isa::avx512) return detail::with_avx512<Loop>(args...);
  if (current_isa() == Isa::avx2) return detail::with_avx2<Loop>(args...);
#endif
  return Loop(args...);
}

// For a loop that is written in vector types: calls `Loops::run<Bytes>` with the registers' width.
template <class Loops, class... Args>
auto in_widest_vectors(const Args&... args) {
#ifdef __x86_64__
  if (current_isa() == Isa::avx512) return detail::with_avx512<Loops::template run<64>>(args...);
  if (current_isa() == Isa::avx2) return detail::with_avx2<Loops::template run<32>>(args...);
#endif
  return Loops::template run<16>(args...);
}

template <class T, std::size_t Bytes>
struct VectorOf {
  using Type [[gnu::vector_size(Bytes)]] = T;
  // For reading and writing anywhere. gcc would do a memcpy in halves, through the stack.
  using InMemory [[gnu::vector_size(Bytes), gnu::aligned(1), gnu::may_alias]] = T;
};

}  // namespace silvic
