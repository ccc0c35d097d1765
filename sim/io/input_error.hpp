// Input that cannot be used. The program prints the message and exits 2.
#pragma once

#include <stdexcept>

namespace pinsim {

// The message reads "FILE:LINE: KEY: cause", with whichever parts are known.
struct InputError : std::runtime_error {
  using runtime_error::runtime_error;
};

}  // namespace pinsim
