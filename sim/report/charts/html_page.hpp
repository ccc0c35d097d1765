// A page that needs no other file, no network and no script.
#pragma once

#include <pugixml.hpp>
#include <string>

#include "sim/report/charts/picture.hpp"

namespace pinsim {

using HtmlElement = pugi::xml_node;

class HtmlPage {
 public:
  explicit HtmlPage(const std::string& title);  // which is also its heading

  [[nodiscard]] HtmlElement body() const { return document_.child("html").child("body"); }
  [[nodiscard]] std::string text() const;

 private:
  pugi::xml_document document_;
};

// The library writes the text as text, whatever is in it.
HtmlElement add(HtmlElement parent, const char* tag, const std::string& text = "");
HtmlElement add_scrolling(HtmlElement parent, const char* tag);
void add_picture(HtmlElement parent, const Picture& picture, const std::string& description);

}  // namespace pinsim
