#pragma once

#include <optional>
#include <string_view>

#include "core/size.hpp"

namespace torcc {

/// The finite number that all of `text` spells, as C or Fortran write it: `+1.5`, `1e-8`, `1d-8`, `0.1-100`.
std::optional<double> parse_real(std::string_view text);

/// The decimal integer that all of `text` spells.
std::optional<Size> parse_integer(std::string_view text);

}  // namespace torcc
