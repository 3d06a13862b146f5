#pragma once

#include "core/matrix.hpp"
#include "kernel/move.hpp"

namespace torcc {

/// A matrix in memory: element (r, c) is at r * stride + c, or at c * stride + r if transposed.
struct MatrixView {
  Reals data;
  Size stride = 0;
  bool transposed = false;

  [[nodiscard]] Size row_stride() const { return transposed ? 1 : stride; }
  [[nodiscard]] Size column_stride() const { return transposed ? stride : 1; }
  [[nodiscard]] MatrixView from(Size row, Size column) const {
    return {data + (row * row_stride() + column * column_stride()), stride, transposed};
  }
  [[nodiscard]] MatrixView transpose() const { return {data, stride, !transposed}; }
};

inline MatrixView view(const Matrix& matrix) { return {matrix.values.data(), matrix.columns}; }

inline Move matrix_copy(Size rows, Size columns, MatrixView from, MatrixView to) {
  return {from.data,
          to.data,
          {{{rows, from.row_stride(), to.row_stride()}, {columns, from.column_stride(), to.column_stride()}}}};
}

/// c[m, n] = alpha a[m, k] b[k, n] + beta c, all in one precision, on the rank's threads, or within a task on that
/// task's. Sizes may be zero or beyond the BLAS's integers.
void gemm(Size m, Size n, Size k, double alpha, MatrixView a, MatrixView b, double beta, MatrixView c);

}  // namespace torcc
