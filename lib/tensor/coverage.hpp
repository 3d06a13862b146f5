#pragma once

#include "tensor/tensor.hpp"

namespace torcc {

/// Whether a block is within the index ranges of a term.
inline bool covers(const Term& term, const Block& block) {
  for (std::size_t mode = 0; mode < term.indices.size(); ++mode) {
    if (!term.indices[mode].space.contains(block[mode])) return false;
  }
  return true;
}

}  // namespace torcc
