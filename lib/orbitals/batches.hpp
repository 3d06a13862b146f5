#pragma once

#include <algorithm>
#include <span>

#include "core/buffer.hpp"
#include "core/precision.hpp"
#include "core/within.hpp"

namespace torcc {

/// How many rows of the factors over `orbitals` orbitals are handled at once: few enough to stay in cache.
inline Size rows_per_batch(Size orbitals) {
  constexpr Size batch_elements = Size{1} << 18;
  return std::clamp<Size>(batch_elements / std::max<Size>(triangle(orbitals), 1), 1, 256);
}

/// Room for a batch of rows.
class Batch {
 public:
  Batch(Size orbitals, Size row_length) : buffer_(bytes(orbitals, row_length)) {}
  static Size bytes(Size orbitals, Size row_length) { return rows_per_batch(orbitals) * row_length * real_bytes; }

  [[nodiscard]] std::span<double> first(Size elements) const {
    return {buffer_.as<double>(), static_cast<std::size_t>(elements)};
  }

 private:
  Buffer buffer_;
};

/// Calls `step` with the batches that cover `rows`.
template <class Step>
void in_batches(Range rows, Size orbitals, Step&& step) {
  in_pieces(rows.size(), rows_per_batch(orbitals), [&](Range piece) { step(within(rows, piece)); });
}

}  // namespace torcc
