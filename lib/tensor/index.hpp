#pragma once

#include <string>
#include <vector>

#include "tensor/space.hpp"

namespace torcc {

/// A letter of an equation, and the space that it runs over.
struct Index {
  char letter = 0;
  Space space;
  bool operator==(const Index& other) const { return letter == other.letter; }
};

using Indices = std::vector<Index>;

/// Where `index` stands in `indices`, or -1.
int position(const Indices& indices, const Index& index);
std::string letters(const Indices& indices);

/// Exchanges from[n] with to[n], for all n at once.
struct Exchange {
  Indices from, to;
  [[nodiscard]] Indices applied_to(Indices indices) const;
};

}  // namespace torcc
