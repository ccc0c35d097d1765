// Every command, in the order of --help. Each is defined in the file of its name.
#include <array>

#include "sim/cli/command.hpp"

namespace pinsim {

CommandType run_command();
CommandType sweep_command();
CommandType merge_command();

std::span<const CommandType> command_types() {
  static const std::array types{
      run_command(),
      sweep_command(),
      merge_command(),
  };
  return types;
}

}  // namespace pinsim
