#include "models/core/units.hpp"

#include <fmt/format.h>

#include <array>
#include <cmath>

namespace pinsim {

std::string readable_size(double bytes) {
  constexpr std::array units{"B", "KiB", "MiB", "GiB", "TiB", "PiB"};
  std::size_t unit = 0;
  for (; std::abs(bytes) >= 1024 && unit + 1 < units.size(); ++unit) bytes /= 1024;
  return fmt::format("{:.4g} {}", bytes, units[unit]);
}

std::string readable_time(double seconds) {
  if (seconds == 0 || std::abs(seconds) >= 999.5) return fmt::format("{:.0f} s", seconds);
  constexpr std::array units{"s", "ms", "us", "ns"};
  std::size_t unit = 0;
  for (; std::abs(seconds) < 0.9995 && unit + 1 < units.size(); ++unit) seconds *= 1000;
  return fmt::format("{:.3g} {}", seconds, units[unit]);
}

}  // namespace pinsim
