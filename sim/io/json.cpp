#include "sim/io/json.hpp"

namespace pinsim {

std::string json_text(const Json& json, int indent) {
  return json.dump(indent, ' ', false, Json::error_handler_t::replace);
}

}  // namespace pinsim
