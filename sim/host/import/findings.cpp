#include "sim/host/import/findings.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "sim/host/text.hpp"
#include "sim/io/input_error.hpp"
#include "sim/scenario/values.hpp"

namespace pinsim::host {
namespace {

void say_once(std::vector<std::string>& texts, const std::string& text) {
  constexpr std::size_t most = 200;  // nobody reads further
  if (texts.size() > most || std::ranges::find(texts, text) != texts.end()) return;
  texts.push_back(texts.size() < most ? text : "And more.");
}

template <class Named>
std::size_t add_named(std::vector<Named>& all, Named entry, std::size_t most, std::string_view what) {
  if (all.size() == most) throw InputError(fmt::format("import takes at most {} {}s", most, what));
  std::string stem = entry.name.empty() ? std::string(what) : entry.name.substr(0, 100);
  std::ranges::replace_if(stem, [](char letter) { return !is_name({&letter, 1}); }, '-');
  if (lower_case(stem) == "none" || lower_case(stem) == "null") stem += '_';  // these would read as no name
  std::set<std::string_view> taken;
  for (const Named& other : all) {
    if (other.name.starts_with(stem)) taken.insert(other.name);
  }
  entry.name = stem;
  for (std::size_t copy = taken.size() + 1; taken.contains(entry.name); ++copy) {
    entry.name = fmt::format("{}-{}", stem, copy);
  }
  all.push_back(std::move(entry));
  return all.size() - 1;
}

}  // namespace

Bytes FoundGuest::memory_bytes() const {
  Bytes sum = 0;
  for (const GuestZone& zone : zones) sum = std::min(sum + zone.memory_bytes, 2048 * TiB);  // cannot overflow
  return sum;
}

void Findings::read_as(const std::string& file, std::string_view format) {
  say_once(sources, fmt::format("{}: {}", file, format));
}

void Findings::assume(const std::string& text) { say_once(assumed, text); }
void Findings::ignore(const std::string& text) { say_once(ignored, text); }

std::size_t Findings::add(FoundGuest guest) {
  return add_named(guests, std::move(guest), max_imported_guests, "guest");
}

std::size_t Findings::add(LimitGroup group) {
  return add_named(groups, std::move(group), max_imported_groups, "cgroup");
}

std::string pages_of_size(Bytes page_bytes, Findings& findings) {
  if (page_bytes == 4 * KiB) return "4k";
  const bool is_gigantic = page_bytes >= 256 * MiB;
  if (page_bytes != (is_gigantic ? GiB : 2 * MiB)) {
    findings.assume(fmt::format("Huge pages of {} behave as those of {}.", readable_size(page_bytes),
                                is_gigantic ? "1 GiB" : "2 MiB"));
  }
  return is_gigantic ? "gigantic" : "hugetlb";
}

}  // namespace pinsim::host
