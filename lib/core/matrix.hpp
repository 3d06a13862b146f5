#pragma once

#include <vector>

#include "core/size.hpp"

namespace torcc {

/// A small dense row-major matrix that one rank holds whole.
struct Matrix {
  Size rows = 0, columns = 0;
  std::vector<double> values;

  Matrix() = default;
  Matrix(Size rows, Size columns) : rows(rows), columns(columns), values(rows * columns) {}
  double& operator()(Size row, Size column) { return values[row * columns + column]; }
  double operator()(Size row, Size column) const { return values[row * columns + column]; }
  bool operator==(const Matrix&) const = default;
};

}  // namespace torcc
