// The calendar parts of moments, which are given in seconds of local time from 1970.
#pragma once

#include <cstddef>
#include <span>

namespace silvic {

// In order: the minute; the hour, with its fraction; the weekday, from 0 for Monday; the day of the
// month; the month; and the day of the year, counted as in a leap year so that a date keeps it.
inline constexpr std::size_t kCalendarParts = 6;

// `out` gets all moments' first part, then all their second, and so on. A moment that is missing,
// or over 30,000 years away, gets NaN.
void calendar_parts(std::span<const double> seconds, float* out);

}  // namespace silvic
