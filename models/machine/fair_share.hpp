// Max-min fair sharing of limits that saturate softly.
#pragma once

#include <vector>

namespace pinsim {

// Equal users of the same limits.
struct Demand {
  int users = 0;
  double each = 0;          // what one would take if nothing held it back
  std::vector<int> limits;  // indices
};

// What a limit delivers when `demand` is asked of it: a smooth minimum of the two. Requests queue before a
// memory controller is full, so throughput bends early. With no softness this is the plain minimum.
double soft_capacity(double demand, double limit, double softness);

// The rate of one user of each demand.
std::vector<double> share_fairly(const std::vector<Demand>& demands, const std::vector<double>& limits,
                                 double softness);

}  // namespace pinsim
