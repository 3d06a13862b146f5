#include "kernel/blas_info.hpp"

#include <dlfcn.h>
#include <fmt/core.h>
#include <omp.h>

#include <algorithm>
#include <cmath>
#include <filesystem>

#include "core/stopwatch.hpp"
#include "kernel/gemm.hpp"
#include "kernel/winograd_gemm.hpp"

namespace torcc {
namespace {

std::string library_name() {
  const auto ask = [](const char* function) {
    auto* answer = reinterpret_cast<const char* (*)()>(dlsym(RTLD_DEFAULT, function));
    return std::string(answer != nullptr ? answer() : "");
  };
  if (const std::string build = ask("openblas_get_config"); !build.empty()) {
    const std::size_t version_end = build.find(' ', build.find(' ') + 1);
    return fmt::format("{}, {} kernel", build.substr(0, version_end), ask("openblas_get_corename"));
  }
  Dl_info library{};
  if (dladdr(dlsym(RTLD_DEFAULT, "dgemm_"), &library) == 0) return "a static library";
  return std::filesystem::path(library.dli_fname).filename();
}

}  // namespace

std::string blas_name() { return library_name() + (has_idle_adders() ? ", and Winograd's for large products" : ""); }

double measure_gemm_rate() {
  // The same work for each thread, as far as a few megabytes go.
  const Size n = 64 * std::min<Size>(std::lround(6 * std::cbrt(omp_get_max_threads())), 12);
  Matrix factor(n, n);
  Matrix product(n, n);
  std::ranges::fill(factor.values, 0.5);
  double best = HUGE_VAL;
  const Stopwatch all;
  // The first product also starts the threads and touches the library's buffers.
  for (int trial = 0; trial < 2 || (trial < 4 && all.seconds() < 0.012); ++trial) {
    const Stopwatch one;
    gemm(n, n, n, 1, view(factor), view(factor), 0, view(product));
    best = std::min(best, one.seconds());
  }
  return 2.0 * n * n * n / best;
}

}  // namespace torcc
