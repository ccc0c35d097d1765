// YAML (and so JSON) text into trees, and back. Anchors and merge keys are expanded. A syntax error, a
// repeated key or input past a limit is an InputError.
#pragma once

#include <string>
#include <vector>

#include "sim/io/json.hpp"
#include "sim/scenario/tree.hpp"

namespace pinsim {

inline constexpr std::size_t max_yaml_bytes = std::size_t{1} << 20;
inline constexpr std::size_t max_yaml_nodes = 200'000;  // once aliases are expanded

// Every document that is not empty.
std::vector<Node> parse_yaml_documents(const std::string& text, const Source& source,
                                       std::size_t most_nodes = max_yaml_nodes);

// Exactly one document.
Node parse_yaml(const std::string& text, const Source& source);

// The one document of a file, or of standard input for `-`.
Node load_yaml(const std::string& path);

// Unquoted scalars that look like numbers or booleans become them.
Json to_json(const Node& node);

// Block style, with lists of scalars on one line unless they are sentences. It ends in a newline.
std::string to_yaml(const Json& json);

}  // namespace pinsim
