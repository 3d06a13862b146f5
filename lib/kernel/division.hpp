#pragma once

#include <vector>

#include "core/precision.hpp"

namespace torcc {

/// values[r, c] /= rows[r] + columns[c].
struct Division {
  Reals values;
  std::vector<double> rows, columns;
};

}  // namespace torcc
