#pragma once

#include <string>

namespace torcc {

/// The BLAS library and, where it tells, the kernel that it chose for this processor; also whether large
/// products pass it by.
std::string blas_name();

/// Operations a second in a small fp64 product on the rank's threads. It takes a few milliseconds.
double measure_gemm_rate();

}  // namespace torcc
