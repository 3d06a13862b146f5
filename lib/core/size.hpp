#pragma once

#include <compare>
#include <cstdint>

namespace torcc {

using Size = std::int64_t;

/// The half-open interval [begin, end).
struct Range {
  Size begin = 0, end = 0;
  [[nodiscard]] Size size() const { return end - begin; }
  [[nodiscard]] bool empty() const { return end <= begin; }
  auto operator<=>(const Range&) const = default;
};

constexpr Size ceil_div(Size a, Size b) { return (a + b - 1) / b; }
constexpr Size round_up(Size a, Size multiple) { return ceil_div(a, multiple) * multiple; }
constexpr Size triangle(Size n) { return n * (n + 1) / 2; }

/// The product of two sizes that came from input; bad input if it overflows.
Size checked_product(Size a, Size b);

/// Part `part` of [0, total) cut in `parts`, whose sizes differ by at most one.
Range share(Size total, Size parts, Size part);

/// The largest count that one MPI, BLAS or HDF5 call is given. Tests lower it through TORCC_CALL_LIMIT or by
/// assignment.
Size& call_limit();

/// Calls `step` with consecutive ranges of at most `limit` that cover [0, total).
template <class Step>
void in_pieces(Size total, Size limit, Step&& step) {
  for (Size begin = 0; begin < total; begin += limit) step(Range{begin, total - begin < limit ? total : begin + limit});
}

}  // namespace torcc
