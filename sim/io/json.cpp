#include "sim/io/json.hpp"

namespace pinsim {

Json& member(Json& object, const std::string& name) {
  if (object.is_object() && !object.empty()) {
    auto& [last_name, last] = object.get_ref<Json::object_t&>().back();
    if (last_name == name) return last;
  }
  return object[name];
}

std::string json_text(const Json& json, int indent) {
  return json.dump(indent, ' ', false, Json::error_handler_t::replace);
}

}  // namespace pinsim
