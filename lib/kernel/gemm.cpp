#include "kernel/gemm.hpp"

#include <omp.h>

#include <algorithm>
#include <climits>

#include "core/error.hpp"
#include "kernel/thin_gemm.hpp"
#include "kernel/winograd_gemm.hpp"

extern "C" {
void sgemm_(const char*, const char*, const int*, const int*, const int*, const float*, const float*, const int*,
            const float*, const int*, const float*, float*, const int*);
void dgemm_(const char*, const char*, const int*, const int*, const int*, const double*, const double*, const int*,
            const double*, const int*, const double*, double*, const int*);
}

namespace torcc {
namespace {

/// The BLAS is column-major, so it is asked for the transpose, b^T a^T.
template <class Real, class Blas>
void call_blas(Blas blas, int m, int n, int k, Real alpha, MatrixView a, MatrixView b, Real beta, MatrixView c) {
  const auto stride = [](MatrixView matrix, int rows, int columns) {
    return std::max({static_cast<int>(matrix.stride), matrix.transposed ? rows : columns, 1});
  };
  const int a_stride = stride(a, m, k);
  const int b_stride = stride(b, k, n);
  const int c_stride = stride(c, m, n);
  blas(b.transposed ? "T" : "N", a.transposed ? "T" : "N", &n, &m, &k, &alpha, b.data.as<Real>(), &b_stride,
       a.data.as<Real>(), &a_stride, &beta, c.data.as<Real>(), &c_stride);
}

void one_call(int m, int n, int k, double alpha, MatrixView a, MatrixView b, double beta, MatrixView c) {
  if (c.data.precision == Precision::fp64) {
    call_blas<double>(dgemm_, m, n, k, alpha, a, b, beta, c);
  } else {
    call_blas<float>(sgemm_, m, n, k, static_cast<float>(alpha), a, b, static_cast<float>(beta), c);
  }
}

void one_thread(Size m, Size n, Size k, double alpha, MatrixView a, MatrixView b, double beta, MatrixView c) {
  if (beta == 0 || beta == 1) {
    if (is_thin(m, n, k)) return thin_gemm(m, n, k, alpha, a, b, beta == 1, c);
    if (is_thin(n, m, k)) return thin_gemm(n, m, k, alpha, b.transpose(), a.transpose(), beta == 1, c.transpose());
    if (repays_winograd(m, n, k)) return winograd_gemm(m, n, k, alpha, a, b, beta == 1, c);
  }
  in_pieces(m, call_limit(), [&](Range rows) {
    in_pieces(n, call_limit(), [&](Range columns) {
      // A depth of zero still needs its one call, to scale c.
      in_pieces(std::max<Size>(k, 1), call_limit(), [&](Range depth) {
        one_call(static_cast<int>(rows.size()), static_cast<int>(columns.size()),
                 static_cast<int>(std::min(k, depth.size())), alpha, a.from(rows.begin, depth.begin),
                 b.from(depth.begin, columns.begin), depth.begin == 0 ? beta : 1.0, c.from(rows.begin, columns.begin));
      });
    });
  });
}

}  // namespace

void gemm(Size m, Size n, Size k, double alpha, MatrixView a, MatrixView b, double beta, MatrixView c) {
  TORCC_ASSERT(a.data.precision == c.data.precision && b.data.precision == c.data.precision);
  TORCC_ASSERT(std::max({a.stride, b.stride, c.stride}) <= INT_MAX);
  if (c.transposed) return gemm(n, m, k, alpha, b.transpose(), a.transpose(), beta, c.transpose());
  // Not an `if` clause: inside an inactive region the BLAS would start new threads for each call.
  constexpr double least_for_threads = 2.5e5;
  if (static_cast<double>(m * n) * static_cast<double>(k + 8) < least_for_threads || omp_in_parallel() != 0)
    return one_thread(m, n, k, alpha, a, b, beta, c);
    // Each thread takes a patch of c. That beats the BLAS's own threads, which wait for each other's packing.
#pragma omp parallel
  {
    const Size threads = omp_get_num_threads();
    const auto edges = [&](Size down) { return m / down + n * down / threads; };
    Size down = 1;
    for (Size other = 2; other <= threads; ++other) {
      if (threads % other == 0 && edges(other) < edges(down)) down = other;
    }
    const Range rows = share(m, down, omp_get_thread_num() % down);
    const Range columns = share(n, threads / down, omp_get_thread_num() / down);
    one_thread(rows.size(), columns.size(), k, alpha, a.from(rows.begin, 0), b.from(0, columns.begin), beta,
               c.from(rows.begin, columns.begin));
  }
}

}  // namespace torcc
