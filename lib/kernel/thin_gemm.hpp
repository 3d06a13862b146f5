#pragma once

#include "kernel/gemm.hpp"

namespace torcc {

/// Whether a product has so few rows that the BLAS would spend much of its time copying the right operand.
bool is_thin(Size m, Size n, Size k);

/// c (+)= alpha a b on one thread, reading `b` where it lies, and once. This is the ladder with few occupied orbitals.
void thin_gemm(Size m, Size n, Size k, double alpha, MatrixView a, MatrixView b, bool adds, MatrixView c);

}  // namespace torcc
