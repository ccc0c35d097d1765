// Simulated time is whole nanoseconds and sizes are whole bytes, so sums never drift.
#pragma once

#include <cstdint>
#include <limits>
#include <string>

namespace pinsim {

using Nanos = std::int64_t;
using NanosSum = __int128;  // over threads or CPUs: 300 busy years pass 64 bits
using Bytes = std::int64_t;
using FineNanos = double;  // a cost that is multiplied before it is rounded, such as one for each page
using BytesPerSecond = double;

inline constexpr Nanos microsecond = 1'000;
inline constexpr Nanos millisecond = 1'000'000;
inline constexpr Nanos second = 1'000'000'000;
inline constexpr Nanos day = 86'400 * second;
inline constexpr Nanos never = std::numeric_limits<Nanos>::max();
inline constexpr Nanos longest_run_ns = 3650 * day;  // the engine stops here, so that no time overflows
inline constexpr Nanos longest_step_ns = 2 * longest_run_ns;

inline constexpr Bytes KiB = Bytes{1} << 10;
inline constexpr Bytes MiB = Bytes{1} << 20;
inline constexpr Bytes GiB = Bytes{1} << 30;
inline constexpr Bytes TiB = Bytes{1} << 40;

constexpr double to_seconds(NanosSum time) { return static_cast<double>(time) / second; }

constexpr std::int64_t to_microseconds(NanosSum time) {
  return static_cast<std::int64_t>(time / microsecond);
}

// For times that are not negative.
// NOLINTNEXTLINE(bugprone-incorrect-roundings): std::llround is a library call, in the inner loop
constexpr Nanos round_to_nanos(FineNanos time) { return static_cast<Nanos>(time + 0.5); }

constexpr std::int64_t div_round_up(std::int64_t value, std::int64_t by) { return (value + by - 1) / by; }
constexpr std::int64_t round_up(std::int64_t value, std::int64_t to) { return div_round_up(value, to) * to; }

// For people, to three or four digits: "1.5 GiB", "410 us".
std::string readable_size(double bytes);
std::string readable_time(double seconds);

}  // namespace pinsim
