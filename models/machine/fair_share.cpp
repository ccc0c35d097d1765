#include "models/machine/fair_share.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace pinsim {

double soft_capacity(double demand, double limit, double softness) {
  const auto [low, high] = std::minmax(demand, limit);
  if (softness == 0) return low;
  return low / std::pow(1 + std::pow(low / high, 1 / softness), softness);
}

// Water-filling: all rates rise together, and each stops at its own demand or when one of its limits is full.
std::vector<double> share_fairly(const std::vector<Demand>& demands, const std::vector<double>& limits,
                                 double softness) {
  std::vector<double> left(limits.size());
  std::vector<int> rising_users(limits.size());
  for (const Demand& demand : demands) {
    for (const int limit : demand.limits) {
      left[limit] += demand.users * demand.each;
      rising_users[limit] += demand.users;
    }
  }
  for (std::size_t limit = 0; limit < limits.size(); ++limit) {
    if (rising_users[limit] > 0) left[limit] = soft_capacity(left[limit], limits[limit], softness);
  }

  const auto ceiling = [&](std::size_t index) {
    double rate = demands[index].each;
    for (const int limit : demands[index].limits) rate = std::min(rate, left[limit] / rising_users[limit]);
    return rate;
  };
  std::vector<double> rates(demands.size());
  std::vector<std::size_t> rising(demands.size());
  std::iota(rising.begin(), rising.end(), 0);
  while (!rising.empty()) {
    const auto lowest = std::ranges::min_element(rising, {}, ceiling);
    const Demand& demand = demands[*lowest];
    const double rate = rates[*lowest] = ceiling(*lowest);
    for (const int limit : demand.limits) {
      left[limit] -= demand.users * rate;
      rising_users[limit] -= demand.users;
    }
    rising.erase(lowest);
  }
  return rates;
}

}  // namespace pinsim
