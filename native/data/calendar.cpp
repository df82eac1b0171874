#include "data/calendar.hpp"

#include <array>
#include <chrono>
#include <cmath>
#include <limits>

namespace silvic {
namespace {

std::array<double, kCalendarParts> parts_of_moment(double seconds) {
  using namespace std::chrono;
  const double n_days = std::floor(seconds / 86'400);
  const double into_day = seconds - 86'400 * n_days;
  const sys_days today{days(static_cast<int>(n_days))};
  const year_month_day date(today);
  const days into_year = sys_days(2000y / date.month() / date.day()) - sys_days(2000y / 1 / 1);
  return {static_cast<double>(static_cast<int>(into_day) / 60 % 60),
          into_day / 3600,
          static_cast<double>(weekday(today).iso_encoding() - 1),
          static_cast<double>(static_cast<unsigned>(date.day())),
          static_cast<double>(static_cast<unsigned>(date.month())),
          static_cast<double>(into_year.count() + 1)};
}

}  // namespace

void calendar_parts(std::span<const double> seconds, float* out) {
  for (std::size_t i = 0; i < seconds.size(); ++i) {
    const bool is_known = std::abs(seconds[i]) < 9.5e11;
    const auto parts = parts_of_moment(is_known ? seconds[i] : 0);
    for (std::size_t k = 0; k < kCalendarParts; ++k) {
      out[k * seconds.size() + i] =
          is_known ? static_cast<float>(parts[k]) : std::numeric_limits<float>::quiet_NaN();
    }
  }
}

}  // namespace silvic
