#include "tensor/index.hpp"

#include <algorithm>

namespace torcc {

int position(const Indices& indices, const Index& index) {
  const auto found = std::find(indices.begin(), indices.end(), index);
  return found == indices.end() ? -1 : static_cast<int>(found - indices.begin());
}

std::string letters(const Indices& indices) {
  std::string text;
  for (const Index& index : indices) text += index.letter;
  return text;
}

Indices Exchange::applied_to(Indices indices) const {
  for (Index& index : indices) {
    if (const int n = position(from, index); n >= 0) {
      index = to[n];
    } else if (const int m = position(to, index); m >= 0) {
      index = from[m];
    }
  }
  return indices;
}

}  // namespace torcc
