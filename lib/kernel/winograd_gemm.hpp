#pragma once

#include "kernel/gemm.hpp"

namespace torcc {

/// Whether this processor adds vectors beside its multiply-adds, at no cost to them.
bool has_idle_adders();
/// Whether it does, and the product is large enough to repay preparing its operands.
bool repays_winograd(Size m, Size n, Size k);

/// c (+)= alpha a b on one thread, with two multiplications for every three terms, by Winograd's identity
///
///     a0 b0 + a1 b1 = (a0 + b1)(a1 + b0) - a0 a1 - b0 b1
///
/// whose last products belong to one row or one column. An element's rounding error is relative to the norms of its
/// row of `a` and its column of `b`, rather than to its own terms. `c` is row-major.
void winograd_gemm(Size m, Size n, Size k, double alpha, MatrixView a, MatrixView b, bool adds, MatrixView c);

}  // namespace torcc
