// The forms that results are printed in.
#pragma once

namespace pinsim {

enum class Format { table, csv, json };

}  // namespace pinsim
