#pragma once

#include "core/size.hpp"

namespace torcc {

/// `part`, which is counted from the beginning of `whole`, in the coordinates of `whole`.
constexpr Range within(Range whole, Range part) { return {whole.begin + part.begin, whole.begin + part.end}; }

}  // namespace torcc
