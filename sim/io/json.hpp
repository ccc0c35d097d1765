// JSON whose objects keep their order.
#pragma once

#include <nlohmann/json.hpp>
#include <string>

namespace pinsim {

using Json = nlohmann::ordered_json;

// An object's member, made if it is new. It looks at the last one first, since figures come grouped by their
// paths.
Json& member(Json& object, const std::string& name);

// On one line unless indented. Bytes that are not UTF-8 become U+FFFD.
std::string json_text(const Json& json, int indent = -1);

}  // namespace pinsim
