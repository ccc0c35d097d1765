// What the models hold true. The checks are in every build: a run that breaks one gives no result.
#pragma once

#include <stdexcept>
#include <string>

namespace pinsim {

[[noreturn, gnu::cold, gnu::noinline]] inline void break_invariant(const char* law) {
  throw std::logic_error(std::string("the model broke its rule that ") + law);
}

inline void invariant(bool holds, const char* law) {
  if (!holds) [[unlikely]] {
    break_invariant(law);
  }
}

}  // namespace pinsim
