#pragma once

#include <cstddef>

#include "core/size.hpp"

namespace torcc {

enum class Precision { fp32, fp64 };

constexpr Size width(Precision precision) { return precision == Precision::fp32 ? 4 : 8; }
inline constexpr Size real_bytes = width(Precision::fp64);

/// A pointer to real numbers whose precision is known only at run time.
struct Reals {
  std::byte* bytes = nullptr;
  Precision precision = Precision::fp64;

  Reals() = default;
  Reals(std::byte* bytes, Precision precision) : bytes(bytes), precision(precision) {}
  Reals(const double* values) : bytes(raw(values)) {}                             // NOLINT(*-explicit-*)
  Reals(const float* values) : bytes(raw(values)), precision(Precision::fp32) {}  // NOLINT(*-explicit-*)

  Reals operator+(Size elements) const { return {bytes + elements * width(precision), precision}; }
  template <class Real>
  [[nodiscard]] Real* as() const {
    return reinterpret_cast<Real*>(bytes);
  }
  /// Calls `use` with a float* or a double*.
  template <class Use>
  auto visit(Use&& use) const {
    return precision == Precision::fp32 ? use(as<float>()) : use(as<double>());
  }

 private:
  static std::byte* raw(const void* values) { return static_cast<std::byte*>(const_cast<void*>(values)); }
};

}  // namespace torcc
