#include "core/size.hpp"

#include <algorithm>
#include <cstdlib>

#include "core/error.hpp"

namespace torcc {

Size checked_product(Size a, Size b) {
  Size product = 0;
  if (__builtin_mul_overflow(a, b, &product)) fail(Status::bad_input, "a size of {} x {} is beyond 64 bits", a, b);
  return product;
}

Range share(Size total, Size parts, Size part) {
  const auto edge = [&](Size n) { return n * (total / parts) + std::min(n, total % parts); };
  return {edge(part), edge(part + 1)};
}

Size& call_limit() {
  static Size limit = [] {
    const char* text = std::getenv("TORCC_CALL_LIMIT");
    constexpr Size largest = Size{1} << 30;
    return text != nullptr ? std::clamp<Size>(std::strtoll(text, nullptr, 10), 8, largest) : largest;
  }();
  return limit;
}

}  // namespace torcc
