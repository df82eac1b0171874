#include "numeric/isa.hpp"

#include <algorithm>

#include "numeric/require.hpp"

namespace silvic {
namespace {

Isa best_isa() noexcept {
#ifdef __x86_64__
  __builtin_cpu_init();
  if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("bmi2")) return Isa::baseline;
  const bool wide = __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512bw") &&
                    __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512vl");
  return wide ? Isa::avx512 : Isa::avx2;
#else
  return Isa::baseline;
#endif
}

}  // namespace

std::atomic<Isa> detail::isa{best_isa()};

std::vector<std::string> supported_isas() {
#ifdef __aarch64__
  return {"neon"};
#else
  std::vector<std::string> names{"baseline", "avx2", "avx512"};
  names.resize(static_cast<std::size_t>(best_isa()) + 1);
  return names;
#endif
}

std::string active_isa() { return supported_isas()[static_cast<std::size_t>(detail::isa.load())]; }

void use_isa(const std::string& name) {
  const auto names = supported_isas();
  const auto found = std::find(names.begin(), names.end(), name);
  require(found != names.end(), "this processor does not support that instruction set");
  detail::isa = static_cast<Isa>(found - names.begin());
}

}  // namespace silvic
